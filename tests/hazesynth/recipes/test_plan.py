from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st

from hazesynth import InputError
from hazesynth.recipes.loading import load_recipe
from hazesynth.recipes.plan import plan_samples
from hazesynth.sources.base import Source
from hazesynth.sources.grouping import blocks_of


class DepthOnly(Source):
    """As many frames and rooms as NYU has, and no pixels."""

    def __init__(self, count=1449):
        rng = np.random.default_rng(0)
        self.path, self.names = Path("frames"), [str(index) for index in range(count)]
        self.groups = [f"room{number}" for number in np.sort(rng.integers(0, count // 3 + 2, count))]
        self.medians = rng.uniform(2, 9, count)

    def read(self, index):
        raise AssertionError("planning reads no frame")

    def frame_id(self, index):
        return str(index)

    def sample_depth(self, index):
        return np.array([1.5, self.medians[index], 10], np.float32)


def plan(recipe="indf", source=None, seed=0, **settings):
    recipe = load_recipe(recipe).updated({key.replace("__", "."): value for key, value in settings.items()})
    return plan_samples(source or DepthOnly(), recipe, seed, workers=1).rows


def column(rows, name, split=None):
    return [row[name] for row in rows if split in (None, row["split"])]


@pytest.mark.parametrize("by", ["group", "image"])
def test_indf_counts_levels_and_depth_balance(by):
    source = DepthOnly()
    rows = plan(source=source, split__by=by)
    assert len(rows) == 4934 and len(set(column(rows, "frame"))) == 1000
    assert Counter(column(rows, "level", "test")) == dict.fromkeys(range(1, 10), 100)
    assert set(Counter(column(rows, "level", "train")).values()) == {448, 449}
    assert all(row["level"] == 9 - int(row["beta"] / 0.5) for row in rows)
    assert set(column(rows, "group", "train")).isdisjoint(column(rows, "group", "test")) == (by == "group")
    for split in ("train", "test"):
        depth, level = source.medians[column(rows, "frame", split)], np.array(column(rows, "level", split))
        bands = np.quantile(depth, [0, 0.2, 0.4, 0.6, 0.8, 1])
        assert np.ptp([np.histogram(depth[level == n], bands)[0] for n in range(1, 10)], axis=0).max() <= 6


@given(st.integers(2, 60), st.integers(28, 400), st.integers(0, 3), st.integers(0, 99))
def test_any_counts_come_out_exact_flat_and_apart(frames, images, per_level, seed):
    rows = plan(source=DepthOnly(60), seed=seed, frames=frames, images=images, split__test_per_level=per_level)
    assert len(rows) == images and len(set(column(rows, "frame"))) <= frames
    assert sorted(column(rows, "level", "test")) == sorted(list(range(1, 10)) * per_level)
    assert np.ptp(np.bincount(column(rows, "level", "train"), minlength=10)[1:]) <= 1
    assert set(column(rows, "group", "train")).isdisjoint(column(rows, "group", "test"))


def test_the_official_split(tmp_path):
    order = np.random.default_rng(1).permutation(1449)
    scipy.io.savemat(tmp_path / "s.mat", {"trainNdxs": order[:795, None] + 1, "testNdxs": order[795:, None] + 1})
    settings = {"split__by": "official", "split__file": str(tmp_path / "s.mat")}
    rows = plan(**settings)
    assert set(column(rows, "frame", "train")) <= set(order[:795]) and set(column(rows, "frame", "test")) <= set(
        order[795:]
    )
    assert len(set(column(rows, "frame"))) == 1000 and len(column(rows, "frame", "test")) == 900
    with pytest.raises(InputError, match="needs the full file"):
        plan(source=DepthOnly(73), **settings)


@pytest.mark.parametrize("by", ["group", "image"])
def test_each_gives_every_frame_every_combination(by):
    rows = plan("exfrida", DepthOnly(30), split__by=by)
    assert len({(r["frame"], r["visibility"], r["patchiness"], r["cloudiness"]) for r in rows}) == len(rows) == 30 * 36
    assert np.ptp(np.bincount(column(rows, "level", "test"))[1:]) <= 1
    assert {(row["level"], row["visibility"]) for row in rows} >= {(1, 20), (5, 80), (9, 320)}


def test_any_quantity_can_be_flat_on_a_log_scale():
    rows = plan("highway", DepthOnly(50), camera__noise={"range": [0.1, 10], "bins": 4, "scale": "log"})
    for split in ("train", "test"):
        assert np.ptp(np.histogram(np.log10(column(rows, "noise", split)), 4, (-1, 1))[0]) <= 1
        assert np.ptp(np.histogram(column(rows, "visibility", split), [0, 50, 100, 200, 500, 1000, 9999])[0]) <= 1
    assert all(row["beta"] * row["visibility"] == pytest.approx(2.9957, abs=1e-4) for row in rows)


def test_frames_without_groups_give_their_last_run_to_the_test():
    source = DepthOnly(100)
    source.groups, source.in_blocks = blocks_of(source), True
    rows = plan("frosi", source)
    assert set(column(rows, "frame", "test")) == set(range(70, 100)) and max(column(rows, "frame", "train")) == 64


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"depth__scale": "metres"}, "would be blank.*--depth-scale frame-max"),
        ({"images": 900}, "leave none"),
        ({"frames": 1}, "one frame cannot"),
        ({"fog__visibility": 50}, "needs measured depth in metres"),
        ({"per_frame": 100_000}, "past the limit"),
        ({"split__by": "official"}, "--splits"),
        ({"split__file": "splits.mat"}, "--split official"),
    ],
)
def test_hopeless_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        plan(**settings)


@pytest.mark.parametrize(
    ("recipe", "settings", "count"),
    [
        ("highway", {"fog__visibility": {"each": [50, 150, 400]}}, 6),
        ("highway", {"fog__visibility": {"each": [50, 150, 400]}, "per_frame": 2}, 12),
        ("indf", {"fog__beta": {"each": [1, 2]}}, 4),
    ],
)
def test_listed_densities_replace_a_recipes_counts(recipe, settings, count):
    source = DepthOnly(2)
    source.groups = ["a", "b"]
    assert len(plan(recipe, source, **settings)) == count
