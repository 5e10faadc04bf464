"""What is known of each image's fog."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from hazesynth.dataset.layout import Row
from hazesynth.dataset.reader import Dataset
from hazesynth.errors import InputError

from .scale import FogScale


class Labels(NamedTuple):
    """A row an image. Positions are on the set's `FogScale`: about one a level, rising toward clear air."""

    level: Tensor  # from 1, the densest fog
    low: Tensor  # the positions between which the fog lies, for those who may not see its exact β
    high: Tensor
    position: Tensor  # of the exact β; NaN where there is none

    @classmethod
    def of(cls, rows: Sequence[Row], scale: FogScale) -> Self:
        levels = column(rows, "level").long()
        low, high = scale.spans()[levels - 1].unbind(1)
        # A bound such as "over 500 m" leaves the fog open on one side of its level.
        sides = [row.get("bound") for row in rows]
        low = torch.where(torch.tensor([side == "<" for side in sides]), scale.edges[0], low)
        high = torch.where(torch.tensor([side == ">" for side in sides]), scale.edges[-1], high)
        return cls(levels, low, high, scale.label(exact_betas(rows)))

    def at(self, indices: Tensor) -> Self:
        return type(self)(*(values[indices] for values in self))


def labelled_rows(dataset: Dataset, split: str) -> list[Row]:
    """The rows of a split, once it is sure that each has a level."""
    if dataset.levels is None:
        raise InputError(f"{dataset.path}: has no fog levels, so there is nothing for visor to learn or score")
    rows = dataset.split(split)
    for row in rows:
        if row["level"] not in range(1, dataset.levels.count + 1):
            raise InputError(f"{dataset.path}: sample {row['key']} has no level from 1 to {dataset.levels.count}")
    return rows


def column(rows: Sequence[Row], name: str) -> Tensor:
    """A column of numbers, with NaN for the empty ones."""
    return torch.from_numpy(np.array([row[name] for row in rows], np.float32))


def exact_betas(rows: Sequence[Row]) -> Tensor:
    """Each row's β, with NaN where there is none, or only a bound."""
    return torch.where(torch.tensor([bool(row.get("bound")) for row in rows]), torch.nan, column(rows, "beta"))
