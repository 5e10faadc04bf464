"""The frames that `builtin:outdoor`'s sets are made from: windows on real scenes, and changes to any frame."""

import cv2
import numpy as np
from numpy.random import Generator

from hazesynth import Frame
from hazesynth.sources.landscapes import log_uniform
from hazesynth.sources.terrain import fractal, mix

HEIGHT = 224  # the network reads 168 rows


def window(frame: Frame, sides: tuple[float, float], rng: Generator) -> Frame:
    """A small 4:3 window, mirrored half of the time. It starts at the top, where the sky is.

    `sides` is the range of the share of the frame's height that it keeps.
    """
    image, depth, _ = frame
    height = round(rng.uniform(*sides) * image.shape[0])
    width = min(height * 4 // 3, image.shape[1])
    left = rng.integers(image.shape[1] - width + 1)
    kept, across = np.s_[:height, left : left + width], rng.choice([-1, 1])
    size = round(HEIGHT * width / height), HEIGHT
    smoothing = cv2.INTER_AREA if height > HEIGHT else cv2.INTER_CUBIC
    image = cv2.resize(image[kept][:, ::across], size, interpolation=smoothing)
    if depth is None:
        return Frame(image, np.ones(image.shape[:2], np.float32))  # which a clear photo's recipe ignores
    return Frame(image, cv2.resize(depth[kept][:, ::across], size, interpolation=cv2.INTER_NEAREST_EXACT))


def behind_foreground(frame: Frame, photo: np.ndarray, rng: Generator) -> Frame:
    """A ragged piece of the photo lies a few metres away, along the frame's edges. Fog leaves such things sharp."""
    shape = frame.depth.shape
    photo = cv2.resize(photo, shape[::-1], interpolation=cv2.INTER_AREA)
    down, across = _places(shape)
    edges = [1 - down, 1 - down, across, 1 - across, 2 * np.minimum.reduce([across, 1 - across, 1 - down])]
    inward = rng.choice(edges) + rng.uniform(0.02, 0.12) * _noise(shape, 3, 3, rng.uniform(0.4, 0.8), rng)
    covered = inward < np.quantile(inward, rng.uniform(0.12, 0.4))
    image = np.where(covered[..., None], rng.uniform(0.25, 0.9) * photo, frame.image)
    return Frame(image.astype(np.uint8), np.where(covered, log_uniform(rng, 1.5, 10), frame.depth))


def under_low_cloud(frame: Frame, rng: Generator) -> Frame:
    """Cloud with a wispy base hides the top of the frame, and dims the rest. It takes no visibility from the ground."""
    shape = frame.depth.shape
    down, across = _places(shape)
    wisps = rng.uniform(0.05, 0.13) * _noise(shape, log_uniform(rng, 2, 5), log_uniform(rng, 2, 6), 0.55, rng)
    base = rng.uniform(0.25, 0.55) + rng.normal(0, 0.25) * (across - 0.5) + wisps
    inside = ((base - down) / rng.uniform(0.12, 0.4)).clip(0, 1)
    opacity = np.where(np.isinf(frame.depth), 1, inside * (2 - inside))
    cloud = rng.uniform(130, 215) * (1 - 0.3 * down + 0.05 * _noise(shape, 2, 3, 0.45, rng))
    land = rng.uniform(0.35, 0.75) * frame.image
    land = mix(land.mean(2, keepdims=True), land, np.array(rng.uniform(0.4, 1)))
    return Frame(mix(land, cloud[..., None], opacity).clip(0, 255).astype(np.uint8), frame.depth)


def _places(shape: tuple[int, int]) -> list[np.ndarray]:
    """Each pixel's way down and across, from 0 to 1."""
    return list(np.indices(shape) / np.reshape(shape, (2, 1, 1)))


def _noise(shape: tuple[int, int], columns: float, rows: float, roughness: float, rng: Generator) -> np.ndarray:
    """With about this many of its largest features across and down."""
    down, across = _places(shape)
    return fractal(columns * across + rng.uniform(0, 256), rows * down + rng.uniform(0, 256), 6, roughness)
