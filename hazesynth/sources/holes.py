"""From depth as it was measured to depth that can take fog."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from ..fog.holes import fill_holes
from .speckle import find_speckle
from .upsampling import same_view, upsample_depth

HUGE = 1e9  # no scene reaches this far, even in millimetres


def fill_depth(image: np.ndarray, depth: ArrayLike, *, sky: bool | None = None, name: object = "depth") -> np.ndarray:
    """Float32 depth of the image's size, without holes or false matches.

    Args:
        image: RGB uint8, H×W×3.
        depth: Metres, of the same view at any resolution. Zero, negative and NaN values are holes, and infinite
            or huge ones are sky.
        sky: Whether bright holes above the measurements are sky. By default they are if something is more than
            15 m away.
        name: What a refusal calls the depth.
    """
    with np.errstate(over="ignore"):
        depth = np.ascontiguousarray(depth, np.float32)
    if image.dtype != np.uint8 or image.shape[2:] != (3,) or depth.ndim != 2 or not (image.size and depth.size):
        found = f"{image.dtype} {image.shape} and {depth.shape}"
        raise InputError(f"{name}: expected an RGB uint8 image, H×W×3, and depth, H×W, not {found}")
    (height, width), (rows, columns) = image.shape[:2], depth.shape
    if not same_view(depth.shape, image.shape):
        raise InputError(f"{name}: the depth is {columns}×{rows} but the image is {width}×{height}, another shape")
    if not depth.max() < HUGE:
        depth = np.where(depth >= HUGE, np.float32(np.inf), depth)
    if (rows, columns) == (height, width):
        return _repaired(image, depth, sky, name)
    if columns > width:
        depth = cv2.resize(depth, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
        return _repaired(image, depth, sky, name)
    small_image = cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA)
    return upsample_depth(image, small_image, _repaired(small_image, depth, sky, name))


def _repaired(image: np.ndarray, depth: np.ndarray, sky: bool | None, name: object) -> np.ndarray:
    if depth.min() > 0:  # what leaves no holes, as a renderer or a network, makes no false matches
        return depth
    isolated, visible = find_speckle(image, depth)
    trusted = depth.copy()
    trusted.flat[isolated] = 0
    filled = fill_holes(image, trusted, sky=sky, name=name)
    filled.flat[visible] = depth.flat[visible]
    return filled
