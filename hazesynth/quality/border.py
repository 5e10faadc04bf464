"""RESIDE's SOTS-indoor set, whose ground truths keep a border that its hazy images lost."""

import numpy as np

from ..errors import InputError

BORDER = 10  # pixels on each side
_TOLERANCE = 0.02  # of correlation, by which another alignment must win


def has_border(clear: np.ndarray, restored: np.ndarray) -> bool:
    return clear.shape[:2] == (restored.shape[0] + 2 * BORDER, restored.shape[1] + 2 * BORDER)


def without_border(clear: np.ndarray, restored: np.ndarray) -> np.ndarray:
    """The middle of `clear`, unless the edges in `restored` show that it was cut off-centre or resized."""
    import cv2

    def edges(image: np.ndarray) -> np.ndarray:
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        return cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))

    template = edges(restored)
    resized = cv2.resize(clear, restored.shape[1::-1], interpolation=cv2.INTER_AREA)
    fit_by_offset = cv2.matchTemplate(edges(clear), template, cv2.TM_CCOEFF_NORMED)
    fit_resized = cv2.matchTemplate(edges(resized), template, cv2.TM_CCOEFF_NORMED)
    if max(fit_by_offset.max(), fit_resized.max()) > fit_by_offset[BORDER, BORDER] + _TOLERANCE:
        raise InputError(f"the images differ in size by {2 * BORDER} pixels, and it is not the middle of its truth")
    return clear[BORDER:-BORDER, BORDER:-BORDER]
