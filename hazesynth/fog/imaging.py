"""What a camera makes of the light that reaches it, for a batch: lens, metering, tone, caption and sensor."""

from functools import lru_cache

import cv2
import numpy as np

from .arrays import Array, beside, blur, lerp, namespace, positions, quantile, truncated
from .camera import INCREMENT, MULTIPLIER, QUANTILE_BITS, as_jpeg, noise_by_grey, noise_seed, normal_quantiles
from .light import as_pixels, luminance, to_linear, to_srgb
from .parameters import Parameters

_GREATEST_STRETCH = 2.5
_DUSK_UNDEREXPOSURE = 0.55  # cameras run out of gain, so the darkest dusk stays this much darker


def develop(radiance: Array, parameters: Parameters) -> Array:
    """sRGB in 0–1, from linear light that may be brighter than white."""
    xp = namespace(radiance)
    if "flare" in parameters:
        mean = radiance[..., ::4, ::4].mean(axis=(2, 3), keepdims=True)
        radiance = radiance + parameters["flare"] * mean
    if "vignetting" in parameters:
        down, across = positions(radiance)
        radiance = radiance * (1 - 2 * parameters["vignetting"] * ((down - 0.5) ** 2 + (across - 0.5) ** 2))
    if "white_balance" in parameters:
        radiance = radiance * 2 ** (parameters["white_balance"] * beside(radiance, [0.5, 0, -0.5])[:, None, None])
    if "auto_exposure" in parameters:
        target = to_linear(parameters["auto_exposure"] * (1 - _DUSK_UNDEREXPOSURE * parameters["dusk"]))
        metered = luminance(radiance[..., ::4, ::4]).clip(1e-5, 1).mean(axis=(2, 3), keepdims=True)
        radiance = radiance * xp.where(target > 0, target / metered, 1.0)
    return to_srgb(radiance.clip(0, 1))


def finish(images: Array, parameters: Parameters) -> Array:
    """What a camera's software does to sRGB in 0–1."""
    xp = namespace(images)
    if "auto_contrast" in parameters:
        grey, strength = luminance(images[..., ::2, ::2]), parameters["auto_contrast"]
        black, white = strength * quantile(grey, 0.005), 1 - strength * (1 - quantile(grey, 0.995))
        spare = (1 / _GREATEST_STRETCH - (white - black)).clip(0, None)
        images = ((images - black + spare / 2) / (white - black + spare)).clip(0, 1)
    if "gamma" in parameters:
        images = images.clip(1e-8, None) ** xp.where(parameters["gamma"] > 0, parameters["gamma"], 1.0)
    if "saturation" in parameters:
        images = (images + parameters["saturation"] * (images - luminance(images))).clip(0, 1)
    if "sharpening" in parameters:
        grey = luminance(images)
        images = (images + parameters["sharpening"] * (grey - blur(grey, 1.0))).clip(0, 1)
    return _captioned(images, parameters) if "caption" in parameters else images


def _captioned(images: Array, parameters: Parameters) -> Array:
    result = images + 0  # a copy, in either library
    height, width = images.shape[2:]
    for index, rng in enumerate(parameters.generators_for("caption")):
        if rows := round(parameters.column("caption")[index] * height):
            strip = np.s_[index, :, :rows] if rng.integers(2) else np.s_[index, :, -rows:]
            result[strip] = lerp(images[strip], *beside(images, _caption(rows, width, rng)))
    return result


def _caption(height: int, width: int, rng: np.random.Generator) -> np.ndarray:
    """The grey and the opacity of a webcam's line of text, on a black, white, tinted or absent bar."""
    text = "CAM {}  20{:02}-{:02}-{:02}  {:02}:{:02}".format(*rng.integers(1, [99, 40, 13, 29, 24, 60]))
    letters = np.zeros((height, width), np.uint8)
    start = int(rng.uniform(0, 0.5) * width), int(0.8 * height)
    cv2.putText(letters, text, start, cv2.FONT_HERSHEY_SIMPLEX, height / 36, 255, 1, cv2.LINE_AA)
    coverage = letters / 255
    ink = 1 - coverage if rng.random() < 0.2 else coverage
    return np.array([ink, np.maximum(coverage, rng.choice([0, 0.5, 1, 1]))])


def record(images: Array, parameters: Parameters) -> Array:
    """Exposure, blur, sensor noise and JPEG, on sRGB in 0–1. `Camera` is the fast path of these four."""
    if "exposure" in parameters:
        images = to_srgb((to_linear(images) * 2 ** parameters["exposure"]).clip(0, 1))
    if "blur" in parameters:
        images = blur(images, parameters.column("blur"))
    if "noise" in parameters:
        greys = truncated(255 * images.clip(0, 1) + 0.5, "int32")
        spread = beside(images, noise_by_grey() / 255)[greys] * parameters["noise"]
        images = (images + spread * _normals(images, parameters)).clip(0, 1)
    if "jpeg" in parameters:  # the codec runs on the host
        each = zip(as_pixels(images), parameters.column("jpeg").tolist(), strict=True)
        decoded = [np.moveaxis(as_jpeg(image, quality) if quality else image, 2, 0) for image, quality in each]
        images = beside(images, decoded, np.uint8) / beside(images, 255)
    return images


def _normals(images: Array, parameters: Parameters) -> Array:
    """The very numbers that `Camera` draws, with its generator advanced to every pixel at once."""
    count, _, height, width = images.shape
    seeds = np.array([noise_seed(rng) for rng in parameters.generators]).view(np.int64)
    factors, offsets = beside(images, _jumps(height * width), np.int64)
    states = (beside(images, seeds[:, None], np.int64) * factors + offsets).reshape(count, 1, height, width)
    shifts = beside(images, 64 - QUANTILE_BITS * np.arange(1, 4), np.int64)[:, None, None]
    return beside(images, normal_quantiles())[(states >> shifts) & (2**QUANTILE_BITS - 1)]


@lru_cache(maxsize=1)
def _jumps(steps: int) -> np.ndarray:
    """After n steps a congruential generator is at aⁿ·seed + c·(1 + a + … + aⁿ⁻¹), in wrapping integers."""
    powers = np.cumprod(np.full(steps, MULTIPLIER))
    return np.array([powers, INCREMENT * (np.cumsum(powers) - powers + np.uint64(1))]).view(np.int64)
