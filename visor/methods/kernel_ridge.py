"""Ridge regression with a Gaussian kernel on fixed features, in time and memory that grow with the rows."""

from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn

from hazesynth.errors import InputError

from ..backbones.base import FeatureGroup
from ..config import KernelSettings

_ROWS_A_STEP = 2048


class KernelRidge(nn.Module):
    """Features, projected to a few dimensions, are compared with centres; the outputs are linear in the likenesses."""

    BUFFERS = ("mean", "projection", "centres", "coefficients", "offset")
    mean: Tensor
    projection: Tensor
    centres: Tensor
    coefficients: Tensor
    offset: Tensor

    def __init__(self, **buffers: Tensor) -> None:
        super().__init__()
        for name in self.BUFFERS:
            self.register_buffer(name, buffers.get(name))

    def forward(self, features: Tensor) -> Tensor:
        return self._likeness(self._embedded(features)) @ self.coefficients + self.offset

    @classmethod
    def fit(
        cls,
        features: Tensor,
        groups: Sequence[FeatureGroup],
        guide: Tensor,
        targets: Tensor,
        weights: Tensor,
        settings: KernelSettings,
    ) -> Self:
        """Fit N×T `targets` to N×D `features`, of which those count most that correlate with the N values of `guide`.

        `weights`, one a row, have a mean of about 1.
        """
        chosen = torch.multinomial(weights, min(len(weights), settings.centres))
        mean, projection = _metric(features[chosen].float(), groups, guide[chosen], weights[chosen], settings)
        ridge = cls(mean=mean, projection=projection.half(), offset=weights @ targets / weights.sum())
        embedded = torch.cat([ridge._embedded(part) for part in features.split(_ROWS_A_STEP)])
        ridge.centres = embedded[chosen].half()
        ridge.coefficients, constant = ridge._solve(embedded, targets - ridge.offset, weights.sqrt(), settings.ridge)
        ridge.offset += constant
        return ridge

    def _embedded(self, features: Tensor) -> Tensor:
        return (features[:, : len(self.mean)].float() - self.mean) @ self.projection.float()

    def _likeness(self, embedded: Tensor) -> Tensor:
        centres = self.centres.to(embedded.dtype)
        distances = embedded.square().sum(1, keepdim=True) - 2 * embedded @ centres.T + centres.square().sum(1)
        return torch.exp(-distances)

    def _solve(self, embedded: Tensor, targets: Tensor, weights: Tensor, penalty: float) -> tuple[Tensor, Tensor]:
        """The normal equations, for a kernel with 1 added so that it has an intercept."""
        normal = penalty * (self._likeness(self.centres.double()) + 1)
        right = normal.new_zeros(len(normal), targets.shape[1])
        for rows in torch.arange(len(embedded)).split(_ROWS_A_STEP):
            kernel = self._likeness(embedded[rows].double()) + 1
            weighted = kernel.T * weights[rows]
            normal += weighted @ kernel
            right += weighted @ targets[rows].double()
        normal.diagonal().add_(1e-4)  # equal images make it singular
        coefficients = torch.cholesky_solve(right, torch.linalg.cholesky(normal))
        return coefficients.float(), coefficients.sum(0).float()


def _metric(
    features: Tensor, groups: Sequence[FeatureGroup], guide: Tensor, weights: Tensor, settings: KernelSettings
) -> tuple[Tensor, Tensor]:
    """The mean, and the projection under which distance means a difference in fog rather than in light or traffic."""
    weights = weights / weights.sum()
    mean = weights @ features
    spread = (weights @ (features - mean).square()).sqrt().clamp(min=1e-3)
    standardised = (features - mean) / spread
    guide = guide - weights @ guide
    # The floor leaves some weight everywhere, should the guide not vary.
    relevance = ((weights * guide) @ standardised).square() / (weights @ guide.square()).clamp(min=1e-9) + 1e-4

    importances = settings.importances or [group.importance for group in groups]
    if len(importances) != len(groups) or not any(importances):
        raise InputError(f"the kernel needs {len(groups)} importances, not all 0: one for each group of features")
    parts = (relevance ** (settings.relevance_power / 2)).split([group.width for group in groups])
    gains = torch.cat(
        [
            part / part.norm() * (settings.sharpness * importance / sum(importances)) ** 0.5
            for part, importance in zip(parts, importances, strict=True)
        ]
    )
    used = int(gains.nonzero().max()) + 1  # last groups of no importance take no room
    scaled = (standardised * gains)[:, :used]
    _, _, directions = torch.svd_lowrank(scaled, min(settings.dimensions, *scaled.shape))
    return mean[:used], directions * (gains / spread)[:used, None]
