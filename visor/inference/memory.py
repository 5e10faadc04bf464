"""The memory of scenes: an opt-in measure of what a split gives away when its test views also occur in training.

Under white airlight log(255 − H) = log(255 − J) − β·d. So the images of one view lie on a line, and
β = offset + slope·place for an image's place along it. Each known level confines the offset and slope to a strip, and
a few strips leave far less room than one level's width. Views that training has not seen gain nothing.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional

from ..data.pixels import DARKEST
from ..data.scale import FogScale
from ..data.training_set import TrainingSet
from ..runs.tensor_files import Tensors
from .intervals import Intervals, Margin
from .model import Estimates, Model

MOST_SCENES, MOST_A_SCENE = 5000, 16
_GRID = (28, 36)
_LEAST_LIKENESS = 0.5  # on NYU's rooms, other views stay under 0.31 and the same view over 0.69
_MOST_MISFIT = 1.0
_PRIOR_SCENES = 500
_MODEL_NOISE = 0.03  # in the log domain; a patch's darkest pixel is not always the same one
_EDGE_SOFTNESS = 0.02  # of a level
_GRID_ROUNDS, _PRIOR_ROUNDS = 3, 40
_STEPS = torch.linspace(-5, 5, 71).sinh()  # in spreads of the prior: dense at its centre, and far-reaching
_LOG_AREAS = 0.5 * (torch.log1p(_STEPS**2)[:, None] + torch.log1p(_STEPS**2)).flatten()


class RememberingModel(Model):
    """Answers for known views from their training images, and leaves all others to the `plain` model."""

    def __init__(self, plain: Model, memory: "SceneMemory", memory_margin: Intervals | None) -> None:
        super().__init__(**vars(plain))
        self.plain, self.memory, self.memory_margin = plain, memory, memory_margin

    def estimate(self, images: Tensor, inputs: Tensor | None = None) -> Estimates:
        estimates, recalled = self.plain.estimate(images, inputs), self.memory.recall(sketch(images))
        known = recalled.isfinite()
        interval = self.memory_margin(recalled) if self.memory_margin else torch.nan
        return estimates._replace(
            level=torch.where(known, self.readout.scale.level(recalled), estimates.level),
            position=torch.where(known, recalled, estimates.position),
            interval=torch.where(known[:, None], interval, estimates.interval),
            remembered=known,
        )


def with_memory(model: Model, data: TrainingSet) -> Model:
    """Wrap a model in a memory, if that beats it on the validation images that the memory recognises."""

    def sketches(indices: Tensor) -> Tensor:
        return torch.cat([sketch(data.images[part]) for part in indices.split(data.pixels.inference_batch_size)])

    def recollections(indices: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        kept = worth_remembering(data.frames, indices)
        return sketches(kept), data.frames[kept], data.labels.level[kept]

    shares_views = torch.isin(data.frames[data.validation], data.frames[data.training]).any()
    if not (shares_views and model.readout.gives_beta and all(dataset.plain_fog for dataset in data.datasets)):
        return model
    if (memory := SceneMemory.learn(data.scale, *recollections(data.training))) is None:
        return model
    recalled, truth = memory.recall(sketches(data.validation)), data.labels.at(data.validation)
    known = recalled.isfinite()
    network_levels = model.level(model.network.infer(data.inputs(data.validation)))
    memory_error, network_error = (
        (levels - truth.level)[known].abs().sum() for levels in (data.scale.level(recalled), network_levels)
    )
    if memory_error >= network_error:
        return model
    # The choices are made, so the validation images' levels may now join the memory.
    everything = recollections(torch.cat([data.training, data.validation]))
    margin = Margin.calibrate(recalled[known], truth.position[known], data.validation_groups)
    return RememberingModel(model, SceneMemory(data.scale, *everything, memory.prior), margin)


def sketch(images: Tensor) -> Tensor:
    """For each image, a uint8 row of the darkest value in each patch of a coarse grid."""
    darkest = images[..., DARKEST] if images.shape[3] > DARKEST else images.amin(3)
    return (-functional.adaptive_max_pool2d(-darkest.float(), _GRID)).flatten(1).to(torch.uint8).cpu()


def worth_remembering(frames: Tensor, indices: Tensor) -> Tensor:
    """Those of `indices` that fit within the memory's limits, the earlier ones first."""
    counts: Counter[int] = Counter()
    kept = []
    for index, frame in zip(indices.tolist(), frames[indices].tolist(), strict=True):
        if counts[frame] < MOST_A_SCENE and (frame in counts or len(counts) < MOST_SCENES):
            counts[frame] += 1
            kept.append(index)
    return torch.tensor(kept)


class SceneMemory:
    """The sketches of training images, with the scene and the level of each."""

    def __init__(self, scale: FogScale, sketches: Tensor, scenes: Tensor, levels: Tensor, prior: Tensor) -> None:
        self.scale, self.sketches, self.scenes, self.levels, self.prior = scale, sketches, scenes, levels, prior
        self._members = _members(scenes)
        self._signatures = functional.normalize(torch.stack([_signatures(sketches[m]).sum(0) for m in self._members]))

    @classmethod
    def learn(cls, scale: FogScale, sketches: Tensor, scenes: Tensor, levels: Tensor) -> Self | None:
        """None if no scene comes twice, since it takes two images to draw a line."""
        repeated = [members for members in _members(scenes) if len(members) > 1][:_PRIOR_SCENES]
        lines = [(fit_line(sketches[members]).places, levels[members]) for members in repeated]
        return cls(scale, sketches, scenes, levels, learn_prior(lines, scale)) if lines else None

    def state(self) -> Tensors:
        return {"sketches": self.sketches, "scenes": self.scenes, "levels": self.levels, "prior": self.prior}

    def recall(self, sketches: Tensor) -> Tensor:
        """Each image's position on the fog scale, or NaN if it is not a known view under even, white fog."""
        positions = torch.full((len(sketches),), torch.nan)
        likeness, scenes = (_signatures(sketches) @ self._signatures.T).max(1)
        for image in (likeness >= _LEAST_LIKENESS).nonzero()[:, 0].tolist():
            members = self._members[scenes[image]]
            places, misfit = fit_line(torch.cat([self.sketches[members], sketches[image, None]]))
            if misfit <= _MOST_MISFIT:
                position = last_position(places, self.levels[members], self.prior, self.scale)
                positions[image] = torch.nan if position is None else position
        return positions


def _members(scenes: Tensor) -> tuple[Tensor, ...]:
    return scenes.argsort(stable=True).split(scenes.unique(return_counts=True)[1].tolist())


def _signatures(sketches: Tensor) -> Tensor:
    """Unit vectors of fine detail, which fog changes little since depth is smooth."""
    logs = (256.0 - sketches.float()).log().view(-1, 1, *_GRID)
    detail = logs - functional.avg_pool2d(logs, 3, 1, 1, count_include_pad=False)
    return functional.normalize((4 * detail).tanh().flatten(1))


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
