"""Pictures of runs, after the paper's Figures 7 to 10."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .metrics import level_metrics

if TYPE_CHECKING:
    from .results import Evaluation

_MOST_ACROSS = 3
_MOST_NUMBERED_LEVELS = 12


def plot_curves(logs: Mapping[str, Sequence[Mapping[str, float]]]) -> Figure:
    """Training loss by epoch, and validation accuracy if there was a validation set."""
    titles = {"loss": "training loss", "accuracy": "validation accuracy"}
    columns = [name for name in titles if any(name in log[0] for log in logs.values())]
    figure, panels = _panels(len(columns))
    for panel, name in zip(panels, columns, strict=True):
        for label, log in logs.items():
            panel.plot([row["epoch"] for row in log], [row.get(name, math.nan) for row in log], ".-", label=label)
        panel.set(xlabel="epoch", ylabel=titles[name])
    if any(logs):
        panels[-1].legend(fontsize="small")
    return figure


def plot_fractions(scores: Mapping[str, Mapping[float, float]], measure: str) -> Figure:
    """A measure of the test images, by the share of the training images used."""
    figure, (panel,) = _panels(1)
    for label, points in scores.items():
        panel.plot(*zip(*sorted(points.items()), strict=True), "o-", label=label)
    panel.set(xlabel="share of the training images", ylabel=measure)
    panel.legend(fontsize="small")
    return figure


def plot_scores(evaluations: Mapping[str, "Evaluation"]) -> Figure:
    """Each image's raw score against its true β, or against its level where there is no β."""
    figure, panels = _panels(len(evaluations))
    for panel, (label, evaluation) in zip(panels, evaluations.items(), strict=True):
        _scatter(panel, evaluation, evaluation.estimates.score.numpy())
        panel.set(title=label, ylabel="score")
    return figure


def plot_within_levels(evaluation: "Evaluation", label: str) -> Figure:
    """Estimated against true β, a panel a level: does the model keep the order that no label gave it?"""
    levels = evaluation.levels.unique().tolist()[:18]
    figure, panels = _panels(len(levels), height=2.4)
    figure.suptitle(label)
    for panel, level in zip(panels, levels, strict=True):
        chosen = evaluation.levels == level
        panel.scatter(evaluation.betas[chosen].numpy(), evaluation.estimated_betas[chosen].numpy(), 6)
        panel.axline((float(evaluation.betas[chosen].nan_to_num().max()),) * 2, slope=1, color="grey", lw=1)
        panel.set(title=f"level {level}", xlabel="true β", ylabel="estimated β")
    return figure


def plot_evaluation(evaluation: "Evaluation") -> Figure:
    """The confusion of levels, beside each image's estimate against the truth."""
    betas = evaluation.estimated_betas
    figure, (confusion, scatter) = _panels(2)
    draw_confusion(confusion, evaluation)
    if betas.isfinite().all():
        _scatter(scatter, evaluation, betas.numpy())
        scatter.set(ylabel="estimated β", yscale="log" if evaluation.scale.logarithmic else "linear")
    else:
        _scatter(scatter, evaluation, evaluation.estimates.score.numpy())
        scatter.set(ylabel="score")
    return figure


def draw_confusion(panel: Axes, evaluation: "Evaluation") -> None:
    """Shaded by the share of each true level, so that rare fog shows beside many clear images."""
    count, truths, estimates = evaluation.view.levels.count, evaluation.levels, evaluation.estimates.level
    edges = np.arange(count + 1) + 0.5
    counts = np.histogram2d(estimates.numpy(), truths.numpy(), (edges, edges))[0].astype(int)
    shares = counts / np.maximum(counts.sum(0), 1)
    panel.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1)
    if count <= _MOST_NUMBERED_LEVELS:
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.6 else "black"
            panel.text(column + 1, row + 1, counts[row, column], color=colour, ha="center", va="center", size="small")
    panel.locator_params(integer=True)
    accuracy = level_metrics(estimates, truths)["accuracy"]
    panel.set(xlabel="true level", ylabel="estimated level", title=f"accuracy {accuracy:.1%}")


def _scatter(panel: Axes, evaluation: "Evaluation", values: np.ndarray) -> None:
    scale, has_beta = evaluation.scale, evaluation.scale.beta_unit and evaluation.betas.isfinite().any()
    truths = evaluation.betas if has_beta else evaluation.levels
    panel.scatter(truths.numpy(), values, 6, evaluation.levels.numpy(), cmap="viridis")
    panel.set_xlabel(f"true β, {scale.beta_unit}" if has_beta else "true level", parse_math=False)
    panel.set_xscale("log" if has_beta and scale.logarithmic else "linear")


def _panels(count: int, height: float = 3.4) -> tuple[Figure, list[Axes]]:
    across = min(count, _MOST_ACROSS)
    down = math.ceil(count / across)
    figure = Figure((1.25 * height * across, height * down), dpi=90, layout="constrained")
    return figure, [figure.add_subplot(down, across, index + 1) for index in range(count)]
