import csv
import io
import json

import pytest
from PIL import Image


@pytest.fixture
def folders(tmp_path):
    for folder, grey in (("out", 151), ("gt", 100)):
        (tmp_path / folder).mkdir()
        for name in ("=1+1.png", "b, c.png"):
            Image.new("L", (25, 10), grey).save(tmp_path / folder / name)
    return tmp_path / "out", "--hazy", tmp_path / "gt", "--clear", tmp_path / "gt"


def test_the_table_states_what_is_undefined(hazesynth_cli, folders):
    header, *_, mean = hazesynth_cli("score", *folders).stdout.splitlines()
    assert header.split() == ["image", "e", "r", "saturated", "mse", "psnr", "ssim", "tmqi", "ciede2000"]
    assert mean.split()[3:-1] == ["undefined", "undefined", "0.0000", "0.1200", "13.98", "undefined", "undefined"]


def test_only_the_measures_asked_for_are_computed(hazesynth_cli, folders):
    assert list(hazesynth_cli.json("score", *folders, "--measures", "PSNR, e")["mean"]) == ["e", "psnr"]
    assert "the measures are e, r, saturated, not" in hazesynth_cli.error("score", *folders[:3], "--measures", "psnr")


def test_it_says_what_it_cropped(hazesynth_cli, folders, tmp_path):
    Image.new("L", (45, 30), 100).save(tmp_path / "gt" / "b, c.png")
    result = hazesynth_cli("score", tmp_path / "out", "--clear", tmp_path / "gt")
    assert result.exit_code == 0 and "10 pixels from the ground truths of 1 (b, c.png)" in result.stderr


def test_json_has_null_for_undefined(hazesynth_cli, folders):
    scores = hazesynth_cli.json("score", *folders)
    assert [row["image"] for row in scores["images"]] == ["=1+1.png", "b, c.png"]
    assert scores["mean"]["e"] is None and scores["mean"]["mse"] == pytest.approx(0.12)


def test_names_stay_text_in_csv(hazesynth_cli, folders):
    rows = list(csv.DictReader(io.StringIO(hazesynth_cli("score", *folders, "--csv").stdout)))
    assert [(row["image"], row["e"], row["mse"]) for row in rows] == [
        ("'=1+1.png", "undefined", "0.12"),
        ("b, c.png", "undefined", "0.12"),
    ]


def test_a_pair_of_different_sizes_is_refused(hazesynth_cli, folders, tmp_path):
    Image.new("L", (25, 11)).save(tmp_path / "gt" / "b, c.png")
    message = hazesynth_cli.error("score", tmp_path / "out" / "b, c.png", "--clear", tmp_path / "gt")
    assert "b, c.png: the images differ in size: 25×11 and 25×10" in message
    result = hazesynth_cli("score", *folders, "--json")
    assert result.exit_code == 1 and "differ in size" in result.stderr
    assert len(json.loads(result.stdout)["images"]) == 1
