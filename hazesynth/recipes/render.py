"""The renderer: a pure function of a frame and a row of the plan."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import cast

import numpy as np

from .._io.png import encode_png
from ..dataset.depth_png import TOP_CODE, encode_depth
from ..dataset.layout import Row
from ..dataset.writer import Sample, Truth
from ..fog.camera import Camera
from ..fog.geometry import Intrinsics
from ..fog.model import Airlight, Fog
from ..sources.base import Frame, Source, thinned
from .depth import depth_quantiles, random_depth_codes, scaled_depth
from .recipe import Recipe

_CAMERA_PARTS = [field.name for field in fields(Camera)]
_FOG_PARTS = [field.name for field in fields(Fog) if field.name not in ("beta", "airlight")]


@dataclass(frozen=True)
class Renderer:
    """Turns the planned rows of one frame into the files of its samples."""

    source: Source
    recipe: Recipe

    def __call__(self, rows: list[Row]) -> Iterator[Sample | Truth]:
        frame, measured = prepare_frame(self.source.read(rows[0]["frame"]), self.recipe, rows[0]["seed"])
        if self.source.unit != "metres":
            measured["depth_scale_m"] = None
        if self.recipe.truth:
            files = {"clear.png": encode_png(frame.image)}
            if frame.depth is not None:
                files["depth.png"], columns = encode_depth(frame.depth)
                measured |= columns
            yield Truth(files)
        for row in rows:
            image, row, codes = render(frame, row | measured, self.recipe)
            files = {"hazy.png": encode_png(image)}
            if codes is not None:
                files["depth.png"], row["depth_step"] = encode_png(codes), 1 / TOP_CODE
            yield Sample(row, files)


def prepare_frame(frame: Frame, recipe: Recipe, seed: int) -> tuple[Frame, Row]:
    """The frame with the depth that the fog will see, and the columns that its samples share."""
    shared: Row = {name: 1 for name in ("linear_light", "edge_aware", "along_ray") if getattr(recipe.fog, name)}
    if frame.intrinsics and ("along_ray" in shared or "layer_height" in recipe.draws):
        shared |= dict(zip(Intrinsics._fields, map(float, frame.intrinsics), strict=True))
    elif recipe.fog.along_ray == "if-known":
        shared["along_ray"] = 0
    if frame.depth is None or recipe.depth.map == "random":
        return frame._replace(depth=None), shared
    depth, shared["depth_scale_m"] = scaled_depth(frame.depth, recipe, seed)
    shared["median_depth"] = depth_quantiles(thinned(depth), 0.5)[1]
    return frame._replace(depth=depth), shared


def render(frame: Frame, row: Row, recipe: Recipe) -> tuple[np.ndarray, Row, np.ndarray | None]:
    """The foggy image, its completed row, and the codes of the depth if that was drawn for this sample."""
    rng, depth, codes = np.random.default_rng(row["seed"]), frame.depth, None
    if depth is None:
        codes = random_depth_codes(frame.image.shape[:2], recipe, row["seed"])
        depth = codes * np.float32(1 / TOP_CODE)
    fog = _fog_of(row, row["airlight"] if "airlight" in recipe.draws else cast(Airlight, recipe.fog.airlight))
    image = fog.apply(frame.image, depth, rng, intrinsics=_intrinsics_of(row))
    if "airlight" not in recipe.draws or fog.tint:
        red, green, blue = fog.airlight_in(frame.image, depth).tolist()
        row = row | {"airlight": (red + green + blue) / 3, "airlight_r": red, "airlight_g": green, "airlight_b": blue}
    camera = Camera(**{name: row[name] for name in _CAMERA_PARTS if name in row})
    return camera.apply(image, rng), row, codes


def transmission_used(row: Row, depth: np.ndarray, clear: np.ndarray) -> np.ndarray:
    """The transmission map behind a stored sample, made again from its row and its truth."""
    return _fog_of(row, 1.0).transmission(clear, depth, row["seed"], intrinsics=_intrinsics_of(row))


def is_plain(recipe: Recipe) -> bool:
    """Whether samples are exactly H = J·t + A·(1 − t), with t = exp(−β·d) and the grey A of their row."""
    settings = recipe.fog.model_dump() | recipe.camera.model_dump()
    return "airlight" in recipe.draws and not any(settings[name] for name in _FOG_PARTS + _CAMERA_PARTS)


def _fog_of(row: Row, airlight: Airlight) -> Fog:
    return Fog(beta=row["beta"], airlight=airlight, **{name: row[name] for name in _FOG_PARTS if row.get(name)})


def _intrinsics_of(row: Row) -> Intrinsics | None:
    return Intrinsics(*(row[name] for name in Intrinsics._fields)) if row.get("fx") else None
