"""Filling missing depth, guided by the image, so that it shows neither as clear air nor as a halo."""

from itertools import pairwise

import cv2
import numpy as np

from .._runtime.jit import kernel
from ..errors import InputError
from .scattering import FAR

# Travel from a measurement to a hole costs 1 a pixel sideways, and:
_VERTICAL_COST = 2  # a pixel up or down, since the ground's depth changes from row to row
_COLOUR_COST = 0.25  # a grey level of change, summed over R, G and B
_SAME_SURFACE = 20  # past this cost, a hole is taken to lie behind the measured surface

INDOORS_M = 15
_SKY_DARKEST = 150
_SKY_ROUGHEST = 8


def fill_holes(image: np.ndarray, depth: np.ndarray, *, sky: bool | None = None, name: object = "depth") -> np.ndarray:
    """Float32 depth with its zero, negative and NaN values filled, for an RGB uint8 image of its size.

    A hole takes the depth of the measurement that is nearest along the image's smooth regions. If even that is
    far, it takes the background there, so that a pole does not spread. Bright white-to-blue holes that reach
    above the measurements become infinitely far if there is `sky`, which by default means that something is
    more than 15 m away. Measured values stay as they are.
    """
    depth = np.ascontiguousarray(depth, np.float32)
    if depth.min() > 0:
        return depth
    known = depth > 0
    if not known.any():
        raise InputError(f"{name}: holds no depth, only zeros, negative values or NaN")
    measured = np.where(known, depth, np.float32(0))
    origin, cost = _nearest_measurement(np.ascontiguousarray(image), known)
    # The background is the farthest measurement beside and below; above, the ground would always be farther.
    reach = min(depth.shape) // 12 + 1
    solid = cv2.threshold(measured, float(FAR), 0, cv2.THRESH_TOZERO_INV)[1]  # sky would smear over the skyline
    background = cv2.dilate(solid, np.ones((2 * reach, 2 * reach), np.uint8), anchor=(reach, 0))
    nearest, behind = _at(measured, origin), _at(background, origin)
    behind = cv2.sepFilter2D(behind, -1, np.full(reach, 1 / reach), np.ones(1))
    filled = np.where((cost <= _SAME_SURFACE) | np.isinf(nearest), nearest, behind)
    if known.any(axis=1).argmax() > len(known) // 8:
        _continue_above_scan(filled, solid)
    filled = cv2.medianBlur(filled, 5)
    if sky or (sky is None and measured.max() > INDOORS_M):
        filled[_sky_among_holes(image, known)] = np.inf
    return np.where(known, depth, filled)


def _continue_above_scan(filled: np.ndarray, measured: np.ndarray) -> None:
    """What reaches the top of a laser's scan goes on above it, and widens as a tree's crown does. In place."""
    height, width = filled.shape
    known = measured > 0
    tops = np.where(known.any(axis=0), known.argmax(axis=0), height).astype(np.float32)[None]
    ceiling = cv2.blur(cv2.erode(tops, np.ones((1, width // 8 + 1), np.uint8)), (width // 8 + 1, 1))[0]
    margin = height // 20 + 1
    rows = np.arange(min(int(ceiling.max()) + margin, height))[:, None]
    at_top = known[: len(rows)] & (rows < ceiling + margin)
    nearness = np.where(at_top, 1 / np.where(at_top, measured[: len(rows)], 1), 0).max(axis=0, keepdims=True)
    wide = np.ones((1, 2 * (height // 18) + 1), np.uint8)
    crowns = cv2.GaussianBlur(cv2.dilate(nearness, wide), (0, 0), height / 16, sigmaY=1)
    share = ((ceiling + 1.5 * margin - rows) / margin).clip(0, 1)
    upper = filled[: len(rows)]
    upper[:] = np.where(np.isinf(upper), upper, 1 / np.maximum(1 / upper, share * crowns))


def _sky_among_holes(image: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Patches of the sky's colours with no measurement above them, if they are smooth somewhere high up."""
    red, green, blue = cv2.split(image)
    covered = cv2.dilate(known.view(np.uint8), np.ones((1, 7), np.uint8))
    coloured = (blue >= _SKY_DARKEST) & (cv2.add(blue, 10) >= np.maximum(red, green))
    for above, row in pairwise(covered):  # several times quicker than accumulating down the columns
        row |= above
    candidate = coloured & (covered == 0)
    count, patch = cv2.connectedComponents(candidate.view(np.uint8))
    high = max(known.any(axis=1).argmax(), len(known) // 8, 1)
    smooth = cv2.morphologyEx(blue[:high], cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) <= _SKY_ROUGHEST
    is_sky = np.zeros(count, bool)
    is_sky[np.asarray(patch[:high][smooth], np.intp)] = True
    return _at(is_sky, np.asarray(patch, np.int32)) & candidate


@kernel
def _at(values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """`values.take(indices)`, without first widening the indices to 64 bits."""
    flat, result = values.ravel(), np.empty(indices.shape, values.dtype)
    for y in range(indices.shape[0]):
        for x in range(indices.shape[1]):
            result[y, x] = flat[np.uint32(indices[y, x])]
    return result


@kernel
def _nearest_measurement(image: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A geodesic distance transform, by sweeps down and up: each pixel's cheapest origin, flat, and its cost."""
    height, width = known.shape
    origin = np.arange(known.size, dtype=np.int32).reshape(height, width)
    cost = np.where(known, np.float32(0), np.float32(np.inf))
    sideways, downward = np.zeros_like(cost), np.zeros_like(cost)
    for y in range(height):
        row, above = image[y].ravel(), image[max(y - 1, 0)].ravel()
        _step_costs(row[3:], row, 1, sideways[y, 1:])
        _step_costs(row, above, _VERTICAL_COST, downward[y])
    for sweep in range(3 * height):
        going_down = sweep // height != 1
        y = sweep % height if going_down else height - 1 - sweep % height
        before = max(y - 1, 0) if going_down else min(y + 1, height - 1)
        costs, origins = cost[y], origin[y]
        _relax(costs, origins, cost[before], origin[before], downward[max(y, before)])
        _relax(costs[1:], origins[1:], costs, origins, sideways[y, 1:])
        _relax(costs[-2::-1], origins[-2::-1], costs[::-1], origins[::-1], sideways[y, :0:-1])
    return origin, cost


@kernel
def _step_costs(pixels: np.ndarray, neighbours: np.ndarray, length: int, out: np.ndarray) -> None:
    for x in range(len(out)):
        change = np.int32(0)
        for channel in range(3):
            change += abs(np.int32(pixels[3 * x + channel]) - np.int32(neighbours[3 * x + channel]))
        out[x] = length + _COLOUR_COST * change


@kernel
def _relax(cost: np.ndarray, origin: np.ndarray, via: np.ndarray, via_origin: np.ndarray, step: np.ndarray) -> None:
    for x in range(len(cost)):
        total, current = via[x] + step[x], cost[x]
        origin[x] = via_origin[x] if total < current else origin[x]
        cost[x] = min(total, current)
