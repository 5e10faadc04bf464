"""What follows the last epoch: fitting the read-out, calibrating intervals, and noting what the model has seen."""

from dataclasses import replace

import torch

from ..data.training_set import TrainingSet
from ..evaluation.metrics import level_metrics
from ..inference.appearance import appearance, has_tokens
from ..inference.cells import colour_cells
from ..inference.familiarity import Familiarity, Views
from ..inference.intervals import Margin
from ..inference.loading import limits_from
from ..inference.model import Model
from ..inference.no_scene import REASONS, no_scene
from ..network import Network
from ..runs.folder import RunFolder
from ..runs.record import Record
from ..runs.tensor_files import read_tensors

LIBRARY_SIZE = 20_000  # past this, more neighbours to choose from change no vote
_MOST_LOOKED_AT = 3000
_NEVER_WAIVED = ("dark", "blank")


def fit_model(record: Record, network: Network, data: TrainingSet) -> tuple[Model, dict[str, float]]:
    """The model around a trained network, and its scores on the validation set."""
    library = data.training[torch.randperm(len(data.training))[:LIBRARY_SIZE]]
    readout = network.method.readout(data.scale)
    readout.fit(lambda: network.infer(data.inputs(library)), data.labels.at(library))
    model = Model(record, network, readout)
    if not len(data.validation):
        return model, {}

    outputs, truth = network.infer(data.inputs(data.validation)), data.labels.at(data.validation)
    scores = level_metrics(model.level(outputs), truth.level)
    if readout.gives_beta and truth.position.isfinite().any():
        positions = readout.position(outputs).detach()
        model.intervals = Margin.calibrate(positions, truth.position, data.validation_groups)
        scores["beta_mae"] = float((data.scale.beta(positions) - data.beta[data.validation]).abs().nanmean())
    return model, scores


def with_limits(model: Model, data: TrainingSet) -> Model:
    """The model, knowing the look of its training frames and the reach of its labels, and those of its `init`."""
    settings, familiarity = model.record.settings, _familiarity(model, data)
    betas = [data.rows[index]["beta"] for index in data.training.tolist()]
    if settings.init and (earlier := RunFolder(settings.init)).readout.exists():  # a resumed run may have outlived it
        known, least_beta = limits_from(*read_tensors(earlier.readout))
        if known and earlier.record().settings.frozen == settings.frozen:  # or they describe frames differently
            familiarity = replace(familiarity, views=known.views + familiarity.views)
        betas += [least_beta] if least_beta else []
    return replace(model, familiarity=familiarity, least_beta=min(betas) if data.method.closed_form else None)


def _familiarity(model: Model, data: TrainingSet) -> Familiarity:
    backbone, rows = model.network.backbone, torch.cat([data.training, data.validation])
    # Each set gets its share, so that a few real frames beside many synthetic ones are all looked at.
    chosen = torch.multinomial(data.weights[rows], min(len(rows), _MOST_LOOKED_AT), generator=torch.Generator())
    rows, looks, reasons = rows[chosen].sort().values, [], []
    for part, inputs in zip(rows.split(data.pixels.inference_batch_size), data.inputs(rows), strict=True):
        cells = colour_cells(data.images[part])
        looks.append(appearance(backbone, inputs, cells))
        reasons.append(no_scene(cells))
    groups = [data.groups[row] for row in rows.tolist()]
    views = Views.learn(torch.cat(looks), groups, discounting=not has_tokens(backbone))
    usual = torch.cat(reasons).float().mean(0) > 0.5
    return Familiarity((views,), usual & torch.tensor([reason not in _NEVER_WAIVED for reason in REASONS]))
