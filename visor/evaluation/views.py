"""The levels in which a model meets a set. In metres they are only a view, cut when scoring."""

from collections.abc import Sequence

import numpy as np

from hazesynth._runtime.parallel import Note
from hazesynth.dataset.layout import Row
from hazesynth.dataset.levels import Levels
from hazesynth.dataset.reader import Dataset
from hazesynth.errors import InputError

from ..data.labels import labelled_rows
from ..data.scale import FogScale
from ..data.sets import with_levels
from ..inference.model import Model


def common_view(model: Model, datasets: Sequence[Dataset], note: Note) -> FogScale:
    """The sets' own levels, if they share them and the model has a β to cut into them; or else the model's."""
    scale, first = model.readout.scale, datasets[0]
    unconvertible = [dataset for dataset in datasets if not (scale.metric and dataset.metric)]
    for dataset in unconvertible:
        _check_same_labels(scale, dataset)
    if unconvertible:
        return scale
    contrasts = {scale.levels.contrast, *(dataset.contrast for dataset in datasets)}
    if len(contrasts) > 1:
        note(
            f"Visibility is defined at contrasts of {' and '.join(f'{c:g}' for c in sorted(contrasts))}. "
            f"The scores compare β, and give metres at {first.contrast:g}."
        )
    if first.levels and model.readout.gives_beta and all(dataset.levels == first.levels for dataset in datasets):
        return FogScale(first.levels, first.beta_unit)
    if not all(dataset.levels and same_levels(dataset.levels, scale.levels) for dataset in datasets):
        note("The labels are cut into the model's levels.")
    return scale


def rows_in_view(dataset: Dataset, split: str, view: FogScale) -> list[Row]:
    if dataset.metric and view.metric and not (dataset.levels and same_levels(dataset.levels, view.levels)):
        return with_levels(dataset.split(split), view.levels)
    return labelled_rows(dataset, split)


def same_levels(ours: Levels, theirs: Levels) -> bool:
    """Whether they give every β the same level. The outermost edges decide nothing."""
    first, second = ([low for low, _ in (levels.beta_bounds() or [])[:-1]] for levels in (ours, theirs))
    return len(first) == len(second) and np.allclose(first, second, rtol=1e-6, atol=0)


def _check_same_labels(scale: FogScale, dataset: Dataset) -> None:
    """A level 3 or a β of 0.1 must mean the same to both. Bare levels are taken on trust."""
    if dataset.levels is None:
        raise InputError(f"{dataset.path}: has no fog levels, and its β and the model's are not both per metre")
    ours, theirs = scale.beta_bounds, dataset.levels.beta_bounds()
    if ours and theirs and dataset.beta_unit != scale.beta_unit:
        raise InputError(f"{dataset.path}: its β is {dataset.beta_unit}, and the model's {scale.beta_unit}")
    if dataset.levels.count != scale.levels.count:
        raise InputError(f"{dataset.path}: has {dataset.levels.count} levels, and the model {scale.levels.count}")
    if ours and theirs and not np.allclose(ours, theirs, rtol=1e-6, atol=0):
        raise InputError(f"{dataset.path}: its levels have other edges in β than the model's")
