"""How much fog lies along each pixel's ray."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from .._runtime.jit import kernel
from ..errors import InputError
from .scattering import FAR, exp32

_EDGE_RADIUS = 1 / 60  # of the shorter side
_NOISE_SIDE = 48
_NOISE_OCTAVES = (3, 6, 12)  # cells along the shorter side


class Intrinsics(NamedTuple):
    """A pinhole camera's focal lengths and principal point, in pixels."""

    fx: float
    fy: float
    cx: float
    cy: float


def check_intrinsics(intrinsics: Intrinsics | None) -> Intrinsics:
    if intrinsics is None:
        raise InputError("along_ray and layer_height need the camera's intrinsics: fx, fy, cx and cy")
    fx, fy, cx, cy = intrinsics
    if not (fx > 0 and fy > 0 and math.isfinite(fx + fy + cx + cy)):
        raise InputError(f"intrinsics need positive focal lengths and a finite centre, not {tuple(intrinsics)}")
    return intrinsics


def path_length(
    depth: np.ndarray, intrinsics: Intrinsics | None, *, along_ray: bool, layer_height: float
) -> np.ndarray:
    """The distance through fog as dense as it is at the camera, from float32 depth along the optical axis.

    With a `layer_height`, density falls by a factor e for each such rise above a level camera.
    """
    fx, fy, cx, cy = check_intrinsics(intrinsics)
    height, width = depth.shape
    across, up = (np.arange(width) - cx) / fx, (cy - np.arange(height)) / fy
    squares = [(slope**2 * along_ray).astype(np.float32) for slope in (across, up)]
    thinning = (up / layer_height if layer_height else 0 * up).astype(np.float32)
    return _integrate(depth, *squares, thinning)


def smooth_noise(shape: tuple[int, ...], rng: np.random.Generator, centre: float, swing: float) -> np.ndarray:
    """A cloud-like float32 field with mean `centre`, within `swing` of it. Its blobs scale with the image."""
    return cv2.resize(noise_grid(shape, rng, centre, swing), shape[1::-1], interpolation=cv2.INTER_LINEAR)


def noise_grid(
    shape: tuple[int, ...],
    rng: np.random.Generator,
    centre: float,
    swing: float,
    octaves: tuple[int, ...] = _NOISE_OCTAVES,
) -> np.ndarray:
    """`smooth_noise` before it is enlarged to `shape`."""
    height, width = shape[:2]
    stretch = np.minimum(np.array([height, width]) / min(height, width), 8)
    rows, columns = np.ceil(_NOISE_SIDE * stretch).astype(int)
    field = np.zeros((rows, columns), np.float32)
    if not swing:  # nothing is drawn, so the draws that follow are those of a fog without this part
        return field + centre
    for cells in octaves:
        grid = rng.standard_normal(np.ceil(cells * stretch).astype(int) + 1, np.float32)
        field += cv2.resize(grid, (columns, rows), interpolation=cv2.INTER_CUBIC) / cells
    field -= field.mean()
    return centre + field * (swing / np.abs(field).max())


def snapped_to_edges(guide: np.ndarray, transmission: np.ndarray) -> np.ndarray:
    """The transmission with its edges moved onto those of an RGB uint8 image."""
    from ..imaging.filters import fast_guided_filter

    radius = max(2, round(min(transmission.shape) * _EDGE_RADIUS))
    snapped = fast_guided_filter(guide, transmission.astype(np.float32, copy=False), radius, 1e-3, radius / 2)
    return snapped.clip(0, 1, out=snapped)


@kernel
def _integrate(depth: np.ndarray, across2: np.ndarray, up2: np.ndarray, thinning: np.ndarray) -> np.ndarray:
    out = np.empty_like(depth)
    one = np.float32(1)
    for y in range(len(depth)):
        row, path, rate = depth[y], out[y], thinning[y]
        for x in range(len(row)):
            distance = FAR if row[x] > FAR else row[x]  # unlike min, this lets NaN through to be refused
            rise = rate * distance
            # The mean of e^−h along the ray; near 0 its closed form would cancel to noise.
            mean = one - rise / np.float32(2) if abs(rise) < np.float32(0.01) else (one - exp32(-rise)) / rise
            path[x] = distance * mean * np.sqrt(one + across2[x] + up2[y])
    return out
