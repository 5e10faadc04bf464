"""What a method is: the size of a head, a loss, and a way to read the head's outputs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

from torch import Tensor


class Labels(NamedTuple):
    """What is known of each image. Positions are on the set's `FogScale`."""

    level: Tensor  # from 1, the densest fog
    low: Tensor  # the positions of the level's edges
    high: Tensor
    position: Tensor  # of the exact β; NaN where there is none


@dataclass(frozen=True)
class Method(ABC):
    """Losses use masks in place of selections, so that shapes are fixed and no step waits for the device."""

    level_count: int
    cluster_weight: float = 0.0

    # Where the level comes from: `self.level`, a vote among training images of like score, or the score's
    # place on the scale. Any other score reaches the scale through anchors.
    level_from: ClassVar[Literal["outputs", "neighbours", "scale"]]

    @property
    def output_count(self) -> int:
        return 1

    @abstractmethod
    def loss(self, outputs: Tensor, features: Tensor, labels: Labels) -> Tensor:
        """The loss of a batch, from the head's outputs and the backbone's features Φ(x)."""

    def score(self, outputs: Tensor) -> Tensor:
        """A number for each image that rises toward clear air."""
        return outputs[:, 0]

    def level(self, outputs: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} takes its level from the {self.level_from}")


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """The mean of the chosen values, and zero if there are none."""
    return (values * mask).sum() / mask.sum().clamp(min=1)
