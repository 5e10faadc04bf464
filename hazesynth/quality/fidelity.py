"""How close an image is to the ground truth: MSE, PSNR and SSIM."""

import math

import numpy as np

from .._runtime.jit import kernel
from ..errors import InputError
from .moments import WINDOW, window_moments
from .planes import checked_pair

SSIM_LEAST_SIDE = WINDOW
_MEAN_FLOOR, _VARIANCE_FLOOR = (0.01 * 255) ** 2, (0.03 * 255) ** 2


def mse(reference: np.ndarray, test: np.ndarray) -> float:
    """Squared error on 0–1, summed over the channels and averaged over pixels, as Ngo and Kang (2018) report it.

    For RGB that is three times the mean over all values.

    >>> mse(np.zeros((2, 2, 3), np.uint8), np.full((2, 2, 3), 255, np.uint8))
    3.0
    """
    reference, test = _channels(reference, test)
    return _squared_error(reference.ravel(), test.ravel()) / (255**2 * reference[..., 0].size)


def psnr(reference: np.ndarray, test: np.ndarray) -> float:
    """Peak signal-to-noise ratio in decibels, over all values; infinite for equal images."""
    error = mse(reference, test)
    return 10 * math.log10(np.atleast_3d(reference).shape[2] / error) if error else math.inf


def ssim(reference: np.ndarray, test: np.ndarray) -> float:
    """Structural similarity (Wang, Bovik, Sheikh and Simoncelli, 2004), averaged over the channels."""
    reference, test = _channels(reference, test, SSIM_LEAST_SIDE)
    count = reference.shape[2]
    return sum(_mean_similarity(_plane(reference, c), _plane(test, c)) for c in range(count)) / count


def _plane(image: np.ndarray, channel: int) -> np.ndarray:
    return image[..., channel].astype(np.float64, order="C")


def _channels(reference: np.ndarray, test: np.ndarray, least_side: int = 1) -> tuple[np.ndarray, np.ndarray]:
    reference, test = checked_pair(reference, test, least_side=least_side)
    if reference.ndim != test.ndim:
        raise InputError("one image is grey and the other is RGB")
    return np.atleast_3d(reference), np.atleast_3d(test)


@kernel
def _squared_error(first: np.ndarray, second: np.ndarray) -> int:
    total = np.int64(0)
    for index in range(len(first)):
        total += (np.int32(first[index]) - np.int32(second[index])) ** 2
    return int(total)


@kernel(fastmath={"reassoc"})
def _mean_similarity(first: np.ndarray, second: np.ndarray) -> float:
    rows, columns, total = first.shape[0] - WINDOW + 1, first.shape[1] - WINDOW + 1, 0.0
    for top in range(rows):
        a, b, aa, bb, ab = window_moments(first, second, top)
        for x in range(columns):
            shared = (2 * a[x] * b[x] + _MEAN_FLOOR) * (2 * ab[x] + _VARIANCE_FLOOR)
            total += shared / ((a[x] ** 2 + b[x] ** 2 + _MEAN_FLOOR) * (aa[x] + bb[x] + _VARIANCE_FLOOR))
    return total / (rows * columns)
