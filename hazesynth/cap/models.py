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
        return _checked_model({"theta": theta.tolist() if isinstance(theta, np.ndarray) else theta})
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
    return _model(read_json(Path(__file__).with_name(f"{name}.json")))


def _read(path: Path) -> Model:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: past the limit of {MAX_FILE_BYTES:,} bytes for a theta file")
    fields = read_json(path)
    try:
        return _checked_model(fields)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _checked_model(fields: dict[str, Any]) -> Model:
    from .schema import checked_fields

    return _model(checked_fields(fields))


def _model(fields: dict[str, Any]) -> Model:
    if "networks" not in fields:
        return LinearModel(tuple(fields["theta"]), fields["sigma"], fields["beta"])
    networks = tuple([np.array(layer, np.float32) for layer in layers] for layers in fields["networks"])
    return ContextModel(networks, tuple(fields["frida2_scenes"]))
