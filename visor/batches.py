"""An epoch's batches, and the variations that are made of them on the device."""

from collections.abc import Iterator

import torch
from torch import Tensor

from .backbones.base import planar
from .data import TrainingData, column
from .distributed import Team
from .methods import Labels

Batch = dict[str, Tensor]
"""Labels are the whole batch's; pixels, and whatever shapes them, are this process's share."""

FARTHEST_VISIBLE = 6.0  # beyond this optical depth, 8 bits keep nothing of the scene


class Batches:
    """Every draw for an epoch is made at its start, on the CPU, so any device or team sees the same batches.

    All batches have one size, as a CUDA graph needs. The few images left over differ from epoch to epoch.
    """

    def __init__(self, data: TrainingData, team: Team, device: torch.device) -> None:
        self.data, self.team, self.device = data, team, device
        self.size = min(data.settings.batch_size, len(data.training)) // team.size * team.size
        self._airlight = 255 * column(data.rows, "airlight")

    def __len__(self) -> int:
        return len(self.data.training) // self.size

    def __iter__(self) -> Iterator[Batch]:
        data, share = self.data, self.team.share
        images = self._shuffled()
        # Fresh fog gives each frame another image's fog, which keeps the set's own mix of β and airlight.
        fogs = self._shuffled() if data.settings.fresh_fog else images
        labels = {name: values.to(self.device) for name, values in data.labels_of(fogs)._asdict().items()}
        mirrored = torch.rand(images.shape) < 0.5
        draws = {"mirrored": mirrored, "beta": data.beta[fogs], "airlight": self._airlight[fogs]}
        draws = {name: values.to(self.device) for name, values in draws.items()}
        for step, indices in enumerate(images):
            batch = {name: values[step] for name, values in labels.items()}
            batch |= {name: share(values[step]) for name, values in draws.items()}
            if data.settings.fresh_fog:
                frames = data.frames[share(indices)]
                yield batch | {"cells": data.clear_cells[frames], "depth": data.depth[frames]}
            else:
                yield batch | {"cells": data.cells[share(indices)]}

    def _shuffled(self) -> Tensor:
        training = self.data.training
        return training[torch.randperm(len(training))[: len(self) * self.size]].view(len(self), self.size)


def labels_in(batch: Batch) -> Labels:
    return Labels(*(batch[name] for name in Labels._fields))


def varied(batch: Batch, *, mirror: bool) -> tuple[Tensor, Tensor | None]:
    """The cells to train on, and under fresh fog their true optical depth."""
    cells, depth = batch["cells"], batch.get("depth")
    if mirror:
        flipped = batch["mirrored"][:, None, None]
        cells = torch.where(flipped[..., None], cells.flip(2), cells)
        depth = None if depth is None else torch.where(flipped, depth.flip(2), depth)
    if depth is None:
        return cells, None
    optical_depth = (batch["beta"][:, None, None] * depth).nan_to_num(0, 1e6)  # no fog over sky is 0 × ∞
    airlight = batch["airlight"][:, None, None, None]
    foggy = planar(cells).sub_(airlight).mul_(torch.exp(-optical_depth)[:, None]).add_(airlight)
    return foggy.round_().to(torch.uint8).permute(0, 2, 3, 1), optical_depth.clamp(max=FARTHEST_VISIBLE)
