"""The air between a scene and the camera, for a batch: its transmission, its airlight, and glow."""

import numpy as np

from .arrays import Array, beside, blur, enlarge, namespace, on_host, positions, shrink
from .geometry import Intrinsics, check_intrinsics, noise_grid, snapped_to_edges
from .light import as_pixels, luminance
from .parameters import Parameters
from .scattering import FAR

_LARGEST_EXPONENT = 69  # of e, well inside float32
_SKYLINE_BANDS = 32
_GLOW_SIDE = 64
_GLOW_RINGS = ((0.015, 0.4), (0.07, 0.6))  # a Gaussian's sd as a share of the shorter side, and its weight
_CLIPPED = 0.9
_CLIPPED_LAMP = 12  # how bright a clipped pixel in a dark scene is taken to have been


def transmission(images: Array, depth: Array, parameters: Parameters) -> Array:
    """The share of each pixel's light that reaches the camera, N×1×H×W, for depth without holes."""
    xp = namespace(depth)
    if "sky_distance" in parameters:
        depth = _with_near_sky(depth, parameters)
    path = depth.clip(None, float(FAR))
    if "along_ray" in parameters or "layer_height" in parameters:
        path = _path_length(path, parameters)
    if "patchiness" in parameters:
        path = path * _smooth_noise(depth, parameters, np.ones(len(depth)), parameters.column("patchiness"))
    result = xp.exp((-parameters["beta"] * path).clip(-_LARGEST_EXPONENT, None))
    if "edge_aware" in parameters:
        pairs = zip(as_pixels(images), on_host(result)[:, 0], strict=True)
        result = beside(depth, [snapped_to_edges(*pair) for pair in pairs])[:, None]
    return result


def _with_near_sky(depth: Array, parameters: Parameters) -> Array:
    """Depth with the sky at `sky_distance` overhead, farther toward the horizon, and never before the skyline."""
    xp = namespace(depth)
    sky = xp.isinf(depth)
    down, _ = positions(depth)
    step = max(1, depth.shape[2] // _SKYLINE_BANDS)
    skyline = xp.amax(xp.where(sky[:, :, ::step], 0.0, depth[:, :, ::step]), 3)[:, :, None]
    above = (down[::step, 0] - down - step / depth.shape[2]).clip(0, None)
    behind_skyline = xp.amax(skyline / (1 + 25 * above), 3)[..., None]
    distance = xp.maximum(parameters["sky_distance"] * (1 + 4 * down**2), behind_skyline)
    return xp.where(sky & (parameters["sky_distance"] > 0), distance, depth)


def _path_length(depth: Array, parameters: Parameters) -> Array:
    """The distance through fog as dense as it is at the camera, from depth along the optical axis."""
    xp = namespace(depth)
    for camera in set(zip(*(parameters.column(name).tolist() for name in Intrinsics._fields), strict=True)):
        check_intrinsics(Intrinsics(*camera) if any(camera) else None)
    fx, fy, cx, cy = (parameters[name] for name in Intrinsics._fields)
    height, width = depth.shape[2:]
    across = (beside(depth, np.arange(width)) - cx) / fx
    up = (cy - beside(depth, np.arange(height))[:, None]) / fy
    if "layer_height" in parameters:
        layer = parameters["layer_height"]
        rise = depth * (up / xp.where(layer > 0, layer, np.inf))
        rise = xp.where(abs(rise) < 1e-6, 1e-6, rise.clip(-_LARGEST_EXPONENT / 6, None))
        depth = depth * (-xp.expm1(-rise) / rise)  # the mean of e^−h along the ray
    return depth * xp.sqrt(1 + across**2 + up**2) if "along_ray" in parameters else depth


def airlight_brightness(depth: Array, parameters: Parameters) -> Array:
    """How the airlight varies over the picture: dimmed in clouds, and graded from top to bottom and to one side."""
    brightness: Array = 1.0
    if "cloudiness" in parameters:
        swing = parameters.column("cloudiness") / 2
        brightness = _smooth_noise(depth, parameters, 1 - swing, swing)
    if "airlight_gradient" in parameters:
        down, across = positions(depth)
        stops, side = parameters["airlight_gradient"], 2 * parameters.uniform("airlight_gradient", 1, 1, 1) - 1
        brightness = brightness * (2 ** (stops * (0.35 - down)) * 2 ** (stops * side * (across - 0.5) / 2))
    return brightness


def _smooth_noise(maps: Array, parameters: Parameters, centres: np.ndarray, swings: np.ndarray) -> Array:
    size = tuple(maps.shape[2:])
    grids = [noise_grid(size, *each) for each in zip(parameters.generators, centres, swings, strict=True)]
    return enlarge(beside(maps, grids)[:, None], size)


def glow(radiance: Array, transmitted: Array, airlight: Array, parameters: Parameters) -> Array:
    """The halo that fog scatters forward around whatever outshines the linear `airlight`, N×3×1×1."""
    xp = namespace(radiance)
    size = tuple(radiance.shape[2:])
    step = max(1, min(size) // _GLOW_SIDE)
    darkness = (1 - 3 * luminance(airlight)).clip(0, 1)
    # Light must be scattered to make a halo, yet much of what is scattered still comes on toward the camera.
    scattered = (1 - transmitted) * xp.sqrt(transmitted)
    scattered = scattered * (1 + _CLIPPED_LAMP * darkness * (luminance(radiance) > _CLIPPED))
    source = shrink((radiance - airlight).clip(0, None) * scattered, step)
    halo = sum(weight * blur(source, sigma * min(size) / step) for sigma, weight in _GLOW_RINGS)
    return enlarge(parameters["glow"] * halo, size)
