"""Enlarging depth along the image's edges: joint bilateral upsampling that picks a surface, and never mixes two."""

import numpy as np

from .._runtime.jit import kernel

_ASPECT_TOLERANCE = 0.02  # networks round each side to a multiple of their patch
_SAME_SURFACE = 1.25  # a ratio of depths
_DISTANCE_COST = 12.0  # grey levels, summed over R, G and B, for a squared step on the small grid


def same_view(shape: tuple[int, ...], image_shape: tuple[int, ...]) -> bool:
    """Whether a map has the image's proportions, to within rounding."""
    (rows, columns), (height, width) = shape[:2], image_shape[:2]
    rounding = min(0.5 / rows + 0.5 / columns, 2 * _ASPECT_TOLERANCE)
    return abs(columns * height / (rows * width) - 1) <= max(_ASPECT_TOLERANCE, rounding)


@kernel
def upsample_depth(image: np.ndarray, small_image: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Depth at the size of `image`, from float32 `depth` without holes and the image at that size."""
    (height, width), (rows, columns) = image.shape[:2], depth.shape
    near_edge = _near_edge(depth)
    result = np.empty((height, width), np.float32)
    for y in range(height):
        v = min(max((y + 0.5) * rows / height - 0.5, 0), rows - 1)
        top = int(v)
        for x in range(width):
            u = min(max((x + 0.5) * columns / width - 0.5, 0), columns - 1)
            left = int(u)
            surface = (
                _likest_sample(image[y, x], small_image, depth, v, u) if near_edge[top, left] else depth[top, left]
            )
            total = weights = 0.0
            for row in range(top, min(top + 2, rows)):
                for column in range(left, min(left + 2, columns)):
                    z = depth[row, column]
                    if z < surface * _SAME_SURFACE and surface < z * _SAME_SURFACE:
                        weight = (1 - abs(v - row)) * (1 - abs(u - column))
                        total += weight * z
                        weights += weight
            result[y, x] = total / weights if weights > 0 else surface
    return result


@kernel
def _near_edge(depth: np.ndarray) -> np.ndarray:
    """Whether the 4×4 samples around each square of the grid lie on more than one surface."""
    near_edge = np.empty(depth.shape, np.bool_)
    for y in range(depth.shape[0]):
        for x in range(depth.shape[1]):
            nearest = farthest = depth[y, x]
            for row in range(max(y - 1, 0), min(y + 3, depth.shape[0])):
                for column in range(max(x - 1, 0), min(x + 3, depth.shape[1])):
                    nearest, farthest = min(nearest, depth[row, column]), max(farthest, depth[row, column])
            near_edge[y, x] = farthest > nearest * _SAME_SURFACE
    return near_edge


@kernel
def _likest_sample(colour: np.ndarray, small_image: np.ndarray, depth: np.ndarray, v: float, u: float) -> np.float32:
    """The depth of the sample near (v, u) that is closest in colour and place."""
    least, best = np.inf, depth[int(v), int(u)]
    for row in range(max(int(v) - 1, 0), min(int(v) + 3, depth.shape[0])):
        for column in range(max(int(u) - 1, 0), min(int(u) + 3, depth.shape[1])):
            cost = _DISTANCE_COST * ((v - row) ** 2 + (u - column) ** 2)
            for channel in range(3):
                cost += abs(np.int32(colour[channel]) - np.int32(small_image[row, column, channel]))
            if cost < least:
                least, best = cost, depth[row, column]
    return best
