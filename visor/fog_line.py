"""What several images of one view, and their levels, say about the fog in one more.

Under white airlight log(255 − H) = log(255 − J) − β·d. So the images lie on a line, and β = offset + slope·place
for an image's place along it. Each known level confines the offset and slope to a strip, and a few strips leave far
less room than one level's width.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from .scale import FogScale

_MODEL_NOISE = 0.03  # in the log domain; a patch's darkest pixel is not always the same one
_EDGE_SOFTNESS = 0.02  # of a level
_GRID_ROUNDS, _PRIOR_ROUNDS = 3, 40
_STEPS = torch.linspace(-5, 5, 71).sinh()  # in spreads of the prior: dense at its centre, and far-reaching
_LOG_AREAS = 0.5 * (torch.log1p(_STEPS**2)[:, None] + torch.log1p(_STEPS**2)).flatten()


class Line(NamedTuple):
    places: Tensor  # the farthest patch's optical depth, counted from the fog at which some patch would be black
    misfit: float  # how far the last image lies from the line, in units of the expected noise


def fit_line(sketches: Tensor) -> Line:
    """The line through images of one view, each a row of its patches' darkest values."""
    gap = 255.0 - sketches.float()
    logs = (gap.clamp(min=0.25) / 255).log()
    weights = (gap > 0) / (_MODEL_NOISE**2 + (0.4 / gap.clamp(min=1)) ** 2) + 1e-3
    places = -logs.mean(1, keepdim=True)
    for _ in range(3):  # weighted least squares, for each patch's depth and each image's place in turn
        centre, middle = ((weights * values).sum(0) / weights.sum(0) for values in (places, logs))
        leverage = (weights * (places - centre) ** 2).sum(0) + 1e-6
        depth = -(weights * (places - centre) * (logs - middle)).sum(0) / leverage
        clear = middle + centre * depth
        places = (weights * depth * (clear - logs)).sum(1, True) / ((weights * depth**2).sum(1, True) + 1e-9)
    misfit = (weights[-1] * (logs[-1] - clear + places[-1] * depth) ** 2).mean().sqrt()
    # The next two are extremes over many patches, so each depth first loses the most that rounding can have added.
    rounding = (weights * (places - centre).abs() * 0.5 / gap.clamp(min=0.5)).sum(0) / leverage
    least_depth = (depth - rounding).clamp(min=1e-6)
    black, farthest = (centre + middle / least_depth).max(), least_depth.max()
    return Line((places[:, 0] - black) * farthest, float(misfit))


def learn_prior(scenes: Sequence[tuple[Tensor, Tensor]], scale: FogScale) -> Tensor:
    """A centre and a spread for the offset and for the log slope, from many scenes' places and levels.

    Most views hold something nearly black, and many sets scale every frame's depth alike. Where that is not so,
    the spreads come out wide and the levels alone decide. The fit is by expectation maximisation.
    """
    middles = scale.beta(scale.spans().mean(1))
    slopes = torch.stack([middles[levels - 1].mean() / places.mean().clamp(min=1e-3) for places, levels in scenes])
    prior = torch.tensor([[0.0, 0.1 * middles.median()], [slopes.log().median(), 0.2]])
    for _ in range(_GRID_ROUNDS):
        grid, finest = _grid(prior), prior[:, 1] / 3  # a narrower prior would fall between the grid's points
        fits = [_log_likelihood(_positions(grid, places, scale), levels, scale) for places, levels in scenes]
        likelihoods = torch.stack(fits).softmax(1) + 1e-9
        for _ in range(_PRIOR_ROUNDS):
            density = _log_prior(grid, prior).softmax(0)
            posterior = density * ((likelihoods @ density).reciprocal() @ likelihoods)
            weights = functional.normalize(posterior / (2 + _deviations(grid, prior) ** 2), p=1, eps=1e-30)
            centres = (weights * grid).sum(1)
            spreads = (weights * (grid - centres[:, None]) ** 2).sum(1).sqrt()
            prior = torch.stack([centres, spreads.maximum(finest)], 1)
    return prior


def last_position(places: Tensor, levels: Tensor, prior: Tensor, scale: FogScale) -> float | None:
    """The posterior median position of the last place, given the others' levels. None if no line fits those."""
    grid = _grid(prior)
    positions = _positions(grid, places, scale)
    fit = _log_likelihood(positions[:, :-1], levels, scale)
    if not fit.max() > -len(levels):
        return None
    candidates, order = positions[:, -1].sort()
    mass = (fit + _log_prior(grid, prior)).softmax(0)[order].cumsum(0)
    return float(scale.within(candidates[(mass < 0.5).sum()]))


def _grid(prior: Tensor) -> Tensor:
    """Offsets and log slopes, 2×N."""
    return torch.stack(torch.meshgrid(*(prior[:, :1] + prior[:, 1:] * _STEPS), indexing="ij")).flatten(1)


def _positions(grid: Tensor, places: Tensor, scale: FogScale) -> Tensor:
    return scale.position((grid[0, :, None] + grid[1, :, None].exp() * places).clamp(1e-20, 1e20))


def _log_likelihood(positions: Tensor, levels: Tensor, scale: FogScale) -> Tensor:
    low, high = scale.spans()[levels - 1].unbind(1)
    return functional.logsigmoid(torch.minimum(positions - low, high - positions) / _EDGE_SOFTNESS).sum(1)


def _deviations(grid: Tensor, prior: Tensor) -> Tensor:
    return (grid - prior[:, :1]) / prior[:, 1:]


def _log_prior(grid: Tensor, prior: Tensor) -> Tensor:
    """Student's t with two degrees of freedom, times the area that each point of the grid stands for."""
    return _LOG_AREAS - 1.5 * torch.log1p(_deviations(grid, prior) ** 2 / 2).sum(0)
