"""Fitting a context model for the error of the restored image, by Adam."""

import re
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from .._io.files import StrPath
from .._runtime.parallel import Progress, map_in_order, silent
from ..errors import InputError
from ..sources import open_source
from ..sources.base import Frame, Source
from .examples import Examples, joined, photo_examples, road_examples, room_examples
from .models import FEATURE_COUNT, ContextModel, Layers
from .network import MAX_DEPTH, activations

MAX_FRAMES = 250  # from each source, evenly spread, which bounds time and memory
_NETWORKS, _WIDTHS = 3, (FEATURE_COUNT, 32, 16, 1)
_STEPS, _BATCH, _PEAK_RATE, _WARM_UP, _DECAY = 12_000, 1024, 5e-3, 200, 0.04
_COLOUR_KNEE, _DEPTH_KNEE = 0.6, 0.5  # an error past its knee pulls no harder
_DEPTH_WEIGHT = 0.25  # the restored error alone would flatten texture by varying t within a surface
_SKY_DEPTH, _SKY_WEIGHT = 1.0, 0.08  # where nothing can be seen, going deeper only amplifies clouds and noise


def fit_context(
    frida2: StrPath,
    nyu: StrPath,
    photos: StrPath,
    *,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress = silent,
) -> ContextModel:
    """Fit a context model on FRIDA2's clear scenes, the NYU .mat and a folder of clear photos.

    FRIDA2's scenes 1, 7, 13, … are kept back for scoring, with any that repeat their view, and none of its
    foggy images is read.
    """
    roads, rooms, pictures = open_source(frida2), open_source(nyu), open_source(photos, need_depth=False)
    scenes = {index: _scene_number(name, frida2) for index, name in enumerate(roads.names)}
    kept_back = {roads.groups[index] for index, number in scenes.items() if number % 6 == 1}
    scenes = {index: number for index, number in scenes.items() if roads.groups[index] not in kept_back}
    if not scenes:
        raise InputError(f"{frida2}: holds only scenes that are kept back for scoring")
    jobs = [
        *((road_examples, roads, index) for index in list(scenes)[:MAX_FRAMES]),
        *((room_examples, rooms, index) for index in _spread(rooms)),
        *((photo_examples, pictures, index) for index in _spread(pictures)),
    ]
    rng = np.random.default_rng(seed)

    def fog(job: tuple[tuple[Callable[[Frame, np.random.Generator], Examples], Source, int], int]) -> Examples:
        (make, source, index), job_seed = job
        return make(source.read(index), np.random.default_rng(job_seed))

    seeded = list(zip(jobs, rng.integers(2**63, size=len(jobs)).tolist(), strict=True))
    examples = joined(list(map_in_order(fog, seeded, workers=workers, stage="Fogging", progress=progress)))
    train = partial(train_layers, examples, _STEPS)  # small arrays hold the GIL, so threads would gain nothing
    networks = map_in_order(train, rng.spawn(_NETWORKS), workers=1, stage="Fitting", progress=progress)
    return ContextModel(tuple(networks), tuple(scenes.values()))


def train_layers(examples: Examples, steps: int, rng: np.random.Generator) -> Layers:
    """The layers after `steps` of Adam, with the scaling of the features folded into the first."""
    centre = examples.features.mean(axis=0, dtype=np.float64).astype(np.float32)
    spread = examples.features.std(axis=0, dtype=np.float64).astype(np.float32) + 1e-3
    layers = _initial_layers(rng)
    momenta, energies = [np.zeros_like(layer) for layer in layers], [np.zeros_like(layer) for layer in layers]
    for step in range(steps):
        rows = rng.integers(len(examples.features), size=_BATCH)
        features, *targets = (column.take(rows, axis=0) for column in examples)
        rate = _PEAK_RATE * min((step + 1) / _WARM_UP, 1 - step / steps)
        slopes = gradients(layers, Examples((features - centre) / spread, *targets))
        for layer, slope, momentum, energy in zip(layers, slopes, momenta, energies, strict=True):
            momentum += 0.1 * (slope - momentum)
            energy += 0.01 * (slope * slope - energy)
            layer -= rate * (momentum / (np.sqrt(energy) + 1e-8) + _DECAY * layer)
    layers[0][:-1] /= spread[:, None]
    layers[0][-1] -= centre @ layers[0][:-1]
    return layers


def gradients(layers: Layers, batch: Examples) -> list[np.ndarray]:
    """The slope of the batch's mean loss in each layer's weights, by back-propagation."""
    *inputs, depth = activations(layers, batch.features.T)
    slope, slopes = _loss_slope(depth[0], batch)[None] / depth.size, []
    for layer, stage in zip(reversed(layers), reversed(inputs), strict=True):
        slopes.append(np.vstack([stage @ slope.T, slope.sum(axis=1)]))
        slope = (layer[:-1] @ slope) * (stage > 0)
    return slopes[::-1]


def _loss_slope(output: np.ndarray, batch: Examples) -> np.ndarray:
    """The slope, in each cell's depth, of a Huber-like loss on its restored colour plus one on the depth itself."""
    depth = output.clip(0, MAX_DEPTH)
    restored = batch.hazy * np.exp(depth)[:, None]
    error = restored - batch.clear
    slope = (error / np.sqrt(1 + (error / _COLOUR_KNEE) ** 2) * restored).sum(axis=1)
    true_depth = -np.log(batch.transmission + 1e-9)
    towards_truth = _DEPTH_WEIGHT * (depth - true_depth).clip(-_DEPTH_KNEE, _DEPTH_KNEE)
    slope += np.where(true_depth < MAX_DEPTH, towards_truth, _SKY_WEIGHT * (depth - _SKY_DEPTH).clip(0, _DEPTH_KNEE))
    excess = output - depth  # a clipped output may only be drawn back into range
    return np.where(slope * excess < 0, 0, slope) + 0.01 * excess


def _initial_layers(rng: np.random.Generator) -> list[np.ndarray]:
    """He's initialisation, but for a last layer that starts near a depth of 0.5 everywhere."""
    layers = [
        np.vstack([rng.normal(0, np.sqrt(2 / inputs), (inputs, outputs)), np.zeros(outputs)]).astype(np.float32)
        for inputs, outputs in pairwise(_WIDTHS)
    ]
    layers[-1] *= 0.1
    layers[-1][-1] = 0.5
    return layers


def _scene_number(name: str, folder: StrPath) -> int:
    match = re.search(r"lima-([0-9]+)", name, re.IGNORECASE)
    if not match:
        raise InputError(f"{folder}: {name} is not named as FRIDA2's clear scenes are, LIma-N")
    return int(match[1])


def _spread(source: Source) -> list[int]:
    return np.linspace(0, len(source) - 1, min(len(source), MAX_FRAMES)).round().astype(int).tolist()
