"""Whether a frame is like those that a model was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from hazesynth.dataset.folds import deal_folds

from ..runs.tensor_files import Tensors, under_prefix, with_prefix

_MOST_VIEWS, _DIRECTIONS, _FOLDS = 256, 32, 5
_USUAL_VARIANCE = 0.0045  # a direction along which training frames vary more than this counts for less
_COVERED = 0.96
_FEW = 2.5  # n frames have missed some weather and light, so their radius grows by this over n
_LEAST_RADIUS = 1.0  # a few frames, or clear days alone, understate how one camera's frames vary


class Views(NamedTuple):
    """A few typical appearances that stand for a training set, and how far from them its like may lie."""

    centres: Tensor
    discounts: Tensor  # directions in which the set varies, such as fog and light, scaled by how much is forgiven
    radius: Tensor

    @classmethod
    def learn(cls, appearances: Tensor, groups: Sequence[str], *, discounting: bool) -> "Views":
        """The radius comes from frames whose whole group was left out.

        `discounting` suits appearances that change much with fog and light; a pretrained network's do not.
        """

        def views_of(points: Tensor) -> Views:
            discounts = (_discounts(points) if discounting else torch.zeros(points.shape[1], 1)).half()
            return cls(_typical(_discounted(points, discounts)).half(), discounts, torch.ones(()))

        folds = torch.from_numpy(deal_folds(groups, np.zeros(len(groups)), _FOLDS))
        left_out = [views_of(appearances[folds != k]).distances(appearances[folds == k]) for k in folds.unique()]
        radius = torch.cat(left_out).quantile(_COVERED).clamp(min=_LEAST_RADIUS)
        return views_of(appearances)._replace(radius=radius * (1 + _FEW / len(appearances)))

    def distances(self, appearances: Tensor) -> Tensor:
        """To the nearest centre, in radii."""
        squares = _squared_distances(_discounted(appearances, self.discounts), self.centres.float())
        return squares.amin(1).clamp(min=0).sqrt() / self.radius


@dataclass(frozen=True)
class Familiarity:
    """What a run knows of the look of its training frames, and of those of the runs that it began from."""

    views: tuple[Views, ...]
    waived: Tensor  # for each reason of `no_scene`, whether most training frames have it, as drawn patterns may

    def is_unfamiliar(self, appearances: Tensor) -> Tensor:
        return torch.stack([views.distances(appearances) for views in self.views]).amin(0) > 1

    def widened(self, factor: float) -> Self:
        """The same, but accepting frames `factor` times as far away."""
        return type(self)(tuple(views._replace(radius=factor * views.radius) for views in self.views), self.waived)

    def state(self) -> Tensors:
        state = {"waived": self.waived}
        for index, views in enumerate(self.views):
            state |= with_prefix(str(index), views._asdict())
        return state

    @classmethod
    def from_state(cls, state: Tensors) -> Self:
        count = sum(name.endswith(".radius") for name in state)
        views = tuple(Views(**under_prefix(str(index), state)) for index in range(count))
        return cls(views, state["waived"])


def _discounts(appearances: Tensor) -> Tensor:
    centred = appearances - appearances.mean(0)
    variances, directions = torch.linalg.eigh(centred.T @ centred / len(centred))
    forgiven = 1 - (_USUAL_VARIANCE / (_USUAL_VARIANCE + variances.clamp(min=0))).sqrt()
    return (directions * forgiven.sqrt())[:, -_DIRECTIONS:]


def _discounted(appearances: Tensor, discounts: Tensor) -> Tensor:
    return appearances - appearances @ discounts.float() @ discounts.float().T


def _typical(points: Tensor) -> Tensor:
    """Cluster centres. Each seed is the point farthest from the others, so rare fog and night keep theirs."""
    if len(points) <= _MOST_VIEWS:
        return points
    squares = points.square().sum(1)
    nearest, cluster, seed = torch.full_like(squares, torch.inf), torch.zeros(len(points), dtype=torch.long), 0
    for index in range(_MOST_VIEWS):
        distances = squares - 2 * (points @ points[seed]) + squares[seed]
        cluster[distances < nearest] = index
        nearest = nearest.minimum(distances)
        seed = int(nearest.argmax())
    sizes = cluster.bincount(minlength=_MOST_VIEWS)
    sums = points.new_zeros(_MOST_VIEWS, points.shape[1]).index_add_(0, cluster, points)
    return sums[sizes > 0] / sizes[sizes > 0, None]


def _squared_distances(points: Tensor, centres: Tensor) -> Tensor:
    return points.square().sum(1, keepdim=True) - 2 * points @ centres.T + centres.square().sum(1)
