"""Between sRGB and linear light, and finding an image's airlight."""

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np

from .._runtime.jit import kernel
from .arrays import Array, namespace, on_host, suits_cpu_kernels, truncated

_TOE = 0.0031308  # below it, sRGB is linear
_STEPS = 16383  # fine enough that every grey level survives the round trip
_ESTIMATE_SIDE = 120


def to_linear(encoded: Array) -> Array:
    """Linear light, from sRGB as floats in 0–1 or as a uint8 array."""
    if encoded.dtype == np.uint8:
        return _look_up(encoded.reshape(-1), _decoding_table()).reshape(encoded.shape)
    if encoded.ndim == 4 and suits_cpu_kernels(encoded):
        return _by_table(to_linear, encoded)
    return namespace(encoded).where(encoded <= 0.04045, encoded / 12.92, ((abs(encoded) + 0.055) / 1.055) ** 2.4)


def to_srgb(linear: Array) -> Array:
    """sRGB as floats in 0–1."""
    if linear.ndim == 4 and suits_cpu_kernels(linear):
        return _by_table(to_srgb, linear)
    curve = 1.055 * linear.clip(_TOE, None) ** (1 / 2.4) - 0.055
    return namespace(linear).where(linear <= _TOE, linear * 12.92, curve)


def luminance(images: Array) -> Array:
    """N×1×H×W, from N×3×H×W."""
    return 0.2126 * images[:, :1] + 0.7152 * images[:, 1:2] + 0.0722 * images[:, 2:]


def tinted(colour: np.ndarray, tint: float | np.ndarray) -> np.ndarray:
    """Greys or RGB colours, turned blue by a tint above 0 and yellow by one below."""
    return colour * np.array([1 - np.maximum(tint, 0), 1 - np.abs(tint) / 2, 1 + np.minimum(tint, 0)]).T


def as_pixels(images: Array) -> np.ndarray:
    """Uint8 N×H×W×3 on the host, from N×3×H×W in 0–1."""
    planes = on_host(truncated((255 * images + 0.5).clip(0, 255), "uint8"))
    return np.array([cv2.merge(list(image)) for image in planes])


def to_srgb_uint8(linear: np.ndarray) -> np.ndarray:
    return _quantise(linear.reshape(-1), _encoding_table()).reshape(linear.shape)


def estimate_airlight(image: np.ndarray, sky: np.ndarray | None = None) -> np.ndarray:
    """An RGB colour on the image's scale: that of the `sky` mask, or else of the haziest-looking patches.

    Those are the brightest 0.1% of the dark channel (He, Sun and Tang, 2009), found on a coarse grid.
    """
    step = max(1, min(image.shape[:2]) // _ESTIMATE_SIDE)
    coarse = image[::step, ::step]
    if sky is None or not (chosen := sky[::step, ::step]).any():
        darkest = np.minimum(np.minimum(coarse[..., 0], coarse[..., 1]), coarse[..., 2]).astype(np.float32)
        dark_channel = cv2.erode(darkest, np.ones((5, 5), np.uint8))
        rank = int(0.999 * dark_channel.size)
        chosen = dark_channel >= np.partition(dark_channel, rank, axis=None)[rank]
    return coarse[chosen].mean(axis=0, dtype=np.float64)


def _by_table(curve: Callable[[Array], Array], batch: Array) -> Array:
    """The fast path of a curve for a float32 batch: a table from 0 to 1, and the curve itself for the few beyond."""
    values = on_host(batch).ravel()
    result, within = _interpolate(values, _curve_table(curve))
    if not within:
        beyond = ~((values >= 0) & (values <= 1))
        result[beyond] = curve(values[beyond])
    return namespace(batch).asarray(result.reshape(batch.shape))


@cache
def _curve_table(curve: Callable[[Array], Array]) -> np.ndarray:
    return curve(np.arange(_STEPS + 2) / _STEPS).astype(np.float32)


@cache
def _decoding_table() -> np.ndarray:
    return to_linear(np.arange(256) / 255).astype(np.float32)


@cache
def _encoding_table() -> np.ndarray:
    return np.rint(255 * to_srgb(np.arange(_STEPS + 1) / _STEPS)).astype(np.uint8)


@kernel
def _look_up(codes: np.ndarray, table: np.ndarray) -> np.ndarray:
    out = np.empty(len(codes), table.dtype)
    for i in range(len(codes)):
        out[i] = table[codes[i]]
    return out


@kernel
def _interpolate(values: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, bool]:
    out, within = np.empty_like(values), True
    for i in range(len(values)):
        inside = (values[i] >= 0) & (values[i] <= 1)
        within &= inside
        place = values[i] * np.float32(_STEPS) if inside else np.float32(0)
        below = np.uint16(np.int32(place))
        out[i] = table[below] + (place - np.float32(below)) * (table[below + np.uint16(1)] - table[below])
    return out, within


@kernel
def _quantise(values: np.ndarray, table: np.ndarray) -> np.ndarray:
    out = np.empty(len(values), table.dtype)
    steps = np.float32(_STEPS)
    for i in range(len(values)):
        out[i] = table[np.uint16(np.int32(min(values[i] * steps + np.float32(0.5), steps)))]
    return out
