"""Test images that were taken at the same moment as a training image, or right before or after one."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from pathlib import PurePosixPath
from statistics import median_low

import numpy as np

from ..dataset.layout import Row
from ..dataset.timeline import seconds_of
from ..imaging.signatures import Signature

Pairs = dict[int, int]
"""The index of a training row, by that of a test row."""

Place = tuple[Hashable, float]
"""A sequence, and a position in it."""

_LONGEST_INTERVAL = 3600  # seconds; beyond it, the weather has had time to change
_SIDE_FOLDER = re.compile(r"(?:^|(?<=/))(?:train|val|test)[a-z]*/")
_EYE = re.compile(r"(?<![a-z])(?:left|right)(?![a-z])|(?:left|right)(?=img)|(?<=image_)0?[23](?=/)")
_CHANCE_PAIRS = 500


def stereo_partners(rows: Sequence[Row]) -> Pairs:
    """Pairs of one moment, or whose paths differ only in saying left or right."""
    views: list[Hashable] = []
    for row in rows:
        name = (row.get("name") or "").casefold()
        if row.get("moment") is not None:
            views.append(row["moment"])
        elif _EYE.search(name):
            views.append((row.get("parent"), _EYE.sub("", name)))
        else:
            views.append(None)
    return pairs_alike(rows, views)


def pairs_alike(rows: Sequence[Row], values: Sequence[Hashable]) -> Pairs:
    """Pairs with one value, other than None."""
    trained = {value: index for index, value in enumerate(values) if rows[index]["split"] == "train"}
    trained.pop(None, None)
    return {i: trained[value] for i, value in enumerate(values) if rows[i]["split"] == "test" and value in trained}


def neighbours_by_time(rows: Sequence[Row], cameras: Sequence[Hashable]) -> Pairs:
    """Consecutive photos of one camera, at most an hour apart."""
    places: dict[int, Place] = {}
    for index, row in enumerate(rows):
        if len(row.get("time") or "") > len("2000-01-01") and (seconds := seconds_of(row)) is not None:
            places[index] = cameras[index], seconds
    return dict(_adjacent(rows, places, _LONGEST_INTERVAL))


def neighbours_by_name(rows: Sequence[Row], cameras: Sequence[Hashable], signatures: Sequence[Signature]) -> Pairs:
    """Frames with no time whose names have consecutive numbers, if they look like footage.

    Unrelated photos are numbered too, so most such pairs must be more alike than nineteen in twenty random ones.
    """
    places: dict[int, Place] = {}
    for index, row in enumerate(rows):
        path = PurePosixPath(_SIDE_FOLDER.sub("", (row.get("name") or "").casefold()))
        digits = "".join(re.findall(r"[0-9]", path.stem))
        if digits and not row.get("time"):
            places[index] = (cameras[index], path.parent, re.sub(r"[0-9]+", "#", path.stem)), int(digits)
    pairs = dict(_adjacent(rows, places, np.inf))
    if not pairs:
        return {}

    def likeness(first: int, second: int) -> float:
        return float(signatures[first].outline @ signatures[second].outline)

    drawn = np.random.default_rng(0).integers(len(rows), size=(_CHANCE_PAIRS, 2)).tolist()
    by_chance = [likeness(a, b) for a, b in drawn if abs(rows[a]["frame"] - rows[b]["frame"]) > 2]
    least = max(np.quantile(by_chance, 0.95), 0.5) if by_chance else np.inf
    alike = {test: train for test, train in pairs.items() if likeness(test, train) > least}
    return alike if 2 * len(alike) >= len(pairs) else {}


def _adjacent(rows: Sequence[Row], places: dict[int, Place], farthest: float) -> Iterator[tuple[int, int]]:
    """Pairs no further apart than is usual in their sequence. Mere order would not see a gap that was left out."""
    sequences: dict[Hashable, list[int]] = defaultdict(list)
    for index, (sequence, _) in places.items():
        sequences[sequence].append(index)
    for members in sequences.values():
        positions = sorted({places[index][1] for index in members})
        steps = [later - earlier for earlier, later in pairwise(positions)]
        reach = min(1.5 * median_low(steps or [0]), farthest)
        trained = sorted((places[index][1], index) for index in members if rows[index]["split"] == "train")
        for index in members:
            position = places[index][1]
            if rows[index]["split"] == "test" and trained:
                after = bisect_left(trained, (position, -1))
                distance, nearest = min((abs(at - position), row) for at, row in trained[max(after - 1, 0) : after + 1])
                if distance <= reach:
                    yield index, nearest
