"""Depth models, their names and the theta files that hold them."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from .._io.files import StrPath, read_json, write_json
from .._io.outputs import check_output, writing_output
from ..errors import InputError

FORMAT_VERSION = 1
FEATURE_COUNT = 25  # the inputs of a context model
MAX_FILE_BYTES = 1_000_000
MAX_UNITS = 512  # in all of a context model's networks
_LARGEST = 1e6  # past this a parameter could overflow float32

Layers = Sequence[np.ndarray]
"""A perceptron. Each layer is a matrix with a row for each input, then one of biases."""


@dataclass(frozen=True)
class LinearModel:
    """Depth d = θ0 + θ1·value + θ2·saturation, with an error of sd `sigma`. Transmission is exp(−beta·d)."""

    theta: tuple[float, float, float]
    sigma: float | None = None
    beta: float = 1.0


@dataclass(frozen=True, eq=False)
class ContextModel:
    """Depth as the mean of a few perceptrons on a pixel's colour and surroundings."""

    networks: tuple[Layers, ...]
    frida2_scenes: tuple[int, ...] = ()  # it was fitted on these, so they say nothing of its quality


Model = LinearModel | ContextModel
ModelLike = Model | StrPath | Sequence[float] | np.ndarray

PUBLISHED = {"zhu": LinearModel((0.121779, 0.959710, -0.780245)), "ngo": LinearModel((0.180069, 1.014740, -0.734965))}
NAMES = (*PUBLISHED, "context")


def load_model(theta: ModelLike) -> Model:
    """The model that a name, a theta file or the three numbers θ0, θ1, θ2 stand for."""
    if isinstance(theta, Model):
        return theta
    if isinstance(theta, str) and theta in NAMES:
        return PUBLISHED.get(theta) or _built_in(theta)
    if not isinstance(theta, str | os.PathLike):
        return _linear_model({"theta": theta})
    if not Path(theta).is_file():
        raise InputError(f"{theta}: neither a theta file nor one of {', '.join(NAMES)}")
    return _read(Path(theta))


def save_model(model: Model, path: StrPath) -> None:
    """Write a theta file. A file at `path` is replaced only if this package wrote it, exactly as it stands."""
    path = Path(path)
    check_destination(path)
    fields = asdict(model)
    if isinstance(model, ContextModel):
        # By way of text, so that each float32 is written in its shortest form.
        fields["networks"] = [[layer.astype(str).astype(float).tolist() for layer in net] for net in model.networks]
    with writing_output(path) as partial:
        write_json(partial, {"format_version": FORMAT_VERSION, **fields})


def check_destination(path: Path) -> None:
    """Make the folder for a theta file, and refuse a `path` that `save_model` would."""
    path.parent.mkdir(parents=True, exist_ok=True)
    check_output(path)


@cache
def _built_in(name: str) -> Model:
    return _read(Path(__file__).with_name(f"{name}.json"))


def _read(path: Path) -> Model:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: past the limit of {MAX_FILE_BYTES:,} bytes for a theta file")
    fields = read_json(path)
    version = fields.get("format_version", 1)
    try:
        if type(version) not in (int, float) or not version >= 1:
            raise InputError(f"format_version must be a number from 1 up, not {version!r}")
        if version > FORMAT_VERSION:
            raise InputError(f"format version {version} is newer than this release reads; upgrade hazesynth")
        return _context_model(fields) if "networks" in fields else _linear_model(fields)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _linear_model(fields: dict[str, Any]) -> LinearModel:
    theta = _numbers(fields.get("theta"), 1, "theta must be three numbers")
    if len(theta) != 3:
        raise InputError(f"theta must be three numbers, not {len(theta)}")
    if unknown := set(fields) - {"format_version", "theta", "sigma", "beta"}:
        raise InputError(f"unknown key {min(unknown)!r}")  # a misspelt beta must not pass for 1
    beta = float(_numbers(fields.get("beta", 1), 0, "beta must be a number"))
    if beta < 0:
        raise InputError(f"beta must not be negative, and is {beta}")
    sigma = None if fields.get("sigma") is None else float(_numbers(fields["sigma"], 0, "sigma must be a number"))
    return LinearModel(tuple(theta.tolist()), sigma, beta)


def _context_model(fields: dict[str, Any]) -> ContextModel:
    listed = fields["networks"]
    if not (listed and isinstance(listed, list) and all(isinstance(layers, list) for layers in listed)):
        raise InputError("networks must be a list of lists of layers")
    networks = tuple(map(_network, listed))
    if sum(layer.shape[1] for layers in networks for layer in layers) > MAX_UNITS:
        raise InputError(f"the networks are past the limit of {MAX_UNITS} units")
    scenes = _numbers(fields.get("frida2_scenes", []), 1, "frida2_scenes must be a list of numbers")
    return ContextModel(networks, tuple(scenes.astype(int).tolist()))


def _network(listed: list[Any]) -> Layers:
    layers = [_numbers(layer, 2, "each layer must be a matrix of numbers").astype(np.float32) for layer in listed]
    if [*(len(layer) - 1 for layer in layers), 1] != [FEATURE_COUNT, *(layer.shape[1] for layer in layers)]:
        raise InputError(f"each network's layers must lead from {FEATURE_COUNT} features to 1 depth")
    return layers


def _numbers(value: Any, dimensions: int, rule: str) -> np.ndarray:
    try:
        array = np.asarray(value)
    except ValueError as error:  # rows of unequal length
        raise InputError(rule) from error
    if array.dtype.kind not in "fiu" or array.ndim != dimensions or not (np.abs(array) <= _LARGEST).all():
        raise InputError(f"{rule} within ±{_LARGEST:,.0f}")
    return array.astype(np.float64)
