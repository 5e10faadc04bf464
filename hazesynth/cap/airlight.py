"""The colour of the haze, read from the farthest part of the picture."""

import math

import cv2
import numpy as np

from .._runtime.jit import kernel
from .highlights import BLOWN, find_highlights, has_white_haze

_PATCH = np.ones((15, 15), np.uint8)
_DEEPEST_SHARE, _BRIGHTEST_COUNT = 0.001, 20
_MOST_SKIPPED = 0.9  # with more than this under highlights, too little is left to read the haze from


def patch_minimum(depth: np.ndarray) -> np.ndarray:
    """The least depth in each 15×15 patch, in which small white objects no longer look far away."""
    return cv2.erode(depth, _PATCH, borderType=cv2.BORDER_REFLECT)


def estimate_airlight(image: np.ndarray, patch_depth: np.ndarray, *, skip_highlights: bool) -> np.ndarray:
    """RGB on 0–255: each channel's maximum over the 20 brightest of the deepest 0.1% of pixels.

    With `skip_highlights`, a blown result is estimated again without the highlights and their glow.
    """
    airlight = _brightest_of_deepest(image, patch_depth)
    if not skip_highlights or airlight.max() < BLOWN or has_white_haze(image):
        return airlight
    highlights = find_highlights(image)
    if highlights.mean() > _MOST_SKIPPED:
        return airlight
    return _brightest_of_deepest(image, np.where(highlights, np.float32(-np.inf), patch_depth))


def _brightest_of_deepest(image: np.ndarray, patch_depth: np.ndarray) -> np.ndarray:
    count = math.ceil(_DEEPEST_SHARE * patch_depth.size)
    least = np.partition(patch_depth, -count, axis=None)[-count]
    colours = _deepest_colours(image, patch_depth, least, count - np.count_nonzero(patch_depth > least), count)
    brightest = np.argsort(np.square(colours, dtype=np.int32).sum(axis=1), kind="stable")[-_BRIGHTEST_COUNT:]
    return colours[brightest].max(axis=0).astype(np.float32)


@kernel
def _deepest_colours(image: np.ndarray, depth: np.ndarray, least: float, ties: int, count: int) -> np.ndarray:
    """The colours deeper than `least`, and of those at it the last `ties` in column order, as the authors take them."""
    colours, taken = np.empty((count, 3), np.uint8), 0
    for x in range(depth.shape[1] - 1, -1, -1):
        for y in range(depth.shape[0] - 1, -1, -1):
            if depth[y, x] > least or (ties and depth[y, x] == least):
                ties -= depth[y, x] == least
                for channel in range(3):
                    colours[taken, channel] = image[y, x, channel]
                taken += 1
    return colours
