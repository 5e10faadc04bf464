"""What a context model learns from: cells of road scenes, rooms and photos, fogged at random."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..fog.camera import Camera
from ..fog.scattering import blend, transmission_of
from ..sources.base import Frame
from .network import coarse_view, haze_features
from .restore import context_airlight

CELLS_A_FOG = 1200
_FRIDA_BETA = 3 / 80  # per metre
_NYU_BORDER = np.s_[8:-8, 8:-8]
_NATURAL_VEIL = 0.08  # even a "clear" photo has some haze and flare, so the model is asked to remove this much more


class Examples(NamedTuple):
    """A row a cell. Colours are on 0–1, less the airlight, so that restoring one is dividing it by t."""

    features: np.ndarray
    hazy: np.ndarray
    clear: np.ndarray
    transmission: np.ndarray


def joined(parts: Sequence[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def road_examples(frame: Frame, rng: np.random.Generator) -> Examples:
    """Fogs from 0.4 to 1.6 times as dense as FRIDA's. Half are white and rendered, as it is, and half photographed."""
    assert frame.depth is not None
    parts = []
    for index in range(40):
        beta = _FRIDA_BETA * 2 ** rng.uniform(-1.3, 0.7)
        parts.append(_cells(frame.image, *random_fog(frame.image, beta * frame.depth, index % 2 == 0, rng), 0.0, rng))
    return joined(parts)


def room_examples(frame: Frame, rng: np.random.Generator) -> Examples:
    assert frame.depth is not None
    image, depth = np.ascontiguousarray(frame.image[_NYU_BORDER]), frame.depth[_NYU_BORDER]
    return _cells(
        image, *random_fog(image, rng.uniform(0.2, 2.2) * depth / depth.max(), False, rng), _NATURAL_VEIL, rng
    )


def photo_examples(frame: Frame, rng: np.random.Generator) -> Examples:
    """A photo has no depth, so it is given one that grows towards its top. It lends its natural colours."""
    rows, columns = frame.image.shape[:2]
    height = np.linspace(1, 0, rows, dtype=np.float32)[:, None].repeat(columns, axis=1)
    parts = []
    for _ in range(7):
        thickness = rng.uniform(0.1, 2) * (rng.uniform(0.1, 0.7) + rng.uniform(0, 1.3) * height**2)
        parts.append(_cells(frame.image, *random_fog(frame.image, thickness, False, rng), _NATURAL_VEIL, rng))
    return joined(parts)


def random_fog(
    clear: np.ndarray, thickness: np.ndarray, rendered: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The foggy image and its transmission for β·d = `thickness`: patchy or not and cloudy or not, as in FRIDA."""
    if rng.integers(2):
        thickness = thickness * (1 + rng.uniform(0.2, 0.9) * (2 * _clouds(thickness.shape, rng) - 1))
    transmission = transmission_of(thickness, 1.0)
    glow = 1 - rng.uniform(0.05, 0.3) * _clouds(thickness.shape, rng) if rng.integers(2) else None
    if rendered:
        return blend(clear, transmission, np.full(3, 255), glow), transmission
    hazy = blend(clear, transmission, 255 * rng.uniform(0.65, 1) * rng.uniform(0.92, 1, 3), glow)
    return Camera(noise=rng.uniform(0, 1.5), jpeg=rng.uniform(70, 100)).apply(hazy, rng), transmission


def _clouds(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """A field on 0–1, anything from soft blobs to fine level streaks.

    `Fog` draws one kind of cloud, and a model that has seen only that takes any other for a distant object.
    """
    roughness, streakiness = rng.uniform(0.35, 0.75), 2 ** rng.uniform(0, 2)
    field = np.zeros((1, 1), np.float32)
    for octave in range(6):
        cells = 3 * 2**octave
        layer = rng.standard_normal((round(cells * streakiness), cells), np.float32) * roughness**octave
        field = cv2.resize(field, layer.shape[::-1], interpolation=cv2.INTER_CUBIC) + layer
    return cv2.resize((field - field.min()) / np.ptp(field), shape[::-1], interpolation=cv2.INTER_LINEAR)


def _cells(
    clear: np.ndarray, hazy: np.ndarray, transmission: np.ndarray, veil: float, rng: np.random.Generator
) -> Examples:
    airlight, view = context_airlight(hazy), coarse_view(hazy)
    cells = rng.integers(view.shape[:2], size=(CELLS_A_FOG, 2))
    pixels = tuple(((cells + 0.5) * hazy.shape[:2] / view.shape[:2]).astype(int).T)
    return Examples(
        haze_features(view, airlight)[:, cells[:, 0], cells[:, 1]].T,
        (hazy[pixels] - airlight) / 255,
        (clear[pixels] - airlight) / (255 * (1 - veil)),
        transmission[pixels] * (1 - veil),
    )
