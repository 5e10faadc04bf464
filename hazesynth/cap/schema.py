"""What a theta file may hold. This loads pydantic, so the built-in models do without it."""

from typing import Annotated, Any

from pydantic import Field, field_validator

from .._runtime.validation import Model, Number, Whole
from ..errors import InputError
from .models import FEATURE_COUNT, FORMAT_VERSION

MAX_UNITS = 512  # in all of a context model's networks
_LARGEST = 1e6  # past this a parameter could overflow float32

Parameter = Annotated[Number, Field(ge=-_LARGEST, le=_LARGEST)]
Matrix = Annotated[list[list[Parameter]], Field(min_length=2)]


class ThetaFile(Model):
    format_version: Annotated[Number, Field(ge=1)] = 1

    @field_validator("format_version")
    @classmethod
    def _is_readable(cls, version: float) -> float:
        if version > FORMAT_VERSION:
            raise InputError(f"{version:g} is newer than this release reads; upgrade hazesynth")
        return version


class LinearFile(ThetaFile):
    theta: Annotated[list[Parameter], Field(min_length=3, max_length=3)]
    sigma: Parameter | None = None
    beta: Annotated[Number, Field(ge=0, le=_LARGEST)] = 1.0


class ContextFile(ThetaFile):
    networks: Annotated[list[list[Matrix]], Field(min_length=1)]
    frida2_scenes: tuple[Whole, ...] = ()

    @field_validator("networks")
    @classmethod
    def _lead_to_one_depth(cls, networks: list[list[Matrix]]) -> list[list[Matrix]]:
        for layers in networks:
            if any(len(row) != len(layer[0]) for layer in layers for row in layer):
                raise InputError("a layer's rows differ in length")
            inputs = [len(layer) - 1 for layer in layers]
            outputs = [len(layer[0]) for layer in layers]
            if [*inputs, 1] != [FEATURE_COUNT, *outputs]:
                raise InputError(f"each network's layers must lead from {FEATURE_COUNT} features to 1 depth")
        if sum(len(layer[0]) for layers in networks for layer in layers) > MAX_UNITS:
            raise InputError(f"past the limit of {MAX_UNITS} units")
        return networks


def checked_fields(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields of a linear or a context model, with defaults filled in."""
    ThetaFile(format_version=fields.get("format_version", 1))  # first, since a newer file may have any keys
    if "networks" in fields:  # format 1 allows other keys beside these
        return ContextFile(**{key: fields[key] for key in ContextFile.model_fields if key in fields}).model_dump()
    return LinearFile(**fields).model_dump()
