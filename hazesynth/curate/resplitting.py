"""The split of a subset: the parents' own where they agree, and a new one where they do not or one is asked for."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .._io.images import natural_order
from .._runtime.parallel import Note
from ..dataset.identity import frame_token, frame_tokens, identities
from ..dataset.layout import Row
from ..dataset.splits import DEFAULT_TEST_FRACTION, split_samples
from ..dataset.timeline import Timeline
from .leaks import Item
from .merging import linked

_WEAKEST_FIRST = ("image", "blocks", "group", "given", "official", "none")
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
    return [items[index] for index in np.flatnonzero(resplitter.is_kept)], resplitter.by


class _Resplitter:
    def __init__(self, items: Sequence[Item], rng: np.random.Generator, note: Note) -> None:
        self._items, self._rng, self._note = items, rng, note
        self._rows = [row for _, row in items]
        self._parent = np.array([row["parent"] for row in self._rows])
        self._ways = {row["parent"]: dataset.manifest["split"] for dataset, row in items}
        self.is_kept = np.ones(len(items), bool)
        self.by = min(self._ways.values(), key=_WEAKEST_FIRST.index)

        # The parents' own rows say who they are; the copies may have been recognised as more.
        originals = {row["parent"]: dataset for dataset, row in items}
        by_key = {number: {row["key"]: row for row in dataset.samples} for number, dataset in originals.items()}
        self._tokens = [
            identities(dataset, [by_key[row["parent"]][row["parent_key"]]])[0] | {frame_token(row["frame_id"])}
            for dataset, row in items
        ]
        self._group = linked(self._tokens)

    def split(self, by: str, test_share: float | None) -> None:
        """Split every row anew, by "group", by "image" or into "none"."""
        everything = np.arange(len(self._rows))
        if by == "group":
            self._split_by_group(everything, test_share)
        else:
            self._split(everything, by, self._group.tolist(), test_share)
        self.by = "blocks" if by == "group" and self._in_blocks(everything) else by

    def mend(self) -> None:
        """Make sure that no set trains on what another one tests."""
        if not self._clashes().any():
            return
        if not set(self._ways.values()) - {"image", "none"}:
            self._note("The sets share frames, and as none is split by group, some are in training and in the test.")
            return
        owner = next((parent for parent, way in self._ways.items() if way in ("given", "official")), None)
        if owner is not None:
            self.is_kept = ~self._against(self._parent == owner)
            if left_out := (~self.is_kept).sum():
                self._note(f"Left out {left_out:,} images that would leak across a set's own train and test folders.")
        if (clashes := self._clashes()).any():
            self._note(
                "The sets hold out different frames or groups, so together they would leak: they are split anew."
            )
            family = self._families()
            self._split_by_group(np.flatnonzero(np.isin(family, family[clashes]) & self.is_kept), None)

    def _against(self, own: np.ndarray) -> np.ndarray:
        """Whether each other row is on one side, while some of the `own` rows of its group are on the other."""
        is_test = np.array([row["split"] == "test" for row in self._rows])
        tested, trained = (np.isin(self._group, self._group[own & side]) for side in (is_test, ~is_test))
        return ~own & self.is_kept & np.where(is_test, trained, tested)

    def _clashes(self) -> np.ndarray:
        return np.any([self._against((self._parent == parent) & self.is_kept) for parent in self._ways], axis=0)

    def _families(self) -> np.ndarray:
        """A number for each row, equal throughout sets that share any frame or group."""
        pairs = zip(self._parent.tolist(), self._group.tolist(), strict=True)
        return linked([("parent", parent), group] for parent, group in pairs)

    def _in_blocks(self, members: np.ndarray) -> bool:
        return all("block-" in self._rows[index]["group"] for index in members)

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
                timeline = _cut_anew(rows, [frame_tokens(self._tokens[index]) for index in kin])
            else:
                timeline = Timeline.of_rows(rows)
            self._split(kin, "group", [row["group"] for row in rows], test_share, timeline)
        if grouped:
            names = dict(zip(self._group.tolist(), (row["group"] for row in self._rows), strict=True))
            groups = [f"{names[number]} (#{number})" for number in self._group[grouped].tolist()]
            self._split(np.array(grouped), "group", groups, test_share)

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


def _cut_anew(rows: list[Row], frames: list[set[str]]) -> Timeline:
    """Give new moments and blocks to several builds of one piece of footage, whose old blocks cross each other."""
    moments = [{(row["parent"], row["moment"])} if row.get("moment") is not None else set() for row in rows]
    view = linked(own | moment for own, moment in zip(frames, moments, strict=True)).tolist()
    order = defaultdict(list)
    for number, row in zip(view, rows, strict=True):
        order[number].append((row.get("time") or "", natural_order(Path(Path(row["name"]).name))))
    place = {number: min(keys) for number, keys in order.items()}
    rank = {key: index for index, key in enumerate(sorted(set(place.values())))}  # equal names keep one block
    timeline = Timeline([rank[place[number]] for number in view])

    first_moment = min(row["frame"] for row in rows)
    origins: dict[str, str] = {}
    for row, block, moment in zip(rows, timeline.blocks(_BLOCKS), timeline.rank.tolist(), strict=True):
        row["group"], row["origin"] = f"{block}-merged", origins.setdefault(block, row["frame_id"])
        row["moment"] = first_moment + moment
    return timeline
