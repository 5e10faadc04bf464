"""What a method is: a head, a loss, and a read-out."""

from abc import ABC, abstractmethod
from typing import ClassVar

import torch
from torch import Tensor, nn

from ..config import Settings
from ..data.labels import Labels
from ..data.scale import FogScale
from .readouts import Readout


class Method(ABC):
    """A way to learn from labels. Unless a method says otherwise, its one output is a position on the fog scale.

    Losses use masks in place of selections, so that shapes are fixed and no step waits for the device.
    """

    needs_beta: ClassVar[bool] = False  # whether every training image must have an exact β
    closed_form: ClassVar[bool] = False  # whether it is solved at once, from a backbone's fixed features
    own_settings: ClassVar[tuple[str, ...]] = ()  # the fields that only this method reads, for a grid to vary

    def __init__(self, level_count: int, settings: Settings) -> None:
        self.level_count, self.settings = level_count, settings

    @property
    def output_count(self) -> int:
        return 1

    def head(self, width: int) -> nn.Module:
        """The layer from a backbone's `width` values to the outputs."""
        return nn.Linear(width, self.output_count)

    @abstractmethod
    def loss(self, outputs: Tensor, features: Tensor, labels: Labels) -> Tensor:
        """The loss of a batch, from the head's outputs and the backbone's features Φ(x): each has a row an image."""

    def score(self, outputs: Tensor) -> Tensor:
        """A number for each image that rises toward clear air."""
        return outputs[:, 0]

    def shifted(self, outputs: Tensor, levels: Tensor) -> Tensor:
        """The outputs for air that is clearer by `levels`, N×1. A backbone's own estimate joins the head's this way."""
        return torch.cat([outputs[:, :1] + levels, outputs[:, 1:]], 1)

    def readout(self, scale: FogScale) -> Readout:
        """What takes the outputs to levels and positions, not yet fitted."""
        return Readout(scale, self.score)


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """The mean of the chosen values, and zero if there are none."""
    return (values * mask).sum() / mask.sum().clamp(min=1)
