"""Which frame each sample is made from, and on which side of the split it lies."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .._runtime.parallel import Note
from ..dataset.layout import MAX_SAMPLES
from ..dataset.levels import Levels
from ..dataset.splits import DEFAULT_TEST_FRACTION, Split, is_given, split_evenly, split_samples
from ..dataset.timeline import Timeline
from ..errors import InputError
from ..sources.base import Source
from .recipe import Recipe


@dataclass(frozen=True)
class Sampling:
    """An entry for each sample."""

    frames: np.ndarray
    split: Split
    grid: dict[str, np.ndarray]  # the quantities that every frame gets each value of


def sample_frames(
    source: Source, recipe: Recipe, levels: Levels | None, rng: np.random.Generator, note: Note
) -> Sampling:
    """Meet the recipe's counts with the source's frames, using each about equally often."""
    each = {name: draw.values for name, draw in recipe.draws.items() if draw.each}
    if recipe.images and each:
        raise InputError("with `each`, every frame gets every value: set frames or per_frame, not images")
    frame_count = min(recipe.frames or len(source), recipe.images or len(source), len(source))
    per_frame = (recipe.per_frame or 1) * math.prod(map(len, each.values()))
    total = recipe.images or frame_count * per_frame
    if total > MAX_SAMPLES:
        raise InputError(f"{total:,} samples are past the limit of {MAX_SAMPLES:,}")
    test_count = _test_count(recipe, levels, total)

    if not test_count or recipe.split.by == "image":
        if is_given(source.given_splits):
            note("The source's own train, val and test folders are ignored, as the split is not by group.")
        frames = _repeat_to(_pick(np.arange(len(source)), frame_count, rng), total, rng)
        grid = _grid(each, total)
        is_test = split_evenly(grid.get(recipe.density, np.zeros(total)), test_count, rng)
        return Sampling(frames, Split(np.where(is_test, "test", "train"), recipe.split.by), grid)

    split = _split_frames(source, recipe, test_count / total, rng, note)
    train, test = _pick_from_both(split, frame_count, test_count / total, rng)
    if not recipe.images:
        total, test_count = per_frame * (len(train) + len(test)), per_frame * len(test)
    frames = np.concatenate([_repeat_to(train, total - test_count, rng), _repeat_to(test, test_count, rng)])
    return Sampling(frames, Split(split.sides[frames], split.by), _grid(each, total))


def _grid(each: dict[str, tuple[float, ...]], total: int) -> dict[str, np.ndarray]:
    """Every combination of the values, over and over."""
    combinations = np.meshgrid(*each.values(), indexing="ij")
    return {name: np.resize(values, total) for name, values in zip(each, combinations, strict=True)}


def _test_count(recipe: Recipe, levels: Levels | None, total: int) -> int:
    split = recipe.split
    if bool(split.file) != (split.by == "official"):
        raise InputError("--split official and --splits FILE, NYU's splits.mat, go together")
    if split.by == "none":
        return 0
    if split.test_per_level is None:
        count = max(1, round(total * (split.test_fraction or DEFAULT_TEST_FRACTION)))
    elif levels is None:
        raise InputError("split.test_per_level needs levels: give the density bins, or use split.test_fraction")
    else:
        count = split.test_per_level * levels.count
    if count >= total:
        raise InputError(f"{count} test images leave none of the {total} for training: ask for fewer, or --split none")
    return count


def _split_frames(source: Source, recipe: Recipe, test_share: float, rng: np.random.Generator, note: Note) -> Split:
    """The side of every frame of the source."""
    if recipe.split.file:
        from ..sources.nyu import read_official_split

        test = read_official_split(Path(recipe.split.file), len(source))[1]
        return Split(np.where(np.isin(np.arange(len(source)), test), "test", "train"), "official")
    if not source.groups:
        raise InputError(f"{source.path}: has no `scenes`, so rooms cannot be kept apart; use --split image")
    timeline = Timeline(source.moments) if source.in_blocks else None
    split = split_samples(
        "group", source.groups, test_share, rng, timeline=timeline, given=source.given_splits, note=note
    )
    if split.by == "blocks":
        note("The frames are in no folders by scene, so the last ones, in order of name, are the test split.")
    return split


def _pick_from_both(
    split: Split, count: int, test_share: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` frames in all, for training and for the test."""
    if count < 2:
        raise InputError("one frame cannot be in both training and test: use more frames, or --split none")
    train = np.flatnonzero(np.isin(split.sides, ("train", "val")))
    wanted = min(max(1, round(count * test_share)), count - 1)
    test = _pick(np.flatnonzero(split.sides == "test"), max(wanted, count - len(train)), rng)
    return _pick(train, count - len(test), rng), test


def _pick(frames: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return np.sort(rng.choice(frames, min(count, len(frames)), replace=False))


def _repeat_to(frames: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """A frame for each of `count` samples."""
    return np.sort(np.resize(rng.permutation(frames), count))
