from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hazesynth.dataset.splits import hold_out_validation, split_samples
from hazesynth.dataset.timeline import Timeline


def split(groups, share=0.2, seed=0, **options):
    notes = []
    made = split_samples("group", list(groups), share, np.random.default_rng(seed), note=notes.append, **options)
    return made.sides, " ".join(notes)


def validate(groups, levels, by="group", seed=0, **columns):
    groups = [f"block-{group:02d}" if by == "blocks" else str(group) for group in groups]
    columns = {"group": groups, "level": levels, "frame": range(len(groups)), "beta": [None] * len(groups)} | columns
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    return hold_out_validation(SimpleNamespace(metric=True, manifest={"split": by}), rows, 0.1, seed)


@given(st.lists(st.integers(1, 40), min_size=2, max_size=8), st.sampled_from([0.1, 0.2, 0.3, 0.7]), st.integers(0, 99))
def test_the_share_is_as_near_as_the_groups_allow(sizes, share, seed):
    groups = np.repeat(range(len(sizes)), sizes)
    sides, _ = split(groups, share, seed)
    shares = [np.dot(held, sizes) / sum(sizes) for held in product([0, 1], repeat=len(sizes)) if len(set(held)) == 2]
    nearest = np.abs(np.array(shares) - share).min()
    assert abs((sides == "test").mean() - share) <= max(nearest, 0.02) + 1e-6
    assert set(groups[sides == "test"]).isdisjoint(groups[sides == "train"])


@pytest.mark.parametrize("seed", range(5))
def test_one_large_group_among_many_small_ones(seed):
    sides, notes = split(np.repeat(range(41), [120] + [2] * 40), seed=seed)
    assert abs((sides == "test").mean() - 0.2) <= 0.021 and not notes
    sides, notes = split(["long"] * 18 + ["short"] * 2, seed=seed)
    assert sides.tolist() == ["train"] * 18 + ["test"] * 2 and "has 10%: 2 groups allow no nearer" in notes


@pytest.mark.parametrize("days", [6, 300])
@pytest.mark.parametrize("seed", range(4))
def test_rare_fog_goes_to_training_first_and_then_to_the_test(days, seed):
    groups, levels = np.repeat(range(days), 10), np.full(10 * days, 6)
    levels[10:18] = 1
    sides, notes = split(groups, seed=seed, levels=levels)
    assert set(sides[levels == 1]) == {"train"} and "the test with no image of level 1" in notes
    levels[40:42] = 1
    sides, _ = split(groups, seed=seed, levels=levels)
    assert sides[levels == 1].tolist() == ["train"] * 8 + ["test"] * 2


def test_blocks_leave_a_gap_and_never_part_a_moment():
    timeline = Timeline([*range(40), *range(40)])  # two eyes of a stereo rig
    sides, notes = split(timeline.blocks(20), timeline=timeline)
    assert sides.tolist() == 2 * (["train"] * 30 + ["gap"] * 2 + ["test"] * 8) and "Left out 4 of 80" in notes
    timeline = Timeline([0, 1])
    assert split(timeline.blocks(20), timeline=timeline)[0].tolist() == ["train", "test"]


def test_blocks_move_to_keep_late_fog_in_training():
    timeline, levels = Timeline(range(100)), np.repeat([6, 1], [90, 10])
    sides, _ = split(timeline.blocks(10), timeline=timeline, levels=levels)
    train, test = np.flatnonzero(sides == "train"), np.flatnonzero(sides == "test")
    assert 1 in levels[train] and len(test) == 20 and np.abs(train[:, None] - test).min() == 6


def test_each_sequence_has_a_gap_of_its_own():
    timeline = Timeline(range(60), ["a"] * 20 + ["b"] * 40)
    sides, _ = split(timeline.blocks(10), timeline=timeline)
    assert np.flatnonzero(sides == "gap").tolist() == [15, 50, 51]


@pytest.mark.parametrize(
    ("folders", "expected"),
    [
        (["train", "val", "test"], ["train", "val", "test"]),
        (["train", "val", None], ["train", "test", "train"]),
        (["val", "val", "test"], ["train", "train", "test"]),
    ],
)
def test_a_users_own_folders(folders, expected):
    assert split("aaa", given=folders)[0].tolist() == expected


def test_a_copy_of_a_training_frame_is_not_tested():
    folders = ["train", "test", "test"]
    assert split("abc", given=folders, frame_ids=list("xxy"))[0].tolist() == ["train", "gap", "test"]
    assert "Every test frame is a copy" in split("abc", given=folders, frame_ids=list("xxx"))[1]


@pytest.mark.parametrize("by", ["group", "blocks", "image"])
@pytest.mark.parametrize("days", [1, 3, 10])
def test_validation_leaves_every_range_of_labels_in_training(by, days):
    groups = np.repeat(range(days), 60 // days)
    for start in range(0, 60, 6):
        betas = np.full(60, 0.004)
        betas[start : start + 6] = 0.1  # 30 m, in the same level as 750 m
        training, validation = validate(groups, [1] * 60, by, seed=start, beta=betas)
        assert betas[training].max() == 0.1 and len(validation) and not set(training) & set(validation)


def test_validation_within_few_cameras_is_a_stretch_of_time_with_a_gap():
    times = [f"2024-01-01T00:{59 - minute:02d}" for minute in range(60)] * 2
    training, validation = validate(["a"] * 60 + ["b"] * 60, [1] * 120, time=times)
    assert validation.tolist() == [*range(6), *range(60, 66)] and training.tolist() == [*range(9, 60), *range(69, 120)]


def test_a_users_own_validation_rows_are_taken():
    training, validation = validate(list("abcd"), [1] * 4, validation=[None, 1, None, None])
    assert (training.tolist(), validation.tolist()) == ([0, 2, 3], [1])
