"""The one fog: every effect in its order, for a batch of NumPy arrays or of tensors on any device.

Light falls on the scene (`daylight`), crosses the air (`atmosphere`), and is recorded (`imaging`).
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from . import atmosphere, daylight, imaging
from .arrays import Array, beside, lerp, namespace, on_host
from .light import as_pixels, luminance, tinted, to_linear, to_srgb
from .model import Airlight, Fog
from .parameters import Parameters

# Parts that work on linear light, whichever way the fog itself is mixed.
_RADIANT_PARTS = (
    *("overcast", "sun_path", "dusk", "airlight_ratio", "glow"),
    *("flare", "vignetting", "white_balance", "auto_exposure"),
)


class Fogged(NamedTuple):
    hazy: Array  # sRGB in 0–1, N×3×H×W
    transmission: Array  # N×1×H×W
    airlight: Array  # sRGB, N×3×1×1, before the camera; it may be brighter than white


def fog_batch(images: Array, depth: Array, columns: Mapping[str, Any], airlight: Airlight | None = None) -> Fogged:
    """Fog a batch.

    Args:
        images: sRGB as float32 in 0–1, N×3×H×W.
        depth: Float32 without holes, N×1×H×W, in the unit of 1/β. Sky is infinite.
        columns: `beta`, `seed` and the parts that are on, by their names in a recipe: a number or N of them.
        airlight: A colour, "estimated" or "sky", in place of the column `airlight`.
    """
    parameters = Parameters(columns, images)
    fogged = before_sensor(images, depth, parameters, airlight)
    return fogged._replace(hazy=imaging.record(fogged.hazy, parameters))


def before_sensor(images: Array, depth: Array, parameters: Parameters, airlight: Airlight | None) -> Fogged:
    """All of `fog_batch` but the four parts that `Camera` has."""
    transmission = atmosphere.transmission(images, depth, parameters)
    colour = _airlight_colour(images, depth, parameters, airlight)
    brightness = atmosphere.airlight_brightness(depth, parameters)
    if "linear_light" not in parameters and not any(name in parameters for name in _RADIANT_PARTS):
        hazy = lerp(colour * brightness, images, transmission)  # Koschmieder's law
        if "airlight_gradient" in parameters:
            hazy = hazy.clip(0, 1)
        return Fogged(imaging.finish(hazy, parameters), transmission, colour)

    radiance, air = _relit(to_linear(images), to_linear(colour), depth, parameters)
    if "linear_light" in parameters:
        hazy = lerp(air * brightness, radiance, transmission)
    else:
        hazy = to_linear(lerp(to_srgb(air) * brightness, to_srgb(radiance), transmission))
    if "glow" in parameters:
        hazy = hazy + atmosphere.glow(radiance, transmission, air, parameters)
    return Fogged(imaging.finish(imaging.develop(hazy, parameters), parameters), transmission, to_srgb(air))


def _relit(radiance: Array, air: Array, depth: Array, parameters: Parameters) -> tuple[Array, Array]:
    """The scene and the airlight, both linear, under the sample's own daylight."""
    xp = namespace(radiance)
    clouded = "overcast" in parameters or "sun_path" in parameters
    bright = daylight.bright_level(radiance) if clouded or "airlight_ratio" in parameters else None
    if clouded:
        radiance = daylight.overcast(radiance, xp.isinf(depth), bright, parameters)
    if "airlight_ratio" in parameters:
        ratio = parameters["airlight_ratio"]
        air = air * xp.where(ratio > 0, ratio * bright / luminance(air).clip(1e-6, None), 1.0)
    if "dusk" in parameters:
        left = daylight.dusk_colour(radiance, parameters)
        radiance, air = radiance * left, air * left
        if "lamps" in parameters:
            radiance = radiance + daylight.lamps(depth, parameters)
    return radiance, air


def _airlight_colour(images: Array, depth: Array, parameters: Parameters, airlight: Airlight | None) -> Array:
    if isinstance(airlight, str):
        found = Fog(beta=0, airlight=airlight).airlight_in
        colours = np.array([found(*pair) for pair in zip(as_pixels(images), on_host(depth)[:, 0], strict=True)])
    else:
        colours = parameters.column("airlight")[:, None] if airlight is None else np.asarray(airlight)
    return beside(images, tinted(colours, parameters.column("tint")))[..., None, None]
