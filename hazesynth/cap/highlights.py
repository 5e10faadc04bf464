"""Finding blown highlights, such as lamps, the sun and glints, which are brighter than the haze and not its colour."""

import cv2
import numpy as np

BLOWN = 250  # the least level that counts as clipped, since JPEG leaves white a little short of 255
_GRID_SIDE = 160  # cells along the longer side of the grid on which areas and glow are measured
_RING_WIDTH = 2  # in cells
_LEAST_FALL = 1  # in grey levels from one ring to the next, while the glow lasts
_GLOW_REACH = 4  # in radii of the largest highlight; a slope that goes on further is the sky's own
_LONGEST_REACH = 24  # in cells, so that a white gap of sky does not take all the haze around it


def has_white_haze(image: np.ndarray) -> bool:
    """Whether too much is blown for highlights: a sixth of the picture, or a third of its top fifth."""
    blown = _blown(cv2.resize(image, _grid(image), interpolation=cv2.INTER_NEAREST))
    top = blown[: len(blown) // 5 + 1]
    return bool(blown.mean() > 1 / 6 or top.mean() > 1 / 3)


def find_highlights(image: np.ndarray) -> np.ndarray:
    """The H×W mask of the blown pixels of an RGB uint8 image that has some, and of the glow around them."""
    grey = cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), _grid(image), interpolation=cv2.INTER_AREA)
    cores = cv2.resize(_blown(image).astype(np.float32), _grid(image), interpolation=cv2.INTER_AREA) > 0
    if cores.all():
        return np.ones(image.shape[:2], bool)
    reach = min(_GLOW_REACH * _distance_from(~cores).max(), _LONGEST_REACH)
    rings = np.ceil(_distance_from(cores) / _RING_WIDTH).astype(np.intp)
    brightness = np.bincount(rings.ravel(), grey.ravel()) / np.bincount(rings.ravel())
    has_levelled = -np.diff(brightness[1:]) < _LEAST_FALL
    last_ring = 1 + np.argmax(np.append(has_levelled, True))
    glow = rings <= min(last_ring, reach / _RING_WIDTH)
    return cv2.resize(glow.view(np.uint8), image.shape[1::-1], interpolation=cv2.INTER_NEAREST).view(bool)


def _blown(image: np.ndarray) -> np.ndarray:
    """Where any channel is clipped."""
    return cv2.inRange(image, np.zeros(3), np.full(3, BLOWN - 1.0)) == 0


def _grid(image: np.ndarray) -> tuple[int, int]:
    height, width = image.shape[:2]
    scale = min(1.0, _GRID_SIDE / max(height, width))
    return max(1, round(width * scale)), max(1, round(height * scale))


def _distance_from(mask: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
