"""One fog for each sequence, so that its frames do not flicker."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from .._runtime.parallel import Item, Workers, map_in_order
from ..dataset.layout import Row
from ..errors import InputError
from ..fog.camera import Camera
from ..fog.model import Fog
from ..recipes.plan import draw_row
from ..recipes.recipe import Recipe
from ..recipes.render import prepare_frame, render
from ..sources.base import Frame, Source

_FRAMES_FOR_AIRLIGHT = 5
_ANEW_EACH_FRAME = ("noise", "jpeg")  # a camera's last steps


@dataclass(frozen=True)
class SequenceFog:
    """What all frames of a sequence share. The rows, one a visibility, differ only in density."""

    name: str
    recipe: Recipe
    rows: dict[float, Row]

    def describe(self, visibility: float) -> Row:
        found = {} if "airlight" in self.recipe.draws else {"airlight": self.recipe.fog.airlight}
        return self.rows[visibility] | found

    def render(self, frame: Frame, name: str, visibilities: Sequence[float]) -> Iterator[np.ndarray]:
        """The frame called `name` at each visibility. Only the sensor's noise is its own."""
        seed = self.rows[visibilities[0]]["seed"]
        frame, shared = prepare_frame(frame, self.recipe, seed)
        for visibility in visibilities:
            row = self.rows[visibility] | shared
            sensor = Camera(**{part: row.pop(part) for part in _ANEW_EACH_FRAME if part in row})
            yield sensor.apply(render(frame, row, self.recipe)[0], _rng(seed, name) if sensor.noise else None)


def draw_fogs(
    source: Source, recipe: Recipe, visibilities: Sequence[float], seed: int, workers: Workers
) -> list[SequenceFog]:
    """Each frame's fog. A group is a sequence, and so is a whole source that has none, since it may be a video."""
    names = source.groups if source.groups and not source.in_blocks else ["."] * len(source)
    members = defaultdict(list)
    for index, name in enumerate(names):
        members[name].append(index)

    def draw(name: str) -> SequenceFog:
        own = _with_airlight_of(source, members[name], recipe)
        rows = {visibility: draw_row(own, None, _rng(seed, name), visibility) for visibility in visibilities}
        return SequenceFog(name, own, rows)

    fogs = {fog.name: fog for fog in map_in_order(draw, list(members), workers=workers)}
    return [fogs[name] for name in names]


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """Up to `most` of the items, evenly spaced."""
    count = min(most, len(items))
    return [items[(2 * rank + 1) * len(items) // (2 * count)] for rank in range(count)]


def _with_airlight_of(source: Source, frames: list[int], recipe: Recipe) -> Recipe:
    """An airlight that is found in the picture would change with it, so a few frames settle it for all."""
    if not isinstance(recipe.fog.airlight, str):
        return recipe
    fog, colours = Fog(beta=0, airlight=recipe.fog.airlight), []  # type: ignore[arg-type]
    for index in spread(frames, _FRAMES_FOR_AIRLIGHT):
        with suppress(InputError):  # a damaged frame is reported when its turn comes
            image, depth, _ = source.read(index)
            colours.append(fog.airlight_in(image, np.asarray(depth)))
    return recipe.updated({"fog.airlight": np.median(colours, axis=0).round(4).tolist() if colours else 1.0})


def _rng(seed: int, name: str) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(name.encode(errors="surrogateescape"))])
