"""The one splitter, for recipes, imports, subsets and validation."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._runtime.parallel import Note
from ..errors import InputError
from .holdout import NEAR_ENOUGH, choose_blocks, choose_groups, draw_groups
from .layout import Row
from .reader import Dataset
from .timeline import Timeline, is_block, numbered

DEFAULT_TEST_FRACTION = 0.2
_DRAWS = 20
_FEWEST_GROUPS = 5  # with fewer, a whole group is too much to hold out for validation
_RANGE_FACTOR = 3  # a level can be open-ended, so visibilities this far apart count as different labels
_SIDE_NAME = re.compile(
    r"(?:data[-_ ])?(?:(?P<train>train(?:ing)?)|(?P<test>test(?:ing)?)|(?P<val>val|valid|validation))"
    r"(?:[-_ ]?(?:set|data|split|images|extra|20\d\d))?"
)

Column = Sequence[Any] | np.ndarray


@dataclass(frozen=True)
class Split:
    """`sides` holds "train", "val", "test" or "gap" for each sample. `by` is the manifest's `split`."""

    sides: np.ndarray
    by: str

    @property
    def kept(self) -> list[int]:
        """The indices of the samples outside the gap."""
        return np.flatnonzero(self.sides != "gap").tolist()

    def columns(self, index: int) -> Row:
        """The `split` and `validation` cells of a kept sample."""
        side = self.sides[index]
        return {"split": "test" if side == "test" else "train", "validation": 1 if side == "val" else None}


def side_named(name: str) -> str | None:
    """The side of the user's own split that a folder or a cell names: "train", "val" or "test"."""
    found = _SIDE_NAME.fullmatch(name.strip().casefold())
    return found.lastgroup if found else None


def split_samples(
    by: str,
    groups: Sequence[Hashable],
    test_share: float,
    rng: np.random.Generator,
    *,
    levels: Column | None = None,
    betas: Column | None = None,
    timeline: Timeline | None = None,
    given: Sequence[str | None] = (),
    frame_ids: Column | None = None,
    note: Note = str,
) -> Split:
    """Share samples between training and test. Each sequence below has an entry for every sample.

    Args:
        by: "group", which holds out whole groups; "image", which holds out random samples; or "none".
        groups: The samples that must stay together.
        test_share: The share of samples for the test, between 0 and 1.
        rng: Chooses among the splits that are equally good.
        levels: Fog levels, if they are fixed already. Each is kept for training, then for the test too.
        betas: β per metre, or None, which tells apart labels that are far apart within one level.
        timeline: Given if the groups are only blocks of consecutive frames, which need a gap between the sides.
        given: "train", "val", "test" or None, from the user's own folders. They overrule the groups.
        frame_ids: Copies of a training frame are left out of the test.
        note: Is told what was left out, and what the groups did not allow.
    """
    if by not in ("group", "image", "none"):
        raise InputError(f'the split must be "group", "image" or "none", not {by!r}')
    if not 0 < test_share < 1:
        raise InputError(f"the test fraction must be between 0 and 1, not {test_share}")
    level = np.zeros(len(groups), np.intp) if levels is None else np.asarray(levels)
    if by != "group":
        count = min(max(1, round(test_share * len(level))), len(level) - 1)
        is_test = split_evenly(level, count if by == "image" else 0, rng)
        return Split(np.where(is_test, "test", "train"), by)

    if is_given(given):
        split = _as_given(given, note)
    else:
        if any(given):
            note("The source's folders hold only one side of a split, so the frames are split anew.")
        split = _by_groups(groups, _label_ranges(level, betas), test_share, timeline, rng, note)
    if frame_ids is not None:
        split = without_copies(split, frame_ids, note)
    for side, name in ("train", "training"), ("test", "the test"):
        if absent := np.setdiff1d(level, level[split.sides == side]).tolist():
            note(f"The split leaves {name} with no image of level {', '.join(map(str, absent))}.")
    return split


def is_given(given: Sequence[str | None]) -> bool:
    """Whether a user's folders hold both something to train on and something to test on."""
    return len(set(given)) > 1 and not {"val", "test"}.isdisjoint(given)


def without_copies(split: Split, frame_ids: Column, note: Note) -> Split:
    """The split with those test samples moved to the gap whose frame is also in training, under another name."""
    frame = numbered(list(frame_ids))
    is_test = split.sides == "test"
    copies = is_test & np.isin(frame, frame[np.isin(split.sides, ("train", "val"))])
    if copies.sum() == is_test.sum():
        note("Every test frame is a copy of a training frame, so the test shows nothing about other scenes.")
        return split
    if copies.any():
        note(f"Left {copies.sum():,} images out of the test, as their frames are copies of training frames.")
    return Split(np.where(copies, "gap", split.sides), split.by)


def split_evenly(strata: np.ndarray, test_count: int, rng: np.random.Generator) -> np.ndarray:
    """Whether each item is one of `test_count` random test items, which each stratum gives in proportion."""
    order = np.lexsort((rng.random(len(strata)), strata))
    is_test = np.zeros(len(strata), bool)
    is_test[order[(2 * np.arange(test_count) + 1) * len(strata) // max(1, 2 * test_count)]] = True
    return is_test


def hold_out_validation(
    dataset: Dataset, rows: Sequence[Row], share: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The indices into `rows` that train, and those that validate. Rows in neither are a gap between the two.

    The user's own validation rows are taken if there are any. Otherwise about `share` of the rows are held out as
    the test was, so as to be as hard. Every range of labels stays in training, so with very few rows there may be
    none to validate.
    """
    held = np.array([bool(row.get("validation")) for row in rows])
    if 0 < held.sum() < len(rows):
        return np.flatnonzero(~held), np.flatnonzero(held)

    level = np.array([row["level"] or 0 for row in rows])
    label = _label_ranges(level, [row["beta"] for row in rows] if dataset.metric else None)
    names = [f"{row['group']}\0{row.get('origin')}\0" for row in rows]
    group = np.unique(names, return_inverse=True)[1]
    in_blocks = all(is_block(row["group"]) for row in rows)
    timeline = Timeline.of_rows(rows, within=None if in_blocks else names)
    # A set's own blocks are kept, since they know which folders hold the same views.
    own_blocks = [row["group"] for row in rows] if in_blocks and group.max() else None
    block = numbered(own_blocks or timeline.blocks(max(2, round(1 / share))))

    gap = np.zeros(len(rows), bool)
    by_image = dataset.manifest["split"] == "image"
    if not by_image and not in_blocks and group.max() + 1 >= _FEWEST_GROUPS:
        held = _validation_groups(group, label, share, seed)
    elif not by_image and block.max():
        held = choose_blocks(block, label, timeline, share)
        gap = timeline.gap_around(held)
    else:
        held = _validation_groups(np.arange(len(rows)), label, share, seed)
    trains = ~held & ~gap
    trains |= ~np.isin(label, label[trains])
    return np.flatnonzero(trains), np.flatnonzero(held & ~trains)


def _validation_groups(group: np.ndarray, label: np.ndarray, share: float, seed: int) -> np.ndarray:
    rng, count = np.random.default_rng(seed), group.max() + 1
    drawn = np.isin(np.arange(count), rng.permutation(count)[: max(round(share * count), 1)])
    return choose_groups(group, label, drawn[None], share, rng)


def _label_ranges(level: np.ndarray, betas: Column | None) -> np.ndarray:
    """A number for each sample's range of labels."""
    band = np.zeros(len(level))
    if betas is not None:
        beta = np.nan_to_num(np.array(betas, float), nan=1).clip(1e-9)
        band = np.floor(np.log(beta) / np.log(_RANGE_FACTOR))
    return numbered(list(zip(level.tolist(), band.tolist(), strict=True)))


def _as_given(given: Sequence[str | None], note: Note) -> Split:
    sides = np.array([side or "train" for side in given], "U5")
    if "test" not in sides:
        sides[sides == "val"] = "test"
    if "train" not in sides:
        sides[sides == "val"] = "train"
    roles = {folder: str(side) for folder, side in zip(given, sides, strict=True)}
    words = {"train": "training", "val": "validation", "test": "the test"}
    parts = [f"{f'{folder}/' if folder else 'the rest'} for {words[side]}" for folder, side in roles.items()]
    note(f"The source's own split is kept: {', '.join(parts)}.")
    return Split(sides, "given")


def _by_groups(
    groups: Sequence[Hashable],
    label: np.ndarray,
    share: float,
    timeline: Timeline | None,
    rng: np.random.Generator,
    note: Note,
) -> Split:
    group = numbered(groups)
    sizes = np.bincount(group)
    if len(sizes) < 2:
        raise InputError(
            f"every frame is in one group, {groups[0]}, so none can be held out: "
            "use --split none, or --split image if scenes may occur in both training and test"
        )
    if timeline:
        is_test = choose_blocks(group, label, timeline, share)
    else:
        draws = [draw_groups(sizes, share, rng) for _ in range(_DRAWS if label.any() else 1)]
        is_test = choose_groups(group, label, np.array(draws), share, rng)
    sides = np.where(is_test, "test", "train")
    if timeline and (gap := timeline.gap_around(is_test)).any():
        sides[gap] = "gap"
        note(f"Left out {gap.sum():,} of {len(gap):,}, as a gap in time between training and test.")
    if abs(is_test.mean() - share) > 2 * NEAR_ENOUGH:
        reason = ", and the spread of the labels," if label.any() else ""
        note(
            f"The test has {is_test.mean():.0%}: {len(sizes):,} groups{reason} allow no nearer to the share asked for."
        )
    return Split(sides, "blocks" if timeline else "group")
