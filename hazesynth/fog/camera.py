"""What a camera adds: exposure, blur, sensor noise and JPEG, in that order."""

from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import cv2
import numpy as np

from .._runtime.jit import kernel
from .._runtime.seeds import Rng
from ..errors import InputError
from .light import to_linear, to_srgb, to_srgb_uint8
from .limits import check_limits

QUANTILE_BITS = 12
MULTIPLIER, INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)  # Knuth's MMIX generator
_READ_NOISE = 0.01  # the light level whose shot noise equals the read noise


@dataclass(frozen=True, kw_only=True)
class Camera:
    """Each part is off at its default."""

    exposure: float = 0.0  # stops, in linear light
    blur: float = 0.0  # a Gaussian's sd in pixels
    noise: float = 0.0  # sd in grey levels at mid grey; shot and read noise shape it elsewhere
    jpeg: float = 0.0  # quality, 1 to 100

    def __post_init__(self) -> None:
        check_limits(self)

    def apply(self, image: np.ndarray, rng: Rng = None) -> np.ndarray:
        """The RGB uint8 image as this camera would record it."""
        if self == Camera():
            return image
        if image.dtype != np.uint8:
            raise InputError(f"camera effects need a uint8 image, not {image.dtype}")
        if self.exposure:
            greys = np.arange(256, dtype=np.uint8)
            image = cv2.LUT(image, to_srgb_uint8(to_linear(greys) * np.float32(2**self.exposure)))
        if self.blur:
            image = cv2.GaussianBlur(image, (0, 0), self.blur)
        if self.noise:
            seed = noise_seed(np.random.default_rng(rng))
            spread = noise_by_grey() * np.float32(self.noise)
            image = _add_noise(image.reshape(-1, 3), spread, normal_quantiles(), seed).reshape(image.shape)
        return as_jpeg(image, self.jpeg) if self.jpeg else image


def as_jpeg(image: np.ndarray, quality: float) -> np.ndarray:
    """An RGB uint8 image after a round trip through JPEG."""
    settings = [cv2.IMWRITE_JPEG_QUALITY, max(1, round(quality))]
    written, encoded = cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), settings)
    if not written:
        raise InputError(f"JPEG cannot hold an image of {image.shape[1]}×{image.shape[0]} pixels")
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))


def noise_seed(rng: np.random.Generator) -> np.uint64:
    return rng.integers(2**64, dtype=np.uint64)


@cache
def noise_by_grey() -> np.ndarray:
    light = to_linear(np.arange(256) / 255)
    spread = to_srgb(light + 0.01 * np.sqrt(light + _READ_NOISE)) - to_srgb(light)
    return (spread / spread[128]).astype(np.float32)


@cache
def normal_quantiles() -> np.ndarray:
    count = 2**QUANTILE_BITS
    return np.array([NormalDist().inv_cdf((rank + 0.5) / count) for rank in range(count)], np.float32)


@kernel
def _add_noise(pixels: np.ndarray, spread: np.ndarray, quantiles: np.ndarray, state: np.uint64) -> np.ndarray:
    """One step of a 64-bit congruential generator serves a pixel: several times cheaper than drawing normals."""
    out = np.empty_like(pixels)
    mask = np.uint64(len(quantiles) - 1)
    for i in range(len(pixels)):
        state = state * MULTIPLIER + INCREMENT
        for channel in range(3):
            grey = pixels[i, channel]
            normal = quantiles[(state >> np.uint64(64 - QUANTILE_BITS * (channel + 1))) & mask]
            out[i, channel] = min(max(np.int32(grey + spread[grey] * normal + np.float32(0.5)), 0), 255)
    return out
