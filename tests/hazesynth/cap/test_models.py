import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hazesynth import InputError, OutputError
from hazesynth.cap import LinearModel, dehaze, load_model, save_model

IMAGE = np.random.default_rng(0).integers(0, 256, (9, 9, 3), np.uint8)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_version_1_file_opens(tmp_path, encoding):
    text = '{"format_version": 1,\r\n "theta": [0.1, 1, -0.7], "sigma": 0.2, "beta": 2}'
    (tmp_path / "θ.json").write_text(text, encoding)
    assert load_model(tmp_path / "θ.json") == LinearModel((0.1, 1, -0.7), 0.2, 2)


def test_theta_alone_is_enough(tmp_path):
    (tmp_path / "t.json").write_text('{"theta": [1, 2, 3]}')
    assert load_model(str(tmp_path / "t.json")) == load_model(np.array([1, 2, 3])) == LinearModel((1, 2, 3), None, 1)


@pytest.mark.parametrize("name", ["zhu", "context"])
def test_a_saved_model_restores_the_same_pixels(tmp_path, name):
    save_model(load_model(name), tmp_path / "new" / "t.json")
    np.testing.assert_array_equal(dehaze(IMAGE, tmp_path / "new" / "t.json"), dehaze(IMAGE, name))


def test_the_shipped_model_saw_no_scene_that_is_scored():
    scenes = load_model("context").frida2_scenes
    assert len(scenes) == 34 and not set(scenes) & {*range(1, 67, 6), 62}  # 62 repeats the view of 61


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format_version": 2, "theta": [1, 2, 3]}', "newer than this release"),
        ('{"format_version": "1", "theta": [1, 2, 3]}', "format_version"),
        ('{"theta": [1, 2', "not valid JSON"),
        ('{"theta": [1, 2]}', "theta: expected a list of 3"),
        ('{"theta": [1, 2, NaN]}', "theta: expected"),
        ('{"theta": [1, 2, 1e300]}', "theta: expected at most"),
        ('{"theta": ["0,1", 2, 3]}', "theta: expected a number"),
        ('{"theta": [1, 2, 3], "betta": 2}', "unknown key 'betta'"),
        ('{"theta": [1, 2, 3], "beta": -1}', "beta: expected 0 or more"),
        ('{"networks": [[[[1], [2]]]]}', "25 features"),
        (json.dumps({"networks": [[[[0]] * 26]] * 513}), "512 units"),
        (" " * 1_000_001, "limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_refused_by_name(tmp_path, text, cause):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(InputError, match=rf"bad\.json: .*{cause}"):
        load_model(tmp_path / "bad.json")


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match="zhu, ngo, context"):
        load_model("zhou")


VALUES = st.recursive(st.none() | st.integers() | st.floats() | st.text(max_size=2), lambda v: st.lists(v, max_size=3))
KEYS = st.sampled_from(["format_version", "theta", "sigma", "beta", "networks", "frida2_scenes"])


@given(st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_json_is_refused_or_usable(tmp_path_factory, fields):
    path = tmp_path_factory.getbasetemp() / "any-theta.json"
    path.write_text(json.dumps({"theta": [0, 1, -1], **fields}))
    with suppress(InputError):
        assert dehaze(IMAGE, path).shape == IMAGE.shape


def test_saving_replaces_only_a_file_that_it_wrote(tmp_path):
    for theta in ((1, 2, 3), (4, 5, 6)):
        save_model(LinearModel(theta), tmp_path / "t.json")
    assert load_model(tmp_path / "t.json").theta == (4, 5, 6)
    typed = '{"theta": [0.1, 1, -0.7]}'
    for path in (tmp_path / "mine.json", tmp_path / "t.json"):
        path.write_text(typed)
        with pytest.raises(OutputError, match="did not write"):
            save_model(LinearModel((1, 2, 3)), path)
        assert path.read_text() == typed
