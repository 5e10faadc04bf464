"""One or several datasets as one list of rows, with one set of levels."""

import math
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from hazesynth._io.files import StrPath
from hazesynth.dataset.layout import Row
from hazesynth.dataset.levels import FHVI_EDGES, Levels
from hazesynth.dataset.reader import Dataset, open_dataset
from hazesynth.errors import InputError

DatasetPaths = StrPath | Sequence[StrPath]

_HIGHWAY_LEVELS = Levels(len(FHVI_EDGES) + 1, "visibility", (0, *FHVI_EDGES, math.inf), "m")


def listed(paths: DatasetPaths) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)]


def open_datasets(paths: DatasetPaths) -> list[Dataset]:
    """Sets whose labels can train together: all in metres, or all with the same levels."""
    datasets = [open_dataset(path) for path in listed(paths)]
    if not datasets:
        raise InputError("give at least one dataset")
    first = datasets[0]
    for index, dataset in enumerate(datasets[1:], 1):
        if any(dataset.fingerprint == earlier.fingerprint for earlier in datasets[:index]):
            raise InputError(f"{dataset.path}: the same set is given twice")
        if dataset.beta_unit != first.beta_unit or not (first.metric or dataset.levels == first.levels):
            raise InputError(
                f"{first.path} and {dataset.path} cannot train together: they need labels in metres, or the same levels"
            )
    return datasets


def open_ended_levels(datasets: Sequence[Dataset]) -> Levels:
    """Levels that hold any visibility: those of the first metric set that has some, with both ends opened."""
    levels = next((dataset.levels for dataset in datasets if dataset.levels), _HIGHWAY_LEVELS)
    return levels.open_ended()


def with_levels(rows: Sequence[Row], levels: Levels) -> list[Row]:
    """Copies of metric rows, with their β cut into other levels."""
    return [row | {"level": level} for row, level in zip(rows, levels.of_rows(rows), strict=True)]
