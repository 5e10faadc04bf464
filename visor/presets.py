"""The named recipes."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from hazesynth.errors import InputError

from .hardware import choose_device
from .runs import RunFolder
from .settings import Settings

_PRESETS = {
    "paper": Settings(preset="paper", backbone="ferm", method="visor", epochs=200, batch_size=48, learning_rate=1e-4),
    "fast": Settings(
        preset="fast", backbone="small", method="visor", epochs=15, least_steps=300, batch_size=32, learning_rate=3e-3
    ),
    "best": Settings(
        preset="best",
        backbone="fognet",
        method="interval",
        epochs=15,
        least_steps=600,
        batch_size=32,
        learning_rate=3e-3,
        remember_scenes=True,
    ),
}
# Pretrained weights are lost, and the paper's large networks diverge, at the small networks' rate.
_HIGHEST_RATES = {"resnet18": 1e-3} | dict.fromkeys(["ferm", "vgg16", "alexnet", "scnn", "visnet"], 1e-4)
_PAPER_BATCH_SIZES = dict.fromkeys(["alexnet", "scnn", "visnet"], 24)


def preset(name: str | None = None, *, device: str | None = None, **changes: Any) -> Settings:
    """A preset's settings, with `changes` to any field of `Settings`. A change of None is no change.

    With no name, it is the preset of the run in `init`, or else `paper` on CUDA and `fast` elsewhere.
    """
    changes = {field: value for field, value in changes.items() if value is not None}
    if "init" in changes:
        earlier = RunFolder(changes["init"]).finished_record().settings
        name = name or earlier.preset
        changes = {"backbone": earlier.backbone, **changes, "init": str(Path(changes["init"]).resolve())}
    name = name or ("paper" if choose_device(device).type == "cuda" else "fast")
    if name not in _PRESETS:
        raise InputError(f"preset must be one of {', '.join(_PRESETS)}, not {name!r}")
    base = _PRESETS[name]
    backbone = changes.get("backbone", base.backbone)
    implied: dict[str, Any] = {"learning_rate": min(base.learning_rate, _HIGHEST_RATES.get(backbone, 1))}
    if base.follows_paper:
        implied["batch_size"] = _PAPER_BATCH_SIZES.get(backbone, base.batch_size)
    if "epochs" in changes:
        implied["least_steps"] = 0
    return replace(base, **implied | changes)
