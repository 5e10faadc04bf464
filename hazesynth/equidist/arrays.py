"""Enhanced equidistribution: flattening a histogram by the least movement between adjacent bins."""

import heapq
import operator
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._runtime.jit import kernel
from .._runtime.seeds import Rng
from .bins import Bins, value_in


class Moves(NamedTuple):
    """`amount[i]` values go from bin `origin[i]` to bin `target[i]`. Origins ascend."""

    origin: np.ndarray
    target: np.ndarray
    amount: np.ndarray


def equidistribute(
    values: ArrayLike,
    bins: int,
    range: tuple[float, float] = (0, 1),
    *,
    keep_order: bool = False,
    rng: Rng = None,
) -> np.ndarray:
    """Return `values`, in the same shape and dtype, with bin counts within 1 of each other.

    Surplus flows between adjacent bins by the least total number of steps. The values that move are picked at
    random and land anywhere in their new bin; all others keep their bits.

    Args:
        values: Floats or integers, of any shape, all within `range`.
        bins: How many equal bins, which are those of `numpy.histogram(values, bins, range)`.
        range: The lowest and highest value, in the unit of `values`.
        keep_order: Remap every value instead, so that smaller stays smaller. Ties are split at random.
        rng: A seed or a NumPy generator.

    After Ngo and Kang, "Improving Performance of Machine Learning-based Haze Removal Algorithms with
    Enhanced Training Database" (2018), section III.

    >>> flat = equidistribute([0.1, 0.2, 0.3, 0.9], bins=2, rng=0)
    >>> np.histogram(flat, 2, (0, 1))[0].tolist()
    [2, 2]
    """
    return _rebalance(values, bins, range, rng, None if keep_order else _adjacent_moves)


def equidistribute_plain(
    values: ArrayLike, bins: int, range: tuple[float, float] = (0, 1), *, rng: Rng = None
) -> np.ndarray:
    """The earlier method: the k-th fullest bin gives half its lead to the k-th emptiest, once. It is not flat."""
    return _rebalance(values, bins, range, rng, _paired_moves)


def _rebalance(
    values: ArrayLike,
    bin_count: int,
    limits: tuple[float, float],
    rng: Rng,
    plan_moves: Callable[[np.ndarray], Moves] | None,
) -> np.ndarray:
    array = np.asarray(values)
    bins = Bins.over(array, operator.index(bin_count), limits)
    flat = np.array(array, bins.edges.dtype, order="C").reshape(-1)
    labels, counts = bins.assign(flat)
    generator = np.random.default_rng(rng)
    if plan_moves is None:
        order = np.argsort(flat)
        _shuffle_ties(flat, order, generator)
        _spread_by_rank(flat, order, _nearest_flat_counts(counts), bins.spans, bins.whole)
    else:
        moves = plan_moves(counts)
        leaving = np.bincount(moves.origin, moves.amount, bin_count).astype(np.int64)
        if leaving.any():
            movers = _pick_movers(labels, counts, leaving, generator)
            _land(flat, movers, moves.target, moves.amount, bins.spans, bins.whole, generator)
    return flat.astype(array.dtype, copy=False).reshape(array.shape)


def _adjacent_moves(counts: np.ndarray) -> Moves:
    """Match the values, lined up by bin, to the flat counts lined up alike.

    No two moves cross, so the total is the least possible, and a bin passes on its own values before any that
    it received: a value goes two bins only when a whole bin is too little to carry the flow.
    """
    have, want = np.cumsum(counts), np.cumsum(_nearest_flat_counts(counts))
    ends = np.sort(np.concatenate([have, want]))
    origin, target, count = np.searchsorted(have, ends), np.searchsorted(want, ends), np.diff(ends, prepend=0)
    moving = (origin != target) & (count > 0)
    return Moves(origin[moving], target[moving], count[moving])


def _paired_moves(counts: np.ndarray) -> Moves:
    by_count = np.argsort(counts, kind="stable")
    partner = np.empty_like(by_count)
    partner[by_count] = by_count[::-1]
    return Moves(np.arange(len(counts)), partner, np.maximum(counts - counts[partner], 0) // 2)


@kernel
def _starts(counts: np.ndarray) -> np.ndarray:
    """0, then the running totals. A kernel that calls `cumsum` or `sum` imports SciPy, which delays every build."""
    starts = np.zeros(len(counts) + 1, np.int64)
    for k, count in enumerate(counts):
        starts[k + 1] = starts[k] + count
    return starts


@kernel
def _nearest_flat_counts(counts: np.ndarray) -> np.ndarray:
    """The flat counts T with the least movement, Σ|cumsum(counts − T)|.

    The only freedom is which bins hold one value more. The cost so far is a convex function of how many such
    extras are spent; two heaps hold its breakpoints on either side of the minimum.
    """
    bins = len(counts)
    share, extras = divmod(_starts(counts)[-1], bins)
    surplus = _starts(counts - share)[1:]
    below, above = [0], [0]  # below is negated, and above is offset by the number of bins passed
    best = np.zeros(bins, np.int64)
    for k in range(bins):
        point = min(max(surplus[k], 0), k + 1)
        heapq.heappush(above, -heapq.heappushpop(below, -point) - (k + 1))
        heapq.heappush(below, -(heapq.heappushpop(above, point - (k + 1)) + (k + 1)))
        best[k] = -below[0]
    targets = np.full(bins, share)
    for k in range(bins - 1, -1, -1):
        spent_before = min(max(best[k - 1], extras - 1), extras) if k else 0
        targets[k] += extras - spent_before
        extras = spent_before
    return targets


@kernel
def _pick_movers(labels: np.ndarray, counts: np.ndarray, leaving: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The positions of `leaving[k]` random values of each bin k: bin after bin, in random order within one."""
    seat = _starts(counts)
    chosen = np.zeros(len(labels), np.bool_)
    for k in range(len(counts)):
        for last in range(counts[k] - leaving[k], counts[k]):  # Floyd's sampling: one draw a pick
            pick = int(rng.random() * (last + 1))
            chosen[seat[k] + (last if chosen[seat[k] + pick] else pick)] = True
    start = _starts(leaving)
    found = np.zeros_like(leaving)
    movers = np.empty(start[-1], np.uint32)
    for position, k in enumerate(labels):
        if chosen[np.uint64(seat[k])]:
            slot = start[k] + int(rng.random() * (found[k] + 1))  # shuffles as it fills
            movers[start[k] + found[k]] = movers[slot]
            movers[slot] = position
            found[k] += 1
        seat[k] += 1
    return movers


@kernel
def _land(
    values: np.ndarray,
    movers: np.ndarray,
    targets: np.ndarray,
    counts: np.ndarray,
    spans: np.ndarray,
    whole: bool,
    rng: np.random.Generator,
) -> None:
    done = 0
    for move in range(len(targets)):
        first, last = spans[targets[move]]
        for position in movers[done : done + counts[move]]:
            values[position] = value_in(first, last, rng.random(), whole)
        done += counts[move]


@kernel
def _shuffle_ties(values: np.ndarray, order: np.ndarray, rng: np.random.Generator) -> None:
    start = 0
    for end in range(1, len(order) + 1):
        if end == len(order) or values[order[end]] != values[order[start]]:
            if end - start > 1:
                order[start:end].sort()  # NumPy's own order of ties differs between processors
                for last in range(end - 1, start, -1):
                    other = start + int(rng.random() * (last - start + 1))
                    order[last], order[other] = order[other], order[last]
            start = end


@kernel
def _spread_by_rank(values: np.ndarray, order: np.ndarray, counts: np.ndarray, spans: np.ndarray, whole: bool) -> None:
    rank = 0
    for k in range(len(counts)):
        for place in range(counts[k]):
            values[order[rank]] = value_in(spans[k, 0], spans[k, 1], (place + 0.5) / counts[k], whole)
            rank += 1
