"""The one training loop."""

import math
import time
from collections import deque
from contextlib import ExitStack, suppress
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from hazesynth._io.files import StrPath
from hazesynth._runtime.parallel import Note, Progress, silent
from hazesynth.dataset.reader import open_dataset
from hazesynth.errors import InputError

from .batches import Batches
from .data import TrainingData
from .distributed import Team, joined_team
from .errors import TrainingError
from .fitting import fit_model
from .hardware import choose_device, device_name, tuned_for
from .history import History
from .learner import Learner, learning_rate
from .model import Model, load
from .network import Network
from .presets import preset
from .readout import Readout
from .runs import Outcome, Record, RunFolder, sole_writer
from .settings import Settings

_RECENT_IMAGES = 1024  # the latest training scores, which serve as the library when an epoch is validated


def train(
    dataset: StrPath = "indf",
    out: StrPath = "run",
    settings: Settings | None = None,
    *,
    device: str | None = None,
    compiled: bool = False,
    progress: Progress = silent,
    note: Note = str,
) -> Model:
    """Train on a dataset, leave the run in `out`, and return its model.

    The same call resumes an interrupted run, and merely loads a finished one. `note` is told what is being done.
    `compiled` runs the network through `torch.compile`, which needs a C compiler and pays on long runs.
    """
    settings = settings or preset(device=device)
    chosen, folder = choose_device(device), RunFolder(out)
    data = TrainingData(open_dataset(dataset), settings)
    record = Record(
        settings=settings,
        dataset=str(data.dataset.path.resolve()),
        fingerprint=data.dataset.fingerprint,
        levels=data.scale.levels,
        beta_unit=data.scale.beta_unit,
    )
    with joined_team(chosen) as team, ExitStack() as stack:
        if not team.leads:
            progress, note = silent, str
        note(f"Preset {settings.preset}: method {settings.method} on {settings.backbone}, on {device_name(chosen)}.")
        if min(settings.batch_size, len(data.training)) < team.size:
            raise InputError(f"a batch must hold an image for each of the {team.size} processes")
        if team.leads and not folder.has_finished(record):  # asked before the lock too, which would leave a file
            stack.enter_context(sole_writer(folder.path))
        team.wait()
        finished = folder.has_finished(record)
        team.wait()
        if finished:
            note(f"{folder.path} already holds this run, finished.")
        else:
            with tuned_for(chosen), torch.random.fork_rng([chosen] if chosen.type == "cuda" else []):
                _Training(folder, record, data, team, chosen, progress, note).run(compiled)
            team.wait()
    model = load(out, device=device)
    with suppress(OSError):  # a finished run may be read-only
        folder.checkpoint.unlink()
    return model


class _Training:
    def __init__(
        self,
        folder: RunFolder,
        record: Record,
        data: TrainingData,
        team: Team,
        device: torch.device,
        progress: Progress,
        note: Note,
    ) -> None:
        self.folder, self.record, self.data, self.team, self.device = folder, record, data, team, device
        self.settings, self.progress, self.note = record.settings, progress, note
        self.batches = Batches(data, team, device)
        self.epochs = self.settings.epoch_count(len(self.batches))

    def run(self, compiled: bool) -> None:
        if self.team.leads:
            self.folder.write_record(self.record)
        self._seed(0)
        network = Network(self.settings, self.record.levels.count)
        resuming = self.folder.checkpoint.exists()
        history = History(self.folder) if resuming else History(self.folder, *self._start(network))
        self.data.load(network.backbone.pixels, self.device, self.progress)
        learner = Learner(network, self.settings, self.team, self.device, compiled=compiled)
        if resuming:
            history.restore(learner)
        self.note(
            f"{len(self.data.training)} images train and {len(self.data.validation)} validate, for {self.epochs} "
            + (f"epochs; resuming after epoch {len(history)}." if resuming else f"epochs, from {history.start}.")
        )

        for epoch in range(len(history), self.epochs):
            began = time.perf_counter()
            loss, scores, levels = self._train_epoch(learner, epoch)
            if not math.isfinite(loss):
                raise TrainingError(f"the loss is {loss} in epoch {epoch + 1}: use a lower --learning-rate")
            if self.team.leads:
                errors = self._validate(network, scores, levels)
                history.add(learner, loss, errors, time.perf_counter() - began)
        if self.team.leads:
            self._finish(network, history)

    def _train_epoch(self, learner: Learner, epoch: int) -> tuple[float, Tensor, Tensor]:
        """The mean loss, and the scores and levels of the last images."""
        self._seed(1 + epoch)
        learner.network.train()
        total, steps = torch.zeros((), device=self.device), self.epochs * len(self.batches)
        recent: deque[tuple[Tensor, Tensor]] = deque(maxlen=math.ceil(_RECENT_IMAGES / self.batches.size))
        for step, batch in enumerate(self.batches, epoch * len(self.batches)):
            loss, outputs = learner.step(batch, learning_rate(self.settings, epoch, (step + 0.5) / steps))
            total += loss
            recent.append((outputs, batch["level"]))
            self.progress("Training", step + 1, steps)
        outputs, levels = (torch.cat(values).cpu() for values in zip(*recent, strict=True))
        return float(total) / len(self.batches), learner.network.method.score(outputs), levels

    def _validate(self, network: Network, scores: Tensor, levels: Tensor) -> Tensor | None:
        """Each validation image's error in levels."""
        data = self.data
        if not len(data.validation):
            return None
        readout = Readout(network.method, data.scale, self.settings.neighbours, scores, levels)
        estimates = readout.level(network.infer(data.batches(data.validation)))
        return (estimates - data.labels.level[data.validation]).abs()

    def _start(self, network: Network) -> tuple[str, list[str]]:
        """Load the first weights. Return what they are, and the groups that they have seen."""
        if self.settings.init is None:
            return network.backbone.start(), []
        earlier = load(self.settings.init, device="cpu")
        if (backbone := earlier.record.settings.backbone) != self.settings.backbone:
            raise InputError(f"{self.settings.init}: its backbone is {backbone}, not {self.settings.backbone}")
        network.backbone.load_state_dict(earlier.network.backbone.state_dict())
        if earlier.record.settings.method == self.settings.method and earlier.record.levels == self.record.levels:
            network.head.load_state_dict(earlier.network.head.state_dict())
        return f"the weights of {self.settings.init}", earlier.outcome.groups

    def _finish(self, network: Network, history: History) -> None:
        self._seed(1 + self.epochs)
        if history.kept_weights:
            network.load_state_dict(history.kept_weights)
        model, validation = fit_model(self.record, network, self.data)
        used = torch.cat([self.data.training, self.data.validation]).tolist()
        groups = {self.data.rows[index]["group"] for index in used} - {None}
        outcome = Outcome(
            start=history.start,
            device=device_name(self.device),
            epochs=self.epochs,
            kept_epoch=history.kept_epoch,
            seconds=sum(epoch["seconds"] for epoch in history.epochs),
            training_images=len(self.data.training),
            validation_images=len(self.data.validation),
            validation=validation,
            groups=sorted(groups.union(history.inherited_groups)),
        )
        history.write_log(with_curves=True)
        replace(model, record=replace(self.record, outcome=outcome)).save(self.folder)

    def _seed(self, stage: int) -> None:
        """Each stage has a seed of its own, so a resumed run needs no generator's state."""
        shared, own = (
            int(np.random.SeedSequence([self.settings.seed, stage, rank]).generate_state(1)[0])
            for rank in (0, self.team.rank)
        )
        torch.default_generator.manual_seed(shared)
        if self.device.type == "cuda":  # dropout's masks
            torch.cuda.manual_seed(own)
