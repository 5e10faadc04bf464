"""The one training loop."""

import math
import time
from collections import deque

import numpy as np
import torch
from torch import Tensor

from hazesynth._runtime.parallel import Progress

from ..data.batches import Batches
from ..data.training_set import TrainingSet
from ..errors import TrainingError
from ..network import Network
from .history import History
from .step import Trainer, learning_rate

_RECENT_IMAGES = 1024  # the latest training outputs, to which the read-out is fitted when an epoch is validated


def run_epochs(trainer: Trainer, batches: Batches, history: History, progress: Progress) -> None:
    """Train from the end of `history` to the last step, adding each epoch to it."""
    settings, network = trainer.settings, trainer.network
    for epoch in range(len(history), batches.epoch_count):
        began = time.perf_counter()
        seed_stage(batches, 1 + epoch)
        network.train()
        steps = range(epoch * len(batches), min((epoch + 1) * len(batches), batches.step_count))
        total = torch.zeros((), device=batches.device)
        recent: deque[tuple[Tensor, Tensor]] = deque(maxlen=math.ceil(_RECENT_IMAGES / batches.size))
        for step, batch in zip(steps, batches, strict=False):
            rate = learning_rate(settings, epoch, (step + 0.5) / batches.step_count)
            loss, outputs = trainer.step(batch, rate)
            total += loss
            recent.append((outputs, batch["level"]))
            progress("Training", step + 1, batches.step_count)

        mean_loss = float(total) / len(steps)
        if not math.isfinite(mean_loss):
            raise TrainingError(f"the loss is {mean_loss} in epoch {epoch + 1}: use a lower --learning-rate")
        if trainer.world.is_main:
            outputs, levels = (torch.cat(values).cpu() for values in zip(*recent, strict=True))
            errors = _validate(network, batches.data, outputs, levels)
            history.add(trainer, mean_loss, errors, time.perf_counter() - began)


def _validate(network: Network, data: TrainingSet, recent_outputs: Tensor, recent_levels: Tensor) -> Tensor | None:
    """Each validation image's error in levels."""
    if not len(data.validation):
        return None
    readout = network.method.readout(data.scale)
    readout.fit_levels(recent_outputs, recent_levels)
    estimates = readout.level(network.infer(data.inputs(data.validation)))
    return (estimates - data.labels.level[data.validation]).abs()


def seed_stage(batches: Batches, stage: int) -> None:
    """The start, each epoch and the end have a seed of their own, so a resumed run needs no generator's state."""
    shared, own = (
        int(np.random.SeedSequence([batches.data.settings.seed, stage, rank]).generate_state(1)[0])
        for rank in (0, batches.world.rank)
    )
    torch.default_generator.manual_seed(shared)
    if batches.device.type != "cpu":  # dropout's masks
        torch.get_device_module(batches.device).manual_seed(own)
