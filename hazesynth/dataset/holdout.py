"""Choosing which groups or blocks to hold out: near the requested share, with every label left to train on."""

import numpy as np

from .timeline import Timeline

NEAR_ENOUGH = 0.02  # of all samples
_LEEWAY = 0.15  # how far the share may stray so that the held-out side has a rare label too
_GROUPS_A_ROUND = 12
_ROUNDS = 30


def draw_groups(sizes: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Whether each group is held out: random ones, until their sizes come nearest to `share` of the total."""
    order = rng.permutation(len(sizes))
    taken = 1 + np.abs(np.cumsum(sizes[order])[:-1] - share * sizes.sum()).argmin()
    return np.isin(np.arange(len(sizes)), order[:taken])


def choose_groups(
    group: np.ndarray, label: np.ndarray, draws: np.ndarray, share: float, rng: np.random.Generator
) -> np.ndarray:
    """Whether each sample is held out: the best of `draws`, a row of flags for the groups each, mended if need be.

    `group` and `label` number each sample's group and label range from 0. A round of mending tries every way to
    place a dozen groups, so with no more than that the result is the best there is.
    """
    counts = np.zeros((group.max() + 1, label.max() + 1))
    np.add.at(counts, (group, label), 1)
    totals = counts.sum(0)
    tests = draws @ counts
    held = draws[_best(_faults(totals - tests, tests, totals, share, near_enough=0))].copy()

    size = min(len(counts), _GROUPS_A_ROUND)
    flips = np.arange(2**size)[:, None] >> np.arange(size) & 1  # the first changes nothing, and so wins a tie
    for _ in range(_ROUNDS if len(counts) > size else 1):
        test = held @ counts
        if not _faults(totals - test[None], test[None], totals, share).any():
            break
        lopsided = (test == 0) | (2 * test > totals)
        weights = (counts / totals) @ lopsided + 1 / np.where(held, held.sum(), (~held).sum())
        chosen = rng.choice(len(counts), size, replace=False, p=weights / weights.sum())
        tests = test + flips @ (counts[chosen] * np.where(held[chosen], -1, 1)[:, None])
        held[chosen] ^= flips[_best(_faults(totals - tests, tests, totals, share))].astype(bool)
    return held[group]


def choose_blocks(block: np.ndarray, label: np.ndarray, timeline: Timeline, share: float) -> np.ndarray:
    """Whether each sample is held out: one run of blocks, as late as may be, so that the sides meet at most twice."""
    sizes = np.bincount(block)
    position = np.bincount(block, (timeline.rank + 0.5) / timeline.length) / sizes
    from_end = np.argsort(np.argsort(-position, kind="stable"))[block]
    ends = np.r_[0, np.cumsum(np.bincount(from_end))]
    runs = []
    for start in range(len(sizes)):
        stop = int(np.searchsorted(ends, ends[start] + share * len(block)))
        runs += [(start, end) for end in (stop - 1, stop) if start < end <= len(sizes)]
    totals = np.bincount(label)
    trains, tests = [], []
    for start, stop in runs:
        held = (start <= from_end) & (from_end < stop)
        tests.append(np.bincount(label, held))
        trains.append(np.bincount(label, ~held & ~timeline.gap_around(held)))
    faults = _faults(np.array(trains), np.array(tests), totals, share, near_enough=sizes.max() / len(block) / 2)
    start, stop = runs[_best(faults)]
    return (start <= from_end) & (from_end < stop)


def _faults(
    train: np.ndarray, test: np.ndarray, totals: np.ndarray, share: float, near_enough: float = NEAR_ENOUGH
) -> np.ndarray:
    """What is wrong with each candidate, gravest first, from its row of counts of each label on either side."""
    error = np.abs(test.sum(1) / totals.sum() - share).round(9)
    return np.array(
        [
            (train.sum(1) == 0) | (test.sum(1) == 0),
            (train == 0).sum(1),
            error // _LEEWAY,
            (test == 0).sum(1),
            (train < test).sum(1) * (len(totals) > 1 and share < 0.5),
            np.where(error > near_enough + 1e-9, error, 0),
        ]
    )


def _best(faults: np.ndarray) -> int:
    """The first of the candidates with the least grave faults."""
    return int(np.lexsort(faults[::-1])[0])
