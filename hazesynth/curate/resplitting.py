"""The split of a subset: the parents' own where they agree, and a new one where they do not or one is asked for."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .._io.images import natural_order
from .._runtime.parallel import Note
from ..dataset.identity import frame_tokens, identities
from ..dataset.layout import Row
from ..dataset.splits import DEFAULT_TEST_FRACTION, split_samples
from ..dataset.timeline import Timeline, is_block
from .leaks import Item
from .merging import linked

_WEAKEST_FIRST = ("image", "blocks", "group", "given", "official", "none")
_USERS_OWN = ("given", "official")
_IDENTITY = ("frame_id", "origin", "group")  # merging may have recognised a row as more than its parent knew
_BLOCKS = 20


def resplit(
    items: Sequence[Item], by: str | None, test_share: float | None, rng: np.random.Generator, note: Note
) -> tuple[list[Item], str]:
    """The items that are kept, with their `split` cells changed, and the manifest's name for the split.

    `by` is "group", "image" or "none"; or None, to change only what would leak between the parents.
    """
    resplitter = _Resplitter(items, rng, note)
    if by:
        resplitter.split(by, test_share)
    else:
        resplitter.mend()
    return [items[index] for index in np.flatnonzero(resplitter.is_kept).tolist()], resplitter.by


class _Resplitter:
    def __init__(self, items: Sequence[Item], rng: np.random.Generator, note: Note) -> None:
        self._items, self._rng, self._note = items, rng, note
        self._rows = [row for _, row in items]
        self._parent = np.array([row["parent"] for row in self._rows])
        self._ways = {row["parent"]: dataset.manifest["split"] for dataset, row in items}
        self._is_users_own = np.array([dataset.manifest["split"] in _USERS_OWN for dataset, _ in items])
        self.is_kept = np.ones(len(items), bool)
        self.by = min(self._ways.values(), key=_WEAKEST_FIRST.index)

        datasets = {row["parent"]: dataset for dataset, row in items}
        originals = {number: {row["key"]: row for row in dataset.samples} for number, dataset in datasets.items()}
        tokens = []
        for dataset, row in items:
            original = originals[row["parent"]][row["parent_key"]] | {key: row[key] for key in _IDENTITY}
            tokens += identities(dataset, [original])
        self._frame = linked(map(frame_tokens, tokens))
        # Within one set, a frame in two groups is a stray copy, such as a camera's "offline" picture.
        self._group = linked(tokens if len(datasets) > 1 else (own - frame_tokens(own) for own in tokens))

    def split(self, by: str, test_share: float | None) -> None:
        """Split every row anew, by "group", by "image" or into "none"."""
        everything = np.arange(len(self._rows))
        if by == "group":
            self._split_by_group(everything, test_share)
        else:
            self._split(everything, by, self._group.tolist(), test_share)
            self.by = by

    def mend(self) -> None:
        """Make sure that no set trains on what another one tests. A user's own split never changes."""
        for parent, way in self._ways.items():
            if way in _USERS_OWN:
                self.is_kept &= ~self._against(parent)
        if left_out := (~self.is_kept).sum():
            self._note(f"Left out {left_out:,} images that would leak across a set's own train and test folders.")
        clashes = np.any([self._against(parent) for parent in self._ways], axis=0)
        if not clashes.any():
            return
        if set(self._ways.values()) <= {"image", "none"}:
            self._note("The sets share frames or groups, and as none is split by group, some are on both sides.")
            return
        self._note("The sets hold out different frames or groups, so together they would leak: they are split anew.")
        family = self._families()
        members = np.isin(family, family[clashes]) & self.is_kept
        settled = np.isin(self._group, self._group[self._is_users_own])
        self._split_by_group(np.flatnonzero(members & ~settled), None)

    def _against(self, parent: int) -> np.ndarray:
        """Whether each row of the other sets is on one side, while this one has its frame or group on the other."""
        own = (self._parent == parent) & self.is_kept
        is_test = np.array([row["split"] == "test" for row in self._rows])

        def crosses(unit: np.ndarray) -> np.ndarray:
            return np.where(is_test, np.isin(unit, unit[own & ~is_test]), np.isin(unit, unit[own & is_test]))

        # Users may put one group on both sides, so between their own splits only the very frames count.
        both_own = self._is_users_own & (self._ways[parent] in _USERS_OWN)
        return ~own & self.is_kept & np.where(both_own, crosses(self._frame), crosses(self._group))

    def _families(self) -> np.ndarray:
        """A number for each row, equal throughout sets that share any frame or group."""
        pairs = zip(self._parent.tolist(), self._group.tolist(), strict=True)
        return linked([("parent", parent), group] for parent, group in pairs)

    def _in_blocks(self, members: np.ndarray) -> bool:
        return all(is_block(self._rows[index]["group"]) for index in members)

    def _split_by_group(self, members: np.ndarray, test_share: float | None) -> None:
        """Each piece of footage is cut on its own, and real groups are pooled."""
        family, grouped = self._families()[members], []
        for number in np.unique(family):
            kin = members[family == number]
            if not self._in_blocks(kin):
                grouped += kin.tolist()
                continue
            rows = [self._rows[index] for index in kin]
            if len(set(self._parent[kin])) > 1:
                timeline = _cut_anew(rows, self._frame[kin].tolist())
            else:
                timeline = Timeline.of_rows(rows)
            self._split(kin, "group", [row["group"] for row in rows], test_share, timeline)
        if grouped:
            groups = self._group[grouped].tolist()
            if len(set(groups)) == 1:  # for the refusal to name
                groups = [self._rows[grouped[0]]["group"]] * len(groups)
            self._split(np.array(grouped), "group", groups, test_share)
        if len(members) == len(self._rows):
            self.by = "group" if grouped else "blocks"

    def _split(
        self, members: np.ndarray, by: str, groups: list, test_share: float | None, timeline: Timeline | None = None
    ) -> None:
        rows = [self._rows[index] for index in members]
        if test_share is None:
            so_far = sum(row["split"] == "test" for row in rows) / len(rows)
            test_share = so_far if 0 < so_far < 1 else DEFAULT_TEST_FRACTION
        split = split_samples(
            by,
            groups,
            test_share,
            self._rng,
            levels=[row["level"] or 0 for row in rows],
            betas=[row["beta"] for row in rows] if self._items[0][0].metric else None,
            timeline=timeline,
            frame_ids=[row["frame_id"] for row in rows],
            note=self._note,
        )
        for index, row in enumerate(rows):
            row.update(split.columns(index))
        self.is_kept[members] = split.sides != "gap"


def _cut_anew(rows: list[Row], frames: list[int]) -> Timeline:
    """Give new moments and blocks to several builds of one piece of footage, whose old blocks cross each other."""
    moments = [None if row.get("moment") is None else (row["parent"], row["moment"]) for row in rows]
    view = linked([frame, moment or frame] for frame, moment in zip(frames, moments, strict=True)).tolist()
    keys = [(row.get("time") or "", Path(row["name"]).name) for row in rows]  # equal names keep one block
    ordered = sorted(set(keys), key=lambda key: (key[0], natural_order(Path(key[1]))))
    rank = {key: index for index, key in enumerate(ordered)}
    place: dict[int, int] = {}
    for number, key in zip(view, keys, strict=True):
        place.setdefault(number, rank[key])
    timeline = Timeline([place[number] for number in view])

    free_numbers = sorted({row["frame"] for row in rows})  # no other source's moments are among these
    origins: dict[str, str] = {}
    for row, block, moment in zip(rows, timeline.blocks(_BLOCKS), timeline.rank.tolist(), strict=True):
        row["group"] = f"{block}-merged"
        row["origin"] = origins.setdefault(block, row["frame_id"])
        row["moment"] = free_numbers[moment]
    return timeline
