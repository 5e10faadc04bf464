"""A trained model: what it says of images."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from hazesynth._io.files import StrPath
from hazesynth._io.images import find_images, read_image
from hazesynth._runtime.parallel import Progress, map_in_order, silent
from hazesynth.dataset.levels import beta_for
from hazesynth.errors import InputError

from ..methods.readouts import Readout
from ..network import Network
from ..runs.record import Outcome, Record
from .intervals import Intervals

Item = TypeVar("Item")
ImageSource = StrPath | np.ndarray

FLAGS = ("dark", "blank", "graphic", "noise", "unfamiliar")


@dataclass(frozen=True)
class Prediction:
    """What a model says of one image. What its labels cannot support is None."""

    file: Path | None
    level: int  # from 1, the densest fog
    beta: float | None  # in the model's `beta_unit`
    beta_interval: tuple[float, float] | None  # 90%
    visibility_m: float | None
    visibility_interval_m: tuple[float, float] | None
    remembered: bool  # whether the answer came from training images of the same view


class Estimates(NamedTuple):
    """A row an image. Positions and intervals are NaN where the model has none."""

    score: Tensor
    level: Tensor
    position: Tensor
    interval: Tensor  # N×2 positions: the foggy end and the clear end
    remembered: Tensor
    flags: Tensor  # N×len(FLAGS), bool. A flagged image still has its numbers here; `predict` withholds them


@dataclass
class Model:
    """A network with its fitted read-out. `visor.train` and `visor.load` make one."""

    record: Record
    network: Network
    readout: Readout
    intervals: Intervals | None = None

    @property
    def outcome(self) -> Outcome:
        assert self.record.outcome is not None
        return self.record.outcome

    @property
    def beta_unit(self) -> str | None:
        """What β is per, or None if the model gives levels only."""
        return self.record.beta_unit if self.readout.gives_beta else None

    def predict(
        self,
        images: ImageSource | Iterable[ImageSource],
        *,
        on_error: Callable[[Exception], None] | None = None,
        progress: Progress = silent,
    ) -> list[Prediction]:
        """A prediction for each image: files, folders, or RGB uint8 arrays of H×W×3, of any size.

        A file that cannot be read raises, or is passed to `on_error` and left out.
        """
        single = isinstance(images, str | os.PathLike) or (isinstance(images, np.ndarray) and images.ndim < 4)
        sources: list[Path | np.ndarray] = []
        for image in [images] if single else images:  # type: ignore[union-attr]
            sources += find_images([image]) if isinstance(image, str | os.PathLike) else [_checked(image)]

        def read(source: Path | np.ndarray) -> np.ndarray | None:
            try:
                return read_image(source) if isinstance(source, Path) else source
            except (InputError, OSError) as error:
                if on_error is None:
                    raise
                on_error(error)
                return None

        return [
            prediction
            for batch, shrunk in self.image_batches(sources, read, progress)
            for prediction in self._described(batch, self.estimate(shrunk))
        ]

    def image_batches(
        self, items: Sequence[Item], read: Callable[[Item], np.ndarray | None], progress: Progress
    ) -> Iterator[tuple[list[Item], Tensor]]:
        """Batches of the items that `read` gives an image for, with those images shrunk. Every core decodes."""
        pixels = self.network.backbone.pixels

        def shrunk(item: Item) -> tuple[Item, np.ndarray] | None:
            image = read(item)
            return None if image is None else (item, pixels.shrink(image))

        results = filter(None, map_in_order(shrunk, items, stage="Predicting", progress=progress))
        while batch := list(islice(results, pixels.inference_batch_size)):
            yield [item for item, _ in batch], torch.from_numpy(np.stack([image for _, image in batch]))

    @torch.no_grad()
    def estimate(self, images: Tensor) -> Estimates:
        """The estimates for a batch of images, shrunk to the backbone's `pixels`."""
        readout, outputs = self.readout, self.network.infer([self.network.encode(images)])
        unknown = torch.full((len(images),), torch.nan)
        position = readout.position(outputs) if readout.gives_beta else unknown
        return Estimates(
            score=readout.score(outputs),
            level=readout.level(outputs),
            position=position,
            interval=self.intervals(position) if self.intervals else unknown[:, None].expand(-1, 2),
            remembered=torch.zeros(len(images), dtype=torch.bool),
            flags=torch.zeros(len(images), len(FLAGS), dtype=torch.bool),
        )

    def _described(self, sources: list[Path | np.ndarray], estimates: Estimates) -> Iterator[Prediction]:
        scale, (_, levels, position, interval, remembered, _) = self.readout.scale, estimates
        betas = scale.beta(torch.cat([position[:, None], interval.flip(1)], 1))
        for source, level, (beta, low, high), known in zip(
            sources, levels.tolist(), betas.tolist(), remembered.tolist(), strict=True
        ):
            has_beta, has_interval = not math.isnan(beta), not math.isnan(low)
            visibility, near, far = (beta_for(value, scale.levels.contrast) for value in (beta, high, low))
            yield Prediction(
                file=source if isinstance(source, Path) else None,
                level=level,
                beta=beta if has_beta else None,
                beta_interval=(low, high) if has_interval else None,
                visibility_m=visibility if has_beta and scale.metric else None,
                visibility_interval_m=(near, far) if has_interval and scale.metric else None,
                remembered=known,
            )


def _checked(image: object) -> np.ndarray:
    if isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.shape[2:] == (3,) and image.size:
        return image
    found = f"{image.dtype} of shape {image.shape}" if isinstance(image, np.ndarray) else type(image).__name__
    raise InputError(f"an image must be a path or an RGB uint8 array of H×W×3, not {found}")
