"""Scores in metres of visibility, where a label may be a bound."""

import math
from bisect import bisect_left, bisect_right
from typing import Any, NamedTuple, Self

import numpy as np

from hazesynth.dataset.levels import beta_for

CLEAREST = 300_000.0  # metres, about the reach of pure air: β = 0 would otherwise make an error infinite
MEASURES = ("log_mae", "median_factor", "fog_found", "false_alarms", "csi")
_RANGE_EDGES = (0, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 20_000, math.inf)


def metres_of(betas: np.ndarray, contrast: float) -> np.ndarray:
    """The visibility for each β per metre. Rounding keeps a reading such as 1000 m on its side of a threshold."""
    with np.errstate(divide="ignore"):
        return np.round(beta_for(1, contrast) / betas.astype(np.float64), 6)


class Visibilities(NamedTuple):
    """Labels and estimates in metres, a row an image."""

    near: np.ndarray  # the label lies from `near` to `far`: they are equal for a reading, and 0 or inf ends a bound
    far: np.ndarray
    estimate: np.ndarray
    interval: np.ndarray  # N×2, the near end first; NaN where the model has none

    @classmethod
    def of(cls, labels: np.ndarray, estimates: np.ndarray, intervals: np.ndarray, contrast: float) -> Self:
        """From β per metre: N×2 labels as (lowest, highest), N estimates, and N×2 intervals as (foggy, clear)."""
        far, near = metres_of(labels, contrast).T
        estimate, interval = (np.minimum(metres_of(betas, contrast), CLEAREST) for betas in (estimates, intervals))
        return cls(np.minimum(near, CLEAREST), far, estimate, interval)

    def at(self, chosen: np.ndarray) -> Self:
        return type(self)(*(values[chosen] for values in self))

    @property
    def label(self) -> np.ndarray:
        """Each label's number: the reading, or the bound's finite end."""
        return np.where(self.near > 0, self.near, self.far)

    def errors(self) -> np.ndarray:
        """ln(estimate / truth). An estimate on the true side of a bound has no error."""
        return np.log(self.estimate / np.clip(self.estimate, self.near, self.far))

    def sides(self, fog_below: float) -> tuple[np.ndarray, np.ndarray]:
        """Which labels say fog, and which say clear. A bound that reaches across the threshold says neither."""
        clear = self.near >= fog_below
        return (self.far <= fog_below) & ~clear, clear

    def best_constant(self) -> float:
        """The one answer with the least mean |log error|, which is a median of all the labels' ends."""
        ends = np.sort(np.concatenate([self.near, self.far]))
        return float(np.clip(ends[len(self.near) - 1], self.label.min(), self.label.max()))

    def ranges(self) -> dict[tuple[float, float], np.ndarray]:
        """The indices of the images in each range of the truth. A bound's range reaches as far as the bound does."""
        members: dict[tuple[float, float], list[int]] = {}
        for index, (near, far) in enumerate(zip(self.near, self.far, strict=True)):
            first = bisect_right(_RANGE_EDGES, near) - 1
            last = max(bisect_left(_RANGE_EDGES, far), first + 1)
            members.setdefault((_RANGE_EDGES[first], _RANGE_EDGES[last]), []).append(index)
        return {ends: np.array(members[ends]) for ends in sorted(members)}

    def measures(self, fog_below: float, whole: "Visibilities | None" = None) -> dict[str, Any]:
        """Every score, with those of the best constant answer for `whole`, by default these images, as "baseline"."""
        whole = self if whole is None else whole
        fog, clear = self.sides(fog_below)
        called = self.estimate < fog_below
        constant = whole.best_constant()
        calls_fog = bool(whole.sides(fog_below)[0].any())  # any other constant call has a CSI of 0
        baseline: dict[str, Any] = {"visibility_m": constant, "calls_fog": calls_fog}
        baseline |= self._replace(estimate=np.full(len(fog), constant))._error_measures()
        baseline |= _fog_measures(fog, clear, np.full(len(fog), calls_fog))
        counts = {
            "found": fog & called,
            "missed": fog & ~called,
            "false_alarms": clear & called,
            "rightly_clear": clear & ~called,
            "unsettled": ~fog & ~clear,
        }
        return {
            **self._error_measures(),
            **_fog_measures(fog, clear, called),
            "baseline": baseline,
            "median_ratio": math.exp(np.median(self.errors())),
            "called_fog": float(called.mean()),
            "fog_counts": {name: int(chosen.sum()) for name, chosen in counts.items()},
            "images_of_bounds": int((self.near < self.far).sum()),
            **self._interval_measures(""),
            **self.at(fog)._interval_measures("_in_fog"),
        }

    def _error_measures(self) -> dict[str, float]:
        errors = np.abs(self.errors())
        return {"log_mae": float(errors.mean()), "median_factor": math.exp(np.median(errors))}

    def _interval_measures(self, suffix: str) -> dict[str, float | None]:
        coverage = factor = None
        if len(self.interval) and np.isfinite(self.interval).all():
            low, high = self.interval.T
            coverage = float(((low <= self.far) & (self.near <= high)).mean())
            factor = float(np.median(high / low))
        return {f"interval_coverage{suffix}": coverage, f"interval_factor{suffix}": factor}


def _fog_measures(fog: np.ndarray, clear: np.ndarray, called: np.ndarray) -> dict[str, float | None]:
    found, false_alarms = fog & called, clear & called
    return {
        "fog_found": _share(found, fog),
        "false_alarms": _share(false_alarms, clear),
        "csi": _share(found, fog | false_alarms),
    }


def _share(part: np.ndarray, whole: np.ndarray) -> float | None:
    return float(part.sum() / whole.sum()) if whole.any() else None
