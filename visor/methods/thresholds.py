"""Visibility as answers to the questions "is it under this threshold?", for thresholds 10% apart."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional

from hazesynth.dataset.layout import Row

# On the axis −log β, with β per metre: from 5 m to 200 km of visibility.
FIRST, STEP, COUNT = 0.5, 0.1, 107
_BLUR = 0.075  # a label's own error
_PAST_A_BOUND = 0.04  # where a bound's images are first put, which keeps their level on its true side
_FOG_WEIGHT = 0.25  # a threshold's rarer, foggy side is weighted by the odds against it, to this power
_LEAST_DECISION = 0.15
_SOFTNESS = 0.02  # of a decision, so that estimates fall between the thresholds too
_TURNBULL_STEPS = 5
_SIDES = {"<": -1, None: 0, ">": 1}


class Readings(NamedTuple):
    """Metric labels, a row an image."""

    value: Tensor  # −log β
    side: Tensor  # 1 if the air is clearer than that, −1 if foggier, and 0 if it is the value itself

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        values = torch.tensor([-math.log(max(row["beta"], 1e-9)) for row in rows])
        sides = torch.tensor([_SIDES[row.get("bound")] for row in rows])
        return cls(values.clamp(FIRST + 3 * STEP, FIRST + (COUNT - 4) * STEP), sides)

    def at(self, indices: Tensor) -> Self:
        return self._replace(value=self.value[indices], side=self.side[indices])

    def errors(self, estimates: Tensor) -> Tensor:
        """Each estimate's log error, signed. One on the true side of a bound has none."""
        errors = estimates - self.value
        return torch.where(errors * self.side > 0, 0, errors)


def answers(readings: Readings, weights: Tensor) -> Tensor:
    """N×COUNT: the probability that each image is under each threshold.

    A bound leaves some questions open. Its images are spread as the others on that side are (Turnbull's estimate).
    """
    thresholds = FIRST + STEP * torch.arange(COUNT)
    value, side = readings.value[:, None], readings.side[:, None]
    under = torch.sigmoid((thresholds - value - side * _PAST_A_BOUND) / torch.where(side == 0, _BLUR, _BLUR / 4))
    masses = functional.pad(under, (0, 1), value=1).diff(prepend=torch.zeros_like(value))
    middles = FIRST + STEP * (torch.arange(COUNT + 1) - 0.5)
    allowed = (middles - value) * side > 0
    is_open = allowed.any(1, keepdim=True)
    masses = torch.where(is_open, _normalised(masses * allowed + 1e-9 * allowed), masses)
    for _ in range(_TURNBULL_STEPS):
        masses = torch.where(is_open, _normalised((weights @ masses) * allowed), masses)
    return masses.cumsum(1)[:, :-1]


def estimate(under: Tensor, marginal: Tensor) -> Tensor:
    """−log β from N×COUNT probabilities: their median, once rare fog is weighted up.

    `marginal` is the share of the training images under each threshold. Weighting a question's two answers is the
    same as moving the probability at which it is decided, so no clear frame is thrown away or misjudged for it.
    """
    decision = torch.sigmoid(_FOG_WEIGHT * torch.logit(marginal.clamp(1e-6, 0.5))).clamp(min=_LEAST_DECISION)
    passed = torch.sigmoid((decision - under) / _SOFTNESS).sum(1)
    return FIRST + STEP * (passed - 0.5)


def _normalised(masses: Tensor) -> Tensor:
    return masses / masses.sum(1, keepdim=True).clamp(min=1e-30)
