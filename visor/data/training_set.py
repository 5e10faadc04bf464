"""A dataset's training split as a run sees it: labels, cached inputs, and which images validate."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from hazesynth._runtime.parallel import Progress, map_in_order
from hazesynth.dataset.layout import Row
from hazesynth.dataset.reader import Dataset
from hazesynth.dataset.splits import hold_out_validation
from hazesynth.errors import InputError

from ..config import Settings
from ..network import Network
from ..registry import METHODS
from .cache import Records, cached_records
from .frozen import Copy, cached_copy
from .labels import Labels, column, exact_betas, labelled_rows
from .scale import FogScale


class TrainingSet:
    """Making one checks that the set suits the settings; `load` then fills the cache.

    `training` and `validation` are indices into `rows`, as are the arguments of the methods.
    """

    images: Records
    clear_frames: Records  # these two are loaded for fresh fog only, and are indexed by `frames`
    depth: Records
    copies: list[Copy]  # empty unless the backbone has a frozen part

    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        self.dataset, self.settings = dataset, settings
        self.rows = rows = labelled_rows(dataset, "train")
        if len(rows) < 3:
            raise InputError(f"{dataset.path}: has {len(rows)} training images, too few to learn from")
        assert dataset.levels is not None
        self.scale = FogScale(dataset.levels, dataset.beta_unit)
        self.labels = Labels.of(rows, self.scale)
        self.beta = exact_betas(rows)
        self.airlight = 255 * column(rows, "airlight")
        self.frames = torch.from_numpy(np.unique([row["frame"] for row in rows], return_inverse=True)[1])
        self.training, self.validation = self._split()
        self._check()

    @property
    def validation_groups(self) -> int:
        """How many independent cases the validation images amount to."""
        if self.dataset.manifest["split"] == "image":
            return len(self.validation)
        return len({self.rows[index]["group"] for index in self.validation.tolist()})

    def _split(self) -> tuple[Tensor, Tensor]:
        settings = self.settings
        training, validation = torch.arange(len(self.rows)), torch.arange(0)
        if settings.validation_share:
            parts = hold_out_validation(self.dataset, self.rows, settings.validation_share, settings.seed)
            training, validation = (torch.as_tensor(part, dtype=torch.long) for part in parts)
        order = np.random.default_rng([settings.seed, 1]).permutation(len(training))
        count = max(round(settings.train_fraction * len(order)), 2)
        return training[np.sort(order[:count])], validation

    def _check(self) -> None:
        dataset, settings, labels = self.dataset, self.settings, self.labels.at(self.training)
        if len(labels.level.unique()) < 2:
            raise InputError(f"{dataset.path}: the images to train on all have one level, so there is nothing to learn")
        if METHODS[settings.method].needs_beta and labels.position.isnan().any():
            raise InputError(
                f"{dataset.path}: {settings.method} needs every training image's β; --method interval does not"
            )
        if settings.fresh_fog and not dataset.has_clear:
            raise InputError(f"{dataset.path}: fresh fog needs clear images and depth; build the set with --truth")
        if settings.fresh_fog and not dataset.plain_fog:
            raise InputError(f"{dataset.path}: fresh fog is even and grey, and so would not match this set's")

    def load(self, network: Network, progress: Progress) -> None:
        """Cache the inputs of a network, for the device that it is on."""
        dataset, device = self.dataset, network.device
        self.pixels = pixels = network.backbone.pixels

        def cached(name: str, rows: list[Row], read: Callable[[Row], np.ndarray]) -> Records:
            shape, dtype = (pixels.shape[:2], torch.float32) if name == "depth" else (pixels.shape, torch.uint8)
            return cached_records(
                f"{dataset.fingerprint} {pixels} {name}",
                (len(rows), *shape),
                dtype,
                device,
                lambda: map_in_order(read, rows, stage=f"Decoding {name}", progress=progress),
            )

        self.images = cached("images", self.rows, lambda row: pixels.shrink(dataset.image(row)))
        if self.settings.fresh_fog:
            frames = [row for _, row in sorted({row["frame"]: row for row in self.rows}.items())]
            self.clear_frames = cached("clear frames", frames, lambda row: pixels.shrink(dataset.clear(row)))
            self.depth = cached("depth", frames, lambda row: pixels.shrink_depth(dataset.depth(row)))
        count = self.settings.cached_copies if network.backbone.frozen_identity else 0
        self.copies = [cached_copy(number, self, network, progress) for number in range(count)]

    def clear_views(self, indices: Tensor) -> dict[str, Tensor]:
        """These images without fog, and their depth, as `augment` takes them."""
        frames = self.frames[indices]
        return {"inputs": self.clear_frames[frames], "depth": self.depth[frames]}

    def fog_of(self, indices: Tensor) -> dict[str, Tensor]:
        """These images' fog, as `augment` takes it, but on the CPU."""
        return {"beta": self.beta[indices], "airlight": self.airlight[indices]}

    def inputs(self, indices: Tensor) -> Iterator[Tensor]:
        """The network's inputs for these images as they are, a batch at a time."""
        records = self.copies[0].features if self.copies else self.images
        return (records[part] for part in indices.split(self.pixels.inference_batch_size))
