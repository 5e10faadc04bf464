"""The renderer: a pure function of a frame and a row of the plan."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._io.png import encode_png
from ..dataset.depth_png import TOP_CODE, encode_depth
from ..dataset.layout import Row
from ..dataset.writer import Sample, Truth
from ..fog.geometry import Intrinsics
from ..fog.single import fog_image
from ..sources.base import Frame, Source, thinned
from .depth import depth_for_fog, depth_quantiles, scaled_depth
from .recipe import Recipe

SWITCHES = ("linear_light", "edge_aware", "along_ray")
NO_AIR = {"beta": 0.0, "airlight": 1.0}  # what a clear photo is rendered with, whatever its label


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
            image, row, codes = render(*_cropped(frame, row | measured), self.recipe)
            files = {"hazy.png": encode_png(image)}
            if codes is not None:
                files["depth.png"], row["depth_step"] = encode_png(codes), 1 / TOP_CODE
            yield Sample(row, files)


def prepare_frame(frame: Frame, recipe: Recipe, seed: int) -> tuple[Frame, Row]:
    """The frame with the depth that the fog will see, and the columns that its samples share."""
    shared = switches_of(recipe, frame.intrinsics is not None)
    if frame.intrinsics and (shared.get("along_ray") or "layer_height" in recipe.draws):
        shared |= dict(zip(Intrinsics._fields, map(float, frame.intrinsics), strict=True))
    if frame.depth is None or not recipe.needs_depth:
        return frame._replace(depth=None), shared
    depth, shared["depth_scale_m"] = scaled_depth(frame.depth, recipe, seed)
    shared["median_depth"] = depth_quantiles(thinned(depth), 0.5)[1]
    return frame._replace(depth=depth), shared


def switches_of(recipe: Recipe, knows_camera: bool) -> Row:
    """The columns of the parts that are either on or off."""
    names = () if recipe.fog.clear_beyond else SWITCHES
    return {name: int(value is True or knows_camera) for name in names if (value := getattr(recipe.fog, name))}


def render(frame: Frame, row: Row, recipe: Recipe) -> tuple[np.ndarray, Row, np.ndarray | None]:
    """The foggy image, its completed row, and the codes of the depth if that was drawn for this sample."""
    depth, codes = frame.depth, None
    if depth is None:
        depth, codes = depth_for_fog(frame.image.shape[:2], recipe, row["seed"])
    if recipe.fog.clear_beyond:
        return fog_image(frame.image, depth, row | NO_AIR)[0], row, None
    image, airlight = fog_image(frame.image, depth, row, recipe.fixed_airlight)
    if airlight is not None:
        red, green, blue = airlight.tolist()
        row = row | {"airlight": (red + green + blue) / 3, "airlight_r": red, "airlight_g": green, "airlight_b": blue}
    return image, row, codes


def _cropped(frame: Frame, row: Row) -> tuple[Frame, Row]:
    """A random window of the frame, with the share `crop` of each side cut away, and the row with its camera."""
    if not row.get("crop"):
        return frame, row
    size = np.array(frame.image.shape[:2])
    height, width = kept = np.ceil(size * (1 - row["crop"])).astype(int)
    down, across = np.random.default_rng([row["seed"], 2]).random(2)
    # Windows lean toward the near ground, which is all that dense fog leaves to see.
    top, left = np.rint((size - kept) * [np.sqrt(down), across]).astype(int).tolist()
    window = np.s_[top : top + height, left : left + width]
    if "fx" in row:
        row = row | {"cx": row["cx"] - left, "cy": row["cy"] - top}
    return Frame(frame.image[window], None if frame.depth is None else frame.depth[window]), row


def is_plain(recipe: Recipe) -> bool:
    """Whether samples are exactly H = J·t + A·(1 − t), with t = exp(−β·d) and the grey A of their row."""
    settings = recipe.fog.model_dump() | recipe.light.model_dump() | recipe.camera.model_dump()
    parts = settings.keys() - {"beta", "visibility", "airlight", "contrast"}
    return "airlight" in recipe.draws and not any(settings[name] for name in parts)
