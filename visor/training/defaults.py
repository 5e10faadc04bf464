"""Filling in the settings that the user leaves out."""

from pathlib import Path
from typing import Any

from hazesynth._io.files import StrPath
from hazesynth._runtime.parallel import Note
from hazesynth.dataset.layout import read_manifest
from hazesynth.dataset.levels import PER_METRE
from hazesynth.errors import InputError

from ..backbones.pretrained import fetch
from ..config import Settings
from ..data.sets import DatasetPaths, listed
from ..errors import WeightsError
from ..hardware import device_type
from ..presets import DEFAULT, FOR_METRES, FROZEN_VARIANTS, PRESETS, VARIANTS, WITHOUT_WEIGHTS
from ..registry import BACKBONES, METHODS
from ..runs.folder import RunFolder

_OF_STEPS = ("epochs", "batch_size", "learning_rate")
_ONLY_BY_STEPS = ("fresh_fog", "remember_scenes")


def preset(
    name: str | None = None,
    *,
    data: DatasetPaths | None = None,
    device: str | None = None,
    note: Note = str,
    **changes: Any,
) -> Settings:
    """A preset's settings, with changes.

    Parameters
    ----------
    name : "standard", "camera", "best", "fast" or "paper". By default that of the run in `init`; or else "camera" for
        `data` in metres, and "standard" for other data. It is "fast" with a backbone that neither has, or where the
        pretrained weights cannot be had.
    data : The dataset or datasets to train on.
    device : Where the run will train, as for `visor.train`. It decides whether `dinov2` is tuned or frozen.
    note : Told if the default falls back to "fast", or if a change has no effect.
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
        run = RunFolder(changes["init"])
        changes["init"] = run.name if run.is_builtin else str(run.path.resolve())
        earlier = run.finished_record().settings
        name = name or earlier.preset
        if changes.setdefault("backbone", earlier.backbone) == earlier.backbone:
            changes = {"weights": earlier.weights, "backbone_options": earlier.backbone_options} | changes
    name = name or _default_name(data, changes, note)
    if name not in PRESETS:
        raise InputError(f"preset must be one of {', '.join(PRESETS)}, not {name!r}")
    if name == FOR_METRES and changes.get("backbone") == PRESETS[DEFAULT]["backbone"]:
        changes["backbone"] = PRESETS[name]["backbone"]  # the same network, read as a camera needs
    settings = _settings(name, changes, device_type(device))
    unused = [field.replace("_", " ") for field in _OF_STEPS if field in changes]
    if unused and METHODS[settings.method].closed_form:
        note(f"Method {settings.method} is solved at once, so it has no use for {' or '.join(unused)}.")
    return settings


def _folder_or_name(weights: StrPath) -> str:
    """A folder becomes an absolute path, which no name on the hub is."""
    folder = Path(weights)
    if folder.exists() or not isinstance(weights, str) or weights.startswith("."):
        return str(folder.resolve())
    return weights


def _default_name(data: DatasetPaths | None, changes: dict[str, Any], note: Note) -> str:
    name = FOR_METRES if _suits_camera(data, changes) else DEFAULT
    backbone = PRESETS[name]["backbone"]
    if changes.get("backbone", backbone) not in (backbone, PRESETS[DEFAULT]["backbone"]):
        return WITHOUT_WEIGHTS
    weights = BACKBONES[backbone].pretrained
    if weights and not changes.keys() & {"backbone", "weights", "frozen"}:  # what is asked for is never replaced
        try:
            fetch(weights)
        except WeightsError as error:
            note(f"Preset {WITHOUT_WEIGHTS} stands in for {name}, and is less accurate: {error}.")
            return WITHOUT_WEIGHTS
    return name


def _suits_camera(data: DatasetPaths | None, changes: dict[str, Any]) -> bool:
    camera = PRESETS[FOR_METRES]
    if changes.get("backbone") == camera["backbone"] or changes.get("method") == camera["method"]:
        return True
    if data is None or "method" in changes or _by_steps(changes):
        return False
    return all(read_manifest(path).get("beta_unit") == PER_METRE for path in listed(data))


def _by_steps(changes: dict[str, Any]) -> bool:
    """Whether the changes ask for something that only training by gradient steps can give."""
    return any(changes.get(field) for field in _ONLY_BY_STEPS) or changes.get("frozen") is False


def _settings(name: str, changes: dict[str, Any], device: str) -> Settings:
    """The user's changes overrule the backbone's defaults, and those the preset."""
    backbone_name = changes.get("backbone", PRESETS[name]["backbone"])
    backbone = BACKBONES[backbone_name]
    values: dict[str, Any] = {"preset": name} | PRESETS[name] | VARIANTS.get((name, backbone_name), {})
    values["learning_rate"] = min(values["learning_rate"], backbone.highest_rate)
    values |= {"weights": backbone.pretrained} | backbone.defaults(values | changes, device)
    if (values | changes).get("frozen"):
        variant = FROZEN_VARIANTS.get((name, backbone_name), {})
        values |= variant | {
            "backbone_options": values.get("backbone_options", {}) | variant.get("backbone_options", {})
        }
    if "epochs" in changes:
        values |= {"least_steps": 0, "most_steps": None}
    options = backbone.Options(**values.get("backbone_options", {}) | changes.get("backbone_options", {}))
    values |= changes | {"backbone_options": options.model_dump(mode="json")}
    settings = Settings(**values)

    METHODS.require(settings.method)
    if settings.weights and not backbone.pretrained:
        raise InputError(f"{backbone_name} takes no pretrained weights; --init starts from another run's")
    fixed = PRESETS[FOR_METRES]["backbone"]
    if METHODS[settings.method].closed_form and (backbone_name != fixed or _by_steps(changes)):
        raise InputError(
            f"{settings.method} is solved at once from {fixed}, frozen, and from the images as they are; "
            "--preset standard trains by steps"
        )
    if settings.frozen and not backbone.can_freeze:
        raise InputError(f"{backbone_name} has no part to freeze")
    return settings
