"""Checking the images that a measure is given, and reducing them to one plane."""

import numpy as np

from .._runtime.jit import kernel
from ..errors import InputError
from ..imaging.filters import flat_rows


def checked_image(image: np.ndarray) -> np.ndarray:
    """`image` as an array, if it is uint8 grey (H×W) or RGB (H×W×3)."""
    image = np.asarray(image)
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,)) or image.size == 0:
        raise InputError(f"expected a uint8 image, H×W or H×W×3, not {image.dtype} of shape {image.shape}")
    return image


def checked_pair(first: np.ndarray, second: np.ndarray, *, least_side: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Two images of one size. Resizing either would change every score, so it is never done."""
    first, second = checked_image(first), checked_image(second)
    if first.shape[:2] != second.shape[:2]:
        raise InputError(f"the images differ in size: {_size(first)} and {_size(second)}")
    if min(first.shape[:2]) < least_side:
        raise InputError(f"this measure needs sides of at least {least_side} pixels, not {_size(first)}")
    return first, second


def mix_channels(image: np.ndarray, weights: tuple[float, float, float]) -> np.ndarray:
    """The weighted sum of R, G and B as float64. A grey image keeps its values."""
    return image.astype(np.float64, order="C") if image.ndim == 2 else _mix(flat_rows(image), *weights)


def _size(image: np.ndarray) -> str:
    return f"{image.shape[1]}×{image.shape[0]}"


@kernel
def _mix(rows: np.ndarray, red: float, green: float, blue: float) -> np.ndarray:
    plane = np.empty((len(rows), rows.shape[1] // 3))
    for y in range(len(rows)):
        colours, mixed = rows[y], plane[y]
        for x in range(len(mixed)):
            mixed[x] = red * colours[3 * x] + green * colours[3 * x + 1] + blue * colours[3 * x + 2]
    return plane
