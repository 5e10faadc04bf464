"""How far an estimate may be from the truth."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

COVERAGE = 0.9
_KNOTS = 16
_FEWEST_NEIGHBOURS = 60
_FEWEST_GROUPS = 20  # counting fewer would stretch one camera's intervals to its worst error


@dataclass(frozen=True)
class Margin:
    """Half the width of a 90% interval: a line in the position, since errors grow with the fog."""

    base: float
    slope: float
    least: float

    @classmethod
    def calibrate(cls, estimates: Tensor, truths: Tensor, groups: int) -> Self | None:
        """The margin that covers 90% of held-out images, or None if too few of them have a β.

        Images of one room err alike, so the allowance for a small sample counts their `groups`.
        """
        known = truths.isfinite()
        positions, errors = estimates[known].double().numpy(), (estimates - truths)[known].abs().double().numpy()
        independent = min(max(groups, _FEWEST_GROUPS), len(errors))
        if independent < round(COVERAGE / (1 - COVERAGE)):
            return None
        rank = min(math.ceil(len(errors) * COVERAGE * (independent + 1) / independent), len(errors))
        base, slope = np.linalg.lstsq(np.vander(positions, 2, increasing=True), errors, rcond=None)[0]
        least = max(errors.mean() / 3, 1e-6)
        stretch = np.sort(errors / np.maximum(base + slope * positions, least))[rank - 1]
        return cls(float(stretch * base), float(stretch * slope), float(stretch * least))

    def __call__(self, positions: Tensor) -> Tensor:
        """N×2: each interval's foggy end and its clear end."""
        margin = (self.base + self.slope * positions).clamp(min=self.least)
        return torch.stack([positions - margin, positions + margin], 1)


@dataclass(frozen=True)
class ErrorQuantiles:
    """A 90% interval from the errors of like estimates. It is lopsided, as a real camera's errors are."""

    first: float
    step: float
    offsets: list[list[float]]  # of the two ends from the estimate, at positions that begin at `first`

    @classmethod
    def calibrate(cls, estimates: Tensor, truths: Tensor) -> Self:
        first, step = float(estimates.min()), max(float(estimates.max() - estimates.min()) / (_KNOTS - 1), 1e-3)
        knots = first + step * torch.arange(_KNOTS)
        count = max(_FEWEST_NEIGHBOURS, len(estimates) // 20)
        nearest = (knots[:, None] - estimates).abs().topk(count, largest=False).indices
        errors = (truths - estimates)[nearest].sort(1).values
        outside = math.floor((count + 1) * (1 - COVERAGE) / 2) - 1  # on each side, allowing for the sample's size
        offsets = torch.stack([errors[:, outside].clamp(max=0), errors[:, -1 - outside].clamp(min=0)], 1)
        return cls(first, step, offsets.tolist())

    def __call__(self, positions: Tensor) -> Tensor:
        """N×2: each interval's foggy end and its clear end."""
        places = ((positions - self.first) / self.step).clamp(0, len(self.offsets) - 1)
        weights = (1 - (places[:, None] - torch.arange(len(self.offsets))).abs()).clamp(min=0)
        return positions[:, None] + weights @ positions.new_tensor(self.offsets)


Intervals = Margin | ErrorQuantiles


def fit_intervals(estimates: Tensor, truths: Tensor) -> Intervals | None:
    """From estimates of images that were left out: quantiles where there are enough, and none where too few."""
    if len(estimates) >= _FEWEST_NEIGHBOURS:
        return ErrorQuantiles.calibrate(estimates, truths)
    return Margin.calibrate(estimates, truths, len(estimates))


def intervals_from(fields: dict[str, Any]) -> Intervals:
    """The reverse of `dataclasses.asdict`."""
    return ErrorQuantiles(**fields) if "offsets" in fields else Margin(**fields)
