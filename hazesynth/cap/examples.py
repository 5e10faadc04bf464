"""What a context model learns from: cells of road scenes, rooms and photos, fogged at random."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..fog.model import Fog
from ..sources.base import Frame
from .network import coarse_view, haze_features
from .restore import context_airlight

CELLS_A_FOG = 1200
_FRIDA_BETA = 3 / 80  # per metre
_NYU_BORDER = np.s_[8:-8, 8:-8]
_NATURAL_VEIL = 0.07  # even a "clear" photo has some haze and flare, so the model is asked to remove this much more


class Examples(NamedTuple):
    """A row a cell. Colours are on 0–1, less the airlight, so that restoring one is dividing it by t."""

    features: np.ndarray
    hazy: np.ndarray
    clear: np.ndarray
    transmission: np.ndarray


def joined(parts: Sequence[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def road_examples(frame: Frame, rng: np.random.Generator) -> Examples:
    """Fogs from 0.4 to 1.6 times as dense as FRIDA's, half of them as white as it is."""
    assert frame.depth is not None
    fogs = [_random_fog(_FRIDA_BETA * 2 ** rng.uniform(-1.3, 0.7), rng, white=index % 2 == 0) for index in range(40)]
    return joined([_cells(frame.image, frame.depth, fog, 0.0, rng) for fog in fogs])


def room_examples(frame: Frame, rng: np.random.Generator) -> Examples:
    assert frame.depth is not None
    image, depth = frame.image[_NYU_BORDER], frame.depth[_NYU_BORDER]
    return _cells(image, depth / depth.max(), _random_fog(rng.uniform(0.2, 2.2), rng), _NATURAL_VEIL, rng)


def photo_examples(frame: Frame, rng: np.random.Generator) -> Examples:
    """A photo has no depth, so it is given one that grows towards its top. It lends its natural colours."""
    rows, columns = frame.image.shape[:2]
    height = np.linspace(1, 0, rows)[:, None].repeat(columns, axis=1)
    parts = []
    for _ in range(7):
        depth = rng.uniform(0.1, 0.7) + rng.uniform(0, 1.3) * height**2
        parts.append(_cells(frame.image, depth, _random_fog(rng.uniform(0.1, 2), rng), _NATURAL_VEIL, rng))
    return joined(parts)


def _random_fog(beta: float, rng: np.random.Generator, *, white: bool = False) -> Fog:
    """Patchy or not and cloudy or not, like FRIDA's four types."""
    return Fog(
        beta=beta,
        airlight=1.0 if white else rng.uniform(0.65, 1) * rng.uniform(0.92, 1, 3),
        patchiness=rng.uniform(0.2, 0.9) * rng.integers(2),
        cloudiness=rng.uniform(0.05, 0.3) * rng.integers(2),
    )


def _cells(clear: np.ndarray, depth: np.ndarray, fog: Fog, veil: float, rng: np.random.Generator) -> Examples:
    noise_seed = int(rng.integers(2**63))
    hazy, transmission = fog.apply(clear, depth, noise_seed), fog.transmission(clear, depth, noise_seed)
    airlight, view = context_airlight(hazy), coarse_view(hazy)
    cells = rng.integers(view.shape[:2], size=(CELLS_A_FOG, 2))
    pixels = tuple(((cells + 0.5) * hazy.shape[:2] / view.shape[:2]).astype(int).T)
    return Examples(
        haze_features(view, airlight)[:, cells[:, 0], cells[:, 1]].T,
        (hazy[pixels] - airlight) / 255,
        (clear[pixels] - airlight) / (255 * (1 - veil)),
        transmission[pixels] * (1 - veil),
    )
