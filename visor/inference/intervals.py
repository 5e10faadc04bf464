"""How far an estimate may be from the truth."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from torch import Tensor

COVERAGE = 0.9
_FEWEST_GROUPS = 20  # counting fewer would stretch one camera's intervals to its worst error


@dataclass(frozen=True)
class Margin:
    """Half the width of a 90% interval: a line in the position, since errors grow with the fog."""

    base: float
    slope: float
    least: float

    @classmethod
    def calibrate(cls, estimates: Tensor, truths: Tensor, groups: int) -> Self | None:
        """Split conformal prediction from held-out images, or None if too few of them have a β.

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
        return (self.base + self.slope * positions).clamp(min=self.least)
