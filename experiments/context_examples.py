"""What a context model learns from: cells of road scenes, rooms and photos, fogged at random."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from hazesynth import Camera, Fog, InputError, open_source
from hazesynth._runtime.parallel import map_in_order
from hazesynth.cap.network import downsample, haze_features
from hazesynth.cap.restore import context_airlight
from hazesynth.sources.base import Frame, Source

CELLS_PER_IMAGE = 1200
_FRIDA_BETA = 3 / 80  # per metre
_NYU_BORDER = np.s_[8:-8, 8:-8]
_RESIDUAL_HAZE = 0.08  # even a "clear" photo has some haze and flare, so the model is asked to remove this much more


class Examples(NamedTuple):
    """A row a cell. Colours are on 0–1, less the airlight, so that restoring one is dividing it by t."""

    features: np.ndarray
    hazy: np.ndarray
    clear: np.ndarray
    transmission: np.ndarray


def draw_examples(
    frida2: Path, nyu: Path, photos: Path, most_frames: int, rng: np.random.Generator, workers: int | None
) -> tuple[Examples, tuple[int, ...]]:
    """Examples from at most `most_frames` of each source, and the numbers of the FRIDA2 scenes among them."""
    roads = open_source(frida2)
    rooms = open_source(nyu)
    pictures = open_source(photos, need_depth=False)
    numbers = [_scene_number(name, frida2) for name in roads.names]
    kept_back = {group for group, number in zip(roads.groups, numbers, strict=True) if number % 6 == 1}
    scenes = [index for index, group in enumerate(roads.groups) if group not in kept_back][:most_frames]
    if not scenes:
        raise InputError(f"{frida2}: holds only scenes that are kept back for scoring")
    jobs: list[tuple[Callable[[Frame, np.random.Generator], Examples], Source, int]] = [
        *((road_examples, roads, index) for index in scenes),
        *((room_examples, rooms, index) for index in _evenly_spaced(rooms, most_frames)),
        *((photo_examples, pictures, index) for index in _evenly_spaced(pictures, most_frames)),
    ]
    seeds = rng.integers(2**63, size=len(jobs)).tolist()

    def draw(job: int) -> Examples:
        make, source, index = jobs[job]
        return make(source.read(index), np.random.default_rng(seeds[job]))

    examples = concatenate(list(map_in_order(draw, range(len(jobs)), workers=workers)))
    return examples, tuple(numbers[index] for index in scenes)


def _scene_number(name: str, folder: Path) -> int:
    match = re.search(r"lima-([0-9]+)", name, re.IGNORECASE)
    if not match:
        raise InputError(f"{folder}: {name} is not named as FRIDA2's clear scenes are, LIma-N")
    return int(match[1])


def _evenly_spaced(source: Source, most: int) -> list[int]:
    return np.linspace(0, len(source) - 1, min(len(source), most)).round().astype(int).tolist()


def concatenate(parts: Sequence[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def road_examples(frame: Frame, rng: np.random.Generator) -> Examples:
    """Fogs from 0.4 to 1.6 times as dense as FRIDA's. Half are white and rendered, as it is, and half photographed."""
    assert frame.depth is not None
    parts = []
    for index in range(40):
        beta = _FRIDA_BETA * 2 ** rng.uniform(-1.3, 0.7)
        hazy, transmission = random_fog(frame.image, beta * frame.depth, index % 2 == 0, rng)
        parts.append(_sample_cells(frame.image, hazy, transmission, 0.0, rng))
    return concatenate(parts)


def room_examples(frame: Frame, rng: np.random.Generator) -> Examples:
    assert frame.depth is not None
    image, depth = np.ascontiguousarray(frame.image[_NYU_BORDER]), frame.depth[_NYU_BORDER]
    optical_depth = rng.uniform(0.2, 2.2) * depth / depth.max()
    hazy, transmission = random_fog(image, optical_depth, False, rng)
    return _sample_cells(image, hazy, transmission, _RESIDUAL_HAZE, rng)


def photo_examples(frame: Frame, rng: np.random.Generator) -> Examples:
    """A photo has no depth, so it is given one that grows towards its top. It lends its natural colours."""
    rows, columns = frame.image.shape[:2]
    height = np.linspace(1, 0, rows, dtype=np.float32)[:, None].repeat(columns, axis=1)
    parts = []
    for _ in range(7):
        optical_depth = rng.uniform(0.1, 2) * (rng.uniform(0.1, 0.7) + rng.uniform(0, 1.3) * height**2)
        hazy, transmission = random_fog(frame.image, optical_depth, False, rng)
        parts.append(_sample_cells(frame.image, hazy, transmission, _RESIDUAL_HAZE, rng))
    return concatenate(parts)


def random_fog(
    clear: np.ndarray, optical_depth: np.ndarray, rendered: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The foggy image and its transmission for the optical depth β·d: patchy or not and cloudy or not, as in FRIDA."""
    if rng.integers(2):
        optical_depth = optical_depth * (1 + rng.uniform(0.2, 0.9) * (2 * _clouds(optical_depth.shape, rng) - 1))
    cloudiness = rng.uniform(0.05, 0.3) if rng.integers(2) else 0
    clouds = _clouds(optical_depth.shape, rng) if cloudiness else None
    airlight = 1.0 if rendered else rng.uniform(0.65, 1) * rng.uniform(0.92, 1, 3)
    camera = Camera() if rendered else Camera(noise=rng.uniform(0, 1.5), jpeg=rng.uniform(70, 100))
    fog = Fog(beta=1, airlight=airlight, cloudiness=cloudiness)
    return camera.apply(fog.apply(clear, optical_depth, clouds=clouds), rng), fog.transmission(clear, optical_depth)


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


def _sample_cells(
    clear: np.ndarray, hazy: np.ndarray, transmission: np.ndarray, residual_haze: float, rng: np.random.Generator
) -> Examples:
    airlight = context_airlight(hazy, skip_highlights=False)  # as when the shipped model was fitted
    view = downsample(hazy)
    cells = rng.integers(view.shape[:2], size=(CELLS_PER_IMAGE, 2))
    pixels = tuple(((cells + 0.5) * hazy.shape[:2] / view.shape[:2]).astype(int).T)
    return Examples(
        haze_features(view, airlight)[:, cells[:, 0], cells[:, 1]].T,
        (hazy[pixels] - airlight) / 255,
        (clear[pixels] - airlight) / (255 * (1 - residual_haze)),
        transmission[pixels] * (1 - residual_haze),
    )
