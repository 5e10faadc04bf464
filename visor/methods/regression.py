"""Methods whose output is itself a position on the fog scale, so that they need no anchors."""

import torch
from torch import Tensor
from torch.nn import functional

from ..data.labels import Labels
from .base import Method

LEAST_SPREAD = 0.03  # of a level; without a floor, a few well-learnt images would rule the gradient


class Regression(Method):
    """Squared error against every image's exact β."""

    needs_beta = True

    def loss(self, outputs: Tensor, features: Tensor, labels: Labels) -> Tensor:
        return functional.mse_loss(self.score(outputs), labels.position)


class Absolute(Regression):
    """Absolute error against every image's exact β."""

    def loss(self, outputs: Tensor, features: Tensor, labels: Labels) -> Tensor:
        return functional.l1_loss(self.score(outputs), labels.position)


class Interval(Method):
    """The likelihood of the level's interval under a logistic distribution, whose centre and spread are outputs."""

    @property
    def output_count(self) -> int:
        return 2

    def loss(self, outputs: Tensor, features: Tensor, labels: Labels) -> Tensor:
        centre, spread = self.score(outputs), functional.softplus(outputs[:, 1]) + LEAST_SPREAD
        low, high = (labels.low - centre) / spread, (labels.high - centre) / spread
        # σ(high) − σ(low) as a product, which stays accurate far out in either tail.
        width = torch.log(-torch.expm1((labels.low - labels.high) / spread))
        return -(functional.logsigmoid(high) + functional.logsigmoid(-low) + width).mean()
