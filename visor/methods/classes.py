"""The paper's rivals that treat levels as classes."""

from abc import abstractmethod

import torch
from torch import Tensor
from torch.nn import functional

from ..data.labels import Labels
from ..data.scale import FogScale
from .base import Method, masked_mean
from .readouts import ClassReadout, Readout


class _Classifier(Method):
    """Its outputs name a level, and its score reaches β through anchors."""

    @abstractmethod
    def level(self, outputs: Tensor) -> Tensor: ...

    def readout(self, scale: FogScale) -> Readout:
        return ClassReadout(scale, self.score, self.settings.anchors, self.level)


class Classification(_Classifier):
    """Softmax over the levels, blind to their order."""

    @property
    def output_count(self) -> int:
        return self.level_count

    def loss(self, outputs: Tensor, features: Tensor, labels: Labels) -> Tensor:
        return functional.cross_entropy(outputs[:, : self.level_count], labels.level - 1)

    def score(self, outputs: Tensor) -> Tensor:
        """The expected level."""
        return (outputs.softmax(1) * torch.arange(1, self.level_count + 1, device=outputs.device)).sum(1)

    def shifted(self, outputs: Tensor, levels: Tensor) -> Tensor:
        # The logarithm of a bell curve around the estimate.
        centres = torch.arange(self.level_count, device=outputs.device) - (self.level_count - 1) / 2
        logits = outputs[:, : self.level_count] - (levels - centres).square() / 2
        return torch.cat([logits, outputs[:, self.level_count :] + levels], 1)

    def level(self, outputs: Tensor) -> Tensor:
        return 1 + outputs[:, : self.level_count].argmax(1)


class Cnnpor(Classification):
    """Softmax, and one more output on which adjacent levels must lie at least 1 apart (Liu et al. 2018)."""

    @property
    def output_count(self) -> int:
        return self.level_count + 1

    def loss(self, outputs: Tensor, features: Tensor, labels: Labels) -> Tensor:
        line = self.score(outputs)
        shortfall = functional.relu(1 + line[:, None] - line)
        adjacent = labels.level[:, None] + 1 == labels.level
        return super().loss(outputs, features, labels) + masked_mean(shortfall, adjacent)

    def score(self, outputs: Tensor) -> Tensor:
        return outputs[:, -1]


class Mocnn(_Classifier):
    """A yes-or-no output for each "is the level above k?" (Niu et al. 2016)."""

    @property
    def output_count(self) -> int:
        return self.level_count - 1

    def loss(self, outputs: Tensor, features: Tensor, labels: Labels) -> Tensor:
        above = labels.level[:, None] > torch.arange(1, self.level_count, device=outputs.device)
        return functional.binary_cross_entropy_with_logits(outputs, above.to(outputs.dtype))

    def score(self, outputs: Tensor) -> Tensor:
        """The expected level."""
        return 1 + outputs.sigmoid().sum(1)

    def shifted(self, outputs: Tensor, levels: Tensor) -> Tensor:
        edges = torch.arange(1, self.level_count, device=outputs.device) - self.level_count / 2
        return outputs + levels - edges

    def level(self, outputs: Tensor) -> Tensor:
        return 1 + (outputs > 0).sum(1)
