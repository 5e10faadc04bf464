"""The training splits of a run's datasets: labels, cached inputs, and which images validate."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np
import torch
from torch import Tensor

from hazesynth._runtime.parallel import Progress, map_in_order
from hazesynth.dataset.identity import identities
from hazesynth.dataset.reader import Dataset
from hazesynth.dataset.splits import hold_out_validation
from hazesynth.errors import InputError

from ..config import Settings
from ..network import Network
from ..registry import METHODS
from .cache import Chain, Records, cached_records
from .fresh_fog import FreshFog
from .frozen import Copy, cached_copy
from .labels import Labels, exact_betas, labelled_rows
from .scale import FogScale
from .sets import open_ended_levels, with_levels

_ROWS_A_TASK = 16  # with fewer, every thread waits while one checks the next shard


class TrainingSet:
    """Making one checks that the set suits the settings; `load` then fills the cache.

    `training` and `validation` are indices into `rows`, as are the arguments of the methods.
    """

    images: Chain
    fresh_fog: FreshFog  # only if the settings ask for it
    copies: list[Copy]  # empty unless the backbone has a frozen part

    def __init__(self, datasets: Sequence[Dataset], settings: Settings) -> None:
        self.datasets, self.settings, self.method = list(datasets), settings, METHODS[settings.method]
        self.name = " and ".join(str(dataset.path) for dataset in datasets)
        first = datasets[0]
        if self.method.closed_form and not first.metric:
            raise InputError(f"{self.name}: {settings.method} needs labels in metres; --preset standard does not")
        if first.metric and (self.method.closed_form or len(datasets) > 1):
            levels = open_ended_levels(datasets)
            parts = [with_levels(dataset.split("train"), levels) for dataset in datasets]
        else:
            parts = [labelled_rows(dataset, "train") for dataset in datasets]
            assert first.levels is not None
            levels = first.levels
        self.rows = rows = [row for part in parts for row in part]
        if len(rows) < 3 or not all(parts):
            raise InputError(f"{self.name}: has {min(map(len, parts))} training images, too few to learn from")
        self.spans = [range(*ends) for ends in pairwise(accumulate(map(len, parts), initial=0))]
        # Each set counts the same, so that a few real frames are not drowned by many synthetic ones.
        self.weights = torch.cat([torch.full((len(part),), len(rows) / len(parts) / len(part)) for part in parts])
        self.scale = FogScale(levels, first.beta_unit)
        self.labels = Labels.of(rows, self.scale)
        self.beta = exact_betas(rows)
        frames = [(number, row["frame"]) for number, part in enumerate(parts) for row in part]
        self.frames = torch.from_numpy(np.unique(frames, axis=0, return_inverse=True)[1].ravel())
        self.groups = [f"{number}/{row['group']}" for number, part in enumerate(parts) for row in part]
        self.training, self.validation = self._split()
        self._check()
        if settings.fresh_fog:
            self.fresh_fog = FreshFog(first, rows, self.frames)

    @property
    def validation_groups(self) -> int:
        """How many independent cases the validation images amount to."""
        if all(dataset.manifest["split"] == "image" for dataset in self.datasets):
            return len(self.validation)
        return len({self.groups[index] for index in self.validation.tolist()})

    def sets(self) -> Iterator[tuple[Dataset, range]]:
        """Each set, with the indices of its rows."""
        return zip(self.datasets, self.spans, strict=True)

    def identities(self) -> set[str]:
        """Those of every frame and group that trains or validates."""
        used = set(torch.cat([self.training, self.validation]).tolist())
        found = (identities(dataset, [self.rows[i] for i in span if i in used]) for dataset, span in self.sets())
        return {token for rows in found for tokens in rows for token in tokens}

    def _split(self) -> tuple[Tensor, Tensor]:
        settings = self.settings
        training, validation = torch.arange(len(self.rows)), torch.arange(0)
        if settings.validation_share and not self.method.closed_form:  # which is scored by folds instead
            sides: tuple[list[int], list[int]] = ([], [])
            for dataset, span in self.sets():
                rows = self.rows[span.start : span.stop]
                parts = hold_out_validation(dataset, rows, settings.validation_share, settings.seed)
                for side, part in zip(sides, parts, strict=True):
                    side.extend(span[index] for index in part)
            training, validation = (torch.tensor(side, dtype=torch.long) for side in sides)
        order = np.random.default_rng([settings.seed, 1]).permutation(len(training))
        count = max(round(settings.train_fraction * len(order)), 2)
        return training[np.sort(order[:count])], validation

    def _check(self) -> None:
        settings, labels = self.settings, self.labels.at(self.training)
        if self.method.closed_form:
            if len({self.rows[index]["beta"] for index in self.training.tolist()}) < 2:
                raise InputError(f"{self.name}: the images all have one visibility, so there is nothing to learn")
        elif len(labels.level.unique()) < 2:
            raise InputError(f"{self.name}: the images to train on all have one level, so there is nothing to learn")
        if self.method.needs_beta and labels.position.isnan().any():
            raise InputError(
                f"{self.name}: {settings.method} needs every training image's β; --method interval does not"
            )
        if settings.fresh_fog and len(self.datasets) > 1:
            raise InputError("fresh fog follows one set's recipe, so it takes one set")

    def load(self, network: Network, progress: Progress) -> None:
        """Cache the inputs of a network, for the device that it is on. Each set has its own files there."""
        self.pixels = pixels = network.backbone.pixels

        def images_of(dataset: Dataset) -> Records:
            rows = dataset.split("train")
            return cached_records(
                f"{dataset.fingerprint} {pixels} images",
                (len(rows), *pixels.shape),
                torch.uint8,
                network.device,
                lambda: map_in_order(
                    lambda row: pixels.shrink(dataset.image(row)),
                    rows,
                    stage="Decoding images",
                    progress=progress,
                    batch=_ROWS_A_TASK,
                ),
            )

        self.images = Chain([images_of(dataset) for dataset in self.datasets])
        if self.settings.fresh_fog:
            self.fresh_fog.load(pixels, network.device, progress)
        count = self.settings.cached_copies if network.backbone.frozen_identity else 0
        self.copies = [cached_copy(number, self, network, progress) for number in range(count)]

    def inputs(self, indices: Tensor) -> Iterator[Tensor]:
        """The network's inputs for these images as they are, a batch at a time."""
        records = self.copies[0].features if self.copies else self.images
        return (records[part] for part in indices.split(self.pixels.inference_batch_size))
