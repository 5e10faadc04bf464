"""A model's estimates beside the truth, and every measure of them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from hazesynth._io.files import StrPath
from hazesynth._io.outputs import check_output, writing_output
from hazesynth.errors import InputError

from ..data.scale import FogScale
from ..inference.model import FLAGS, Estimates
from .metres import MEASURES, Visibilities
from .metrics import cumulative_accuracy, level_metrics

FOG_BELOW = 1000.0  # metres: the meteorological definition of fog
# In widths of a level. On INDF these are the paper's tolerances of β, 0.05 to 0.4.
_TOLERANCES = (0.1, 0.2, 0.3, 0.4, 0.6, 0.8)
_WORST_COUNT = 5


class Frame(NamedTuple):
    """Where an image is from."""

    dataset: str
    key: str
    name: str | None  # of the imported photo, or of the clear frame
    camera: str | None
    time: str | None


@dataclass(frozen=True)
class Evaluation:
    """A model's estimates beside the truth, a row an image."""

    scale: FogScale  # the model's, on which the estimates' positions lie
    estimates: Estimates
    levels: Tensor
    betas: Tensor  # NaN where the set has none, or only a bound
    seen: Tensor  # whether the image's room or camera also occurs in training
    seen_frames: Tensor  # whether its very frame does, under any fog
    frames: Sequence[Frame]
    view: FogScale  # holds the levels that `levels` and the estimates' levels are cut into
    metres: Visibilities | None = None  # where both the labels and the model give them
    fog_below: float = FOG_BELOW

    @property
    def estimated_betas(self) -> Tensor:
        """NaN where the model has none."""
        return self.scale.beta(self.estimates.position)

    @cached_property
    def withheld(self) -> np.ndarray:
        """Whether `predict` gives each image no number. Every measure counts these images too."""
        return self.estimates.withheld().numpy()

    def summary(self) -> dict[str, Any]:
        """Every measure, overall and for parts of the images. Those that the labels cannot support are None."""
        overall = self._measures(np.arange(len(self.levels)))
        by_level = [
            {"level": level, **self._level_measures(np.flatnonzero(self.levels.numpy() == level))}
            for level in self.levels.unique().tolist()
        ]
        by_camera = [
            {"camera": camera, "dataset": dataset, **self._measures(chosen)}
            for (dataset, camera), chosen in self.parts("dataset", "camera").items()
            if camera
        ]
        reasons = zip(FLAGS, self.estimates.flags.sum(0).tolist(), strict=True)
        return overall | {
            "fog_below": self.fog_below if self.metres else None,
            "beta_unit": None if overall["beta_mae"] is None else self.scale.beta_unit,
            "level_edges": self.view.levels.edges,
            "images_of_seen_groups": int(self.seen.sum()),
            "images_of_seen_frames": int(self.seen_frames.sum()),
            "images_remembered": int(self.estimates.remembered.sum()),
            "withheld_reasons": {reason: count for reason, count in reasons if count},
            "by_level": by_level,
            "by_set": [{"dataset": name, **self._measures(part)} for (name,), part in self.parts("dataset").items()],
            "by_camera": by_camera,
            "by_range": self._by_range(self.metres) if self.metres else [],
            "worst": self._worst(self.metres) if self.metres else [],
        }

    def plot(self, path: StrPath) -> None:
        """Draw the estimates against the truth in a .png, .pdf or .svg file."""
        from .metre_plots import plot_metres
        from .plots import plot_evaluation

        check_picture(path := Path(path))
        with writing_output(path) as partial:
            (plot_metres if self.metres else plot_evaluation)(self).savefig(partial)

    def parts(self, *fields: str) -> dict[tuple[Any, ...], np.ndarray]:
        """The indices of the images that share each set of values of these fields of `Frame`."""
        members = defaultdict(list)
        for index, frame in enumerate(self.frames):
            members[tuple(getattr(frame, field) for field in fields)].append(index)
        return {values: np.array(indices) for values, indices in members.items()}

    def _measures(self, chosen: np.ndarray) -> dict[str, Any]:
        """Those of some images, beside the constant answers that are best for these images alone."""
        measures: dict[str, Any] = dict.fromkeys(MEASURES) | {"baseline": {}} | self._level_measures(chosen)
        if self.metres:
            measures |= self._metre_measures(self.metres, chosen)
        counts = self.levels[chosen].bincount()
        measures["baseline"] |= {"level": int(counts.argmax()), "accuracy": int(counts.max()) / len(chosen)}
        return measures | {"images_withheld": int(self.withheld[chosen].sum())}

    def _metre_measures(
        self, metres: Visibilities, chosen: np.ndarray, whole: Visibilities | None = None
    ) -> dict[str, Any]:
        part = metres.at(chosen)
        fog_withheld = part.sides(self.fog_below)[0] & self.withheld[chosen]
        return part.measures(self.fog_below, whole) | {"fog_images_withheld": int(fog_withheld.sum())}

    def _by_range(self, metres: Visibilities) -> list[dict[str, Any]]:
        """The baseline is that of all the images, since no constant knows which range an image is in."""
        return [
            {"from_m": near, "to_m": far, "images": len(chosen), "images_withheld": int(self.withheld[chosen].sum())}
            | self._metre_measures(metres, chosen, whole=metres)
            for (near, far), chosen in metres.ranges().items()
        ]

    def _worst(self, metres: Visibilities) -> list[dict[str, Any]]:
        errors, labels = np.abs(metres.errors()), metres.label
        return [
            self.frames[index]._asdict()
            | {
                "true_m": float(labels[index]),
                "bound": "<" if metres.near[index] == 0 else ">" if metres.far[index] == math.inf else None,
                "estimated_m": float(metres.estimate[index]),
                "factor": math.exp(errors[index]),
                "flags": [flag for flag, raised in zip(FLAGS, self.estimates.flags[index], strict=True) if raised],
            }
            for index in np.argsort(-errors, kind="stable")[:_WORST_COUNT]
            if errors[index] > 0
        ]

    def _level_measures(self, chosen: np.ndarray) -> dict[str, Any]:
        measures: dict[str, Any] = {"images": len(chosen)}
        measures |= level_metrics(self.estimates.level[chosen], self.levels[chosen])
        measures |= dict.fromkeys(["beta_mae", "cumulative_accuracy", "accuracy_from_beta", "interval_coverage"])
        estimates = self.scale.beta(self.estimates.position[chosen])
        errors = (estimates - self.betas[chosen]).abs()
        if (known := errors.isfinite()).any():
            from_beta = self.view.level(self.view.position(estimates[known]))
            measures["beta_mae"] = float(errors[known].mean())
            measures["cumulative_accuracy"] = cumulative_accuracy(errors[known], _tolerances(self.view))
            measures["accuracy_from_beta"] = level_metrics(from_beta, self.levels[chosen][known])["accuracy"]
            highest, lowest = self.scale.beta(self.estimates.interval[chosen][known]).unbind(1)
            if torch.isfinite(lowest).all():
                truths = self.betas[chosen][known]
                measures["interval_coverage"] = float(((lowest <= truths) & (truths <= highest)).double().mean())
        return measures


def check_picture(path: Path) -> None:
    """Refuse a path that cannot take a plot."""
    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"{path}: a picture's name must end in .png, .pdf or .svg")
    check_output(path)


def _tolerances(scale: FogScale) -> list[float]:
    widths = [high - low for low, high in scale.beta_bounds or () if math.isfinite(high)]
    return [float(f"{share * np.median(widths):.2g}") for share in _TOLERANCES] if widths else []
