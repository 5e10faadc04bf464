"""One fog for each sequence, so that its frames do not flicker."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._runtime.parallel import Item, Note, Workers, map_in_order
from ..dataset.layout import Row
from ..errors import InputError
from ..fog.camera import Camera
from ..fog.model import Fog
from ..fog.single import CAMERA_PARTS, UNFUSED_PARTS
from ..recipes.loading import RecipeLike, load_recipe
from ..recipes.plan import draw_row
from ..recipes.recipe import Recipe, dotted_keys
from ..recipes.render import prepare_frame, render
from ..sources.base import Frame, Source

_FRAMES_FOR_AIRLIGHT = 5
_DATASET_KEYS = ("frames", "images", "per_frame", "truth", "split.", "fog.beta", "fog.visibility", "camera.crop")
_METERED_KEYS = ("fog.airlight_ratio", "camera.auto_exposure", "camera.auto_contrast")
_UNSTEADY_KEYS = (*_METERED_KEYS, "camera.crop", "camera.caption", "light.lamps")
_ANEW_EACH_FRAME = ("noise", "jpeg")  # a camera's last steps


@dataclass(frozen=True)
class SequenceFog:
    """What all frames of a sequence share. The rows, one a visibility, differ only in density."""

    name: str
    recipe: Recipe
    rows: dict[float, Row]

    def describe(self, visibility: float) -> Row:
        airlight = self.recipe.fixed_airlight
        return self.rows[visibility] | ({} if airlight is None else {"airlight": airlight})

    @property
    def takes_16_bits(self) -> bool:
        """Cameras and daylight work on 8."""
        return not any(row.get(part) for row in self.rows.values() for part in (*CAMERA_PARTS, *UNFUSED_PARTS))

    def render(self, frame: Frame, name: str, visibilities: Sequence[float]) -> Iterator[np.ndarray]:
        """The frame called `name` at each visibility. Only the sensor's noise is its own."""
        seed = self.rows[visibilities[0]]["seed"]
        frame, shared = prepare_frame(frame, self.recipe, seed)
        for visibility in visibilities:
            row = self.rows[visibility] | shared
            sensor = Camera(**{part: row.pop(part) for part in _ANEW_EACH_FRAME if part in row})
            yield sensor.apply(render(frame, row, self.recipe)[0], _rng(seed, name) if sensor.noise else None)


def steady_recipe(
    recipe: RecipeLike | None, settings: Mapping[str, Any], visibilities: list[float], note: Note
) -> Recipe:
    """The recipe at these visibilities, without the parts that would flicker or belie annotations, unless set."""
    given = dotted_keys(settings)
    if unused := [key for key, value in given.items() if value and key.startswith(_DATASET_KEYS)]:
        raise InputError(f"{unused[0]} does not apply here: every whole frame gets each --visibility once")
    recipe = load_recipe(recipe or {}).updated(settings).updated({"fog.visibility": {"each": visibilities}})
    if not recipe.needs_depth:
        raise InputError(f"recipe {recipe.name}: uses no measured depth, so it gives no visibility")
    if off := [key for key in _UNSTEADY_KEYS if key not in given and key.partition(".")[2] in recipe.draws]:
        note(f"Turned off parts that would flicker, or move or hide what is annotated: {', '.join(off)}.")
    return recipe.updated(dict.fromkeys(off))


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
    fog, colours = Fog(beta=0, airlight=recipe.fixed_airlight), []
    for index in spread(frames, _FRAMES_FOR_AIRLIGHT):
        with suppress(InputError):  # a damaged frame is reported when its turn comes
            image, depth, _ = source.read(index)
            colours.append(fog.airlight_in(image, np.asarray(depth)))
    return recipe.updated({"fog.airlight": np.median(colours, axis=0).round(4).tolist() if colours else 1.0})


def _rng(seed: int, name: str) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(name.encode(errors="surrogateescape"))])
