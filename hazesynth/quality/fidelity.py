"""How close an image is to the ground truth: MSE, PSNR, SSIM and CIEDE2000."""

import math

import numpy as np

from .._runtime.jit import kernel
from ..errors import InputError
from .images import ImageLike, checked_pair
from .moments import WINDOW, window_moments

SSIM_LEAST_SIDE = WINDOW
_MEAN_FLOOR, _VARIANCE_FLOOR = (0.01 * 255) ** 2, (0.03 * 255) ** 2
_LAB_PIXELS = 16_384  # converted at a time, so that scikit-image's many temporaries stay in the cache


def mse(reference: ImageLike, test: ImageLike, *, data_range: float | None = None) -> float:
    """Squared error on 0–1, summed over the channels and averaged over pixels, as Ngo and Kang (2018) report it.

    For RGB that is three times the mean over all values.

    Args:
        reference: The ground truth: an array or tensor, grey or RGB, with its channels first or last.
        test: The image to judge, of the same size.
        data_range: The value of white in images that are not uint8; 1 by default for floats.

    >>> mse(np.zeros((2, 2, 3), np.uint8), np.full((2, 2, 3), 255, np.uint8))
    3.0
    """
    reference, test = _channels(reference, test, data_range)
    return _squared_error(reference, test) / (255**2 * reference[..., 0].size)


def psnr(reference: ImageLike, test: ImageLike, *, data_range: float | None = None) -> float:
    """Peak signal-to-noise ratio in decibels, over all values; infinite for equal images. Arguments as for `mse`."""
    reference, test = _channels(reference, test, data_range)
    error = _squared_error(reference, test) / reference.size
    return 10 * math.log10(255**2 / error) if error else math.inf


def ssim(reference: ImageLike, test: ImageLike, *, data_range: float | None = None) -> float:
    """Structural similarity (Wang, Bovik, Sheikh and Simoncelli, 2004), averaged over the channels.

    Arguments as for `mse`. Each side needs at least 11 pixels.
    """
    reference, test = _channels(reference, test, data_range, SSIM_LEAST_SIDE)
    count = reference.shape[2]
    return sum(_mean_similarity(_plane(reference, c), _plane(test, c)) for c in range(count)) / count


def ciede2000(reference: ImageLike, test: ImageLike, *, data_range: float | None = None) -> float:
    """The mean CIEDE2000 colour difference ΔE₀₀ of sRGB pixels under D65; about 1 is just noticeable.

    Arguments as for `mse`.
    """
    from skimage.color import deltaE_ciede2000, rgb2lab

    def lab(pixels: np.ndarray) -> np.ndarray:
        return rgb2lab(np.broadcast_to(pixels.astype(np.float32) / 255, (len(pixels), 3)))

    reference, test = (image.reshape(-1, image.shape[2]) for image in _channels(reference, test, data_range))
    total = 0.0
    for start in range(0, len(reference), _LAB_PIXELS):
        part = slice(start, start + _LAB_PIXELS)
        total += float(deltaE_ciede2000(lab(reference[part]), lab(test[part])).sum())
    return total / len(reference)


def _plane(image: np.ndarray, channel: int) -> np.ndarray:
    return image[..., channel].astype(np.float64, order="C")


def _channels(
    reference: ImageLike, test: ImageLike, data_range: float | None, least_side: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    reference, test = checked_pair(reference, test, data_range, least_side=least_side)
    if reference.ndim != test.ndim:
        raise InputError("one image is grey and the other is RGB")
    return np.atleast_3d(reference), np.atleast_3d(test)


def _squared_error(first: np.ndarray, second: np.ndarray) -> float:
    if first.dtype == second.dtype == np.uint8:
        return _squared_byte_error(first.ravel(), second.ravel())
    return float(np.square(first - second).sum())


@kernel
def _squared_byte_error(first: np.ndarray, second: np.ndarray) -> int:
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
