"""What training has to show so far: its log, the epoch to keep, and the checkpoint that carries both over a crash."""

import csv
import math
import time
from collections.abc import Sequence

from torch import Tensor

from hazesynth._io.files import replacing, write_file
from hazesynth._io.tables import csv_text

from ..errors import RunError
from ..runs.folder import RunFolder
from ..runs.tensor_files import Tensors, read_tensors, under_prefix, with_prefix, write_tensors
from .step import Trainer

_WORK_A_CHECKPOINT = 50  # FERM's checkpoint is 1.6 GB, and takes longer to write than an epoch takes on a GPU
_FEWEST_TO_CHOOSE = 20  # a handful of neighbouring frames would pick an untrained network that guesses their level


class History:
    """`start` says which weights training began with, and `inherited_identities` what those had seen."""

    def __init__(self, folder: RunFolder, start: str = "", inherited_identities: Sequence[str] = ()) -> None:
        self.folder, self.start, self.inherited_identities = folder, start, list(inherited_identities)
        self.epochs: list[dict[str, float]] = []
        self.kept_epoch = 0
        self.kept_weights: Tensors = {}  # empty without validation, when the last epoch is kept
        self._next_checkpoint = 0.0

    def __len__(self) -> int:
        return len(self.epochs)

    def add(self, trainer: Trainer, loss: float, level_errors: Tensor | None, seconds: float) -> None:
        """Log an epoch. It is the one to keep, unless validation shows an earlier one to be clearly better."""
        self.epochs.append(row := {"epoch": len(self) + 1, "loss": loss, "seconds": seconds})
        if level_errors is None:
            self.kept_epoch = len(self)
        else:
            errors = level_errors.double()
            row |= {"accuracy": float((errors == 0).double().mean()), "level_mae": float(errors.mean())}
            # A standard error, and never less than one image's slip: a few images must not pick a lucky epoch.
            doubt = max(float(errors.std(correction=0)) / math.sqrt(len(errors)), 1 / len(errors))
            best = min(epoch["level_mae"] for epoch in self.epochs)
            if row["level_mae"] <= best + doubt or len(errors) < _FEWEST_TO_CHOOSE:
                self.kept_epoch = len(self)
                self.kept_weights = {name: value.clone() for name, value in trainer.network.weights().items()}
        if time.monotonic() >= self._next_checkpoint:
            self._write_checkpoint(trainer)
        self.write_log()

    def add_solution(self, scores: dict[str, float], seconds: float) -> None:
        """Log a method that is solved at once, as one epoch."""
        self.epochs.append({"epoch": 1, "loss": scores["log_mae"], "seconds": seconds} | scores)
        self.kept_epoch = 1

    def write_log(self, *, with_curves: bool = False) -> None:
        write_file(self.folder.log, csv_text(list(self.epochs[0]), self.epochs))
        if with_curves:
            from ..evaluation.plots import plot_curves

            with replacing(self.folder.curves) as partial:
                plot_curves({"": self.epochs}).savefig(partial)

    def restore(self, trainer: Trainer) -> None:
        try:
            tensors, details = read_tensors(self.folder.checkpoint)
            trainer.restore(tensors)
            self.start, self.inherited_identities, self.epochs, self.kept_epoch = details
        except (RunError, RuntimeError, TypeError, ValueError) as error:
            raise RunError(f"{self.folder.checkpoint}: damaged; delete it to train from the start") from error
        self.kept_weights = under_prefix("kept", tensors)

    def _write_checkpoint(self, trainer: Trainer) -> None:
        began = time.monotonic()
        details = [self.start, self.inherited_identities, self.epochs, self.kept_epoch]
        write_tensors(self.folder.checkpoint, trainer.state() | with_prefix("kept", self.kept_weights), details)
        self._next_checkpoint = began + _WORK_A_CHECKPOINT * (time.monotonic() - began)


def read_log(folder: RunFolder) -> list[dict[str, float]]:
    try:
        return [{k: float(v) for k, v in row.items()} for row in csv.DictReader(folder.log.read_text().splitlines())]
    except (TypeError, ValueError, csv.Error) as error:
        raise RunError(f"{folder.log}: damaged ({error})") from error
