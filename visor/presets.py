"""The named recipes: values for the fields of `Settings`, and nothing else. A backbone may bring its own rates."""

from typing import Any

DEFAULT, FOR_METRES, WITHOUT_WEIGHTS = "standard", "camera", "fast"

_FAST: dict[str, Any] = {
    "backbone": "small",
    "method": "visor",
    "epochs": 15,
    "least_steps": 300,
    "batch_size": 32,
    "learning_rate": 3e-3,
}

PRESETS: dict[str, dict[str, Any]] = {
    "standard": _FAST | {"backbone": "dinov2"},
    "best": _FAST | {"backbone": "dinov2", "method": "interval", "least_steps": 600},
    "camera": _FAST | {"backbone": "dinov2_pooled", "method": "ordinal"},
    "fast": _FAST,
    "paper": {
        "backbone": "ferm",
        "method": "visor",
        "epochs": 200,
        "batch_size": 48,
        "learning_rate": 1e-4,
        "schedule": "step",
        "adam_betas": (0.5, 0.999),
        "weight_decay": 0.0,
        "mirror": False,
        "validation_share": 0.0,
    },
}

# What a preset does otherwise on a certain backbone.
VARIANTS: dict[tuple[str, str], dict[str, Any]] = {
    ("paper", "alexnet"): {"batch_size": 24},
    ("paper", "scnn"): {"batch_size": 24},
    ("paper", "visnet"): {"batch_size": 24},
}

# And where that backbone is frozen, when it overrules the backbone's own values.
FROZEN_VARIANTS: dict[tuple[str, str], dict[str, Any]] = {
    ("best", "dinov2"): {"backbone_options": {"width": 336, "height": 252}, "most_steps": 2000},
}
