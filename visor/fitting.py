"""What follows the last epoch: fitting the read-out, calibrating intervals, and remembering scenes."""

from dataclasses import replace

import torch
from torch import Tensor

from .data import TrainingData
from .metrics import level_metrics
from .model import Model
from .network import Network
from .readout import Margin, Readout
from .runs import Record
from .scenes import SceneMemory, sketch, worth_remembering

LIBRARY_SIZE = 20_000  # past this, more neighbours to choose from change no vote


def fit_model(record: Record, network: Network, data: TrainingData) -> tuple[Model, dict[str, float]]:
    """The model around a trained network, and that network's scores on the validation set."""
    settings, method = record.settings, network.method
    library = data.training[torch.randperm(len(data.training))[:LIBRARY_SIZE]]
    if method.level_from == "scale":
        readout = Readout(method, data.scale, settings.neighbours, torch.empty(0), torch.empty(0, dtype=torch.long))
    else:
        scores, labels = method.score(network.infer(data.batches(library))), data.labels_of(library)
        readout = Readout(method, data.scale, settings.neighbours, scores, labels.level)
        readout.fit_anchors(labels.position, settings.anchors)
    model = Model(record, network, readout)
    if not len(data.validation):
        return model, {}

    estimates = [model.estimate(cells) for cells in data.batches(data.validation)]
    levels, positions = torch.cat([e.level for e in estimates]), torch.cat([e.position for e in estimates])
    truth = data.labels_of(data.validation)
    validation = level_metrics(levels, truth.level)
    if readout.gives_beta and truth.position.isfinite().any():
        model.margin = Margin.calibrate(positions, truth.position, data.validation_groups)
        validation["beta_mae"] = float((data.scale.beta(positions) - data.beta[data.validation]).abs().nanmean())
    if settings.remember_scenes and readout.gives_beta and data.dataset.plain_fog:
        model = _with_memory(model, data, levels)
    return model, validation


def _with_memory(model: Model, data: TrainingData, network_levels: Tensor) -> Model:
    """Add a memory of scenes, if it beats the network on the validation images that it recognises."""

    def recollections(indices: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        kept = worth_remembering(data.frames, indices)
        return torch.cat([sketch(cells) for cells in data.batches(kept)]), data.frames[kept], data.labels.level[kept]

    if not torch.isin(data.frames[data.validation], data.frames[data.training]).any():
        return model
    if (memory := SceneMemory.learn(data.scale, *recollections(data.training))) is None:
        return model
    recalled = torch.cat([memory.recall(sketch(cells)) for cells in data.batches(data.validation)])
    known, truth = recalled.isfinite(), data.labels_of(data.validation)
    memory_error, network_error = (
        (levels - truth.level)[known].abs().sum() for levels in (data.scale.level(recalled), network_levels)
    )
    if memory_error >= network_error:
        return model
    # The choices are made, so the validation images' levels may now join the memory.
    everything = recollections(torch.cat([data.training, data.validation]))
    margin = Margin.calibrate(recalled[known], truth.position[known], data.validation_groups)
    return replace(model, memory=SceneMemory(data.scale, *everything, memory.prior), memory_margin=margin)
