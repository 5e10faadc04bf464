"""Koschmieder's law, H = J·t + A·(1 − t) with t = exp(−β·d), as compiled loops."""

import math

import numpy as np

from .._runtime.jit import kernel

_F = np.float32
_LOG2_E = _F(math.log2(math.e))
_C1, _C2, _C3, _C4, _C5, _C6 = (_F(math.log(2) ** n / math.factorial(n)) for n in range(1, 7))
FAR = _F(1e30)  # stands in for the sky, since 0 × infinity is NaN


@kernel(inline="always")
def exp32(x: np.float32) -> np.float32:
    """e^x to float32 precision. Unlike the C library's, it vectorises, and gives the same bits on every processor."""
    power = min(max(x * _LOG2_E, _F(-100)), _F(100))
    whole = np.floor(power + _F(0.5))
    f = power - whole
    series = _F(1) + f * (_C1 + f * (_C2 + f * (_C3 + f * (_C4 + f * (_C5 + f * _C6)))))
    return series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


def transmission_of(depth: np.ndarray, beta: float) -> tuple[np.ndarray, bool]:
    """exp(−β·d) in the precision of contiguous float32 or float64 depth, and whether every depth was positive."""
    if depth.dtype == np.float64:
        return np.exp(-beta * depth.clip(0, FAR)), bool((depth > 0).all())
    result = np.empty_like(depth)
    return result, _transmit(depth.reshape(-1), _F(beta), result.reshape(-1))


def blend(
    image: np.ndarray, transmission: np.ndarray, airlight: np.ndarray, brightness: np.ndarray | None
) -> np.ndarray:
    """Mix a contiguous image with `airlight`, an RGB colour on the image's scale, times `brightness` at each pixel."""
    result = np.empty_like(image)
    real, height = transmission.dtype.type, len(image)
    rounding = real(0.5 if image.dtype.kind == "u" else 0)
    air_row = np.tile(airlight.astype(real), image.shape[1])
    _blend(image.reshape(height, -1), transmission, air_row, brightness, rounding, result.reshape(height, -1))
    return result


@kernel
def _transmit(depth: np.ndarray, beta: np.float32, out: np.ndarray) -> bool:
    positive = True
    for i in range(len(depth)):
        positive &= depth[i] > 0
        out[i] = exp32(-beta * min(depth[i], FAR))
    return positive


@kernel(inline="always")
def _repeat_thrice(values: np.ndarray, out: np.ndarray) -> None:
    for x in range(len(values)):
        out[3 * x] = out[3 * x + 1] = out[3 * x + 2] = values[x]


@kernel
def _blend(
    image: np.ndarray,
    transmission: np.ndarray,
    air_row: np.ndarray,
    brightness: np.ndarray | None,
    rounding: float,
    out: np.ndarray,
) -> None:
    t, air = np.empty_like(air_row), air_row.copy()
    for y in range(len(image)):
        _repeat_thrice(transmission[y], t)
        if brightness is not None:
            _repeat_thrice(brightness[y], air)
            air *= air_row
        clear, hazy = image[y], out[y]
        for i in range(len(t)):
            hazy[i] = air[i] + (clear[i] - air[i]) * t[i] + rounding
