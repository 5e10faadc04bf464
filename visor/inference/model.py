"""A trained model: what it says of images."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import compress, islice
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from hazesynth._runtime.parallel import Progress, map_in_order, silent
from hazesynth.dataset.levels import beta_for
from hazesynth.errors import InputError
from hazesynth.ingest.durations import parse_duration

from ..methods.readouts import Readout
from ..network import Network
from ..runs.record import Outcome, Record
from .appearance import appearance
from .cells import colour_cells
from .familiarity import Familiarity
from .frames import STAGE, Frame, ImageSource, OnError, find_sources, shrunk_frames
from .intervals import Intervals
from .no_scene import REASONS, no_scene
from .prediction import Prediction
from .smoothing import smoothed

Item = TypeVar("Item")

FLAGS = (*REASONS, "unfamiliar")
_NEAR_THE_CAP = 1.1  # a factor in β: one step of the camera method's thresholds


class Estimates(NamedTuple):
    """A row an image. Positions and intervals are NaN where the model has none."""

    score: Tensor
    level: Tensor
    position: Tensor
    interval: Tensor  # N×2 positions: the foggy end and the clear end
    remembered: Tensor
    flags: Tensor  # N×len(FLAGS), bool. A flagged image still has its numbers here; `predict` withholds them

    def withheld(self, *, keep_unfamiliar: bool = False) -> Tensor:
        """Whether each image goes without a number."""
        return (self.flags[:, : len(REASONS)] if keep_unfamiliar else self.flags).any(1)


@dataclass
class Model:
    """A network with its fitted read-out. `visor.train` and `visor.load` make one."""

    record: Record
    network: Network
    readout: Readout
    intervals: Intervals | None = None
    familiarity: Familiarity | None = None  # runs of format 1 have none
    least_beta: float | None = None  # of its labels, if the method cannot go beyond them
    own_levels: bool = False  # as in format 1: the read-out names the level even where the metres lie in another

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
        every: float = 1.0,
        smooth: str | timedelta | None = None,
        keep_unfamiliar: bool = False,
        on_error: OnError = None,
        progress: Progress = silent,
    ) -> list[Prediction]:
        """A prediction for each image, and for frames of each video. One with `flags` has no numbers.

        Parameters
        ----------
        images : Image files, video files, folders of either, or RGB uint8 arrays of H×W×3, of any size.
        every : The seconds between the frames taken from a video; 0 takes them all.
        smooth : The width of a running median over each camera's frames, such as "10min".
        keep_unfamiliar : Give numbers for frames unlike those trained on. They keep their flag.
        on_error : Takes the error of each file that cannot be read, which is then left out. By default it is raised.
        progress : Called with a stage's name, the units done and the units in all.
        """
        window = parse_duration(smooth or timedelta(0))
        if not 0 <= every < math.inf or window < timedelta(0):
            raise InputError(f"{'--smooth' if window < timedelta(0) else '--every'} must be a time of 0 or more")
        frames = shrunk_frames(find_sources(images), self.network.backbone.pixels, every, on_error, progress)
        predictions = [
            prediction
            for batch, shrunk in self._batched(frames)
            for prediction in self._described(batch, self.estimate(shrunk), keep_unfamiliar)
        ]
        return smoothed(predictions, window) if window else predictions

    def image_batches(
        self, items: Sequence[Item], read: Callable[[Item], np.ndarray], progress: Progress
    ) -> Iterator[tuple[list[Item], Tensor]]:
        """Batches of the items, with the images that `read` gives for them, shrunk. Every core decodes."""
        shrink = self.network.backbone.pixels.shrink
        return self._batched(
            map_in_order(lambda item: (item, shrink(read(item))), items, stage=STAGE, progress=progress)
        )

    def _batched(self, pairs: Iterator[tuple[Item, np.ndarray]]) -> Iterator[tuple[list[Item], Tensor]]:
        while batch := list(islice(pairs, self.network.backbone.pixels.inference_batch_size)):
            yield [item for item, _ in batch], torch.from_numpy(np.stack([image for _, image in batch]))

    @torch.no_grad()
    def estimate(self, images: Tensor, inputs: Tensor | None = None) -> Estimates:
        """For a batch of images, shrunk to the backbone's `pixels`. `inputs` is their `Network.encode`, if at hand."""
        inputs = self.network.encode(images) if inputs is None else inputs
        readout, outputs = self.readout, self.network.infer([inputs])
        unknown = torch.full((len(images),), torch.nan)
        position = readout.position(outputs) if readout.gives_beta else unknown
        return Estimates(
            score=readout.score(outputs),
            level=self.level(outputs),
            position=position,
            interval=self.intervals(position) if self.intervals else unknown[:, None].expand(-1, 2),
            remembered=torch.zeros(len(images), dtype=torch.bool),
            flags=self._flags(images, inputs),
        )

    def level(self, outputs: Tensor) -> Tensor:
        """For the network's outputs. A level in metres is cut from the visibility, so that the two never disagree."""
        readout = self.readout
        if readout.scale.metric and readout.gives_beta and not self.own_levels:
            return readout.scale.level(readout.position(outputs))
        return readout.level(outputs)

    def is_at_cap(self, beta: Tensor) -> Tensor:
        return beta < _NEAR_THE_CAP * (self.least_beta or 0)

    def _flags(self, images: Tensor, inputs: Tensor) -> Tensor:
        cells = colour_cells(images)
        reasons, unfamiliar = no_scene(cells), torch.zeros(len(images), dtype=torch.bool)
        if self.familiarity:
            reasons = reasons & ~self.familiarity.waived
            looks = appearance(self.network.backbone, inputs, cells)
            unfamiliar = self.familiarity.is_unfamiliar(looks) & ~reasons.any(1)
        return torch.cat([reasons, unfamiliar[:, None]], 1)

    def _described(self, frames: list[Frame], estimates: Estimates, keep_unfamiliar: bool) -> Iterator[Prediction]:
        scale = self.readout.scale
        betas = scale.beta(torch.cat([estimates.position[:, None], estimates.interval.flip(1)], 1))
        withheld = estimates.withheld(keep_unfamiliar=keep_unfamiliar)
        columns = estimates.flags, withheld, estimates.level, betas, estimates.remembered, self.is_at_cap(betas[:, 0])
        for frame, flags, is_withheld, level, (beta, low, high), remembered, at_cap in zip(
            frames, *(column.tolist() for column in columns), strict=True
        ):
            bare = Prediction(**frame._asdict(), flags=list(compress(FLAGS, flags)))
            if is_withheld:
                yield bare
                continue
            has_beta, has_interval = not math.isnan(beta), not math.isnan(low)
            visibility, near, far = (beta_for(value, scale.levels.contrast) for value in (beta, high, low))
            yield replace(
                bare,
                level=level,
                beta=beta if has_beta else None,
                beta_interval=(low, high) if has_interval else None,
                visibility_m=visibility if has_beta and scale.metric else None,
                visibility_interval_m=(near, far) if has_interval and scale.metric else None,
                remembered=remembered,
                at_cap=at_cap,
            )
