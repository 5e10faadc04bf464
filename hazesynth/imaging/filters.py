"""The colour guided filter (He, Sun and Tang, 2013) and its fast form (He and Sun, 2015).

Windows are cut at the border and divided by their true size. Their sums slide down the image a row at a
time, so the work does not depend on the radius, and only the four coefficient maps are ever held.
"""

import math

import numpy as np

from .._runtime.jit import kernel
from ..errors import InputError

_MOMENTS = 13  # r, g, b, p; rp, gp, bp; rr, rg, rb, gg, gb, bb


def fast_guided_filter(
    guide: np.ndarray, values: np.ndarray, radius: float, eps: float, subsample: float = 1.0
) -> np.ndarray:
    """Smooth `values` (H×W, finite) so that their edges follow those of `guide` (RGB uint8, H×W×3).

    `radius` is in pixels, and `eps` is the variance of colour, on 0–1, below which detail is smoothed away.
    The windows are fitted on a grid `subsample` times coarser; 1 gives the full filter. Returns float32.
    """
    if guide.dtype != np.uint8 or values.ndim != 2 or guide.shape != (*values.shape, 3) or values.size == 0:
        raise InputError(f"expected an RGB uint8 guide and a map of its size, not {guide.shape} and {values.shape}")
    if not (radius >= 0 and eps > 0 and subsample >= 1):
        raise InputError("the guided filter needs radius ≥ 0, eps > 0 and subsample ≥ 1")
    coarse = fit_windows(shrink(guide, subsample), shrink(values, subsample), round(radius / subsample), eps)
    return apply_windows(coarse, guide)


def shrink(array: np.ndarray, subsample: float) -> np.ndarray:
    """The pixel nearest to the centre of each cell of a grid `subsample` times coarser."""
    if subsample == 1:
        return array
    for axis, size in enumerate(array.shape[:2]):
        centres = ((np.arange(math.ceil(size / subsample)) + 0.5) * subsample).astype(np.intp)
        mirrored = np.minimum(centres, 2 * size - 1 - centres)  # the last cell may stick out of the image
        array = array.take(mirrored, axis, mode="clip")
    return array


def fit_windows(guide: np.ndarray, values: np.ndarray, radius: int, eps: float) -> np.ndarray:
    """Each window's linear model of `values` in R, G, B and 1, averaged over the windows on a pixel: H×4×W."""
    radius = min(radius, max(values.shape))
    return _fit_windows(flat_rows(guide), np.ascontiguousarray(values, np.float32), radius, eps * 255.0**2)


def apply_windows(models: np.ndarray, guide: np.ndarray) -> np.ndarray:
    """Enlarge the result of `fit_windows` bilinearly to the size of `guide`, and evaluate it there."""
    rows, columns = _neighbours(models.shape[0], guide.shape[0]), _neighbours(models.shape[2], guide.shape[1])
    return _apply_windows(models, flat_rows(guide), *rows, *columns)


def flat_rows(image: np.ndarray) -> np.ndarray:
    """An RGB image as H×3W, a layout in which the compiler knows the stride and can vectorise."""
    return np.ascontiguousarray(image).reshape(len(image), -1)


def _neighbours(coarse: int, fine: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each fine index, the coarse indices before and after it, and the weight of the second."""
    position = ((np.arange(fine) + 0.5) * (coarse / fine) - 0.5).clip(0, coarse - 1)
    before = position.astype(np.uint32)
    return before, np.minimum(before + 1, coarse - 1), (position - before).astype(np.float32)


@kernel
def _fit_windows(guide: np.ndarray, values: np.ndarray, radius: int, eps: float) -> np.ndarray:
    height, width = values.shape
    moment_sums, moments = np.zeros((_MOMENTS, width)), np.empty((_MOMENTS, width))
    model_sums, products = np.zeros((4, width)), np.empty((_MOMENTS, width))
    running = np.zeros((_MOMENTS, width + 2 * radius + 1))
    shares = np.array([1 / _window_size(x, radius, width) for x in range(width)])
    recent = np.empty((min(2 * radius + 2, height), 4, width))  # a ring of the rows of models still in a window
    averaged = np.empty((height, 4, width), np.float32)
    # Row y enters the moments' window, which completes the models of row y − radius, and they complete
    # the average of row y − 2·radius.
    for y in range(height + 2 * radius):
        for row, sign in ((y, 1.0), (y - 2 * radius - 1, -1.0)):
            if 0 <= row < height:
                _add_moments(guide[row], values[row], sign, products, moment_sums)
        fitted, done, left = y - radius, y - 2 * radius, y - 3 * radius - 1
        if left >= 0:
            _add_scaled(recent[left % len(recent)].ravel(), -1.0, model_sums.ravel())
        if 0 <= fitted < height:
            _window_means(moment_sums, shares, _window_size(fitted, radius, height), running, moments)
            _solve(moments, eps, recent[fitted % len(recent)])
            _add_scaled(recent[fitted % len(recent)].ravel(), 1.0, model_sums.ravel())
        if done >= 0:
            _window_means(model_sums, shares, _window_size(done, radius, height), running, averaged[done])
    return averaged


@kernel
def _window_size(index: int, radius: int, size: int) -> int:
    return min(index + radius + 1, size) - max(index - radius, 0)


@kernel
def _add_scaled(terms: np.ndarray, factor: float, sums: np.ndarray) -> None:
    for x in range(len(sums)):
        sums[x] += factor * terms[x]


@kernel
def _add_moments(colours: np.ndarray, values: np.ndarray, sign: float, planes: np.ndarray, sums: np.ndarray) -> None:
    for x in range(len(values)):
        planes[0, x], planes[1, x], planes[2, x] = colours[3 * x], colours[3 * x + 1], colours[3 * x + 2]
        planes[3, x] = values[x]
    _add_scaled(planes[:4].ravel(), sign, sums[:4].ravel())
    pairs = ((0, 3), (1, 3), (2, 3), (0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2))
    for index, (first, second) in enumerate(pairs):
        one, other, total = planes[first], planes[second], sums[4 + index]
        for x in range(len(total)):
            total[x] += sign * one[x] * other[x]


@kernel
def _window_means(sums: np.ndarray, shares: np.ndarray, rows: int, running: np.ndarray, means: np.ndarray) -> None:
    """Turn sums down `rows` rows into means over windows, through their running totals along the row."""
    count, width = sums.shape
    radius = (running.shape[1] - width) // 2
    for plane in range(count):
        column, totals, total = sums[plane], running[plane, radius + 1 :], 0.0
        for group in range(width // 4):  # four at a step, since each addition to the total waits for the last
            partial = 0.0
            for offset in range(4):
                partial += column[4 * group + offset]
                totals[4 * group + offset] = total + partial
            total += partial
        for x in range(width - width % 4, len(totals)):
            total += column[x] if x < width else 0.0
            totals[x] = total
        ahead, behind, mean, share = totals[radius:], running[plane], means[plane], 1 / rows
        for x in range(width):
            mean[x] = (ahead[x] - behind[x]) * (shares[x] * share)


@kernel
def _solve(moments: np.ndarray, eps: float, models: np.ndarray) -> None:
    """Ridge regression of the values on colour, by the adjugate of each 3×3 covariance."""
    m = moments
    for x in range(m.shape[1]):
        r, g, b, p = m[0, x], m[1, x], m[2, x], m[3, x]
        rp, gp, bp = m[4, x] - r * p, m[5, x] - g * p, m[6, x] - b * p
        rr, rg, rb = m[7, x] - r * r + eps, m[8, x] - r * g, m[9, x] - r * b
        gg, gb, bb = m[10, x] - g * g + eps, m[11, x] - g * b, m[12, x] - b * b + eps
        a_rr, a_rg, a_rb = gg * bb - gb * gb, gb * rb - rg * bb, rg * gb - gg * rb
        a_gg, a_gb, a_bb = rr * bb - rb * rb, rb * rg - rr * gb, rr * gg - rg * rg
        scale = 1 / (rr * a_rr + rg * a_rg + rb * a_rb)
        red = (a_rr * rp + a_rg * gp + a_rb * bp) * scale
        green = (a_rg * rp + a_gg * gp + a_gb * bp) * scale
        blue = (a_rb * rp + a_gb * gp + a_bb * bp) * scale
        models[0, x], models[1, x], models[2, x] = red, green, blue
        models[3, x] = p - red * r - green * g - blue * b


@kernel
def _apply_windows(
    models: np.ndarray,
    guide: np.ndarray,
    above: np.ndarray,
    below: np.ndarray,
    down: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    across: np.ndarray,
) -> np.ndarray:
    height, width = len(above), len(left)
    result = np.empty((height, width), np.float32)
    widened, ready = np.empty((2, 4, width), np.float32), 0  # even and odd coarse rows, each widened once
    for y in range(height):
        while ready <= below[y]:
            _widen(models[ready], left, right, across, widened[ready % 2])
            ready += 1
        top, bottom, weight = widened[above[y] % 2], widened[below[y] % 2], down[y]
        colours, row = guide[y], result[y]
        for x in range(width):
            r, g, b = np.float32(colours[3 * x]), np.float32(colours[3 * x + 1]), np.float32(colours[3 * x + 2])
            upper = top[0, x] * r + top[1, x] * g + top[2, x] * b + top[3, x]
            lower = bottom[0, x] * r + bottom[1, x] * g + bottom[2, x] * b + bottom[3, x]
            row[x] = upper + weight * (lower - upper)
    return result


@kernel
def _widen(coarse: np.ndarray, left: np.ndarray, right: np.ndarray, across: np.ndarray, fine: np.ndarray) -> None:
    for plane in range(4):
        source, target = coarse[plane], fine[plane]
        if len(source) == len(target):
            for x in range(len(target)):
                target[x] = source[x]
        else:
            for x in range(len(target)):
                target[x] = source[left[x]] + across[x] * (source[right[x]] - source[left[x]])
