"""The light on a scene, before any fog: cloud, dusk and lamps. Radiance is linear, N×3×H×W, and 1 is white."""

import numpy as np

from .arrays import Array, beside, enlarge, lerp, namespace, opening, positions, quantile, truncated
from .geometry import noise_grid
from .light import luminance
from .limits import LIMITS
from .parameters import Parameters

_TEXTURE_RADIUS = 1 / 70  # of the shorter side: lane marks and leaves are thinner, and patches of sun wider
_SHADE_RANGE = (0.04, 0.16)  # of the bright level
_SUN_REMOVED = 0.65  # of the logarithm of its brightness over the shade's; the rest is taken for paler surfaces
_SHADE_REMOVED = 0.35  # even the shade was lit by sunlit walls and ground
_CLOUD_OCTAVES = (2, 4, 8, 16)
_DUSK_STOPS = (5.0, 4.6, 3.9)  # red fades first
_MOST_LAMPS = int(LIMITS["lamps"][1])
_LAMP_RADIANCE = 8
_LAMP_RADIUS = 0.25  # metres
_SODIUM = (1.0, 0.55, 0.2)


def bright_level(radiance: Array) -> Array:
    """The luminance of each scene's brightest large surfaces, usually its sky: N×1×1×1."""
    return quantile(luminance(radiance[..., ::2, ::2]), 0.95).clip(1e-3, None)


def overcast(radiance: Array, sky: Array, bright: Array, parameters: Parameters) -> Array:
    """Take the sun away: sunlit surfaces fall toward the shade, and the sky turns to grey cloud.

    Cloud hides the share `overcast` of the sun, and the fog dims the rest over `sun_path`.
    """
    xp = namespace(radiance)
    cover = 1 - (1 - parameters["overcast"]) * xp.exp(-parameters["beta"] * parameters["sun_path"])
    grey = luminance(radiance)
    lowest, highest = (share * bright for share in _SHADE_RANGE)
    shade = xp.minimum(xp.maximum(quantile(grey, 0.15), lowest), highest)
    lit = opening(grey, max(1, round(min(grey.shape[2:]) * _TEXTURE_RADIUS)))
    dimming = (shade / xp.maximum(lit, shade)) ** (_SUN_REMOVED * cover) * (1 - _SHADE_REMOVED * cover)
    # Colours pale a little, since sun and blue shade give way to one white light.
    greying = xp.where(sky, cover, 0.3 * cover)
    grey = xp.where(sky, bright * _clouds(grey, parameters), grey)
    return lerp(radiance, grey, greying) * xp.where(sky, 1.0, dimming)


def _clouds(maps: Array, parameters: Parameters) -> Array:
    """The brightness of a cloud deck, from featureless to stormy, in level bands as perspective shows it."""
    height, width = maps.shape[2:]
    grids = [
        noise_grid((3 * height, width), rng, -0.3, rng.uniform(0.1, 1.1), _CLOUD_OCTAVES)
        for rng in parameters.generators_for("overcast")
    ]
    return enlarge(beside(maps, np.exp(grids))[:, None], (height, width))


def dusk_colour(radiance: Array, parameters: Parameters) -> Array:
    """The share of daylight that is left in each channel, N×3×1×1."""
    return 2 ** (-parameters["dusk"] * beside(radiance, _DUSK_STOPS)[:, None, None])


def lamps(depth: Array, parameters: Parameters) -> Array:
    """The radiance of `lamps` small lights, white to orange, on things about the horizon. They come on with dusk."""
    xp = namespace(depth)
    count, _, height, width = depth.shape
    chances = parameters.uniform("lamps", 3, _MOST_LAMPS)
    y, x, warmth = 0.3 + 0.45 * chances[:, 0], chances[:, 1], chances[:, 2]
    rows, columns = (truncated(place, "int64") for place in (y * height, x * (width - 1)))
    distance = depth[beside(depth, np.arange(count)[:, None], np.int64), 0, rows, columns]
    lit = (beside(depth, np.arange(_MOST_LAMPS)) + 0.5 < parameters["lamps"][:, 0, 0]) & xp.isfinite(distance)
    radius = (_LAMP_RADIUS / distance.clip(1, None)).clip(0.002, 0.006)  # as a share of the height
    down, across = positions(depth)
    tall = xp.exp(-(((down - y[:, None]) / radius[:, None]) ** 2).clip(0, 30))
    wide = xp.exp(-(((across - x[..., None]) * (width / height) / radius[..., None]) ** 2).clip(0, 30))
    colour = lit[:, None] * (1 + warmth[:, None] * (beside(depth, _SODIUM)[:, None] - 1))
    return (_LAMP_RADIANCE * parameters["dusk"] * tall[:, None] * colour[:, :, None]) @ wide[:, None]
