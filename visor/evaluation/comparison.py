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

from ..backbones import Backbone
from ..config import Settings
from ..data.training_set import TrainingSet
from ..methods import Method
from ..methods.readouts import NeighbourReadout
from ..presets import FOR_METRES
from ..registry import METHODS, PAPER_METHODS
from ..runs.folder import RunFolder, refuse_foreign, sole_writer
from ..training.defaults import preset
from ..training.history import read_log
from ..training.job import train
from .comparison_report import Entry, Trial, check_report, write_report
from .results import FOG_BELOW
from .scoring import check_fog_below, evaluate

MOST_TRIALS = 1000
_MARKER = "comparison.json"


@dataclass(frozen=True, kw_only=True)
class Grid:
    """Every combination is tried. None stands for the preset's own value. λ and k vary for VISOR-NET only.

    A method that is solved in closed form takes the preset for metres, whatever the preset, backbone and epochs.
    """

    preset: str = "fast"
    epochs: int | None = None
    backbones: Sequence[str | type[Backbone] | None] = (None,)
    methods: Sequence[str | type[Method]] = PAPER_METHODS
    cluster_weights: Sequence[float | None] = (None,)
    neighbours: Sequence[int | None] = (None,)
    train_fractions: Sequence[float] = (1.0,)
    seeds: Sequence[int] = (0,)

    def runs(self, device: str | None = None) -> dict[Settings, list[int]]:
        """Each run's settings, with the values of k to score it with: those need no training of their own."""
        if not 0 < math.prod(map(len, astuple(self)[2:])) <= MOST_TRIALS:
            raise InputError(f"a grid holds 1 to {MOST_TRIALS} combinations")
        runs = {}
        for backbone, method, weight, fraction, seed in product(
            self.backbones, self.methods, self.cluster_weights, self.train_fractions, self.seeds
        ):
            kind = METHODS[METHODS.name_of(method)]
            name, own = FOR_METRES if kind.closed_form else self.preset, kind.own_settings
            changes: dict[str, Any] = {"method": method, "train_fraction": fraction, "seed": seed}
            changes["cluster_weight"] = weight if "cluster_weight" in own else None
            if not kind.closed_form:
                changes |= {"backbone": backbone, "epochs": self.epochs}
            wanted = self.neighbours if "neighbours" in own else [None]
            neighbours = [preset(name, device=device, neighbours=k, **changes).neighbours for k in wanted]
            runs[preset(name, device=device, **changes)] = list(dict.fromkeys(neighbours))
        return runs


def compare(
    dataset: StrPath = "indf",
    out: StrPath = "comparison",
    grid: Grid | None = None,
    *,
    fog_below: float = FOG_BELOW,
    device: str | None = None,
    cuda_graphs: bool = True,
    progress: Progress = silent,
    note: Note = str,
) -> list[dict[str, Any]]:
    """Train and score a grid in `out`, and write its tables and pictures there. Return a row for each score.

    Runs that are there already are kept, so the same call resumes, and a wider grid adds to a narrower one.
    `fog_below` is that of `visor.evaluate`, and the other parameters are those of `visor.train`.
    """
    out, data, runs = Path(out), open_dataset(dataset), (grid or Grid()).runs(device)
    check_fog_below(fog_below)
    if not data.split("test"):
        raise InputError(f"{data.path}: has no test split to compare on")
    for settings in runs:  # what would stop the last run should stop the first
        TrainingSet([data], settings)
    marker = {"format": "visor comparison", "fingerprint": data.fingerprint}
    if not (out / _MARKER).exists():
        refuse_foreign(out)
    elif read_json(out / _MARKER) != marker:
        raise OutputError(f"{out}: holds a comparison on other data; choose another --out, or delete it")

    trials = []
    with sole_writer(out):
        check_report(out)
        write_json(out / _MARKER, marker)
        for number, (settings, neighbours) in enumerate(runs.items(), 1):
            folder = RunFolder(out / "runs" / _name(settings))
            note(f"Run {number} of {len(runs)}: {folder.path}")
            model = train(dataset, folder.path, settings, device=device, cuda_graphs=cuda_graphs, progress=progress)
            for k in neighbours:
                if isinstance(model.readout, NeighbourReadout):
                    model.readout.neighbours = k
                evaluation = evaluate(model, dataset, fog_below=fog_below, progress=progress)
                trials.append(Trial(Entry.of(settings, k), settings.seed, model.outcome, read_log(folder), evaluation))
        write_report(out, trials)
    return [trial.row() for trial in trials]


def _name(settings: Settings) -> str:
    s = settings
    return f"{s.backbone}-{s.method}-lambda{s.cluster_weight}-share{s.train_fraction}-seed{s.seed}"
