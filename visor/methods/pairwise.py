"""VISOR-NET: a ranking function, learnt from the order of every pair in a batch. Equations are the paper's."""

import torch
from torch import Tensor
from torch.nn import functional

from ..data.labels import Labels
from ..data.scale import FogScale
from .base import Method, masked_mean
from .readouts import NeighbourReadout, Readout


class VisorNet(Method):
    own_settings = ("cluster_weight", "neighbours")

    def loss(self, outputs: Tensor, features: Tensor, labels: Labels) -> Tensor:
        """Equation 7."""
        loss = pairwise_loss(self.settings.pair_scale * self.score(outputs), labels.level)
        weight = self.settings.cluster_weight
        return loss + weight * clustering_loss(features, labels.level) if weight else loss

    def readout(self, scale: FogScale) -> Readout:
        return NeighbourReadout(scale, self.score, self.settings.anchors, self.settings.neighbours)


def pairwise_loss(scores: Tensor, levels: Tensor) -> Tensor:
    """Equations 3 to 5. A pair and its mirror image cost the same, so only those in rising order are summed."""
    return masked_mean(functional.softplus(scores[:, None] - scores), levels[:, None] < levels)


def clustering_loss(features: Tensor, levels: Tensor) -> Tensor:
    """Equation 6, with each level's centre the mean of its features in this batch."""
    features = features.float()
    peers = (levels[:, None] == levels).float()
    with torch.no_grad():  # deviations from a mean sum to zero, so no gradient would pass through it
        centres = peers @ features / peers.sum(1, keepdim=True)
    return (features - centres).square().sum() / (2 * len(features))
