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
        ("01_hazy.png", ["01_GT.png", "02_GT.png"], "01_GT.png"),
        ("01_outdoor_hazy.png", ["01_outdoor_GT.jpg", "01_outdoor_hazy.jpg"], "01_outdoor_GT.jpg"),
        ("01_hazy.png", ["01_hazy.png", "02_hazy.png"], "01_hazy.png"),
        ("01-hazy-dehazed.png", ["gt_01.png"], "gt_01.png"),
        ("01_dehazed.png", ["01.png"], "01.png"),
        ("1400_1_out.png", ["1400.png"], "1400.png"),
        ("ulm_0_1_leftImg8bit_foggy_beta_0.01.png", ["ulm/ulm_0_1_leftImg8bit.png"], "ulm/ulm_0_1_leftImg8bit.png"),
        ("a_foggy_beta_0.005.png", ["a_foggy_beta_0.005.png", "a.png"], "a.png"),
        ("lake_fog.png", ["lake.png", "lake_fog.png", "sky_clear.png"], "lake_fog.png"),
        ("50m/b/1.png", ["a/1.png", "b/1.png"], "b/1.png"),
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
        ("01_hazy.png", ["01_hazy.png", "02_GT.png"], "no image of a matching name"),
        ("01_hazy.png", ["01_dehazed.png"], "no image of a matching name"),
        ("street_2.png", ["street.png", "street_1.png"], "street_1.png is there too"),
        ("street_1_2.png", ["street.png"], "no image of a matching name"),
    ],
)
def test_never_guesses_a_partner(tmp_path, restored, present, cause):
    with pytest.raises(InputError, match=cause):
        score(write(tmp_path / "out", restored), clear=write(tmp_path / "gt", *present))


@pytest.mark.parametrize(
    ("paired", "orphan", "present"),
    [
        ("street.png", "street_2.png", ["street.png"]),
        ("street.png", "street_fog.png", ["street.png"]),
        ("lake_1.png", "street_2.png", ["lake_1.png", "street.png"]),
        ("a/1.png", "b/1.png", ["a/1.png"]),
        ("1.png", "b/1.png", ["1.png"]),
        ("50m/a/1.png", "50m/b/1.png", ["a/1.png"]),
    ],
)
def test_never_takes_a_truth_that_other_names_contradict(tmp_path, paired, orphan, present):
    scores = score(write(tmp_path / "out", paired, orphan), clear=write(tmp_path / "gt", *present))
    assert [row["image"] for row in scores.images] == [paired]
    assert len(scores.failures) == 1 and orphan in scores.failures[0]


def test_the_neighbours_of_a_single_file_count_too(tmp_path):
    write(tmp_path / "out", "street.png", "street_2.png")
    with pytest.raises(InputError, match=r"street\.png has a partner of its own name"):
        score(tmp_path / "out" / "street_2.png", clear=write(tmp_path / "gt", "street.png"))


def test_numbered_scenes_each_keep_their_fogs(tmp_path):
    out = write(tmp_path / "out", "street_000001.png", "street_2_000002.png")
    scores = score(out, clear=write(tmp_path / "gt", "street.png", "street_2.png"))
    assert [Path(row["clear"]).stem for row in scores.images] == ["street", "street_2"]


def test_a_renamed_result_finds_both_partners_in_one_folder(tmp_path):
    both = write(tmp_path / "data", "01_hazy.png", "01_GT.png")
    (row,) = score(write(tmp_path / "out", "01_dehazed.png"), both, both).images
    assert (Path(row["hazy"]).stem, Path(row["clear"]).stem) == ("01_hazy", "01_GT")


def test_a_border_is_cropped_only_if_the_middle_is_what_was_restored(tmp_path):
    clear = Image.fromarray(np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)).resize((96, 72), 0)
    clear.save(tmp_path / "clear.png")
    (out := tmp_path / "out").mkdir()
    clear.crop((10, 10, 86, 62)).save(out / "middle.png")
    clear.crop((0, 0, 76, 52)).save(out / "corner.png")
    clear.resize((76, 52)).save(out / "resized.png")
    scores = score(out, clear=tmp_path / "clear.png")
    assert scores.cropped == ["middle.png"] and scores.mean["mse"] == 0
    assert len(scores.failures) == 2 and all("not the middle" in failure for failure in scores.failures)


def test_a_batch_gets_a_row_an_image():
    clear = np.zeros((2, 3, 8, 8))
    scores = score(clear + np.reshape([0.1, 0.01], (2, 1, 1, 1)), clear=clear, measures=["psnr"])
    assert [row["psnr"] for row in scores.images] == pytest.approx([20, 40])
    assert scores.mean == pytest.approx({"psnr": 30})
    with pytest.raises(InputError, match="equally many"):
        score(clear[0], clear=clear)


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
