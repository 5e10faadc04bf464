from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hazesynth import InputError
from hazesynth.recipes.loading import load_recipe
from hazesynth.recipes.recipe import KEYS as RECIPE_KEYS

CLEAN = 'per_frame = 2\n[fog]\nvisibility = { range = [50, 800], bins = 4, scale = "log" }\nlinear_light = true\n'
ATOMS = st.booleans() | st.integers() | st.floats() | st.sampled_from(["log", "sky", "m", "x"])
KEYS = st.sampled_from(["range", "edges", "each", "choose", "bins", "scale"])
VALUES = st.recursive(ATOMS, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=2))


def load(tmp_path, text):
    (tmp_path / "r.toml").write_bytes(text.encode())
    return load_recipe(tmp_path / "r.toml")


def test_a_recipe_as_people_save_it(tmp_path):
    messy = '\ufeff# Mine\r\n\r\n Per-Frame = 2.0\r\n[FOG]\r\nVisibility={Range=[50,800],BINS=4,scale="Log"}\r\n'
    recipe = load(tmp_path, messy + '"Linear light" = true\r\n')
    assert recipe == load(tmp_path, CLEAN)
    assert recipe.draws["visibility"].edges == (50, 100, 200, 400, 800)


def test_extends_replaces_rival_keys(tmp_path):
    recipe = load(tmp_path, 'extends = "indf"\nper_frame = 3\n[split]\ntest_fraction = 0.1')
    assert (recipe.frames, recipe.images, recipe.per_frame, recipe.split.test_per_level) == (1000, None, 3, None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[fog]\nvisiblity = 80", "did you mean 'fog.visibility'"),
        ("[fog]\nnoise = 2", "did you mean 'camera.noise'"),
        ("[fog]\nbeta = { rang = [0, 1] }", "did you mean 'range'"),
        ('extends = "higway"', "did you mean 'highway'"),
        ("[fog]\nbeta = 0,5", "line 2.*decimals take a point"),
        ("[fog]\nbeta = { range = [0,5, 1,5] }", "list of 2 numbers"),
        ("[fog]\nbeta = 1\nvisibility = 3", "not both"),
        ("[fog]\nbeta = 1\nBETA = 3", "given twice"),
        ("[fog]\nairlight = 230", "from 0 to 1"),
        ("[fog]\nbeta = nan", "expected a number"),
        ('[fog]\nbeta = { range = [0, 1], scale = "log" }', "above 0"),
        ("[fog]\nbeta = { range = [0, 1], bins = 99999999 }", "fog.beta.bins: expected at most 1,000"),
        ("images = 99999999999", "images: expected at most 2,000,000"),
        ("[depth]\nscale = -1", "depth.scale: expected a number above 0, not -1"),
        ('[depth]\nscale = "frame-min"', "depth.scale: unknown value 'frame-min'; did you mean 'frame-max'"),
        ("[fog]\nalong_ray = 1", "fog.along_ray: expected true or false"),
        ("[fog]\nairlight = [1, 1]", "fog.airlight: expected a list of 3 numbers"),
        ('[source]\nbaseline = "0.2"', "source.baseline: expected a number"),
    ],
)
def test_mistakes_are_explained(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"r\.toml: .*{message}"):
        load(tmp_path, text)


@given(st.dictionaries(st.sampled_from(RECIPE_KEYS), VALUES, max_size=1))
def test_any_setting_is_refused_by_name_or_survives_a_round_trip(table):
    with suppress(InputError):
        recipe = load_recipe(table)
        assert load_recipe(recipe.sections()).sections() == recipe.sections()
