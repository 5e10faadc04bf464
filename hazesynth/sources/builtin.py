"""Rooms, streets and landscapes, so that the demo, the tests and the docs need no outside data."""

from pathlib import Path

import numpy as np

from ..dataset.identity import content_id
from ..errors import InputError
from ..fog.geometry import Intrinsics
from .base import Frame, Source
from .landscapes import landscape
from .raycast import BRICK, FACADE, FOLIAGE, PLAIN, TILES, Box, cast_rays, random_colour

_VIEWS_A_PLACE = 4
_PLACES = {"rooms": 60, "roads": 16, "landscapes": 60}


class BuiltinSource(Source):
    public_groups = True

    def __init__(self, name: str) -> None:
        if name not in _PLACES:
            raise InputError(
                f"builtin:{name}: the built-in scenes are builtin:rooms, builtin:roads and builtin:landscapes"
            )
        self.kind, self.path, self.files = f"builtin:{name}", Path(f"builtin:{name}"), []
        self._indoors = name == "rooms"
        count = _VIEWS_A_PLACE * _PLACES[name]
        self.groups = [f"{name[:-1]}-{index // _VIEWS_A_PLACE:02d}" for index in range(count)]
        self.names = [f"{group}-{index % _VIEWS_A_PLACE}" for index, group in enumerate(self.groups)]

    def read(self, index: int) -> Frame:
        return self._render(index, 1)

    def frame_id(self, index: int) -> str:
        return content_id(f"{self.kind}/{self.names[index]}".encode())  # the name settles every pixel

    def sample_depth(self, index: int) -> np.ndarray:
        depth = self._render(index, 4).depth
        assert depth is not None
        return depth

    def _render(self, index: int, coarseness: int) -> Frame:
        place, view = np.random.default_rng([0, index // _VIEWS_A_PLACE]), np.random.default_rng([1, index])
        if self.kind == "builtin:landscapes":
            return landscape(place, view, 480 // coarseness, 320 // coarseness)
        if self._indoors:
            boxes, eye = _room(place), (view.uniform(-0.6, 0.6), view.uniform(1.2, 1.6), view.uniform(0, 0.5))
            yaw, width, height = view.uniform(-0.5, 0.5), 320 // coarseness, 240 // coarseness
        else:
            boxes, eye = _street(place), (view.uniform(-1, 1), 1.6, 12.0 * (index % _VIEWS_A_PLACE))
            yaw, width, height = view.uniform(-0.12, 0.12), 480 // coarseness, 272 // coarseness
        camera = Intrinsics(0.8 * width, 0.8 * width, (width - 1) / 2, height * (0.4 if self._indoors else 0.55))
        return Frame(*cast_rays(boxes, eye, yaw, camera, width, height), camera)


def _room(rng: np.random.Generator) -> list[Box]:
    half, top, back = rng.uniform(1.8, 3.2), rng.uniform(2.4, 3.0), rng.uniform(4, 8)
    wall, finish = random_colour(rng, 0.55, 0.85, 0.08), rng.choice([PLAIN, PLAIN, BRICK])
    boxes = [
        Box((-9, -1, -9), (9, 0, 9), random_colour(rng, 0.3, 0.6, 0.1), TILES),
        Box((-9, top, -9), (9, top + 1, 9), (0.95, 0.95, 0.92), PLAIN),
        Box((-half - 1, 0, -9), (-half, top, 9), wall, finish),
        Box((half, 0, -9), (half + 1, top, 9), wall, finish),
        Box((-9, 0, back), (9, top, back + 1), wall, PLAIN),
    ]
    for _ in range(rng.integers(6, 12)):  # furniture
        x, z, (wide, tall, deep) = rng.uniform(-half, half), rng.uniform(2, back), rng.uniform(0.25, [0.7, 1.3, 0.9])
        boxes.append(Box((x - wide, 0, z), (x + wide, tall, z + deep), random_colour(rng, 0.05, 0.7, 0.22), PLAIN))
    for _ in range(rng.integers(2, 5)):  # pictures
        x, y, (wide, tall) = rng.uniform(-half, half), rng.uniform(1.1, 1.7), rng.uniform(0.2, 0.6, 2)
        boxes.append(
            Box((x - wide, y, back - 0.04), (x + wide, y + tall, back), random_colour(rng, 0.1, 0.6, 0.35), FOLIAGE)
        )
    return boxes


def _street(rng: np.random.Generator) -> list[Box]:
    boxes = [
        Box((-900, -1, -9), (900, -0.01, 900), (0.33, 0.45, 0.22), FOLIAGE),
        Box((-7.5, -1, -9), (7.5, 0, 900), (0.3, 0.3, 0.32), PLAIN),
    ]
    for side in (-1, 1):
        boxes.append(Box((side * 8.5 - 1.5, 0, -9), (side * 8.5 + 1.5, 0.12, 900), (0.6, 0.58, 0.55), TILES))
        z = rng.uniform(5, 25)
        while z < 420:
            x, length, tall = side * rng.uniform(19, 24), rng.uniform(10, 24) + z / 12, rng.uniform(7, 24)
            boxes.append(Box((x - 7, 0, z), (x + 7, tall, z + length), random_colour(rng, 0.5, 0.85, 0.1), FACADE))
            z += length + rng.uniform(2, 14)
        for z in np.arange(rng.uniform(14, 30), 190, 27):  # trees
            x, crown = side * 9.0, rng.uniform(1.1, 1.7)
            boxes.append(Box((x - 0.15, 0, z - 0.15), (x + 0.15, 3, z + 0.15), (0.25, 0.17, 0.1), PLAIN))
            low, high = (x - crown, 2.8, z - crown), (x + crown, 3 + 2 * crown, z + crown)
            boxes.append(Box(low, high, (0.16, rng.uniform(0.32, 0.5), 0.14), FOLIAGE))
        for z in rng.uniform(14, 130, 3):  # cars
            x = side * rng.uniform(3, 5.5)
            boxes.append(Box((x - 0.8, 0, z + 0.3), (x + 0.8, 0.3, z + 3.9), (0.03, 0.03, 0.03), PLAIN))
            boxes.append(Box((x - 0.9, 0.28, z), (x + 0.9, 0.92, z + 4.2), random_colour(rng, 0.2, 0.7, 0.45), PLAIN))
            boxes.append(Box((x - 0.75, 0.9, z + 0.7), (x + 0.75, 1.42, z + 3), (0.08, 0.11, 0.15), PLAIN))
    return boxes + [Box((-0.08, 0, z), (0.08, 0.005, z + 3), (0.95, 0.95, 0.9), PLAIN) for z in range(0, 135, 9)]
