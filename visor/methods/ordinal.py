"""The method for measured visibility: ordinal regression by a kernel, solved in closed form."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ..backbones.base import FeatureGroup
from ..config import KernelSettings
from ..data.labels import Labels
from ..data.scale import FogScale
from ..runs.tensor_files import Tensors, under_prefix
from .base import Method
from .kernel_ridge import KernelRidge
from .readouts import Readout
from .thresholds import COUNT, Readings, answers, estimate


class OrdinalHead(nn.Module):
    """From features to −log β. Each training adds a stage, which corrects a share of what the earlier ones say."""

    shares: Tensor
    marginal: Tensor

    def __init__(
        self, stages: Sequence[nn.Module] = (), shares: Tensor | None = None, marginal: Tensor | None = None
    ) -> None:
        super().__init__()
        self.stages = nn.ModuleList(stages)
        self.register_buffer("shares", torch.empty(0) if shares is None else shares)
        self.register_buffer("marginal", torch.zeros(COUNT) if marginal is None else marginal)

    def forward(self, features: Tensor) -> Tensor:
        return estimate(self.probabilities(features), self.marginal)[:, None]

    def probabilities(self, features: Tensor) -> Tensor:
        """N×COUNT: that each image is under each threshold."""
        total = torch.zeros(len(features), COUNT, device=features.device)
        for index, stage in enumerate(self.stages):
            total = total + self.shares[index] * stage(features)
        return total

    def extended(
        self,
        kept: float,
        features: Tensor,
        groups: Sequence[FeatureGroup],
        readings: Readings,
        weights: Tensor,
        settings: KernelSettings,
    ) -> "OrdinalHead":
        """A head that keeps the share `kept` of this one, and learns the rest from these images."""
        targets = answers(readings, weights)
        marginal = torch.lerp(weights @ targets / weights.sum(), self.marginal, kept / 2).clamp(max=settings.fog_share)
        stages, shares = ([*self.stages], kept * self.shares) if kept else ([], torch.empty(0))
        if kept:
            targets = targets - kept * self.probabilities(features)
        stage = KernelRidge.fit(features, groups, readings.value, targets, weights, settings)
        return OrdinalHead([*stages, stage], torch.cat([shares, torch.ones(1)]), marginal)

    def _load_from_state_dict(self, state: Tensors, prefix: str, *arguments: Any) -> None:
        """The stages' number and sizes come from the data, so they are made to fit what is loaded."""
        self.shares = torch.empty_like(state[f"{prefix}shares"])
        stages = (under_prefix(f"{prefix}stages.{index}", state) for index in range(len(self.shares)))
        self.stages = nn.ModuleList(KernelRidge(**stage) for stage in stages)
        super()._load_from_state_dict(state, prefix, *arguments)


class LogReadout(Readout):
    """For a score that is −log β. The level is cut from it, so level and metres never disagree."""

    def level(self, outputs: Tensor) -> Tensor:
        return self.scale.level(self.position(outputs))

    def position(self, outputs: Tensor) -> Tensor:
        return self.scale.label(torch.exp(-self.score(outputs)))


class Ordinal(Method):
    closed_form = True

    def head(self, width: int) -> nn.Module:
        return OrdinalHead()

    def loss(self, outputs: Tensor, features: Tensor, labels: Labels) -> Tensor:
        raise TypeError("ordinal is solved in closed form, and takes no steps")

    def readout(self, scale: FogScale) -> Readout:
        return LogReadout(scale, self.score)
