"""Zhu, Mai and Shao's colour attenuation prior: haze makes a pixel brighter and less saturated."""

import numpy as np

from .._runtime.jit import kernel
from ..imaging.filters import flat_rows


def linear_depth(image: np.ndarray, theta: tuple[float, float, float]) -> np.ndarray:
    """θ0 + θ1·value + θ2·saturation at each pixel of an RGB uint8 image, as float32."""
    return _linear_depth(flat_rows(image), *np.array([theta[0], theta[1] / 255, theta[2]], np.float32))


@kernel
def _linear_depth(rows: np.ndarray, offset: float, per_level: float, per_saturation: float) -> np.ndarray:
    depth = np.empty((len(rows), rows.shape[1] // 3), np.float32)
    for y in range(len(rows)):
        colours, out = rows[y], depth[y]
        for x in range(len(out)):
            level, saturation = level_and_saturation(colours[3 * x], colours[3 * x + 1], colours[3 * x + 2])
            out[x] = offset + per_level * np.float32(level) + per_saturation * np.float32(saturation)
    return depth


@kernel
def level_and_saturation(red: int, green: int, blue: int) -> tuple[float, float]:
    """HSV value on 0–255, and saturation on 0–1, which is 0 for black."""
    high, low = np.float64(max(red, green, blue)), np.float64(min(red, green, blue))
    return high, (high - low) / max(high, 1.0)
