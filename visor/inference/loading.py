"""A model to and from its run folder."""

from dataclasses import asdict
from typing import Any

import torch

from hazesynth._io.files import StrPath
from hazesynth.errors import InputError

from ..backbones import Backbone
from ..backbones.pretrained import Source, locate
from ..errors import RunError
from ..hardware import choose_device
from ..methods import Method
from ..network import Network
from ..registry import BACKBONES, METHODS
from ..runs.folder import RunFolder
from ..runs.tensor_files import Tensors, read_tensors, under_prefix, with_prefix, write_tensors
from .familiarity import Familiarity
from .intervals import intervals_from
from .memory import RememberingModel, SceneMemory
from .model import Model


def save(model: Model, folder: RunFolder) -> None:
    """The record goes last, since it marks the run as finished."""
    state, margins = model.readout.state_dict(), [model.intervals, None]
    if isinstance(model, RememberingModel):
        state |= with_prefix("memory", model.memory.state())
        margins[1] = model.memory_margin
    if model.familiarity:
        state |= with_prefix("familiarity", model.familiarity.state())
    record, trunk = model.record, model.network.trunk
    # A trunk is stored unless it can be had again from where the settings say.
    if trunk and record.trunk and not (trunk.frozen and record.trunk.weights == record.settings.weights):
        trunk.save(folder.trunk)
        record = record.replace(trunk=Source.of(None, folder.trunk))
    write_tensors(folder.weights, model.network.weights(with_tuned_trunk=False))
    details = {"margins": [margin and asdict(margin) for margin in margins], "least_beta": model.least_beta}
    write_tensors(folder.readout, state, details)
    folder.write_record(record)


def load(
    run: StrPath = "run",
    *,
    device: str | None = None,
    backbone: type[Backbone] | None = None,
    method: type[Method] | None = None,
) -> Model:
    """The model in a finished run folder.

    Parameters
    ----------
    run : The folder, or "builtin:NAME" for a model that comes with the package.
    device : "cpu", "cuda", "cuda:N" or "mps". By default a CUDA device if there is one.
    backbone, method : The classes of your own that the run was trained with, if any.
    """
    folder = RunFolder(run)
    record, chosen = folder.finished_record(), choose_device(device)
    settings = record.settings
    try:
        BACKBONES.require(settings.backbone, backbone)
        METHODS.require(settings.method, method)
    except InputError as error:
        raise RunError(f"{folder.path}: {error}") from error

    weights = folder.read_weights(record)
    state, details = read_tensors(folder.readout)
    pretrained = locate(record.trunk, folder.trunk) if record.trunk else None
    try:
        with torch.random.fork_rng([]):  # new layers draw random weights; the caller's generator must not notice
            network = Network(settings, record.levels.count, pretrained)
            readout = network.method.readout(record.scale)
            readout.restore(state)
        network.load_weights(weights)
        memory = SceneMemory(record.scale, **stored) if (stored := under_prefix("memory", state)) else None
        familiarity, least_beta = limits_from(state, details)
        intervals, memory_margin = (fields and intervals_from(fields) for fields in details["margins"])
    except (KeyError, RuntimeError, TypeError, ValueError) as error:
        raise RunError(f"{folder.path}: its files do not belong together ({type(error).__name__})") from error
    network = network.to(chosen).eval()
    model = Model(record, network, readout, intervals, familiarity, least_beta, folder.is_format_1)
    return RememberingModel(model, memory, memory_margin) if memory else model


def limits_from(state: Tensors, details: dict[str, Any]) -> tuple[Familiarity | None, float | None]:
    """A model's `familiarity` and `least_beta`, from what its read-out's file holds."""
    stored = under_prefix("familiarity", state)
    return Familiarity.from_state(stored) if stored else None, details.get("least_beta")
