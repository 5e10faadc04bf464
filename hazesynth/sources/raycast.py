"""A small ray caster for textured, axis-aligned boxes. x is right, y is up and z is ahead, in metres."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._runtime.jit import kernel
from ..fog.geometry import Intrinsics

PLAIN, TILES, BRICK, FACADE, FOLIAGE = range(5)
_LIGHT_BY_AXIS = (0.74, 1.0, 0.88)
_HORIZON, _ZENITH = (0.80, 0.87, 0.95), (0.36, 0.58, 0.90)


class Box(NamedTuple):
    low: Sequence[float]
    high: Sequence[float]
    colour: Sequence[float]
    texture: int


def random_colour(rng: np.random.Generator, darkest: float, brightest: float, variety: float) -> tuple[float, ...]:
    return tuple(np.clip(rng.uniform(darkest, brightest) + rng.uniform(-variety, variety, 3), 0.02, 1))


def cast_rays(
    boxes: Sequence[Box], eye: Sequence[float], yaw: float, camera: Intrinsics, width: int, height: int
) -> tuple[np.ndarray, np.ndarray]:
    """The RGB image and its depth along the optical axis, from a level camera."""
    table = np.array([[*box.low, *box.high, *box.colour, box.texture] for box in boxes], np.float64)
    across = (np.arange(width) - camera.cx) / camera.fx
    rays = np.cos(yaw) * across + np.sin(yaw), np.cos(yaw) - np.sin(yaw) * across
    rises = (camera.cy + 0.01 - np.arange(height)) / camera.fy  # no ray is exactly level
    return _cast(table, np.array(eye, np.float64), *rays, rises)


@kernel
def _cast(
    boxes: np.ndarray, eye: np.ndarray, ray_x: np.ndarray, ray_z: np.ndarray, ray_y: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    height, width = len(ray_y), len(ray_x)
    image, depth = np.empty((height, width, 3), np.uint8), np.empty((height, width), np.float32)
    nearest, hit, axis = np.empty(height), np.zeros(height, np.int64), np.zeros(height, np.int64)
    for x in range(width):
        nearest[:] = np.inf
        for index in range(len(boxes)):
            box = boxes[index]
            # A level camera's column is a vertical plane, so most boxes are ruled out once for all its pixels.
            enter_x, leave_x = _slab(box[0] - eye[0], box[3] - eye[0], ray_x[x])
            enter_z, leave_z = _slab(box[2] - eye[2], box[5] - eye[2], ray_z[x])
            enter_plan, leave_plan = max(enter_x, enter_z), min(leave_x, leave_z)
            if enter_plan > leave_plan or leave_plan <= 0:
                continue
            for y in range(height):
                enter_y, leave_y = _slab(box[1] - eye[1], box[4] - eye[1], ray_y[y])
                enter = max(enter_plan, enter_y)
                if 0 < enter <= min(leave_plan, leave_y) and enter < nearest[y]:
                    nearest[y], hit[y] = enter, index
                    axis[y] = 1 if enter == enter_y else 0 if enter == enter_x else 2
        for y in range(height):
            depth[y, x] = z = nearest[y]
            shade, box, up = 0.0, boxes[hit[y]], min(2 * max(ray_y[y], 0), 1)
            if z < np.inf:
                point = eye[0] + z * ray_x[x], eye[1] + z * ray_y[y], eye[2] + z * ray_z[x]
                u, v = point[2 if axis[y] == 0 else 0], point[2 if axis[y] == 1 else 1]
                shade = _LIGHT_BY_AXIS[axis[y]] * _texture(int(box[9]), u, v)
            for c in range(3):
                colour = box[6 + c] * shade if z < np.inf else _HORIZON[c] + up * (_ZENITH[c] - _HORIZON[c])
                image[y, x, c] = min(255.0, 255 * colour + 0.5)
    return image, depth


@kernel
def _slab(low: float, high: float, direction: float) -> tuple[float, float]:
    return (low / direction, high / direction) if direction > 0 else (high / direction, low / direction)


@kernel
def _texture(kind: int, u: float, v: float) -> float:
    grain = 0.94 + 0.12 * _speckle(u * 30, v * 30)
    if kind == TILES:
        return grain * (0.6 if u % 0.6 < 0.03 or v % 0.6 < 0.03 else 0.9 + 0.2 * _speckle(u / 0.6, v / 0.6))
    if kind == BRICK:
        return grain * (0.7 if v % 0.2 < 0.02 or (u + 0.2 * (v // 0.2)) % 0.4 < 0.02 else 1.0)
    if kind == FACADE:
        return 0.15 + 0.25 * _speckle(u / 2.5, v / 3) if u % 2.5 > 1.2 and 1.1 < v % 3 < 2.6 else grain
    if kind == FOLIAGE:
        return 0.6 + 0.7 * _speckle(u * 5, v * 5)
    return grain


@kernel
def _speckle(u: float, v: float) -> float:
    """A fixed random number in 0–1 for each unit square."""
    mixed = (int(np.floor(u)) * 73856093 ^ int(np.floor(v)) * 19349663) & 0x7FFFFFFF
    return ((mixed ^ mixed >> 13) * 1274126177 >> 16 & 1023) / 1023
