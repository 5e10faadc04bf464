"""Between sRGB and linear light, and finding an image's airlight."""

from functools import cache

import cv2
import numpy as np

from .._runtime.jit import kernel

_STEPS = 16383  # fine enough that every grey level survives the round trip
_ESTIMATE_SIDE = 120


def to_linear(encoded: np.ndarray) -> np.ndarray:
    """Linear light in 0–1, from sRGB as uint8 or as floats in 0–1."""
    if encoded.dtype == np.uint8:
        return _look_up(encoded.reshape(-1), _decoding_table()).reshape(encoded.shape)
    return np.where(encoded <= 0.04045, encoded / 12.92, ((np.abs(encoded) + 0.055) / 1.055) ** 2.4)


def to_srgb(linear: np.ndarray) -> np.ndarray:
    """sRGB as floats in 0–1."""
    return np.where(linear <= 0.0031308, linear * 12.92, 1.055 * np.abs(linear) ** (1 / 2.4) - 0.055)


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
def _quantise(values: np.ndarray, table: np.ndarray) -> np.ndarray:
    out = np.empty(len(values), table.dtype)
    steps = np.float32(_STEPS)
    for i in range(len(values)):
        out[i] = table[np.uint16(np.int32(min(values[i] * steps + np.float32(0.5), steps)))]
    return out
