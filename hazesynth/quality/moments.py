"""Local means, variances and covariance under the 11×11 Gaussian window that SSIM and TMQI share."""

import numpy as np

from .._runtime.jit import kernel

WINDOW = 11
_CENTRE = WINDOW // 2
_BELL = np.exp(-((np.arange(WINDOW) - _CENTRE) ** 2) / (2 * 1.5**2))
_WEIGHTS = _BELL / _BELL.sum()


@kernel(fastmath={"contract"})
def window_moments(first: np.ndarray, second: np.ndarray, top: int) -> tuple[np.ndarray, ...]:
    """The two means, two variances and covariance of each whole window whose first row is `top`.

    The variance of a window is the mean variance of its columns plus the variance of their means.
    """
    width = first.shape[1]
    rows = slice(top, top + WINDOW)
    columns = _centred_moments(first[rows].ravel(), second[rows].ravel(), width, width)
    moments = _centred_moments(columns[0], columns[1], 1, width - WINDOW + 1)
    for index in range(2, 5):
        within, total = columns[index], moments[index]
        for x in range(len(total)):
            mean = 0.0
            for tap in range(WINDOW):
                mean += _WEIGHTS[tap] * within[x + tap]
            total[x] += mean
    return moments


@kernel(fastmath={"contract"})
def _centred_moments(first: np.ndarray, second: np.ndarray, step: int, count: int) -> tuple[np.ndarray, ...]:
    """The five moments of `count` runs of 11 values that lie `step` apart.

    They are taken about each run's middle value, so a flat run has a variance of exactly zero. With
    E[x²] − E[x]², TMQI's scaling to 2³² would turn round-off in a flat sky into structure.
    """
    mean_a, mean_b = np.empty(count), np.empty(count)
    variance_a, variance_b, covariance = np.empty(count), np.empty(count), np.empty(count)
    stride = np.uint64(step)  # an unsigned index needs no check for wrapping, so the loop vectorises
    for x in range(np.uint64(count)):
        middle_a, middle_b = first[x + np.uint64(_CENTRE) * stride], second[x + np.uint64(_CENTRE) * stride]
        a = b = aa = bb = ab = 0.0
        for tap in range(WINDOW):
            at = x + np.uint64(tap) * stride
            weight, off_a, off_b = _WEIGHTS[tap], first[at] - middle_a, second[at] - middle_b
            a += weight * off_a
            b += weight * off_b
            aa += weight * off_a * off_a
            bb += weight * off_b * off_b
            ab += weight * off_a * off_b
        mean_a[x], mean_b[x] = middle_a + a, middle_b + b
        variance_a[x], variance_b[x], covariance[x] = aa - a * a, bb - b * b, ab - a * b
    return mean_a, mean_b, variance_a, variance_b, covariance
