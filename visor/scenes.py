"""Remembering scenes: a read-out for new fog on a view that training has seen. Other views gain nothing by it."""

from collections import Counter
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from .fog_line import fit_line, last_position, learn_prior
from .pixels import DARKEST
from .scale import FogScale
from .tensor_files import Tensors

MOST_SCENES, MOST_A_SCENE = 5000, 16
_GRID = (28, 36)
_LEAST_LIKENESS = 0.5  # on NYU's rooms, other views stay under 0.31 and the same view over 0.69
_MOST_MISFIT = 1.0
_PRIOR_SCENES = 500


def sketch(cells: Tensor) -> Tensor:
    """For each image, a uint8 row of the darkest value in each patch of a coarse grid."""
    darkest = cells[..., DARKEST] if cells.shape[3] > DARKEST else cells.amin(3)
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
