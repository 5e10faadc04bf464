"""A grid of runs on one dataset, as in the paper's experiments."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from itertools import product
from pathlib import Path
from typing import Any

from hazesynth._io.files import StrPath, read_json, write_json
from hazesynth._runtime.parallel import Note, Progress, silent
from hazesynth.dataset.reader import open_dataset
from hazesynth.errors import InputError, OutputError

from .comparison_report import Entry, Trial, write_report
from .data import TrainingData, labelled_rows
from .evaluation import evaluate
from .history import read_log
from .methods import METHODS
from .presets import preset
from .runs import RunFolder, refuse_foreign, sole_writer
from .settings import PAPER_METHODS, Settings
from .training import train

MOST_TRIALS = 1000
_MARKER = "comparison.json"


@dataclass(frozen=True, kw_only=True)
class Grid:
    """Every combination is tried. None stands for the preset's own value. λ and k vary for VISOR-NET only."""

    preset: str = "fast"
    epochs: int | None = None
    backbones: Sequence[str | None] = (None,)
    methods: Sequence[str] = PAPER_METHODS
    cluster_weights: Sequence[float | None] = (None,)
    neighbours: Sequence[int | None] = (None,)
    train_fractions: Sequence[float] = (1.0,)
    seeds: Sequence[int] = (0,)

    def runs(self) -> dict[Settings, list[int]]:
        """Each run's settings, with the values of k to score it with: those need no training of their own."""
        if not 0 < math.prod(map(len, astuple(self)[2:])) <= MOST_TRIALS:
            raise InputError(f"a grid holds 1 to {MOST_TRIALS} combinations")
        neighbours = list(dict.fromkeys(preset(self.preset, neighbours=k).neighbours for k in self.neighbours))
        runs = {}
        for backbone, method, weight, fraction, seed in product(
            self.backbones, self.methods, self.cluster_weights, self.train_fractions, self.seeds
        ):
            votes = method in METHODS and METHODS[method].level_from == "neighbours"
            changes: dict[str, Any] = {"backbone": backbone, "method": method, "train_fraction": fraction, "seed": seed}
            # A memory of scenes would answer for every method alike, and hide their differences.
            settings = preset(
                self.preset,
                epochs=self.epochs,
                cluster_weight=weight if votes else None,
                remember_scenes=False,
                **changes,
            )
            runs[settings] = neighbours if votes else [settings.neighbours]
        return runs


def compare(
    dataset: StrPath = "indf",
    out: StrPath = "comparison",
    grid: Grid | None = None,
    *,
    device: str | None = None,
    progress: Progress = silent,
    note: Note = str,
) -> list[dict[str, Any]]:
    """Train and score a grid in `out`, and write its tables and pictures there. Return a row for each score.

    Runs that are there already are kept, so the same call resumes, and a wider grid adds to a narrower one.
    """
    out, data, runs = Path(out), open_dataset(dataset), (grid or Grid()).runs()
    if not labelled_rows(data, "test"):
        raise InputError(f"{data.path}: has no test split to compare on")
    for settings in runs:  # what would stop the last run should stop the first
        TrainingData(data, settings)
    marker = {"format": "visor comparison", "fingerprint": data.fingerprint}
    if not (out / _MARKER).exists():
        refuse_foreign(out)
    elif read_json(out / _MARKER) != marker:
        raise OutputError(f"{out}: holds a comparison on other data; choose another --out, or delete it")

    trials = []
    with sole_writer(out):
        write_json(out / _MARKER, marker)
        for number, (settings, neighbours) in enumerate(runs.items(), 1):
            folder = RunFolder(out / "runs" / _name(settings))
            note(f"Run {number} of {len(runs)}: {folder.path}")
            model = train(dataset, folder.path, settings, device=device, progress=progress)
            for k in neighbours:
                model.readout.neighbours = k
                evaluation = evaluate(model, dataset, progress=progress)
                trials.append(Trial(Entry.of(settings, k), settings.seed, model.outcome, read_log(folder), evaluation))
        write_report(out, trials)
    return [trial.row() for trial in trials]


def _name(settings: Settings) -> str:
    s = settings
    return f"{s.backbone}-{s.method}-lambda{s.cluster_weight}-share{s.train_fraction}-seed{s.seed}"
