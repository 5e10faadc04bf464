"""Bringing the arrays and tensors that a measure is given to one layout and one scale."""

import math
from typing import Any

import numpy as np

from .._runtime.jit import kernel
from ..errors import InputError
from ..imaging.filters import flat_rows

ImageLike = Any
"""A NumPy array or a torch tensor: H×W, or with 1 or 3 channels first or last."""

_CHANNEL_COUNTS = (1, 3)
_ROUND_OFF = 0.5  # in grey levels: how far past its range a float image may be, and still count as within it


def as_array(image: ImageLike) -> np.ndarray:
    """The values of an array, or of a tensor on any device."""
    if not hasattr(image, "detach"):
        return np.asarray(image)
    tensor = image.detach().cpu()
    if tensor.is_floating_point() and tensor.element_size() < 4:  # NumPy has no bfloat16
        tensor = tensor.float()
    return tensor.numpy()


def checked_image(image: ImageLike, data_range: float | None = None) -> np.ndarray:
    """`image` as H×W or H×W×3 on 0–255: uint8 if it came so, and otherwise float64, not rounded."""
    array = as_array(image)
    is_decoded_photo = isinstance(image, np.ndarray) and array.dtype == np.uint8 and array.shape[2:] == (3,)
    if not is_decoded_photo:
        array = _channels_last(array)
    if array.size == 0:
        raise InputError(f"the image is empty: its shape is {array.shape}")
    return array if array.dtype == np.uint8 else _grey_levels(array, data_range)


def checked_pair(
    first: ImageLike, second: ImageLike, data_range: float | None = None, *, least_side: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Two images of one size. Resizing either would change every score, so it is never done."""
    first, second = checked_image(first, data_range), checked_image(second, data_range)
    if first.shape[:2] != second.shape[:2]:
        raise InputError(f"the images differ in size: {_size(first)} and {_size(second)}")
    if min(first.shape[:2]) < least_side:
        raise InputError(f"this measure needs sides of at least {least_side} pixels, not {_size(first)}")
    return first, second


def mix_channels(image: np.ndarray, weights: tuple[float, float, float]) -> np.ndarray:
    """The weighted sum of R, G and B as float64. A grey image keeps its values."""
    return image.astype(np.float64, order="C") if image.ndim == 2 else _mix(flat_rows(image), *weights)


def _channels_last(array: np.ndarray) -> np.ndarray:
    if array.ndim == 4:
        if len(array) != 1:
            raise InputError(f"a measure takes one image, not a batch of shape {array.shape}; `score` takes batches")
        array = array[0]
    if array.ndim == 2:
        return array
    channel_axes = [axis for axis in (0, 2) if array.ndim == 3 and array.shape[axis] in _CHANNEL_COUNTS]
    if not channel_axes:
        raise InputError(f"expected H×W, or 1 or 3 channels first or last, not the shape {array.shape}")
    if len(channel_axes) > 1:
        raise InputError(f"the channels of shape {array.shape} may be first or last; give a uint8 array, H×W×3")
    array = np.moveaxis(array, channel_axes[0], 2)
    return array[..., 0] if array.shape[2] == 1 else array


def _grey_levels(array: np.ndarray, data_range: float | None) -> np.ndarray:
    if array.dtype.kind not in "fiu":
        raise InputError(f"an image must hold real numbers, not {array.dtype}")
    if data_range is None and array.dtype.kind != "f":
        raise InputError(f"{array.dtype} does not say which value is white; give that as data_range")
    white = 1.0 if data_range is None else data_range
    if not 0 < white < math.inf:
        raise InputError(f"data_range must be a positive number, not {data_range}")
    levels = array.astype(np.float64, order="C")
    levels *= 255 / white
    if not np.isfinite(levels).all():
        raise InputError("the image holds NaN or infinite values")
    if levels.min() < -_ROUND_OFF or levels.max() > 255 + _ROUND_OFF:
        raise InputError(
            f"the image runs from {array.min():.4g} to {array.max():.4g}, outside 0 to {white:g}; "
            "clip it, undo any normalisation, or give the value of white as data_range"
        )
    return levels.clip(0, 255, out=levels)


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
