"""The content of run.json."""

from operator import index
from typing import Any

from pydantic import Field, field_serializer, field_validator

from hazesynth._runtime.validation import Model
from hazesynth.dataset.levels import Levels

from ..backbones.pretrained import Source
from ..config import Settings
from ..data.scale import FogScale


class Outcome(Model):
    """How training went."""

    start: str  # the weights that it began with, in words
    device: str
    epochs: int
    kept_epoch: int
    seconds: float
    training_images: int
    validation_images: int
    validation: dict[str, float]  # the network's scores on those, if any
    identities: list[str] = Field(repr=False)  # of every frame and group that it, or a run before it, has seen


class SetUsed(Model):
    """A dataset that a run trained on."""

    path: str
    fingerprint: str


class Record(Model):
    """A run is finished once it has an outcome."""

    settings: Settings
    datasets: list[SetUsed] = Field(min_length=1)
    levels: Levels
    beta_unit: str | None
    trunk: Source | None = None
    outcome: Outcome | None = None

    @property
    def scale(self) -> FogScale:
        return FogScale(self.levels, self.beta_unit)

    @field_serializer("levels")
    def _write_levels(self, levels: Levels) -> dict[str, Any]:
        return levels.to_json() | {"contrast": levels.contrast}

    @field_validator("levels", mode="plain")
    @classmethod
    def _read_levels(cls, levels: Any) -> Levels:
        if isinstance(levels, Levels):
            return levels
        return Levels.from_json(levels | {"count": index(levels["count"])}, float(levels["contrast"]))
