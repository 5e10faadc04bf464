"""From a head's outputs to a level, and to a position on the fog scale."""

from collections.abc import Callable
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..data.labels import Labels
from ..data.scale import FogScale
from ..runs.tensor_files import Tensors, under_prefix

FEWEST_ANCHORS = 50  # a tenth of a small set would leave whole levels without one
_ANCHOR_STEPS = 400
_VOTES_AT_ONCE = 256  # each takes a distance to every image of the library

OfOutputs = Callable[[Tensor], Tensor]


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
    """For a score that is itself a position. What other read-outs learn is in their `state_dict`."""

    def __init__(self, scale: FogScale, score: OfOutputs) -> None:
        super().__init__()
        self.scale, self.score = scale, score

    @property
    def gives_beta(self) -> bool:
        return self.scale.beta_unit is not None

    def level(self, outputs: Tensor) -> Tensor:
        return self.scale.level(self.score(outputs))

    def position(self, outputs: Tensor) -> Tensor:
        """Meaningful only if `gives_beta`."""
        return self.scale.within(self.score(outputs))

    def fit_levels(self, outputs: Tensor, levels: Tensor) -> None:
        """Learn what `level` needs, from training images. This is done after each epoch, so it must be quick."""

    def fit(self, infer: Callable[[], Tensor], labels: Labels) -> None:
        """Learn everything, once the network is trained. `infer` computes the outputs that go with the labels."""

    def restore(self, state: Tensors) -> None:
        """Take back the `state_dict` of a fitted read-out."""


class AnchoredReadout(Readout):
    """For a score on no scale of its own. A random share of the training images, the `anchors`, map it to β."""

    def __init__(self, scale: FogScale, score: OfOutputs, anchors: float) -> None:
        super().__init__(scale, score)
        self.anchors = anchors
        self.anchor_map: AnchorMap | None = None

    @property
    def gives_beta(self) -> bool:
        return super().gives_beta and self.anchor_map is not None

    def position(self, outputs: Tensor) -> Tensor:
        assert self.anchor_map is not None
        return self.scale.within(self.anchor_map(self.score(outputs)))

    def fit(self, infer: Callable[[], Tensor], labels: Labels) -> None:
        outputs = infer()
        self.fit_levels(outputs, labels.level)
        known = labels.position.isfinite().nonzero()[:, 0]
        count = max(round(self.anchors * len(outputs)), FEWEST_ANCHORS)
        anchors = known[torch.randperm(len(known))[:count]]
        if self.anchors and len(anchors) > 1:
            self.anchor_map = AnchorMap().fit(self.score(outputs)[anchors], labels.position[anchors])

    def restore(self, state: Tensors) -> None:
        if map_state := under_prefix("anchor_map", state):
            self.anchor_map = AnchorMap()
            self.anchor_map.load_state_dict(map_state)


class ClassReadout(AnchoredReadout):
    """For outputs that name a level."""

    def __init__(self, scale: FogScale, score: OfOutputs, anchors: float, named_level: OfOutputs) -> None:
        super().__init__(scale, score, anchors)
        self._named_level = named_level

    def level(self, outputs: Tensor) -> Tensor:
        return self._named_level(outputs)


class NeighbourReadout(AnchoredReadout):
    """The level is voted by the training images of like score, which are kept as a library."""

    library_scores: Tensor
    library_levels: Tensor

    def __init__(self, scale: FogScale, score: OfOutputs, anchors: float, neighbours: int) -> None:
        super().__init__(scale, score, anchors)
        self.neighbours = neighbours
        self.register_buffer("library_scores", None)
        self.register_buffer("library_levels", None)

    def level(self, outputs: Tensor) -> Tensor:
        parts = self.score(outputs).split(_VOTES_AT_ONCE)
        return torch.cat([vote(part, self.library_scores, self.library_levels, self.neighbours) for part in parts])

    def fit_levels(self, outputs: Tensor, levels: Tensor) -> None:
        self.library_scores, self.library_levels = self.score(outputs), levels

    def restore(self, state: Tensors) -> None:
        super().restore(state)
        self.library_scores, self.library_levels = state["library_scores"], state["library_levels"]
