"""Training without epochs: one solution from every image, scored and given intervals by folds of whole groups."""

import torch
from torch import Tensor

from hazesynth._runtime.parallel import Note, Progress
from hazesynth.dataset.folds import deal_folds

from ..data.training_set import TrainingSet
from ..evaluation.metrics import level_metrics
from ..inference.intervals import fit_intervals
from ..inference.model import Model
from ..methods.ordinal import OrdinalHead
from ..methods.thresholds import Readings
from ..network import Network
from ..runs.record import Record

_FOLDS, _FOLDS_OF_A_SMALL_SET, _SMALL_SET = 5, 10, 100
_KEPT_SHARES = (1.0, 0.5, 0.0)  # of an earlier run's head; a tie goes to the first


def solve(
    record: Record, network: Network, data: TrainingSet, progress: Progress, note: Note
) -> tuple[Model, dict[str, float]]:
    """The model, and the scores of its images when their own group was left out."""
    earlier, groups = network.head.cpu(), network.backbone.feature_groups
    assert isinstance(earlier, OrdinalHead)
    rows = data.training
    features = torch.cat([inputs.cpu() for inputs in data.inputs(rows)])
    readings, weights = Readings.of(data.rows).at(rows), data.weights[rows]

    def fitted(kept: float, among: Tensor) -> OrdinalHead:
        return earlier.extended(
            kept, features[among], groups, readings.at(among), weights[among], record.settings.kernel
        )

    count = _FOLDS if len(rows) > _SMALL_SET else _FOLDS_OF_A_SMALL_SET
    folds = torch.from_numpy(deal_folds([data.groups[row] for row in rows.tolist()], readings.value.numpy(), count))
    shares = _KEPT_SHARES if earlier.stages else (0.0,)
    jobs = [(index, fold) for index in range(len(shares)) for fold in folds.unique()]
    held_out = torch.empty(len(shares), len(rows))
    for done, (index, fold) in enumerate(jobs, 1):
        held_out[index, folds == fold] = fitted(shares[index], folds != fold)(features[folds == fold])[:, 0]
        progress("Validating", done, len(jobs))

    errors = readings.errors(held_out).abs() @ weights
    best = int(errors.argmin())
    if earlier.stages:
        note(f"The earlier head is kept with weight {shares[best]:g}, which did best on groups that were left out.")
    network.head = fitted(shares[best], torch.arange(len(rows))).to(network.device)
    model = Model(record, network, network.method.readout(data.scale))
    return model, _calibrate(model, data, held_out[best], readings)


def _calibrate(model: Model, data: TrainingSet, estimates: Tensor, readings: Readings) -> dict[str, float]:
    """Give the model its intervals, from estimates of images that were left out. Return those estimates' scores."""
    errors = readings.errors(estimates)
    positions, truths = (model.readout.position(values[:, None]) for values in (estimates, estimates - errors))
    model.intervals = fit_intervals(positions, truths)
    constant = readings.value.median().expand_as(estimates)
    scores = level_metrics(model.readout.level(estimates[:, None]), data.labels.level[data.training])
    return scores | {
        "log_mae": float(errors.abs().mean()),
        "constant_log_mae": float(readings.errors(constant).abs().mean()),
    }
