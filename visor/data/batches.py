"""An epoch's batches."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from hazesynth.errors import InputError

from ..distributed import World
from .training_set import TrainingSet

Batch = dict[str, Tensor]
"""The fields of `Labels` for the whole batch, and what `augment` reads for this process's slice of it."""


class Batches:
    """Every draw for an epoch is made at its start, on the CPU, so all devices and processes see the same batches.

    All batches have one size, as a CUDA graph needs. The few images left over differ from epoch to epoch.
    """

    def __init__(self, data: TrainingSet, world: World, device: torch.device) -> None:
        self.data, self.world, self.device = data, world, device
        self.size = min(data.settings.batch_size, len(data.training)) // world.size * world.size
        if not self.size:
            raise InputError(f"a batch must hold an image for each of the {world.size} processes")
        self.step_count = data.settings.step_count(len(self))
        self.epoch_count = math.ceil(self.step_count / len(self))

    def __len__(self) -> int:
        return len(self.data.training) // self.size

    def __iter__(self) -> Iterator[Batch]:
        return self._of_features() if self.data.copies else self._of_images()

    def _of_images(self) -> Iterator[Batch]:
        data, settings, shard = self.data, self.data.settings, self.world.shard
        images = self._shuffled()
        # Fresh fog gives each frame another image's density, which keeps the set's own mix of levels.
        fogs = self._shuffled() if settings.fresh_fog else images
        mirrored = torch.rand(images.shape) < 0.5
        draws = {"mirrored": mirrored} if settings.mirror else {}
        seeds = torch.randint(2**62, images.shape) if settings.fresh_fog else images
        labels, draws = self._on_device(data.labels.at(fogs)._asdict()), self._on_device(draws)
        for step, indices in enumerate(images):
            batch = {name: values[step] for name, values in labels.items()}
            batch |= {name: shard(values[step]) for name, values in draws.items()}
            if settings.fresh_fog:
                frames, fog = shard(indices), shard(fogs[step])
                batch["optical_depth"] = data.fresh_fog.optical_depth(frames, data.beta[fog].to(self.device))
                yield batch | {"inputs": data.fresh_fog.inputs(frames, fog, shard(seeds[step]))}
            else:
                yield batch | {"inputs": data.images[shard(indices)]}

    def _of_features(self) -> Iterator[Batch]:
        """Each batch comes from one of the cached copies, drawn at random."""
        data, shard = self.data, self.world.shard
        images, numbers = self._shuffled(), torch.randint(len(data.copies), (len(self),))
        fogs = torch.stack([copy.fogs for copy in data.copies])[numbers[:, None], images]
        labels, beta = self._on_device(data.labels.at(fogs)._asdict()), data.beta[fogs].to(self.device)
        for step, (indices, number) in enumerate(zip(images, numbers.tolist(), strict=True)):
            copy = data.copies[number]
            batch = {name: values[step] for name, values in labels.items()} | {"inputs": copy.features[shard(indices)]}
            if data.settings.fresh_fog:
                optical_depth = data.fresh_fog.optical_depth(shard(indices), shard(beta[step]))
                batch["optical_depth"] = optical_depth.flip(2) if copy.mirrored else optical_depth
            yield batch

    def _shuffled(self) -> Tensor:
        """Training images in a random order, a row a step."""
        training = self.data.training
        return training[torch.randperm(len(training))[: len(self) * self.size]].view(len(self), self.size)

    def _on_device(self, tensors: Batch) -> Batch:
        return {name: values.to(self.device) for name, values in tensors.items()}
