"""The tone-mapped image quality index, TMQI (Yeganeh and Wang, 2013)."""

import math
from typing import NamedTuple

import numpy as np

from .._runtime.jit import kernel
from .images import ImageLike, checked_pair, mix_channels
from .moments import WINDOW, window_moments

TMQI_LEAST_SIDE = 161  # halved four times, it still holds a window
_LUMINANCE = (0.2126, 0.7152, 0.0722)
_SCALES = ((16, 0.0448), (8, 0.2856), (4, 0.3001), (2, 0.2363), (1, 0.1333))  # cycles a degree, exponent

# The normal CDF from 3 sd below the mean to 6 above. Interpolating in it is good to 1e-7, and far quicker than erf.
_STEPS_A_SD = 512
_NORMAL_CDF = np.array([math.erfc((3 - step / _STEPS_A_SD) / math.sqrt(2)) / 2 for step in range(9 * _STEPS_A_SD + 2)])


class Tmqi(NamedTuple):
    """Each is 0–1, and higher is better."""

    q: float  # overall quality
    s: float  # structural fidelity to the reference
    n: float  # statistical naturalness of the test image alone


def tmqi(reference: ImageLike, test: ImageLike, *, data_range: float | None = None) -> Tmqi:
    """TMQI of two images that have at least 161 pixels a side.

    Args:
        reference: The ground truth: an array or tensor, grey or RGB, with its channels first or last.
        test: The image to judge, of the same size.
        data_range: The value of white in images that are not uint8; 1 by default for floats.

    The result is always finite and real: a scale whose structure is on balance inverted counts as 0.
    """
    reference, test = checked_pair(reference, test, data_range, least_side=TMQI_LEAST_SIDE)
    truth, seen = mix_channels(reference, _LUMINANCE), mix_channels(test, _LUMINANCE)
    n = _naturalness(seen)
    truth -= truth.min()
    if span := truth.max():
        truth *= round((2**32 - 1) / span)
    s = 1.0
    for frequency, exponent in _SCALES:
        sensitivity = 260 * (0.0192 + 0.114 * frequency) * math.exp(-((0.114 * frequency) ** 1.1))
        s *= max(_mean_fidelity(truth, seen, 128 / (1.4 * sensitivity)), 0.0) ** exponent
        truth, seen = _halve(truth), _halve(seen)
    return Tmqi(0.8012 * s**0.3046 + 0.1988 * n**0.7088, s, n)


def _naturalness(luminance: np.ndarray) -> float:
    """How likely the brightness (Gaussian) and contrast (Beta) are among natural photos, each against its peak."""
    brightness = math.exp(-((luminance.mean() - 115.94) ** 2) / (2 * 27.99**2))
    contrast, peak = min(_mean_block_deviation(luminance) / 64.29, 1.0), 0.272
    return brightness * (contrast / peak) ** 3.4 * ((1 - contrast) / (1 - peak)) ** 9.1


@kernel(fastmath={"reassoc"})
def _mean_block_deviation(plane: np.ndarray) -> float:
    """The sample sd of each 11×11 block, padded with zeros past the border, averaged over the true pixels."""
    full, total = WINDOW * WINDOW, 0.0
    for top in range(0, plane.shape[0], WINDOW):
        for left in range(0, plane.shape[1], WINDOW):
            block = plane[top : top + WINDOW, left : left + WINDOW]
            values = squares = 0.0
            for row in block:
                for value in row:
                    values += value
                    squares += value * value
            total += block.size * math.sqrt(max(squares - values * values / full, 0.0) / (full - 1))
    return total / plane.size


@kernel
def _mean_fidelity(truth: np.ndarray, seen: np.ndarray, threshold: float) -> float:
    rows, columns, total = truth.shape[0] - WINDOW + 1, truth.shape[1] - WINDOW + 1, 0.0
    steps = 3 * _STEPS_A_SD / threshold
    for top in range(rows):
        _, _, truth_variance, seen_variance, covariance = window_moments(truth, seen, top)
        truth_sd, seen_sd = np.sqrt(truth_variance), np.sqrt(seen_variance)
        structure = (covariance + 10) / (truth_sd * seen_sd + 10)
        for x in range(columns):
            p, q = _visibility(truth_sd[x] * steps), _visibility(seen_sd[x] * steps)
            total += (2 * p * q + 0.01) / (p * p + q * q + 0.01) * structure[x]
    return total / (rows * columns)


@kernel
def _visibility(position: float) -> float:
    """The chance that a local contrast is seen, from its position in the table."""
    position = min(position, 9.0 * _STEPS_A_SD)
    step = np.uint32(position)
    return _NORMAL_CDF[step] + (position - step) * (_NORMAL_CDF[step + 1] - _NORMAL_CDF[step])


@kernel
def _halve(plane: np.ndarray) -> np.ndarray:
    height, width = plane.shape
    half = np.empty(((height + 1) // 2, (width + 1) // 2))
    for y in range(len(half)):
        upper, lower = plane[2 * y], plane[min(2 * y + 1, height - 1)]
        for x in range(half.shape[1]):
            right = min(2 * x + 1, width - 1)
            half[y, x] = ((upper[2 * x] + upper[right]) + (lower[2 * x] + lower[right])) / 4
    return half
