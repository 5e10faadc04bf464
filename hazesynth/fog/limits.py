"""The range of each number that describes a fog or a camera."""

from ..errors import InputError

LIMITS = {
    "beta": (0, 1e6),
    "visibility": (1e-3, 1e9),
    "airlight": (0, 1),
    "tint": (-0.5, 0.5),
    "patchiness": (0, 0.99),
    "cloudiness": (0, 1),
    "layer_height": (0, 1e6),
    "sky_distance": (0, 1e6),
    "airlight_ratio": (0, 10),
    "airlight_gradient": (-5, 5),
    "glow": (0, 10),
    "overcast": (0, 1),
    "sun_path": (0, 1e6),
    "dusk": (0, 1),
    "lamps": (0, 16),
    "crop": (0, 0.9),
    "flare": (0, 1),
    "vignetting": (0, 1),
    "white_balance": (-3, 3),
    "auto_exposure": (0, 1),
    "auto_contrast": (0, 1),
    "gamma": (0, 5),
    "saturation": (-1, 2),
    "sharpening": (0, 5),
    "caption": (0, 0.3),
    "exposure": (-10, 10),
    "blur": (0, 100),
    "noise": (0, 100),
    "jpeg": (0, 100),
}


def check_limit(name: str, value: float) -> None:
    low, high = LIMITS[name]
    if not low <= value <= high:
        raise InputError(f"{name} must be from {low:g} to {high:g}, not {value}")


def check_limits(settings: object) -> None:
    """Check each attribute that is a single number. Airlight may also be a colour or a word."""
    for name in LIMITS.keys() & vars(settings).keys() - {"airlight"}:
        check_limit(name, getattr(settings, name))
