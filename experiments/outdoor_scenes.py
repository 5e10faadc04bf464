"""Drawn scenes of what real photos show and the rendered cities lack: trees, cloudy skies, sunsets and steep hills."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from hazesynth import Frame, Intrinsics
from hazesynth.sources.landscapes import log_uniform
from hazesynth.sources.terrain import Land, View, fractal, land_depth, mix, paint_land, plant_tree

WIDTH, HEIGHT = 448, 336  # twice what the network reads, so that twigs are smoothed after the fog is mixed in
_FIELDS = ((0.3, 0.42, 0.15), (0.55, 0.48, 0.28), (0.36, 0.28, 0.2), (0.2, 0.3, 0.12), (0.85, 0.87, 0.92))
_FOREST, _LEAVES, _BARK = (0.15, 0.2, 0.13), (0.17, 0.25, 0.11), (0.17, 0.14, 0.11)
_WOOD, _LEAF = 1, 2
_LEAF_CLUMPS, _MOST_FORKS = 400, 10

Weather = Callable[[View, Generator], tuple[np.ndarray, np.ndarray | float]]
"""Gives a picture of the sky, and the light that it casts on the land."""


def woods(rng: Generator) -> Frame:
    """Trees on a plain, from eye level."""
    view = _view(rng, horizon=(0.5, 0.88), highest_eye=4)
    land = _land(rng, plain=(500, 15_000), slope=(0.02, 0.2), road_chance=0.45, water_chance=0.15)
    weather = rng.choice([_fair, _cloudy, _sunset], p=(0.45, 0.45, 0.1))
    return _scene(view, land, weather, int(log_uniform(rng, 2, 90)), rng)


def skies(rng: Generator) -> Frame:
    """A low horizon, or none."""
    view = _view(rng, horizon=(0.5, 1.15), highest_eye=25)
    land = _land(rng, plain=(500, 15_000), slope=(0.02, 0.2), road_chance=0.15, water_chance=0.45)
    weather = rng.choice([_fair, _cloudy, _sunset], p=(0.3, 0.4, 0.3))
    return _scene(view, land, weather, max(0, rng.integers(-6, 4)), rng)


def hills(rng: Generator) -> Frame:
    """Steep slopes on a grey day."""
    view = _view(rng, horizon=(0.4, 0.7), highest_eye=25)
    land = _land(rng, plain=(60, 2500), slope=(0.25, 0.9), road_chance=0.45, water_chance=0.45)
    return _scene(view, land, _cloudy, rng.integers(8), rng)


def _view(rng: Generator, horizon: tuple[float, float], highest_eye: float) -> View:
    focal = WIDTH * rng.uniform(0.7, 1.4)
    camera = Intrinsics(focal, focal, WIDTH * rng.uniform(0.3, 0.7), HEIGHT * rng.uniform(*horizon))
    return View((rng.uniform(-2, 2), log_uniform(rng, 1.5, highest_eye), 0), 0, camera, WIDTH, HEIGHT)


def _land(
    rng: Generator, plain: tuple[float, float], slope: tuple[float, float], road_chance: float, water_chance: float
) -> Land:
    road = rng.uniform(2.5, 7) if rng.random() < road_chance else 0
    return Land(
        offset=rng.uniform(0, 256),
        plain=log_uniform(rng, *plain),
        slope=log_uniform(rng, *slope),
        road=road,
        shore=log_uniform(rng, 5, 100) if not road and rng.random() < water_chance else np.inf,
        field=rng.normal(rng.choice(_FIELDS), 0.02),
        forest=_FOREST,
    )


def _scene(view: View, land: Land, weather: Weather, trees: int, rng: Generator) -> Frame:
    sky, light = weather(view, rng)
    depth = land_depth(land, view)
    image = paint_land(land, view, depth, sky)
    # Chances beyond 0 to 1 make many woods all of one kind.
    conifer_chance, leaf_chance = rng.uniform(-1, 1), rng.uniform(-0.7, 1.5)
    for z in log_uniform(rng, 7, 50) * rng.uniform(2, 12) ** np.sqrt(rng.random(trees)):
        x = z * rng.uniform(-0.65, 0.65)
        x += np.sign(x) * 1.3 * land.road
        leaves = np.multiply(_LEAVES, rng.uniform(0.6, 1.5))
        if rng.random() < conifer_chance:
            plant_tree(image, depth, view, (x, 0, z), leaves, rng)
            continue
        parts = _branching_tree(view, x, z, rng.random() < leaf_chance, rng)
        shown = (parts > 0) & (z < depth)
        shading = rng.uniform(0.6, 1.3) * rng.uniform(0.6, 1.4, (shown.sum(), 1))
        image[shown], depth[shown] = shading * np.where(parts[shown, None] == _LEAF, leaves, _BARK), z
    image[np.isfinite(depth)] *= light
    return Frame(np.rint(255 * image.clip(0, 1)).astype(np.uint8), depth)


def _branching_tree(view: View, x: float, z: float, in_leaf: bool, rng: Generator) -> np.ndarray:
    """A map of its wood and leaves. Each branch forks in two, until the twigs are too thin to see."""
    parts, metre = np.zeros((HEIGHT, WIDTH), np.uint8), view.camera.fx / z
    tall, spread = metre * rng.uniform(7, 22), rng.uniform(0.3, 0.55)
    length, thickness = tall * rng.uniform(0.22, 0.5), tall * rng.uniform(0.015, 0.04)
    starts, angles = np.array([[view.camera.cx + x * metre, view.camera.cy + view.eye[1] * metre]]), np.zeros(1)
    for fork in range(_MOST_FORKS):
        tips = starts + length * rng.uniform(0.6, 1.25, (len(starts), 1)) * np.c_[np.sin(angles), -np.cos(angles)]
        cv2.polylines(parts, np.stack([starts, tips], 1).astype(np.int32), False, _WOOD, max(1, round(thickness)))
        length, thickness = length * (0.72 if fork else 0.5), thickness * 0.66
        if thickness < 0.2:
            break
        starts = tips.repeat(2, 0)
        angles = 0.9 * angles.repeat(2) + spread * np.tile([-1, 1], len(tips)) * rng.uniform(0.1, 1.7, len(starts))
    if in_leaf:
        clumps = rng.normal(tips.repeat(max(2, _LEAF_CLUMPS // len(tips)), 0), 0.04 * tall)
        for centre in clumps.astype(int).tolist():
            cv2.circle(parts, centre, max(1, round(0.2 * metre)), _LEAF, cv2.FILLED)
    return parts


def _fair(view: View, rng: Generator) -> tuple[np.ndarray, float]:
    sky = _gradient(view, rng.normal((0.72, 0.84, 0.95), 0.04), rng.normal((0.12, 0.38, 0.85), 0.07), rng)
    if rng.random() < 0.3:
        sky += _sun(view, (0.1, 0.6), 0.2, rng) * (1, 1, 0.9)
    shade = np.multiply((0.6, 0.66, 0.76), rng.uniform(0.7, 1.2))
    return _with_clouds(view, sky, np.ones(3), shade, rng.uniform(-1.5, 0.7), rng), 1


def _cloudy(view: View, rng: Generator) -> tuple[np.ndarray, float]:
    grey = rng.uniform(0.55, 0.95) * rng.uniform((0.82, 0.94, 1), 1)
    sky = _with_clouds(view, grey, grey, grey * rng.uniform(0.15, 0.75), rng.uniform(0.5, 2.5), rng)
    return sky, rng.uniform(0.45, 0.9)


def _sunset(view: View, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    horizon = rng.uniform(0.7, 1) * rng.uniform((1, 0.3, 0), (1, 0.75, 0.3))
    zenith = rng.uniform(0.5, 1.2) * mix((0.7, 0.2, 0.05), (0.2, 0.3, 0.55), np.array(rng.uniform(-0.5, 1.5)))
    sky = _gradient(view, horizon, zenith, rng)
    if rng.random() < 0.7:
        sky += _sun(view, (0.6, 1), 0, rng) * (1, 0.8, 0.35)
    sky = _with_clouds(view, sky, horizon * (1, 1.1, 1.5), zenith * rng.uniform(0.3, 0.8), rng.uniform(-2, 0.8), rng)
    return sky, (horizon + 0.15) * rng.uniform(0.1, 0.8)


def _gradient(view: View, horizon: np.ndarray, zenith: np.ndarray, rng: Generator) -> np.ndarray:
    return mix(horizon, zenith, rng.uniform(1, 4) * view.rises().repeat(WIDTH, 1))


def _sun(view: View, heights: tuple[float, float], rays: float, rng: Generator) -> np.ndarray:
    """A disc and its halo, H×W×1. `heights` are shares of the way down to the horizon."""
    across = np.arange(WIDTH) - WIDTH * rng.uniform(0.2, 0.8)
    down = np.arange(HEIGHT)[:, None] - min(view.camera.cy, HEIGHT) * rng.uniform(*heights)
    radii = np.hypot(across, down) / (HEIGHT * log_uniform(rng, 0.015, 0.08))
    streaks = 1 + rays * fractal(8 * np.arctan2(down, across), rng.uniform(0, 256), 3, 0.8)
    halo = rng.uniform(0.3, 1) * np.exp(-radii * streaks / rng.uniform(1.5, 4))
    return ((radii < 1) + halo)[..., None]


def _with_clouds(
    view: View, sky: np.ndarray, lit: np.ndarray, shade: np.ndarray, cover: float, rng: Generator
) -> np.ndarray:
    """A deck of cloud in perspective. A `cover` of 0 hides about half of the sky."""
    x, z = view.ground_at(log_uniform(rng, 0.5, 2.5) / (view.rises().clip(0) + rng.uniform(0.1, 0.7)))
    offset, roughness = rng.uniform(0, 256), rng.uniform(0.5, 0.65)
    billows = 0.12 * fractal(3 * x + offset, 3 * z, 3, 0.6)
    u, v = rng.uniform(0.5, 1.2) * x + offset + billows, 1.5 * z + offset - billows
    thickness = fractal(u, v, 7, roughness)
    facing_the_sun = thickness - fractal(u + 0.05, v - 0.12, 5, roughness)
    cloud = mix(lit, shade, 0.35 + rng.uniform(0.15, 0.35) * thickness - rng.uniform(0.1, 0.5) * facing_the_sun)
    return mix(sky, cloud, (thickness + cover) * log_uniform(rng, 0.6, 4)).clip(0, 1)
