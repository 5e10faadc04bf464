"""What follows the last epoch: fitting the read-out, and calibrating intervals."""

import torch

from ..data.training_set import TrainingSet
from ..evaluation.metrics import level_metrics
from ..inference.intervals import Margin
from ..inference.model import Model
from ..network import Network
from ..runs.record import Record

LIBRARY_SIZE = 20_000  # past this, more neighbours to choose from change no vote


def fit_model(record: Record, network: Network, data: TrainingSet) -> tuple[Model, dict[str, float]]:
    """The model around a trained network, and its scores on the validation set."""
    library = data.training[torch.randperm(len(data.training))[:LIBRARY_SIZE]]
    readout = network.method.readout(data.scale)
    readout.fit(lambda: network.infer(data.inputs(library)), data.labels.at(library))
    model = Model(record, network, readout)
    if not len(data.validation):
        return model, {}

    outputs, truth = network.infer(data.inputs(data.validation)), data.labels.at(data.validation)
    scores = level_metrics(readout.level(outputs), truth.level)
    if readout.gives_beta and truth.position.isfinite().any():
        positions = readout.position(outputs).detach()
        model.intervals = Margin.calibrate(positions, truth.position, data.validation_groups)
        scores["beta_mae"] = float((data.scale.beta(positions) - data.beta[data.validation]).abs().nanmean())
    return model, scores
