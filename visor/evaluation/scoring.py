"""Scoring a model on datasets."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from hazesynth._runtime.parallel import Note, Progress, silent
from hazesynth.dataset.identity import find_overlap, provenance_of
from hazesynth.dataset.layout import Row
from hazesynth.dataset.reader import Dataset, open_dataset
from hazesynth.errors import DatasetError, InputError

from ..data.cache import Records, cached_records
from ..data.labels import column, exact_betas
from ..data.sets import DatasetPaths, listed
from ..inference.model import Estimates, Model
from ..runs.migration import bare_name
from ..runs.record import SetUsed
from .metres import Visibilities
from .results import FOG_BELOW, Evaluation, Frame
from .views import common_view, rows_in_view, same_levels


def evaluate(
    model: Model,
    dataset: DatasetPaths | None = None,
    *,
    split: str = "test",
    fog_below: float = FOG_BELOW,
    progress: Progress = silent,
    note: Note = str,
) -> Evaluation:
    """Score a model.

    Parameters
    ----------
    model : From `visor.load` or `visor.train`.
    dataset : The folder of a set, or several. A model in metres takes any set in metres; any other needs its own
        levels and unit of β. By default, every set that it was trained on which has the split.
    split : "test" or "train".
    fog_below : The visibility, in metres, under which an image counts as fog.
    progress : Called with a stage's name, the images done and the images in all.
    note : Told how the sets' labels were matched to the model's.
    """
    check_fog_below(fog_below)
    sets = _sets_to_score(model, dataset, split, note)
    scale, view = model.readout.scale, common_view(model, sets, note)
    parts = [(data, rows_in_view(data, split, view)) for data in sets]
    rows = [row for _, part in parts for row in part]

    batches = [batch for data in sets for batch in _estimates(model, data, split, progress)]
    estimates = Estimates(*map(torch.cat, zip(*batches, strict=True)))
    betas = scale.beta(estimates.position)
    if not same_levels(view.levels, scale.levels):
        estimates = estimates._replace(level=view.level(view.position(betas)))
    metres = None
    if scale.metric and model.readout.gives_beta and all(data.metric for data in sets):
        labels = np.array([data.beta_interval(row) for data, part in parts for row in part])
        metres = Visibilities.of(labels, betas.numpy(), scale.beta(estimates.interval).numpy(), sets[0].contrast)
    seen, seen_frames = torch.cat([_seen(model, data, part) for data, part in parts], 1)
    frames = [_frame(data, row) for data, part in parts for row in part]
    levels = column(rows, "level").long()
    return Evaluation(scale, estimates, levels, exact_betas(rows), seen, seen_frames, frames, view, metres, fog_below)


def check_fog_below(fog_below: float) -> None:
    if not 0 < fog_below < math.inf:
        raise InputError(f"--fog-below must be a number of metres above 0, not {fog_below:g}")


def _sets_to_score(model: Model, paths: DatasetPaths | None, split: str, note: Note) -> list[Dataset]:
    """Every set that is named must have the split; of the run's own, one is enough."""
    sets = list(map(_own_dataset, model.record.datasets) if paths is None else map(open_dataset, listed(paths)))
    if not sets:
        raise InputError("give at least one dataset")
    lacking = [data for data in sets if not data.split(split)]
    if len(lacking) == len(sets) or (lacking and paths is not None):
        hint = "; --split train scores every image in it" if split == "test" else ""
        raise InputError(f"{lacking[0].path}: has no {split} split{hint}")
    for data in lacking:
        note(f"{data.path} has no {split} split, and is left out.")
    return [data for data in sets if data not in lacking]


def _own_dataset(used: SetUsed) -> Dataset:
    try:
        dataset = open_dataset(used.path)
    except DatasetError as error:
        raise DatasetError(f"{error}; --data can name another place") from error
    if dataset.fingerprint != used.fingerprint:
        raise InputError(f"{dataset.path}: no longer the set that the run was trained on; --data scores it even so")
    return dataset


def _estimates(model: Model, dataset: Dataset, split: str, progress: Progress) -> Iterator[Estimates]:
    features = cached_features(model, dataset, split, progress) if model.network.backbone.frozen_identity else None
    start = 0
    for _, images in model.image_batches(dataset.split(split), dataset.image, progress):
        indices = start + torch.arange(len(images))
        yield model.estimate(images, None if features is None else features[indices])
        start += len(images)


def cached_features(model: Model, dataset: Dataset, split: str, progress: Progress) -> Records:
    """What the frozen part gives for each image. It is most of the cost, and the same for every run on that trunk."""
    network, rows = model.network, dataset.split(split)

    def features() -> Iterator[np.ndarray]:
        batches = model.image_batches(rows, dataset.image, lambda _, *done: progress("Computing features", *done))
        return (network.encode(images).contiguous().cpu().numpy() for _, images in batches)

    example = network.encode(torch.zeros(1, *network.backbone.pixels.shape, dtype=torch.uint8))
    key = f"{dataset.fingerprint} {split} {model.record.settings.backbone} {network.backbone.frozen_identity}"
    return cached_records(key, (len(rows), *example.shape[1:]), example.dtype, network.device, features)


def _seen(model: Model, dataset: Dataset, rows: Sequence[Row]) -> Tensor:
    """2×N: whether the model has trained on each row's group, and whether on its frame."""
    known = set(model.outcome.identities)
    overlap = find_overlap(dataset, rows, known)
    groups = torch.tensor([bare_name(row["group"]) in known for row in rows])  # all that a run of format 1 knows
    frames = torch.zeros_like(groups)
    groups[overlap.groups + overlap.frames] = True
    frames[overlap.frames] = True
    return torch.stack([groups, frames])


def _frame(dataset: Dataset, row: Row) -> Frame:
    # In format 1 a camera is only a group, and `camera` and `time` may be columns of the user's, of any type.
    grouped_by_camera = provenance_of(dataset, row)["recipe"].get("split", {}).get("groups") == "camera"
    camera = row.get("camera", row["group"] if grouped_by_camera else None)
    texts = (None if value is None else str(value) for value in (row.get("name"), camera, row.get("time")))
    return Frame(str(dataset.path), row["key"], *texts)
