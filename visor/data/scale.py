"""One axis for every kind of label, so that no method needs to know about β, metres or logarithms."""

import math
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from hazesynth.dataset.levels import PER_METRE, Levels

OPEN_END = 10.0  # how many levels' width a level such as "over 1000 m" is taken to span


class FogScale:
    """Positions rise toward clear air, are centred on zero, and count about one a level.

    They are linear in β or in log β, whichever spaces the levels' edges more evenly. Levels without edges are
    simply one apart; every β on them, and every β's position, is NaN.
    """

    def __init__(self, levels: Levels, beta_unit: str | None) -> None:
        self.levels = levels
        self.beta_bounds = bounds = levels.beta_bounds()
        self.beta_unit = beta_unit if bounds else None
        if bounds is None:
            self.logarithmic, self._centre, self._step = False, math.nan, math.nan
            self.edges = [edge - levels.count / 2 for edge in range(levels.count + 1)]
            return
        betas = [bounds[0][1], *(low for low, _ in bounds)]
        inner = np.array([beta for beta in betas if 0 < beta < math.inf])
        self.logarithmic = _unevenness(np.log(inner)) < _unevenness(inner) if len(inner) > 2 else betas[0] == math.inf
        warped = [self._warp(torch.tensor(beta, dtype=torch.float64)).item() for beta in betas]
        finite = [edge for edge in warped if math.isfinite(edge)] or [0.0]
        self._centre = (finite[0] + finite[-1]) / 2
        self._step = (finite[0] - finite[-1]) / (len(finite) - 1) if len(finite) > 1 else 1.0
        reach = (len(finite) - 1) / 2 + OPEN_END
        self.edges = [min(max((self._centre - edge) / self._step, -reach), reach) for edge in warped]

    @property
    def metric(self) -> bool:
        """Whether β is per metre, and so gives a visibility."""
        return self.beta_unit == PER_METRE

    def position(self, beta: Tensor) -> Tensor:
        return (self._centre - self._warp(beta)) / self._step

    def label(self, beta: Tensor) -> Tensor:
        """The position of each true β, kept finite."""
        return self.within(self.position(beta))

    def beta(self, position: Tensor) -> Tensor:
        warped = self._centre - self._step * self.within(position)
        return warped.exp() if self.logarithmic else warped.clamp(min=0)

    def level(self, position: Tensor) -> Tensor:
        return 1 + (position[:, None] > position.new_tensor(self.edges[1:-1])).sum(1)

    def within(self, position: Tensor) -> Tensor:
        return position.clamp(self.edges[0], self.edges[-1])

    def spans(self) -> Tensor:
        """Each level's lowest and highest position, from level 1 up."""
        return torch.tensor(list(pairwise(self.edges)))

    def _warp(self, beta: Tensor) -> Tensor:
        return beta.log() if self.logarithmic else beta


def _unevenness(edges: np.ndarray) -> float:
    widths = np.abs(np.diff(edges))
    return float(widths.std() / widths.mean())
