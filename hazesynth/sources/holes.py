"""Filling missing depth, guided by the image, so that it shows neither as clear air nor as a halo."""

import cv2
import numpy as np

from ..errors import InputError
from ..jit import kernel

_COLOUR_COST = 0.5  # pixels of travel that one grey level of change, summed over R, G and B, is worth
_VERTICAL_COST = 2.0  # the ground's depth changes from row to row, but hardly along one
_SKY_DARKEST = 130
_SKY_ROUGHEST = 12


def fill_depth(image: np.ndarray, depth: np.ndarray, *, sky: bool = True, name: object = "depth") -> np.ndarray:
    """Float32 depth without holes, for an RGB uint8 image. Zero, negative and NaN values are holes.

    A hole takes the depth of the measurement that is nearest without crossing an edge of the image. With `sky`,
    bright, smooth, white-to-blue holes above every measurement in their column become infinitely far.
    Measured values stay as they are.
    """
    depth = np.ascontiguousarray(depth, np.float32)
    if depth.shape != image.shape[:2]:
        (height, width), (rows, columns) = image.shape[:2], depth.shape
        raise InputError(f"{name}: the depth is {columns}×{rows} but the image is {width}×{height}")
    if depth.min() > 0:
        return depth
    known = depth > 0
    if not known.any():
        raise InputError(f"{name}: holds no depth, only zeros, negative values or NaN")
    filled = np.where(known, depth, np.float32(0))
    if sky:
        filled[_sky_among_holes(image, known)] = np.inf
    _spread(np.ascontiguousarray(image), filled)
    return np.where(known, depth, cv2.medianBlur(filled, 5))


def _sky_among_holes(image: np.ndarray, known: np.ndarray) -> np.ndarray:
    red, green, blue = cv2.split(cv2.blur(image, (3, 3)))
    roughness = cv2.morphologyEx(blue, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    covered = cv2.dilate(known.view(np.uint8), np.ones((1, 15), np.uint8))
    above_all = ~np.logical_or.accumulate(covered, axis=0)
    bluish = cv2.add(blue, 10) >= np.maximum(red, green)
    return above_all & bluish & (blue >= _SKY_DARKEST) & (roughness <= _SKY_ROUGHEST)


@kernel
def _spread(image: np.ndarray, depth: np.ndarray) -> None:
    """A geodesic distance transform, by sweeps down and up, that carries each seed's depth along."""
    height, width = depth.shape
    cost = np.where(depth > 0, np.float32(0), np.float32(np.inf))
    for step in (1, -1, 1, -1):
        for row in range(height):
            y = row if step > 0 else height - 1 - row
            if row:
                for x in range(width):
                    _offer(image, depth, cost, y, x, y - step, x, _VERTICAL_COST)
            for x in range(1, width):
                _offer(image, depth, cost, y, x, y, x - 1, 1.0)
            for x in range(width - 2, -1, -1):
                _offer(image, depth, cost, y, x, y, x + 1, 1.0)


@kernel(inline="always")
def _offer(
    image: np.ndarray, depth: np.ndarray, cost: np.ndarray, y: int, x: int, from_y: int, from_x: int, length: float
) -> None:
    total = cost[from_y, from_x] + length
    if total < cost[y, x]:
        for channel in range(3):
            total += _COLOUR_COST * abs(np.int32(image[y, x, channel]) - np.int32(image[from_y, from_x, channel]))
        if total < cost[y, x]:
            cost[y, x], depth[y, x] = total, depth[from_y, from_x]
