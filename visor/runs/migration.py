"""Reading runs of format 1. Their files are left as they are."""

from typing import Any

from .tensor_files import Tensors

# Format 1 did not store these: the name of the preset implied them.
_USUAL = {
    "schedule": "linear",
    "warm_up": 0.05,
    "adam_betas": [0.9, 0.999],
    "weight_decay": 0.05,
    "mirror": True,
    "validation_share": 0.1,
}
_PAPER = {"schedule": "step", "adam_betas": [0.5, 0.999], "weight_decay": 0.0, "mirror": False, "validation_share": 0.0}
_WEIGHTS = {"resnet18": "timm/resnet18.a1_in1k"}
_RESNET_TRUNK = "backbone.trunk."


def bare_name(group: str | None) -> str:
    """The identity that stands in for a group of which a run knows only the name."""
    return f"name:{group}"


def upgrade_record(stored: dict[str, Any]) -> dict[str, Any]:
    """The fields of a `Record`, from those of format 1."""
    settings, outcome = stored["settings"], stored["outcome"]
    implied = _USUAL | (_PAPER if settings["preset"] == "paper" else {})
    settings = settings | implied | {"weights": _WEIGHTS.get(settings["backbone"])}
    if outcome:
        outcome = dict(outcome)
        outcome["identities"] = [bare_name(group) for group in outcome.pop("groups")]
    datasets = [{"path": stored["dataset"], "fingerprint": stored["fingerprint"]}]
    rest = {name: value for name, value in stored.items() if name not in ("dataset", "fingerprint")}
    return rest | {"settings": settings, "datasets": datasets, "outcome": outcome}


def upgrade_weights(backbone: str, weights: Tensors) -> Tensors:
    """Format 1 kept ResNet-18's weights under timm's names."""
    if backbone != "resnet18":
        return weights
    from ..backbones.resnet import from_timm

    def renamed(name: str) -> str:
        inner = name.removeprefix(_RESNET_TRUNK)
        return name if inner == name else _RESNET_TRUNK + from_timm(inner)

    return {renamed(name): value for name, value in weights.items()}
