"""Blind assessment of contrast restoration at visible edges (Hautière, Tarel, Aubert and Dumont, 2008)."""

import math
from typing import NamedTuple

import numpy as np

from ..jit import kernel
from .planes import checked_image, checked_pair, mix_channels

_GREY = (0.298936021293775, 0.587043074451121, 0.114020904255103)
_WINDOW, _STRIDE = 7, 4
_VISIBLE = 0.025  # each pixel's contrast with a threshold between them: 5% from one to the other
_NEIGHBOURS = ((0, 1), (1, 0))  # the step back to a pixel's partner: left, then up
_LEVELS = np.arange(256)
_CONTRAST = np.abs(_LEVELS[:, None] - _LEVELS) / np.maximum(_LEVELS[:, None], _LEVELS).clip(1)


class EdgeGain(NamedTuple):
    """NaN means undefined: `e` without a visible edge before, and `r` without one after."""

    e: float  # new visible edge pixels, as a share of those before
    r: float  # geometric mean gain of the gradient at the edges that are visible after
    saturated: float  # share of all pixels that became black or white
    n_before: int
    n_after: int


def visible_edge_gain(before: np.ndarray, after: np.ndarray) -> EdgeGain:
    """How much more can be seen in `after` than in `before`: uint8, grey or RGB, of one size."""
    before, after = map(_grey, checked_pair(before, after))
    marks = visible_edges(after)
    n_before, n_after = int(np.count_nonzero(visible_edges(before))), int(np.count_nonzero(marks))
    e = (n_after - n_before) / n_before if n_before else math.nan
    log_gain = _sum_log_gain(_signed_with_border(before), _signed_with_border(after), marks)
    r = math.exp(log_gain / n_after) if n_after else math.nan
    saturated = np.count_nonzero(((after == 0) | (after == 255)) & (after != before))
    return EdgeGain(e, r, int(saturated) / after.size, n_before, n_after)


def visible_edges(image: np.ndarray) -> np.ndarray:
    """The mask of pixels on an edge whose contrast is above 5%, by Köhler's threshold in 7×7 windows."""
    grey = _grey(checked_image(image))
    # The authors pair the pixels first and mirror the pairs, which differs from pairing mirrored pixels.
    shifted = np.pad(grey, (1, 0), "edge")
    partners = np.stack([shifted[1:, :-1], shifted[:-1, 1:]])
    margin = (0, _WINDOW - 1)
    marks = _mark_edges(np.pad(grey, margin, "symmetric"), np.pad(partners, ((0, 0), margin, margin), "symmetric"))
    return marks[: grey.shape[0], : grey.shape[1]]


def _grey(image: np.ndarray) -> np.ndarray:
    if image.ndim == 2:
        return np.ascontiguousarray(image)
    grey = mix_channels(image, _GREY)
    return np.rint(grey, out=grey).astype(np.uint8)


def _signed_with_border(grey: np.ndarray) -> np.ndarray:
    return np.pad(grey, 1, "symmetric").astype(np.int16)


@kernel
def _mark_edges(grey: np.ndarray, partners: np.ndarray) -> np.ndarray:
    marks = np.zeros(grey.shape, np.bool_)
    sums, changes = np.empty((2, 256)), np.empty(256, np.int64)
    for top in range(0, grey.shape[0] - _WINDOW + 1, _STRIDE):
        for left in range(0, grey.shape[1] - _WINDOW + 1, _STRIDE):
            level = _best_threshold(grey, partners, top, left, sums, changes)
            if level == 0:
                continue
            for side, (up, back) in enumerate(_NEIGHBOURS):
                for y in range(top + 1, top + _WINDOW):
                    for x in range(left + 1, left + _WINDOW):
                        cut = (grey[y, x] <= level) != (partners[side, y, x] <= level)
                        marks[y, x] |= cut
                        marks[y - up, x - back] |= cut
    return marks


@kernel
def _best_threshold(
    grey: np.ndarray, partners: np.ndarray, top: int, left: int, sums: np.ndarray, changes: np.ndarray
) -> int:
    """The first level that cuts a window's pairs with the most contrast, or 0 if even that is not visible.

    Ties are common and round-off settles them, so the order of the sums is the authors'.
    """
    darkest, brightest = 255, 0
    for y in range(top, top + _WINDOW):
        for x in range(left, left + _WINDOW):
            darkest, brightest = min(darkest, grey[y, x]), max(brightest, grey[y, x])
    if brightest - darkest < _VISIBLE * brightest:
        return 0
    first, end = max(darkest, 1), min(brightest + 1, 255)
    sums[:, first:end] = 0
    changes[first : end + 1] = 0  # by how many the count of cut pairs changes at each level
    for side, (up, back) in enumerate(_NEIGHBOURS):
        for y in range(top + 1, top + _WINDOW):
            for x in range(left + 1, left + _WINDOW):
                pixel, partner, neighbour = grey[y, x], partners[side, y, x], grey[y - up, x - back]
                start = np.uint64(min(max(min(pixel, partner), first), end))
                stop = np.uint64(min(max(max(pixel, partner), first), end))
                changes[start] += 1
                changes[stop] -= 1
                for level in range(start, stop):
                    sums[side, level] += min(_CONTRAST[pixel, level], _CONTRAST[neighbour, level])
    best_level, best, pairs = 0, _VISIBLE, 0
    for level in range(first, end):
        pairs += changes[level]
        contrast = 1 / max(pairs, 1) * (sums[0, level] + sums[1, level])
        if contrast > best:
            best_level, best = level, contrast
    return best_level


@kernel
def _sum_log_gain(before: np.ndarray, after: np.ndarray, marks: np.ndarray) -> float:
    """The sum over marks of the log ratio of Sobel magnitudes, where both are above zero."""
    total = 0.0
    for y in range(marks.shape[0]):
        for x in range(marks.shape[1]):
            if marks[y, x]:
                old, new = _squared_gradient(before, y, x), _squared_gradient(after, y, x)
                if old and new:
                    total += math.log(new / old) / 2
    return total


@kernel
def _squared_gradient(padded: np.ndarray, y: int, x: int) -> int:
    down = across = 0
    for offset, weight in enumerate((1, 2, 1)):
        down += weight * (padded[y + 2, x + offset] - padded[y, x + offset])
        across += weight * (padded[y + offset, x + 2] - padded[y + offset, x])
    return down * down + across * across
