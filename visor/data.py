"""A dataset's training split as a run sees it: labels, cached cells, and which images validate."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from hazesynth._runtime.parallel import Progress, map_in_order
from hazesynth.dataset.layout import Row
from hazesynth.dataset.reader import Dataset
from hazesynth.errors import InputError

from .cache import Records, cached_records
from .methods import Labels
from .pixels import PixelFormat
from .scale import FogScale
from .settings import Settings

VALIDATION_SHARE = 0.1
_FEWEST_GROUPS = 5  # with fewer, a whole group is too much to hold out
_BYTES_A_BATCH = 1 << 22


def labelled_rows(dataset: Dataset, split: str) -> list[Row]:
    """The rows of a split, once it is sure that each has a level."""
    if dataset.levels is None:
        raise InputError(f"{dataset.path}: has no fog levels, so there is nothing for visor to learn or score")
    rows = dataset.split(split)
    for row in rows:
        if row["level"] not in range(1, dataset.levels.count + 1):
            raise InputError(f"{dataset.path}: sample {row['key']} has no level from 1 to {dataset.levels.count}")
    return rows


def column(rows: Sequence[Row], name: str) -> Tensor:
    """A column of numbers, with NaN for the empty ones."""
    return torch.from_numpy(np.array([row[name] for row in rows], np.float32))


def inference_batch_size(pixels: PixelFormat) -> int:
    return max(_BYTES_A_BATCH // int(np.prod(pixels.shape)), 1)


def split_for_validation(rows: Sequence[Row], by_image: bool, seed: int) -> tuple[Tensor, Tensor]:
    """The indices that train and those that validate: a tenth of the groups, so as to be as hard as the test."""
    units = np.unique([str(row["group"]) for row in rows], return_inverse=True)[1]
    if not by_image and units.max() + 1 < _FEWEST_GROUPS:  # neighbouring frames are alike, so they stay together
        frames = np.unique([row["frame"] for row in rows], return_inverse=True)[1]
        units = np.unique(frames * round(1 / VALIDATION_SHARE) // (frames.max() + 1), return_inverse=True)[1]
    if by_image or units.max() == 0:
        units = np.arange(len(rows))
    count = units.max() + 1
    chosen = np.random.default_rng(seed).permutation(count)[: max(round(VALIDATION_SHARE * count), 1)]
    held_out = np.isin(units, chosen)
    return torch.from_numpy(np.flatnonzero(~held_out)), torch.from_numpy(np.flatnonzero(held_out))


class TrainingData:
    """Making one checks that the set suits the settings; `load` then fills the cache."""

    cells: Records
    clear_cells: Records
    depth: Records

    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        self.dataset, self.settings = dataset, settings
        self.rows = rows = labelled_rows(dataset, "train")
        if len(rows) < 3:
            raise InputError(f"{dataset.path}: has {len(rows)} training images, too few to learn from")
        assert dataset.levels is not None
        self.scale = scale = FogScale(dataset.levels, dataset.beta_unit)
        levels, self.beta = column(rows, "level").long(), column(rows, "beta")
        low, high = scale.spans()[levels - 1].unbind(1)
        self.labels = Labels(levels, low, high, scale.label(self.beta))
        self.frames = torch.from_numpy(np.unique([row["frame"] for row in rows], return_inverse=True)[1])

        self.training, self.validation = torch.arange(len(rows)), torch.arange(0)
        by_image = dataset.manifest["split"] == "image"
        if not settings.follows_paper:
            self.training, self.validation = split_for_validation(rows, by_image, settings.seed)
        self.validation_groups = len({i if by_image else rows[i]["group"] for i in self.validation.tolist()})
        order = np.random.default_rng([settings.seed, 1]).permutation(len(self.training))
        self.training = self.training[np.sort(order[: max(round(settings.train_fraction * len(order)), 2)])]
        self._check()

    def _check(self) -> None:
        dataset, labels = self.dataset, self.labels_of(self.training)
        if len(labels.level.unique()) < 2:
            raise InputError(f"{dataset.path}: the images to train on all have one level, so there is nothing to learn")
        if self.settings.method == "regression" and labels.position.isnan().any():
            raise InputError(f"{dataset.path}: regression needs every training image's β; --method interval does not")
        if self.settings.fresh_fog and not dataset.has_clear:
            raise InputError(f"{dataset.path}: fresh fog needs clear images and depth; build the set with --truth")
        if self.settings.fresh_fog and not dataset.plain_fog:
            raise InputError(f"{dataset.path}: fresh fog is even and grey, and so would not match this set's")

    def load(self, pixels: PixelFormat, device: torch.device, progress: Progress) -> None:
        dataset, self._batch_size = self.dataset, inference_batch_size(pixels)

        def cached(name: str, rows: list[Row], read: Callable[[Row], np.ndarray]) -> Records:
            shape, dtype = (pixels.shape[:2], torch.float32) if name == "depth" else (pixels.shape, torch.uint8)
            return cached_records(
                f"{dataset.fingerprint} {pixels} {name}",
                (len(rows), *shape),
                dtype,
                device,
                lambda: map_in_order(read, rows, stage=f"Decoding {name}", progress=progress),
            )

        self.cells = cached("images", self.rows, lambda row: pixels.shrink(dataset.image(row)))
        if self.settings.fresh_fog:
            frames = [row for _, row in sorted({row["frame"]: row for row in self.rows}.items())]
            self.clear_cells = cached("clear frames", frames, lambda row: pixels.shrink(dataset.clear(row)))
            self.depth = cached("depth", frames, lambda row: pixels.shrink_depth(dataset.depth(row)))

    def labels_of(self, indices: Tensor) -> Labels:
        return Labels(*(values[indices] for values in self.labels))

    def batches(self, indices: Tensor) -> Iterator[Tensor]:
        """The cells of these images as they are, a batch at a time."""
        return (self.cells[part] for part in indices.split(self._batch_size))
