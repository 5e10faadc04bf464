"""Samples in order of time: blocks of them, and the gap that keeps two sides of a split apart."""

import re
from collections.abc import Hashable, Sequence
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Any, Self

import numpy as np

from .layout import Row

_MOMENTS_PER_GAP = 20  # a twentieth of a sequence; none if it has under ten moments
_LONGEST_GAP = 250  # ten seconds of video


class Timeline:
    """Where each sample lies in its sequence.

    `moments` are any values that sort by time; samples of one moment are never parted. `sequences` tells apart
    cameras or folders whose moments have nothing to do with each other.
    """

    def __init__(self, moments: Sequence[Any], sequences: Sequence[Hashable] | None = None) -> None:
        sequence = np.zeros(len(moments), np.intp) if sequences is None else numbered(sequences)
        moment = np.unique(np.asarray(moments), return_inverse=True)[1]
        # Steps count the moments of one sequence after another.
        places, self.step = np.unique(sequence * len(moments) + moment, return_inverse=True)
        lengths = np.bincount(places // len(moments))
        self.length = lengths[sequence]
        self.rank = self.step - (np.cumsum(lengths) - lengths)[sequence]

    @classmethod
    def of_rows(cls, rows: Sequence[Row], within: Sequence[Hashable] | None = None) -> Self:
        """From what a set's rows record: their moment, or else their time, or else their order in a folder."""
        sequences: list[Hashable] = [row.get("camera") for row in rows]
        moments = [row.get("moment") for row in rows]
        if None in moments:
            moments = [seconds_of(row) for row in rows]
        if None in moments:
            moments = [row["frame"] for row in rows]
            sequences = [(row.get("camera"), PurePosixPath(row.get("name") or "").parent) for row in rows]
        return cls(moments, sequences if within is None else list(zip(within, sequences, strict=True)))

    def blocks(self, count: int) -> list[str]:
        """A group's name for each sample: every sequence is cut into `count` runs of moments."""
        count = min(count, int(self.length.max()))
        return [f"block-{number:02d}" for number in self.rank * count // self.length]

    def gap_around(self, held_out: np.ndarray) -> np.ndarray:
        """Whether each sample is not held out, but too near in time to one that is."""
        width = np.minimum((self.length + _MOMENTS_PER_GAP // 2) // _MOMENTS_PER_GAP, _LONGEST_GAP)
        first = self.step - np.minimum(width, self.rank)
        last = self.step + np.minimum(width, self.length - 1 - self.rank)
        held_before = np.r_[0, np.cumsum(np.bincount(self.step, held_out))]
        return ~held_out & (held_before[last + 1] > held_before[first])


def is_block(group: str) -> bool:
    """Whether a group is merely a run of consecutive frames."""
    return bool(re.search(r"(^|/)block-[0-9]{2}", group))


def seconds_of(row: Row) -> float | None:
    """A row's time in seconds since 1970. A time with no zone counts as UTC."""
    try:
        time = datetime.fromisoformat(row.get("time") or "")
    except ValueError:
        return None
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()


def numbered(names: Sequence[Hashable]) -> np.ndarray:
    """A number for each name, from 0 in the order in which they first occur."""
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    return np.array([numbers[name] for name in names], np.intp)
