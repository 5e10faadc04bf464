"""Filling in the settings that the user leaves out."""

from pathlib import Path
from typing import Any

from hazesynth.errors import InputError

from ..config import Settings
from ..hardware import choose_device
from ..presets import PRESETS, VARIANTS
from ..registry import BACKBONES, METHODS
from ..runs.folder import RunFolder


def preset(name: str | None = None, *, device: str | None = None, **changes: Any) -> Settings:
    """A preset's settings, with changes.

    Parameters
    ----------
    name : "paper", "fast" or "best". By default that of the run in `init`, or `paper` on CUDA and `fast` elsewhere.
    device : Where the run will train, as for `visor.train`.
    changes : Values for any fields of `Settings`; None is no change. `backbone` and `method` may be classes of your
        own, derived from `visor.Backbone` and `visor.Method`.
    """
    changes = {field: value for field, value in changes.items() if value is not None}
    for field, registry in (("backbone", BACKBONES), ("method", METHODS)):
        if field in changes:
            changes[field] = registry.name_of(changes[field])
    if "init" in changes:
        earlier = RunFolder(changes["init"]).finished_record().settings
        name = name or earlier.preset
        changes = {"backbone": earlier.backbone, **changes, "init": str(Path(changes["init"]).resolve())}
    name = name or ("paper" if choose_device(device).type == "cuda" else "fast")
    if name not in PRESETS:
        raise InputError(f"preset must be one of {', '.join(PRESETS)}, not {name!r}")

    backbone_name = changes.get("backbone", PRESETS[name]["backbone"])
    backbone = BACKBONES[backbone_name]
    values = {"preset": name, "weights": backbone.pretrained} | PRESETS[name] | VARIANTS.get((name, backbone_name), {})
    values["learning_rate"] = min(values["learning_rate"], backbone.highest_rate)
    if "epochs" in changes:
        values["least_steps"] = 0
    settings = Settings(**values | changes)
    METHODS[settings.method]  # refuses an unknown name
    return settings
