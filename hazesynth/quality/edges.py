"""Blind assessment of contrast restoration at visible edges (Hautière, Tarel, Aubert and Dumont, 2008)."""

import math
from typing import NamedTuple

import numpy as np

from .._runtime.jit import kernel
from .images import ImageLike, checked_image, checked_pair, mix_channels

_GREY = (0.298936021293775, 0.587043074451121, 0.114020904255103)
_WINDOW, _STRIDE = 7, 4
_VISIBLE = 0.025  # each pixel's contrast with a threshold between them: 5% from one to the other
_NEIGHBOURS = ((0, 1), (1, 0))  # the step back to a pixel's partner: left, then up
_LEVELS = np.arange(256)
_CONTRAST = np.abs(_LEVELS[:, None] - _LEVELS) / np.maximum(_LEVELS[:, None], _LEVELS).clip(1)
_INVERSES = 1 / _LEVELS.clip(1)
_TURNS = np.minimum(np.sqrt(np.outer(_LEVELS, _LEVELS)) + 1, _LEVELS).astype(np.uint8)  # first level past √(low·high)
_ROUND_OFF = 1e-9


class EdgeGain(NamedTuple):
    """NaN means undefined: `e` without a visible edge before, and `r` without one after."""

    e: float  # new visible edge pixels, as a share of those before
    r: float  # geometric mean gain of the gradient at the edges that are visible after
    saturated: float  # share of all pixels that became black or white
    n_before: int
    n_after: int


def visible_edge_gain(before: ImageLike, after: ImageLike, *, data_range: float | None = None) -> EdgeGain:
    """How much more can be seen after restoration. The measure is defined on 8-bit grey, so floats are rounded.

    Args:
        before: The hazy image: an array or tensor, grey or RGB, with its channels first or last.
        after: The restored image, of the same size.
        data_range: The value of white in images that are not uint8; 1 by default for floats.
    """
    before, after = map(_grey, checked_pair(before, after, data_range))
    marks = visible_edges(after)
    n_before = int(np.count_nonzero(visible_edges(before)))
    n_after = int(np.count_nonzero(marks))
    e = (n_after - n_before) / n_before if n_before else math.nan
    log_gain = _sum_log_gain(_signed_with_border(before), _signed_with_border(after), marks)
    r = math.exp(log_gain / n_after) if n_after else math.nan
    saturated = np.count_nonzero(((after == 0) | (after == 255)) & (after != before))
    return EdgeGain(e, r, int(saturated) / after.size, n_before, n_after)


def visible_edges(image: ImageLike, *, data_range: float | None = None) -> np.ndarray:
    """The mask of pixels on an edge whose contrast is above 5%, by Köhler's threshold in 7×7 windows.

    Arguments as for `visible_edge_gain`.
    """
    grey = _grey(checked_image(image, data_range))
    # The authors pair the pixels first and mirror the pairs, which differs from pairing mirrored pixels.
    shifted = np.pad(grey, (1, 0), "edge")
    partners = np.stack([shifted[1:, :-1], shifted[:-1, 1:]])
    margin = (0, _WINDOW - 1)
    marks = _mark_edges(np.pad(grey, margin, "symmetric"), np.pad(partners, ((0, 0), margin, margin), "symmetric"))
    return marks[: grey.shape[0], : grey.shape[1]]


def _grey(image: np.ndarray) -> np.ndarray:
    if image.dtype != np.uint8:
        image = np.rint(image).astype(np.uint8)
    if image.ndim == 2:
        return np.ascontiguousarray(image)
    grey = mix_channels(image, _GREY)
    return np.rint(grey, out=grey).astype(np.uint8)


def _signed_with_border(grey: np.ndarray) -> np.ndarray:
    return np.pad(grey, 1, "symmetric").astype(np.int16)


@kernel
def _mark_edges(grey: np.ndarray, partners: np.ndarray) -> np.ndarray:
    marks = np.zeros(grey.shape, np.bool_)
    height, width = grey.shape[0] - _WINDOW + 1, grey.shape[1] - _WINDOW + 1  # without the mirrored margin
    changes, estimates = np.empty((256, 3)), np.empty(256)
    for top in range(0, height, _STRIDE):
        for left in range(0, width, _STRIDE):
            rows, columns = slice(top, top + _WINDOW), slice(left, left + _WINDOW)
            window, paired = grey[rows, columns], partners[:, rows, columns]
            darkest, brightest = _window_range(window)
            if brightest - darkest < _VISIBLE * brightest:
                continue
            if top + _WINDOW <= height and left + _WINDOW <= width:
                least = _estimate_contrasts(window, darkest, brightest, changes, estimates) - _ROUND_OFF
            else:  # mirrored pairs break the closed form, so every level is tried
                estimates[:], least = 1, 0
            best_level, best = 0, _VISIBLE
            for level in range(max(darkest, 1), brightest + 1):
                contrast = _contrast(window, paired, level) if estimates[level] >= least else 0.0
                if contrast > best:
                    best_level, best = level, contrast
            if best_level:
                _mark_cut_pairs(window, paired, best_level, marks[rows, columns])
    return marks


@kernel
def _window_range(window: np.ndarray) -> tuple[int, int]:
    darkest, brightest = 255, 0
    for y in range(_WINDOW):
        for x in range(_WINDOW):
            darkest, brightest = min(darkest, window[y, x]), max(brightest, window[y, x])
    return darkest, brightest


@kernel
def _estimate_contrasts(
    window: np.ndarray, darkest: int, brightest: int, changes: np.ndarray, estimates: np.ndarray
) -> float:
    """Fill in a window's contrast at every level, up to round-off, and return what a level must reach to win.

    At level s, a pair's contrast is 1 − low/s up to √(low·high), and 1 − s/high above. So the count of cut
    pairs, Σ low and Σ 1/high are all that is needed, and each pair changes them at only three levels.
    """
    changes[darkest : brightest + 1] = 0
    for up, back in _NEIGHBOURS:
        for y in range(1, _WINDOW):
            for x in range(1, _WINDOW):
                low, high = min(window[y, x], window[y - up, x - back]), max(window[y, x], window[y - up, x - back])
                turn = _TURNS[low, high]
                changes[low, 0] += 1
                changes[high, 0] -= 1
                changes[low, 1] += low
                changes[turn, 1] -= low
                changes[turn, 2] += _INVERSES[high]
                changes[high, 2] -= _INVERSES[high]
    pairs = lows = inverse_highs = 0.0
    best = _VISIBLE
    for level in range(darkest, brightest + 1):
        pairs += changes[level, 0]
        lows += changes[level, 1]
        inverse_highs += changes[level, 2]
        estimates[level] = 1 - (lows * _INVERSES[level] + level * inverse_highs) / pairs if pairs and level else 0
        best = max(best, estimates[level])
    return best


@kernel
def _contrast(window: np.ndarray, partners: np.ndarray, level: int) -> float:
    """The mean contrast of the pairs that `level` cuts. Round-off settles ties, so it sums as the authors do."""
    total, pairs = 0.0, 0
    for side, (up, back) in enumerate(_NEIGHBOURS):
        subtotal = 0.0
        for y in range(1, _WINDOW):
            for x in range(1, _WINDOW):
                cut = (window[y, x] <= level) != (partners[side, y, x] <= level)
                subtotal += cut * min(_CONTRAST[level, window[y, x]], _CONTRAST[level, window[y - up, x - back]])
                pairs += cut
        total += subtotal
    return 1 / max(pairs, 1) * total


@kernel
def _mark_cut_pairs(window: np.ndarray, partners: np.ndarray, level: int, marks: np.ndarray) -> None:
    for side, (up, back) in enumerate(_NEIGHBOURS):
        for y in range(1, _WINDOW):
            for x in range(1, _WINDOW):
                cut = (window[y, x] <= level) != (partners[side, y, x] <= level)
                marks[y, x] |= cut
                marks[y - up, x - back] |= cut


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
