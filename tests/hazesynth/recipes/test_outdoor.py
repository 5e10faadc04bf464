import numpy as np
import pytest
from PIL import Image

from hazesynth import InputError, RandomFog, beta_for, make_dataset, open_source
from hazesynth.recipes.loading import load_recipe
from hazesynth.recipes.plan import draw_columns

FEW = {"frames": 2, "per_frame": 4, "split.by": "none"}


def test_a_part_is_drawn_by_its_chance_and_turning_one_off_moves_no_other():
    recipe = load_recipe("outdoor")
    whole, less = (
        draw_columns(each, None, 4000, np.random.default_rng(0)) for each in (recipe, recipe.updated({"light.dusk": 0}))
    )
    dusk = whole.pop("dusk")
    assert (dusk > 0).mean() == pytest.approx(0.15, abs=0.02) and dusk[dusk > 0].mean() == pytest.approx(0.6, abs=0.03)
    assert not less["dusk"].any() and all(np.array_equal(whole[name], less[name]) for name in whole)


@pytest.mark.parametrize(
    "settings", [{"fog.visibility": {"range": [1, 9], "chance": 0.5}}, {"fog.glow": {"each": [1, 2], "chance": 0.5}}]
)
def test_chance_is_refused_where_it_has_no_meaning(settings):
    with pytest.raises(InputError, match="chance"):
        load_recipe("outdoor").updated(settings)


def test_clear_photos_get_a_camera_and_a_bound_but_no_fog(tmp_path):
    photo = np.random.default_rng(0).integers(256, size=(40, 60, 3), dtype=np.uint8)
    (tmp_path / "photos").mkdir()
    Image.fromarray(photo).save(tmp_path / "photos" / "a.png")
    off = dict.fromkeys(("light.dusk", *(f"camera.{name}" for name, _ in load_recipe("outdoor").camera)), 0)
    bare, seen = (
        make_dataset(tmp_path / "photos", "outdoor-clear", tmp_path / name, settings={"split.by": "none"} | settings)
        for name, settings in (("bare", off), ("seen", {"camera.crop": 0}))
    )
    assert seen.metric and seen.levels == RandomFog("outdoor").levels
    for row in seen.samples:
        assert seen.beta_interval(row) == (0, beta_for(5000)) and (row["bound"], row["level"]) == (">", 8)
        assert not np.array_equal(seen.image(row), photo)
    assert np.array_equal(bare.image(bare.samples[0]), photo)


def test_a_crop_is_a_window_of_the_same_fog_and_truth_turns_it_off(tmp_path):
    recipe, notes = {"fog": {"visibility": 90, "along_ray": True}, "camera": {"crop": 0.5}}, []
    cut = make_dataset("builtin:roads", recipe, tmp_path / "a", settings=FEW)
    whole = make_dataset("builtin:roads", recipe, tmp_path / "b", settings=FEW | {"truth": True}, note=notes.append)
    assert "not cropped" in notes[0] and len({row["cx"] for row in cut.samples}) > 4
    for row, full in zip(cut.samples, whole.samples, strict=True):
        top, left = round(full["cy"] - row["cy"]), round(full["cx"] - row["cx"])
        assert np.array_equal(cut.image(row), whole.image(full)[top : top + 136, left : left + 240])


def test_landscapes_reach_from_metres_to_kilometres_and_repeat():
    source = open_source("builtin:landscapes")
    frames = [source.read(index) for index in (0, 50, 100, 150)]
    assert all(frame.depth.min() > 0 and frame.depth.dtype == np.float32 for frame in frames)
    solid = np.concatenate([frame.depth[np.isfinite(frame.depth)] for frame in frames])
    assert (solid < 30).mean() > 0.1 and (solid > 2000).mean() > 0.02 and np.isinf(frames[0].depth[0]).all()
    assert np.array_equal(source.read(50).image, frames[1].image)
