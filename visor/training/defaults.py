"""Filling in the settings that the user leaves out."""

from pathlib import Path
from typing import Any

from hazesynth._io.files import StrPath
from hazesynth._runtime.parallel import Note
from hazesynth.errors import InputError

from ..backbones.pretrained import fetch
from ..config import Settings
from ..errors import WeightsError
from ..hardware import device_type
from ..presets import DEFAULT, PRESETS, VARIANTS, WITHOUT_WEIGHTS
from ..registry import BACKBONES, METHODS
from ..runs.folder import RunFolder


def preset(name: str | None = None, *, device: str | None = None, note: Note = str, **changes: Any) -> Settings:
    """A preset's settings, with changes.

    Parameters
    ----------
    name : "standard", "best", "fast" or "paper". By default that of the run in `init`, or else "standard"; but "fast"
        with another backbone, or where the pretrained weights cannot be had.
    device : Where the run will train, as for `visor.train`. It decides whether `dinov2` is tuned or frozen.
    note : Told if the default falls back to "fast".
    changes : Values for any fields of `Settings`; None is no change. `backbone` and `method` may be classes of your
        own, derived from `visor.Backbone` and `visor.Method`.
    """
    changes = {field: value for field, value in changes.items() if value is not None}
    for field, registry in (("backbone", BACKBONES), ("method", METHODS)):
        if field in changes:
            changes[field] = registry.name_of(changes[field])
    if "weights" in changes:
        changes["weights"] = _folder_or_name(changes["weights"])
    if "init" in changes:
        changes["init"] = str(Path(changes["init"]).resolve())
        earlier = RunFolder(changes["init"]).finished_record().settings
        name = name or earlier.preset
        if changes.setdefault("backbone", earlier.backbone) == earlier.backbone:
            changes = {"weights": earlier.weights, "backbone_options": earlier.backbone_options} | changes
    name = name or _default_name(changes, note)
    if name not in PRESETS:
        raise InputError(f"preset must be one of {', '.join(PRESETS)}, not {name!r}")
    return _settings(name, changes, device_type(device))


def _folder_or_name(weights: StrPath) -> str:
    """A folder becomes an absolute path, which no name on the hub is."""
    folder = Path(weights)
    if folder.exists() or not isinstance(weights, str) or weights.startswith("."):
        return str(folder.resolve())
    return weights


def _default_name(changes: dict[str, Any], note: Note) -> str:
    backbone = PRESETS[DEFAULT]["backbone"]
    if changes.get("backbone", backbone) != backbone:
        return WITHOUT_WEIGHTS
    weights = BACKBONES[backbone].pretrained
    if weights and not changes.keys() & {"backbone", "weights", "frozen"}:  # what is asked for is never replaced
        try:
            fetch(weights)
        except WeightsError as error:
            note(f"Preset {WITHOUT_WEIGHTS} stands in for {DEFAULT}, and is less accurate: {error}.")
            return WITHOUT_WEIGHTS
    return DEFAULT


def _settings(name: str, changes: dict[str, Any], device: str) -> Settings:
    """The user's changes overrule the backbone's defaults, and those the preset."""
    backbone_name = changes.get("backbone", PRESETS[name]["backbone"])
    backbone = BACKBONES[backbone_name]
    values: dict[str, Any] = {"preset": name} | PRESETS[name] | VARIANTS.get((name, backbone_name), {})
    values["learning_rate"] = min(values["learning_rate"], backbone.highest_rate)
    values |= {"weights": backbone.pretrained} | backbone.defaults(values | changes, device)
    if "epochs" in changes:
        values |= {"least_steps": 0, "most_steps": None}
    options = backbone.Options(**values.get("backbone_options", {}) | changes.get("backbone_options", {}))
    values |= changes | {"backbone_options": options.model_dump(mode="json")}
    settings = Settings(**values)

    METHODS.require(settings.method)
    if settings.weights and not backbone.pretrained:
        raise InputError(f"{backbone_name} takes no pretrained weights; --init starts from another run's")
    if settings.frozen and not backbone.can_freeze:
        raise InputError(f"{backbone_name} has no part to freeze")
    return settings
