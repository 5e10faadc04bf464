"""Finding the sky in a photo, given a depth network's view of it."""

import cv2
import numpy as np

_DARKEST = 130  # of a daytime sky's blue
_WARMEST = 12  # how far its red or green may exceed its blue
_ROUGHEST = 10  # grey levels within 3×3 pixels
_RIM = np.ones((5, 5), np.uint8)
_TOP = 1 / 20  # of the height, so that a caption or a border does not cut the sky off


def find_sky(image: np.ndarray, far: np.ndarray, farthest: np.ndarray) -> np.ndarray:
    """The sky's mask, for an RGB uint8 image and the masks of what is `far` and of what is at the network's limit.

    The limit alone would take in distant hills, and miss a sky that the network puts nearer. So sky also has to
    reach the top of the picture, and look like sky.
    """
    red, green, blue = cv2.split(image)
    coloured = (blue >= _DARKEST) & (cv2.add(blue, np.full_like(blue, _WARMEST)) >= np.maximum(red, green))
    smooth = cv2.morphologyEx(blue, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) <= _ROUGHEST
    candidate = smooth & (farthest | (far & coloured))
    _, patches = cv2.connectedComponents(candidate.view(np.uint8), connectivity=4)
    sky = candidate & np.isin(patches, patches[: int(_TOP * len(patches)) + 1])
    if not sky.any():
        return sky
    # Edges are never smooth, which leaves a rim along the skyline and the clouds, and cuts off the gaps in trees.
    rim = cv2.dilate(sky.view(np.uint8), _RIM).view(bool) & (farthest | (far & coloured))
    above_horizon = np.arange(len(sky))[:, None] <= np.flatnonzero(sky.any(axis=1))[-1]
    return sky | rim | (farthest & coloured & smooth & above_horizon)
