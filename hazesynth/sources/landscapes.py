"""Roads, valleys and bays, with hills and skylines kilometres away."""

import numpy as np

from ..fog.geometry import Intrinsics
from .base import Frame
from .raycast import FACADE, PLAIN, Box, cast_rays, random_colour
from .terrain import Land, View, land_depth, paint_land, paint_sky, plant_tree

_FIELDS = ((0.36, 0.44, 0.2), (0.55, 0.5, 0.3), (0.38, 0.33, 0.24), (0.28, 0.36, 0.2))
_TREES = 160


def landscape(place: np.random.Generator, moment: np.random.Generator, width: int, height: int) -> Frame:
    """A view from beside a road or from high above the plain. `place` draws the land, and `moment` the view of it."""
    by_road = place.random() < 0.6
    plain = log_uniform(place, 60, 2500) if by_road else log_uniform(place, 600, 6000)
    land = Land(
        offset=place.uniform(0, 256),
        plain=plain,
        slope=log_uniform(place, 0.06, 0.7 if by_road else 0.3),
        road=place.uniform(3.5, 8) if by_road else 0,
        shore=place.uniform(150, 500) if not by_road and place.random() < 0.6 else np.inf,
        field=_FIELDS[place.integers(len(_FIELDS))],
        forest=tuple(np.array([0.17, 0.23, 0.15]) + place.uniform(-0.025, 0.025, 3)),
    )
    eye = moment.uniform(-3, 3), log_uniform(place, *((1.4, 6) if by_road else (7, 45))), moment.uniform(0, 30)
    focal = width * moment.uniform(0.7, 1.3)
    camera = Intrinsics(focal, focal, (width - 1) / 2, height * moment.uniform(0.3, 0.66))
    view = View(eye, moment.uniform(-0.45, 0.45), camera, width, height)

    depth = land_depth(land, view)
    image = paint_land(land, view, depth, paint_sky(view, moment.uniform(0, 256), moment.random()))
    buildings, their_depth = cast_rays(_buildings(land, place), *view)
    nearer = their_depth < depth
    image[nearer], depth[nearer] = buildings[nearer] / 255, their_depth[nearer]
    x, z = _dry_spots(land, place, place.integers(1, _TREES), 18, 700)
    for foot in zip(x, land.height(x[None], z[None])[0], z, strict=True):
        plant_tree(image, depth, view, foot, np.multiply(land.forest, place.uniform(0.8, 1.5)), place)
    return Frame(np.rint(255 * image.clip(0, 1)).astype(np.uint8), depth, camera)


def _buildings(land: Land, rng: np.random.Generator) -> list[Box]:
    """A town's skyline at the plain's far edge, houses nearer by, and the road's rails and poles."""
    boxes = []
    centre, towers = rng.uniform(-0.4, 0.4), rng.integers(5, 50) * (land.plain > 500)
    for _ in range(towers):
        z = land.plain * rng.uniform(0.75, 1)
        x, wide, tall = z * rng.normal(centre, 0.15), rng.uniform(10, 30), log_uniform(rng, 15, 140)
        boxes.append(Box((x - wide, 0, z), (x + wide, tall, z + 40), random_colour(rng, 0.35, 0.8, 0.04), FACADE))
    for x, z in zip(*_dry_spots(land, rng, rng.integers(1, 8 if land.road else 70), 70, 900), strict=True):
        wide, tall = rng.uniform(4, 9), log_uniform(rng, 4, 18)
        boxes.append(Box((x - wide, 0, z), (x + wide, tall, z + 12), random_colour(rng, 0.4, 0.85, 0.06), FACADE))
    for x in (-land.road - 0.6, land.road + 0.6) if land.road else ():
        if rng.random() < 0.6:
            boxes.append(Box((x - 0.05, 0.45, 0), (x + 0.05, 0.8, 3 * land.plain), (0.7, 0.7, 0.68), PLAIN))
        if rng.random() < 0.5:
            boxes += [Box((x - 0.1, 0, z), (x + 0.1, 9, z + 0.2), (0.3, 0.3, 0.3), PLAIN) for z in range(45, 400, 40)]
    return boxes


def _dry_spots(
    land: Land, rng: np.random.Generator, count: int | np.integer, nearest: float, farthest: float
) -> tuple[np.ndarray, np.ndarray]:
    """x and z of places in view that are on neither the road nor the water."""
    z = nearest * (min(farthest, 0.9 * land.shore) / nearest) ** np.sqrt(rng.random(count))
    x = z * rng.uniform(-1, 1, count)
    return x + np.sign(x) * (land.road + 9), z


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())
