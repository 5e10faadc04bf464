"""The ways in which a test image can have been seen in training."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from ..dataset.identity import provenance_of
from ..dataset.layout import SPLITS, Row
from ..dataset.reader import Dataset
from ..dataset.timeline import is_block
from ..imaging.signatures import Signature, find_twins
from .neighbours import Pairs, neighbours_by_name, neighbours_by_time, pairs_alike, stereo_partners

Item = tuple[Dataset, Row]


@dataclass(frozen=True)
class Leaks:
    groups: Pairs
    scenes: Pairs  # the same frame or view
    neighbours: Pairs
    other_days: Pairs  # a fixed camera on a day that training lacks, which is no leak


def find_leaks(items: Sequence[Item], signatures: Sequence[Signature]) -> Leaks:
    """Pair test rows with the training rows that give them away."""
    rows = [row for _, row in items]
    groups = [(row.get("origin"), row["group"]) for row in rows]
    groupings = [_grouping(*item) for item in items]
    cameras: list[Hashable] = [
        row["group"] if grouping in ("camera", "folder") else row.get("camera")
        for row, grouping in zip(rows, groupings, strict=True)
    ]
    days = _days(rows, groupings)
    # Merged sets may give unrelated cameras one name, or none.
    footage = [(row.get("parent"), camera) for row, camera in zip(rows, cameras, strict=True)]
    trained_days = {(footage[i], days[i]) for i, row in enumerate(rows) if row["split"] == "train"}

    def on_another_day(test: int, train: int) -> bool:
        if not (days[test] and days[train]) or cameras[test] != cameras[train]:
            return False
        return trained_days.isdisjoint((footage[index], days[test]) for index in (test, train))

    shared_groups = pairs_alike(rows, groups)
    twins = _twins(rows, signatures)
    other_days = {test: train for test, train in twins.items() if on_another_day(test, train)}
    scenes = {test: train for test, train in twins.items() if test not in other_days}
    scenes |= pairs_alike(rows, [row.get("frame_id") for row in rows])

    neighbours = stereo_partners(rows)
    for test, train in neighbours_by_name(rows, _sequences(items, footage), signatures).items():
        neighbours.setdefault(test, train)
    neighbours = {test: train for test, train in neighbours.items() if test not in shared_groups and test not in scenes}
    for test, train in neighbours_by_time(rows, footage).items():
        if not on_another_day(test, train):  # days must meet at midnight
            neighbours.setdefault(test, train)
    return Leaks(shared_groups, scenes, neighbours, other_days)


def _grouping(dataset: Dataset, row: Row) -> str | None:
    """What an imported photo's group is: a camera, a day, a folder or a block."""
    split = provenance_of(dataset, row)["recipe"].get("split")
    return split.get("groups") if isinstance(split, dict) else None


def _days(rows: Sequence[Row], groupings: Sequence[str | None]) -> list[str | None]:
    """Each row's day, if known. Sets of format 1 have no times, and their "days" of one photo are misread ones."""
    sizes = Counter(row["group"] for row in rows)
    groups_hold_up = 2 * len(sizes) <= len(rows)
    days = []
    for row, grouping in zip(rows, groupings, strict=True):
        time = row.get("time")
        by_group = grouping == "day" and (time or groups_hold_up)
        days.append(row["group"] if by_group else time and time[: len("2000-01-01")])
    return days


def _sequences(items: Sequence[Item], footage: Sequence[Hashable]) -> list[Hashable]:
    """What consecutive names must share. Where groups are places, the last frame of one is far from the next."""
    sequences: list[Hashable] = []
    for (dataset, row), camera in zip(items, footage, strict=True):
        by_place = dataset.manifest["split"] != "image" and not is_block(row["group"])
        sequences.append((camera, row["group"] if by_place else None))
    return sequences


def _twins(rows: Sequence[Row], signatures: Sequence[Signature]) -> Pairs:
    train, test = ([index for index, row in enumerate(rows) if row["split"] == split] for split in SPLITS)
    twins = find_twins([signatures[index] for index in test], [signatures[index] for index in train])
    return {index: train[twin] for index, twin in zip(test, twins, strict=True) if twin >= 0}
