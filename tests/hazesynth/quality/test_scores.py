import math
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from hazesynth import InputError
from hazesynth.quality import score


def write(folder, *names, grey=100, size=(12, 12)):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", size, (grey,) * 3).save(folder / name)
    return folder


@pytest.mark.parametrize(
    ("restored", "present", "expected"),
    [
        ("Nebel am See.v2.png", ["nebel am see.v2.JPG", "Nebel am See.png"], "nebel am see.v2.JPG"),
        ("霧.png", ["霧.bmp"], "霧.bmp"),
        ("M080-000007.png", ["M080-000007.png", "LIma-000001.png", "LIma-000007.png"], "LIma-000007.png"),
        ("U080-000007.png", ["U080-000007.png"], "U080-000007.png"),
        ("0001_0.85_0.2.png", ["0001.png", "0002.png"], "0001.png"),
        ("1400_10.png", ["1400.png", "140.png"], "1400.png"),
        ("1_3_0.90179.png", ["1.png", "3.png"], "1.png"),
        ("scene_2.png", ["scene.png", "scene_2.png"], "scene_2.png"),
        ("b/1.png", ["a/1.png", "b/1.png"], "b/1.png"),
        ("1.png", ["deep/down/1.png"], "deep/down/1.png"),
        ("a.jpg.png", ["a.jpg", "a.png"], "a.jpg"),
    ],
)
def test_finds_the_ground_truth(tmp_path, restored, present, expected):
    scores = score(write(tmp_path / "out", restored), clear=write(tmp_path / "gt", *present))
    assert [(row["image"], Path(row["clear"])) for row in scores.images] == [(restored, tmp_path / "gt" / expected)]


@pytest.mark.parametrize(
    ("restored", "present", "cause"),
    [
        ("a.png", ["b.png"], "no image of a matching name"),
        ("a/1.png", ["a/2.png", "b/1.png"], "no image of a matching name"),
        ("U080-000007.png", ["U080-000007.png", "LIma-000001.png"], "no image of a matching name"),
        ("a.png", ["a.jpg", "a.bmp"], "matches both"),
        ("1400_1.png", ["hazy/1400_1.png", "gt/1400.png"], "matches both"),
    ],
)
def test_never_guesses_a_partner(tmp_path, restored, present, cause):
    with pytest.raises(InputError, match=cause):
        score(write(tmp_path / "out", restored), clear=write(tmp_path / "gt", *present))


def test_the_hazy_original_is_not_taken_for_the_truth(tmp_path):
    both = write(tmp_path / "data", "7_1.png", "7.png")
    (row,) = score(write(tmp_path / "out", "7_1.png"), both, both).images
    assert (Path(row["hazy"]).name, Path(row["clear"]).name) == ("7_1.png", "7.png")


def test_bad_images_are_listed_and_the_rest_are_scored(tmp_path):
    out = write(tmp_path / "out", "good.png", "good.transmission.png", "small.png", "lonely.png", grey=151)
    (out / "cut.png").write_bytes((out / "good.png").read_bytes()[:40])
    truth = write(write(tmp_path / "gt", "good.png", "cut.png"), "small.png", size=(11, 12))
    scores = score(out, clear=truth)
    assert [row["image"] for row in scores.images] == ["good.png"]
    assert scores.mean["mse"] == pytest.approx(3 * 0.2**2)
    assert [Path(line.split(": ")[0]).name for line in scores.failures] == ["cut.png", "lonely.png", "small.png"]
    assert "differ in size" in scores.failures[2]


def test_the_mean_leaves_out_what_is_undefined(tmp_path):
    write(tmp_path, "flat.png")
    Image.fromarray(np.tile(np.repeat([50, 200], 6), (12, 1)).astype(np.uint8)).save(tmp_path / "step.png")
    scores = score(tmp_path, hazy=tmp_path)
    assert math.isnan(scores.images[0]["r"])
    assert scores.mean == {"e": 0, "r": 1, "saturated": 0}


def test_needs_something_to_score_against(tmp_path):
    with pytest.raises(InputError, match="nothing to score against"):
        score(write(tmp_path, "a.png"))
