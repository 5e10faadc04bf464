"""Land, water, trees and sky out to 20 km, from fractal noise. Axes and units are those of `raycast`."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..fog.geometry import Intrinsics

_STEPS = np.geomspace(1.5, 20_000, 420, dtype=np.float32)[:, None]  # the depths at which the land is sampled
_HIGHEST_PEAK = 1500
_LATTICE = np.random.default_rng(0).standard_normal((256, 256), np.float32)
_ROCK, _ASPHALT, _PAINT = (0.5, 0.46, 0.42), (0.36, 0.36, 0.38), (0.85, 0.85, 0.8)
_HORIZON, _ZENITH, _CLOUD = (0.78, 0.85, 0.93), (0.3, 0.5, 0.85), (0.95, 0.95, 0.96)


class Land(NamedTuple):
    """A plain around the origin, ringed by hills. A road runs along z, in a valley of its own."""

    offset: float  # picks the noise
    plain: float  # its radius
    slope: float  # how steeply the hills rise beyond it
    road: float  # half its width, or 0
    shore: float  # the plain is under water from this far on
    field: Sequence[float]
    forest: Sequence[float]

    def height(self, x: np.ndarray, z: np.ndarray) -> np.ndarray:
        distance = np.hypot(x, z)
        # Noise over bearing and log distance makes ridge behind ridge, each as detailed to the eye as the last.
        ridges = fractal(2.2 * np.arctan2(x, z) + self.offset, 2.2 * np.log(distance + 1), 6, 0.5)
        rise = np.minimum(self.slope * (distance - self.plain).clip(0), _HIGHEST_PEAK)
        valley = ((abs(x) - 3 * self.road) / 60 + (z / self.plain - 1.3).clip(0) * 2).clip(0, 1)
        return rise * (0.55 + 0.35 * ridges).clip(0) * (valley if self.road else 1)


class View(NamedTuple):
    """A level camera."""

    eye: Sequence[float]
    yaw: float
    camera: Intrinsics
    width: int
    height: int

    def ground_at(self, depth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """x and z of each column's ray at these depths."""
        across = (np.arange(self.width, dtype=np.float32) - self.camera.cx) / self.camera.fx
        cos, sin = float(np.cos(self.yaw)), float(np.sin(self.yaw))
        return self.eye[0] + depth * (cos * across + sin), self.eye[2] + depth * (cos - sin * across)

    def rises(self) -> np.ndarray:
        """Each row's climb for a metre of depth, H×1."""
        return (self.camera.cy - np.arange(self.height, dtype=np.float32)[:, None]) / self.camera.fy


def fractal(u: np.ndarray, v: np.ndarray, octaves: int, roughness: float) -> np.ndarray:
    """Noise of about unit spread, whose largest features are a unit across."""
    u, v = (np.asarray(axis, np.float32) for axis in np.broadcast_arrays(u, v))
    total = np.zeros(u.shape, np.float32)
    for octave in range(octaves):
        x, y = (axis - 256 * np.floor(axis / 256) for axis in (u, v))
        total += roughness**octave * cv2.remap(_LATTICE, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        u, v = 1.6 * u + 1.2 * v + 17, 1.6 * v - 1.2 * u  # twice as fine, and turned to hide the lattice
    return total


def land_depth(land: Land, view: View) -> np.ndarray:
    """Float32 depth along the optical axis, infinite for sky."""
    skyline = np.maximum.accumulate((land.height(*view.ground_at(_STEPS)) - view.eye[1]) / _STEPS)
    rises = view.rises()[:, 0]
    columns = [np.interp(rises, column, _STEPS[:, 0], right=np.inf) for column in skyline.T]
    return np.stack(columns, axis=1).astype(np.float32)


def paint_land(land: Land, view: View, depth: np.ndarray, sky: np.ndarray) -> np.ndarray:
    """RGB in 0–1: fields, woods, rock, water and road under the picture `sky`."""
    reach = np.minimum(depth, _STEPS[-1])
    x, z = view.ground_at(reach)
    y = view.eye[1] + reach * view.rises()
    level = y < 0.05 + reach / 2000
    cover = fractal(x / 160 + land.offset, (z + 3 * y) / 160, 5, 0.65)
    colour = mix(land.field, land.forest, 3 * cover + np.where(level, -2, 1.5))
    colour = mix(colour, _ROCK, np.where(level, 0, y / 500 - cover - 1))
    # Grain of a constant size to the eye stands in for detail at every distance.
    grain = fractal(40 * x / reach + land.offset, 14 * np.log(reach) + 60 * y / reach, 4, 0.85)
    facing = np.gradient(cv2.blur(np.log(reach), (3, 3)), axis=1) * view.camera.fx
    colour *= (1 + 0.11 * grain + np.where(level, 0, 0.22 * np.tanh(facing / 3)))[..., None]
    ripples = (0.55 + 0.03 * grain)[..., None] * sky.mean(axis=(0, 1))
    colour = mix(colour, ripples, level & (z * (1 + 0.15 * cover) > land.shore))
    if land.road:
        lines = (abs(abs(x) - 0.92 * land.road) < 0.08) | ((abs(x) < 0.08) & (z % 12 < 4))
        wear = 1 + 0.025 * grain + 0.05 * fractal(x * 1.5, z / 40, 2, 0.6)
        colour = mix(colour, mix(_ASPHALT, _PAINT, lines) * wear[..., None], level & (abs(x) < land.road))
    return np.where(np.isinf(depth)[..., None], sky, colour)


def paint_sky(view: View, offset: float, cloudiness: float) -> np.ndarray:
    """RGB in 0–1: blue, with about the share `cloudiness` under a level deck of cloud."""
    up = view.rises().clip(0)
    x, z = view.ground_at(1.2 / (up + 0.08))
    cloud = fractal(x + offset, z + offset, 5, 0.55)
    shaded = np.array(_CLOUD, np.float32) * (1 - 0.13 * (cloud + cloudiness).clip(0))[..., None]
    return mix(mix(_HORIZON, _ZENITH, 2.2 * up), shaded, cloud + 4 * cloudiness - 1.7)


def plant_tree(
    image: np.ndarray,
    depth: np.ndarray,
    view: View,
    foot: Sequence[float],
    colour: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Draw a conifer or a broad-leaved tree in place, as a cut-out that faces the camera."""
    tall, is_conifer, offset = rng.uniform(6, 17), rng.random() < 0.4, rng.uniform(0, 256)
    x, y, z = np.subtract(foot, view.eye)
    x, z = x * np.cos(view.yaw) - z * np.sin(view.yaw), x * np.sin(view.yaw) + z * np.cos(view.yaw)
    across = ((np.arange(view.width) - view.camera.cx) / view.camera.fx * z - x) / tall
    up = (view.rises()[:, 0] * z - y) / tall
    rows, columns = np.flatnonzero(abs(up - 0.55) < 0.55), np.flatnonzero(abs(across) < 0.5)
    if z < 5 or not (rows.size and columns.size):
        return
    window = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    across, up = across[columns], up[rows, None]
    leaves = fractal(9 * across + offset, (22 if is_conifer else 9) * up, 4, 0.8)
    if is_conifer:
        crown = (abs(across) < 0.24 * (1 - up) * (1 + 0.3 * leaves)) & (up > 0.12) & (up < 1)
    else:
        crown = np.hypot(across, up - 0.62) < 0.3 + 0.05 * leaves
    trunk = abs(across) < 0.022 * (0.9 - up)
    shown = (crown | trunk) & (z < depth[window])
    lit = colour * (0.75 + 0.4 * up - 0.5 * across + 0.16 * leaves)[..., None]
    image[window][shown], depth[window][shown] = mix((0.16, 0.13, 0.1), lit, crown)[shown], z


def mix(first: Sequence[float] | np.ndarray, second: Sequence[float] | np.ndarray, share: np.ndarray) -> np.ndarray:
    start, end = np.asarray(first, np.float32), np.asarray(second, np.float32)
    return start + share.astype(np.float32).clip(0, 1)[..., None] * (end - start)
