"""From a head's outputs to a level, a position on the fog scale, and an interval around it."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from .methods import Method
from .scale import FogScale
from .tensor_files import Tensors, under_prefix

COVERAGE = 0.9
FEWEST_ANCHORS = 50  # a tenth of a small set would leave whole levels without one
_FEWEST_GROUPS = 20  # counting fewer would stretch one camera's intervals to its worst error
_ANCHOR_STEPS = 400


def vote(scores: Tensor, library_scores: Tensor, library_levels: Tensor, neighbours: int) -> Tensor:
    """Equation 8: the commonest level among the nearest training scores. A tie goes to the nearer neighbour."""
    nearest = (scores[:, None] - library_scores).abs().topk(min(neighbours, len(library_scores)), largest=False)
    levels = library_levels[nearest.indices]
    support = (levels[:, :, None] == levels[:, None, :]).sum(2)
    return levels.gather(1, support.argmax(1, keepdim=True))[:, 0]


class AnchorMap(nn.Module):
    """Section 3.6: a 32-64-32-1 network from scores to positions, fitted to the few images whose β is given."""

    mean: Tensor
    spread: Tensor

    def __init__(self) -> None:
        super().__init__()
        hidden = [nn.Linear(1, 32), nn.ReLU(), nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU()]
        self.layers = nn.Sequential(*hidden, nn.Linear(32, 1))
        self.register_buffer("mean", torch.zeros(()))
        self.register_buffer("spread", torch.ones(()))

    def forward(self, scores: Tensor) -> Tensor:
        return self.layers(((scores - self.mean) / self.spread)[:, None])[:, 0]

    def fit(self, scores: Tensor, positions: Tensor) -> Self:
        self.mean, self.spread = scores.mean(), scores.std(correction=0).clamp(min=1e-6)
        optimizer = torch.optim.Adam(self.parameters(), fused=True)
        for step in range(_ANCHOR_STEPS):
            optimizer.param_groups[0]["lr"] = 0.005 * (1 - step / _ANCHOR_STEPS)
            optimizer.zero_grad()
            functional.mse_loss(self(scores), positions).backward()
            optimizer.step()
        return self


class Readout(nn.Module):
    """A method's way to a level and a position, with what it keeps of the training set: the library and the map."""

    library_scores: Tensor
    library_levels: Tensor

    def __init__(self, method: Method, scale: FogScale, neighbours: int, scores: Tensor, levels: Tensor) -> None:
        super().__init__()
        self.method, self.scale, self.neighbours = method, scale, neighbours
        self.anchor_map: AnchorMap | None = None
        self.register_buffer("library_scores", scores)
        self.register_buffer("library_levels", levels)

    @classmethod
    def restore(cls, method: Method, scale: FogScale, neighbours: int, state: Tensors) -> Self:
        readout = cls(method, scale, neighbours, state["library_scores"], state["library_levels"])
        if map_state := under_prefix("anchor_map", state):
            readout.anchor_map = AnchorMap()
            readout.anchor_map.load_state_dict(map_state)
        return readout

    @property
    def gives_beta(self) -> bool:
        return self.scale.beta_unit is not None and (self.method.level_from == "scale" or self.anchor_map is not None)

    def fit_anchors(self, positions: Tensor, share: float) -> None:
        """Fit the map to a random `share` of the library's images, among those whose position is known."""
        known = positions.isfinite().nonzero()[:, 0]
        anchors = known[torch.randperm(len(known))[: max(round(share * len(positions)), FEWEST_ANCHORS)]]
        if share and len(anchors) > 1:
            self.anchor_map = AnchorMap().fit(self.library_scores[anchors], positions[anchors])

    def level(self, outputs: Tensor) -> Tensor:
        if self.method.level_from == "neighbours":
            return vote(self.method.score(outputs), self.library_scores, self.library_levels, self.neighbours)
        if self.method.level_from == "scale":
            return self.scale.level(self.method.score(outputs))
        return self.method.level(outputs)

    def position(self, outputs: Tensor) -> Tensor:
        """Meaningful only if `gives_beta`."""
        scores = self.method.score(outputs)
        return self.scale.within(scores if self.anchor_map is None else self.anchor_map(scores))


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
