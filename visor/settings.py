"""Every choice that shapes a run. This module imports no torch, so that `--help` can list the choices."""

import math
from dataclasses import dataclass, fields
from typing import get_type_hints

from hazesynth.errors import InputError

PRESET_NAMES = ("paper", "fast", "best")
BACKBONE_NAMES = ("ferm", "vgg16", "alexnet", "scnn", "visnet", "tiny", "small", "fognet", "resnet18")
PAPER_METHODS = ("visor", "classification", "mocnn", "cnnpor", "regression")
METHOD_NAMES = (*PAPER_METHODS, "interval")

_CHOICES = {"preset": PRESET_NAMES, "backbone": BACKBONE_NAMES, "method": METHOD_NAMES}
_RANGES = {
    "epochs": (1, 100_000),
    "least_steps": (0, 10**9),
    "batch_size": (2, 1024),
    "learning_rate": (1e-9, 1),
    "cluster_weight": (0, 1000),
    "neighbours": (1, 1000),
    "anchors": (0, 1),
    "train_fraction": (0.001, 1),
    "seed": (0, 2**63 - 1),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Make these with `visor.preset`. A run resumes only with the settings that it began with."""

    preset: str
    backbone: str
    method: str
    epochs: int
    least_steps: int = 0  # a small set gets more epochs, so that it takes this many steps
    batch_size: int
    learning_rate: float
    cluster_weight: float = 0.001  # the paper's λ
    neighbours: int = 5  # the paper's k
    anchors: float = 0.1  # the share of training images whose β the map may see
    train_fraction: float = 1.0
    fresh_fog: bool = False
    remember_scenes: bool = False
    init: str | None = None  # the run whose weights this one starts from
    seed: int = 0

    def __post_init__(self) -> None:
        kinds = get_type_hints(Settings)
        for field in fields(self):
            name, value = field.name, getattr(self, field.name)
            words = name.replace("_", " ")
            if not isinstance(value, int | float if kinds[name] is float else kinds[name]):
                raise InputError(f"{words} cannot be {value!r}")
            if name in _CHOICES and value not in _CHOICES[name]:
                raise InputError(f"{words} must be one of {', '.join(_CHOICES[name])}, not {value!r}")
            if name in _RANGES and not _RANGES[name][0] <= value <= _RANGES[name][1]:
                raise InputError(f"{words} must be {_RANGES[name][0]} to {_RANGES[name][1]}, not {value}")

    @property
    def follows_paper(self) -> bool:
        """Whether to train as the paper does: its optimiser, on every image as it is, keeping the last epoch."""
        return self.preset == "paper"

    def epoch_count(self, steps_an_epoch: int) -> int:
        return max(self.epochs, math.ceil(self.least_steps / steps_an_epoch))
