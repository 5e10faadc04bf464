"""Scoring a model on a dataset."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hazesynth._io.files import StrPath
from hazesynth._io.outputs import check_output, writing_output
from hazesynth._runtime.parallel import Progress, silent
from hazesynth.dataset.identity import find_overlap
from hazesynth.dataset.layout import Row
from hazesynth.dataset.reader import Dataset, open_dataset
from hazesynth.errors import DatasetError, InputError

from ..data.labels import column, exact_betas, labelled_rows
from ..data.scale import FogScale
from ..inference.model import Estimates, Model
from ..runs.migration import bare_name
from .metrics import cumulative_accuracy, level_metrics

# In widths of a level. On INDF these are the paper's tolerances of β, 0.05 to 0.4.
_TOLERANCES = (0.1, 0.2, 0.3, 0.4, 0.6, 0.8)


@dataclass(frozen=True)
class Evaluation:
    """A model's estimates beside the truth, a row an image."""

    scale: FogScale
    estimates: Estimates
    levels: Tensor
    betas: Tensor  # NaN where the set has none
    seen: Tensor  # whether the image's room or camera also occurs in training
    seen_frames: Tensor  # whether its very frame does, under any fog

    @property
    def estimated_betas(self) -> Tensor:
        """NaN where the model has none."""
        return self.scale.beta(self.estimates.position)

    def summary(self) -> dict[str, Any]:
        """Every measure, overall and under "by_level". Those that the labels cannot support are None."""
        overall = self._measures(torch.ones_like(self.seen))
        by_level = [{"level": level, **self._measures(self.levels == level)} for level in self.levels.unique().tolist()]
        return overall | {
            "beta_unit": None if overall["beta_mae"] is None else self.scale.beta_unit,
            "images_of_seen_groups": int(self.seen.sum()),
            "images_of_seen_frames": int(self.seen_frames.sum()),
            "images_remembered": int(self.estimates.remembered.sum()),
            "by_level": by_level,
        }

    def plot(self, path: StrPath) -> None:
        """Draw the estimates against the truth in a .png, .pdf or .svg file."""
        from .plots import plot_evaluation

        check_picture(path := Path(path))
        with writing_output(path) as partial:
            plot_evaluation(self).savefig(partial)

    def _measures(self, chosen: Tensor) -> dict[str, Any]:
        scale, estimates = self.scale, self.estimates
        measures: dict[str, Any] = {"images": int(chosen.sum())}
        measures |= level_metrics(estimates.level[chosen], self.levels[chosen])
        measures |= dict.fromkeys(["beta_mae", "cumulative_accuracy", "accuracy_from_beta", "interval_coverage"])
        errors = (self.estimated_betas - self.betas).abs()
        if (chosen := chosen & errors.isfinite()).any():
            positions, intervals = estimates.position[chosen], estimates.interval[chosen]
            measures["beta_mae"] = float(errors[chosen].mean())
            measures["cumulative_accuracy"] = cumulative_accuracy(errors[chosen], _tolerances(scale))
            measures["accuracy_from_beta"] = level_metrics(scale.level(positions), self.levels[chosen])["accuracy"]
            if intervals.isfinite().all():
                truths = scale.label(self.betas[chosen])
                covered = (intervals[:, 0] <= truths) & (truths <= intervals[:, 1])
                measures["interval_coverage"] = float(covered.double().mean())
        return measures


def check_picture(path: Path) -> None:
    """Refuse a path that cannot take a plot."""
    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"{path}: a picture's name must end in .png, .pdf or .svg")
    check_output(path)


def evaluate(
    model: Model, dataset: StrPath | None = None, *, split: str = "test", progress: Progress = silent
) -> Evaluation:
    """Score a model.

    Parameters
    ----------
    model : From `visor.load` or `visor.train`.
    dataset : The folder of a set with the model's levels and unit of β. By default the one that it was trained on.
    split : "test" or "train".
    progress : Called with a stage's name, the images done and the images in all.
    """
    data = _own_dataset(model) if dataset is None else open_dataset(dataset)
    rows = labelled_rows(data, split)
    if not rows:
        hint = "; --split train scores every image in it" if split == "test" else ""
        raise InputError(f"{data.path}: has no {split} split{hint}")
    _check_same_labels(model.readout.scale, data)
    batches = [model.estimate(images) for _, images in model.image_batches(rows, data.image, progress)]
    estimates = Estimates(*map(torch.cat, zip(*batches, strict=True)))
    levels = column(rows, "level").long()
    return Evaluation(model.readout.scale, estimates, levels, exact_betas(rows), *_seen(model, data, rows))


def _seen(model: Model, dataset: Dataset, rows: list[Row]) -> tuple[Tensor, Tensor]:
    """Whether the model has trained on each row's group, and whether on its frame."""
    known = set(model.outcome.identities)
    overlap = find_overlap(dataset, rows, known)
    groups = torch.tensor([bare_name(row["group"]) in known for row in rows])  # all that a run of format 1 knows
    frames = torch.zeros_like(groups)
    groups[overlap.groups + overlap.frames] = True
    frames[overlap.frames] = True
    return groups, frames


def _own_dataset(model: Model) -> Dataset:
    try:
        dataset = open_dataset(model.record.datasets[0].path)
    except DatasetError as error:
        raise DatasetError(f"{error}; --data can name another place") from error
    if dataset.fingerprint != model.record.datasets[0].fingerprint:
        raise InputError(f"{dataset.path}: no longer the set that the run was trained on; --data scores it even so")
    return dataset


def _check_same_labels(scale: FogScale, dataset: Dataset) -> None:
    """A level 3 or a β of 0.1 must mean the same to both. Bare levels are taken on trust."""
    assert dataset.levels is not None
    if dataset.levels.count != scale.levels.count:
        raise InputError(f"{dataset.path}: has {dataset.levels.count} levels, and the model {scale.levels.count}")
    ours, theirs = scale.beta_bounds, dataset.levels.beta_bounds()
    if ours and theirs and dataset.beta_unit != scale.beta_unit:
        raise InputError(f"{dataset.path}: its β is {dataset.beta_unit}, and the model's {scale.beta_unit}")
    if ours and theirs and not np.allclose(ours, theirs, rtol=1e-6, atol=0):
        raise InputError(f"{dataset.path}: its levels have other edges in β than the model's")


def _tolerances(scale: FogScale) -> list[float]:
    widths = [high - low for low, high in scale.beta_bounds or () if math.isfinite(high)]
    return [float(f"{share * np.median(widths):.2g}") for share in _TOLERANCES]
