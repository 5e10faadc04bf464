"""A comparison's results as the paper's tables, in Markdown and CSV, and its Figures 7 to 10."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from hazesynth._io.outputs import check_output, write_output, writing_output
from hazesynth._io.tables import csv_text

from ..config import Settings
from ..registry import METHODS
from ..runs.record import Outcome
from .results import Evaluation

_SHARE, _ERROR = "{:.1%}", "{:.3g}"
_IN_METRES = {
    "log_mae": ("Log error", "{:.3f}"),
    "median_factor": ("Median factor", "{:.2f}"),
    "fog_found": ("Fog found", _SHARE),
    "false_alarms": ("False alarms", _SHARE),
    "csi": ("CSI", "{:.3f}"),
}
_OVERALL = _IN_METRES | {
    "accuracy": ("Accuracy", _SHARE),
    "level_mae": ("Level MAE", _ERROR),
    "within_one_level": ("Within one level", _SHARE),
    "accuracy_from_beta": ("Accuracy from β", _SHARE),
    "beta_mae": ("β MAE", _ERROR),
    "validation_log_mae": ("Validation log error", "{:.3f}"),
    "validation_accuracy": ("Validation accuracy", _SHARE),
    "epoch_seconds": ("Seconds an epoch", _ERROR),
}
_PICTURES = ("figure7-curves.png", "figure8-fractions.png", "figure9-scores.png", "figure10-within-levels.png")
_MOST_PANELS = 12


class Entry(NamedTuple):
    """A point of the grid, whose seeds are averaged."""

    backbone: str
    method: str
    cluster_weight: float | None
    neighbours: int | None
    train_fraction: float

    @classmethod
    def of(cls, settings: Settings, neighbours: int) -> Self:
        own = METHODS[settings.method].own_settings
        weight = settings.cluster_weight if "cluster_weight" in own else None
        k = neighbours if "neighbours" in own else None
        return cls(settings.backbone, settings.method, weight, k, settings.train_fraction)

    def __str__(self) -> str:
        symbols = {"λ": self.cluster_weight, "k": self.neighbours}
        own = [f"{symbol} {value:g}" for symbol, value in symbols.items() if value is not None]
        share = [] if self.train_fraction == 1 else [f"{100 * self.train_fraction:g}% of images"]
        return ", ".join([f"{self.method} on {self.backbone}", *own, *share])


@dataclass(frozen=True)
class Trial:
    entry: Entry
    seed: int
    outcome: Outcome
    log: list[dict[str, float]]
    evaluation: Evaluation

    @property
    def has_epochs(self) -> bool:
        return not METHODS[self.entry.method].closed_form

    @cached_property
    def measures(self) -> dict[str, Any]:
        """Every figure, flat."""
        summary = self.evaluation.summary()
        flat = {name: summary.get(name) for name in _OVERALL}
        flat["validation_accuracy"] = self.outcome.validation.get("accuracy")
        flat["validation_log_mae"] = self.outcome.validation.get("log_mae")
        if self.has_epochs:
            flat["epoch_seconds"] = statistics.median(epoch["seconds"] for epoch in self.log)
        flat |= {f"CA({c})": share for c, share in (summary["cumulative_accuracy"] or {}).items()}
        for name in ("accuracy", "beta_mae"):
            flat |= {f"{name} {level['level']}": level[name] for level in summary["by_level"]}
        return flat

    def row(self) -> dict[str, Any]:
        return self.entry._asdict() | {"seed": self.seed} | self.measures


def check_report(out: Path) -> None:
    """Refuse a folder in which the report would replace a file of the user's, such as a table that they edited."""
    for name in ("results.csv", "tables.md", *_PICTURES):
        check_output(out / name)


def write_report(out: Path, trials: Sequence[Trial]) -> None:
    check_report(out)
    groups: dict[Entry, list[Trial]] = {}
    for trial in trials:
        groups.setdefault(trial.entry, []).append(trial)
    rows = [trial.row() for trial in trials]
    columns = list(dict.fromkeys(name for row in rows for name in row))
    write_output(out / "results.csv", csv_text(columns, [dict.fromkeys(columns) | row for row in rows]))

    def starting(prefix: str, title: Callable[[str], str], form: str) -> dict[str, tuple[str, str]]:
        return {name: (title(name.removeprefix(prefix)), form) for name in columns if name.startswith(prefix)}

    tables = {
        "Cumulative accuracy of β": starting("CA", "CA{}".format, _SHARE),
        "Accuracy by level": starting("accuracy ", str, _SHARE),
        "β MAE by level": starting("beta_mae ", str, _ERROR),
    }
    evaluation, seeds = trials[0].evaluation, len({trial.seed for trial in trials})
    parts = [
        "# Comparison",
        f"{len(evaluation.levels)} test images, of which {int(evaluation.seen.sum())} show a room or camera that is "
        f"also in training. Mean ± standard deviation over {seeds} seed{'s' * (seeds > 1)}, on "
        f"{trials[0].outcome.device}. Choose between rows by the validation figures, not by the test figures.",
        f"## Overall\n\n{_table(groups, _OVERALL)}",
        _constant(evaluation),
        *(f"## {title}\n\n{table}" for title, shown in tables.items() if (table := _table(groups, shown))),
        *(f"![{name}]({name})" for name in _draw(out, groups)),
    ]
    write_output(out / "tables.md", "\n\n".join(parts) + "\n")


def _constant(evaluation: Evaluation) -> str:
    """What a model has to beat."""
    baseline = evaluation.summary()["baseline"]
    text = "Always giving level {level} has an accuracy of {accuracy:.1%}.".format(**baseline)
    if evaluation.metres:
        text += " Always giving {visibility_m:,.0f} m has a log error of {log_mae:.3f}.".format(**baseline)
        text += f" Fog is under {evaluation.fog_below:,g} m"
        text += f", and always calling it has a CSI of {baseline['csi']:.3f}." if baseline["calls_fog"] else "."
    return text


def _table(groups: Mapping[Entry, list[Trial]], shown: Mapping[str, tuple[str, str]]) -> str:
    """Markdown, without the columns that no run has a figure for."""
    columns = {
        title: [_mean_and_spread([trial.measures.get(name) for trial in group], form) for group in groups.values()]
        for name, (title, form) in shown.items()
    }
    columns = {"Run": list(map(str, groups))} | {title: cells for title, cells in columns.items() if any(cells)}
    lines = [list(columns), ["---"] * len(columns), *zip(*columns.values(), strict=True)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if len(columns) > 1 else ""


def _mean_and_spread(values: list[Any], form: str) -> str:
    if None in values:
        return ""
    mean = form.format(statistics.mean(values))
    if len(values) == 1:
        return mean
    spread = statistics.stdev(values)
    return f"{mean} ± {100 * spread:.1f}" if form == _SHARE else f"{mean} ± {spread:.1g}"


def _draw(out: Path, groups: Mapping[Entry, list[Trial]]) -> list[str]:
    """Draw the figures that this grid has the data for, from each entry's first seed, and return their names."""
    from . import plots

    curves, fractions, scores, within_levels = _PICTURES
    largest = max(entry.train_fraction for entry in groups)
    firsts = [group[0] for entry, group in groups.items() if entry.train_fraction == largest][:_MOST_PANELS]
    figures = {scores: plots.plot_scores({str(trial.entry): trial.evaluation for trial in firsts})}
    if logs := {str(trial.entry): trial.log for trial in firsts if trial.has_epochs}:
        figures[curves] = plots.plot_curves(logs)
    if trial := next((trial for trial in firsts if trial.measures["beta_mae"] is not None), None):
        figures[within_levels] = plots.plot_within_levels(trial.evaluation, str(trial.entry))
    if any(entry.train_fraction != largest for entry in groups):
        in_metres = all(group[0].evaluation.metres for group in groups.values())
        measure = "log_mae" if in_metres else "accuracy"
        lines: dict[str, dict[float, float]] = {}
        for entry, group in groups.items():
            points = lines.setdefault(str(entry._replace(train_fraction=1)), {})
            points[entry.train_fraction] = statistics.mean(trial.measures[measure] for trial in group)
        figures[fractions] = plots.plot_fractions(lines, f"test {_OVERALL[measure][0].lower()}")
    for name in _PICTURES:
        if name in figures:
            with writing_output(out / name) as partial:
                figures[name].savefig(partial)
        else:  # an earlier grid's picture must not pass for this one's
            (out / name).unlink(missing_ok=True)
    return [name for name in _PICTURES if name in figures]
