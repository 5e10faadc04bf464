"""Pictures of estimates in metres: against the truth, and over time."""

import math
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from .metres import Visibilities
from .plots import draw_confusion

if TYPE_CHECKING:
    from .results import Evaluation

_MOST_TIMELINES = 6
_MOST_TICKS = 14
_LONGEST_STEP = 4  # a pause is drawn as no more than this many of the usual steps between frames
_ESTIMATE, _WITHHELD = "tab:blue", "tab:red"


def plot_metres(evaluation: "Evaluation") -> Figure:
    """The scatter and the confusion of levels, above a timeline for each of the first cameras that have times."""
    metres, withheld = evaluation.metres, evaluation.withheld
    assert metres is not None
    timelines = _timelines(evaluation)
    shown = list(timelines.items())[:_MOST_TIMELINES]
    figure = Figure((11, 4.6 + 2.8 * len(shown)), dpi=90, layout="constrained")
    grid = figure.add_gridspec(1 + len(shown), 2, height_ratios=[4.6] + [2.8] * len(shown))
    draw_scatter(figure.add_subplot(grid[0, 0]), evaluation)
    draw_confusion(figure.add_subplot(grid[0, 1]), evaluation)
    for row, (title, (indices, times)) in enumerate(shown, 1):
        panel = figure.add_subplot(grid[row, :])
        _draw_timeline(panel, metres.at(indices), withheld[indices], times, evaluation.fog_below)
        panel.set_title(title, parse_math=False, loc="left", fontsize="medium")
    if len(timelines) > len(shown):
        figure.supxlabel(f"The first {len(shown)} of {len(timelines)} cameras", fontsize="medium")
    return figure


def draw_scatter(panel: Axes, evaluation: "Evaluation") -> None:
    """Estimated against true metres. A bound is a triangle that points to its true side."""
    metres, withheld = evaluation.metres, evaluation.withheld
    assert metres is not None
    for marker, chosen in zip("o<>", _kinds(metres), strict=True):
        colours = np.where(withheld[chosen], _WITHHELD, _ESTIMATE)
        panel.scatter(metres.label[chosen], metres.estimate[chosen], 12, colours, marker=marker, alpha=0.5, lw=0)
    values = np.concatenate([metres.label, metres.estimate, [evaluation.fog_below]])
    limits = (values.min() / 1.3, values.max() * 1.3)
    panel.plot(limits, limits, color="grey", lw=1)
    for line in (panel.axhline, panel.axvline):
        line(evaluation.fog_below, color="grey", lw=1, ls=":")
    panel.set(xscale="log", yscale="log", xlim=limits, ylim=limits, xlabel="true visibility, m", ylabel="estimate, m")
    red = "; red is withheld" if withheld.any() else ""
    panel.set_title(f"mean |log error| {np.abs(metres.errors()).mean():.3f}{red}")
    _plain_ticks(panel.xaxis, limits)
    _plain_ticks(panel.yaxis, limits)


def places_in_time(times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A place for each of some sorted times, with long pauses cut short; and the indices of the times after those."""
    steps = np.diff(times).astype(float)
    usual = np.median(steps[steps > 0]) if steps.any() else 1
    places = np.concatenate([[0], np.minimum(steps / usual, _LONGEST_STEP).cumsum()])
    return places, 1 + np.flatnonzero(steps > _LONGEST_STEP * usual)


def _timelines(evaluation: "Evaluation") -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """By its title, each camera's images that have a time, in order: their indices, and those times."""
    times = np.array([_clock_time(frame.time) for frame in evaluation.frames], "datetime64[ms]")
    timelines = {}
    for (dataset, camera), indices in evaluation.parts("dataset", "camera").items():
        timed = indices[~np.isnat(times[indices])]
        if len(timed) > 1:
            timed = timed[times[timed].argsort(kind="stable")]
            title = Path(dataset).resolve().name + (f", camera {camera}" if camera else "")
            timelines[title if title not in timelines else f"{title} ({dataset})"] = timed, times[timed]
    return timelines


def _clock_time(text: str | None) -> datetime | None:
    try:
        return datetime.fromisoformat(text or "").replace(tzinfo=None)
    except ValueError:
        return None


def _draw_timeline(
    panel: Axes, metres: Visibilities, withheld: np.ndarray, times: np.ndarray, fog_below: float
) -> None:
    places, resumes = places_in_time(times)
    if np.isfinite(metres.interval).all():
        width = float(np.clip(600 / (places[-1] + 1), 0.3, 8))  # in points, so that neighbours nearly touch
        panel.vlines(places, *metres.interval.T, color=_ESTIMATE, alpha=0.18, lw=width, label="90% interval")
    for marker, label, chosen in zip(".v^", ("truth", "truth is under", "truth is over"), _kinds(metres), strict=True):
        if chosen.any():
            panel.plot(places[chosen], metres.label[chosen], marker, color="black", ms=4, label=label)
    for colour, label, chosen in ((_ESTIMATE, "estimate", ~withheld), (_WITHHELD, "withheld", withheld)):
        if chosen.any():
            panel.plot(places[chosen], metres.estimate[chosen], ".", color=colour, ms=4, label=label)
    panel.axhline(fog_below, color="grey", lw=1, ls=":")
    pauses = places[resumes] - _LONGEST_STEP / 2
    panel.vlines(pauses, 0, 1, transform=panel.get_xaxis_transform(), color="lightgrey", lw=0.6, zorder=0)

    ticks = _ticks(places, resumes)
    labels = [time.strftime("%Y-%m-%d\n%H:%M") for time in times[ticks].tolist()]
    panel.set_xticks(places[ticks], labels, fontsize="x-small")
    panel.set(yscale="log", ylabel="visibility, m", xlim=(-2, places[-1] + 2))
    _plain_ticks(panel.yaxis, panel.get_ylim())
    panel.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=6, fontsize="small", frameon=False, borderpad=0)


def _ticks(places: np.ndarray, resumes: np.ndarray) -> list[int]:
    """The images to label: those after a pause first, then any others that there is room for."""
    room = max(places[-1], 1) / _MOST_TICKS
    evenly = np.searchsorted(places, np.linspace(0, places[-1], _MOST_TICKS // 2))
    ticks = [0]
    for index in (*resumes, *evenly):
        if np.abs(places[ticks] - places[index]).min() >= room:
            ticks.append(int(index))
    return sorted(ticks)


def _kinds(metres: Visibilities) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which labels are readings, which are upper bounds, and which are lower bounds."""
    under, over = metres.near == 0, np.isinf(metres.far)
    return ~under & ~over, under, over


def _plain_ticks(axis: Axis, limits: tuple[float, float]) -> None:
    decades = math.log10(limits[1] / limits[0])
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 2.7 else (1,)))
    axis.set_major_formatter("{x:,g}")
    axis.set_minor_formatter(NullFormatter())
