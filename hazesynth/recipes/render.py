"""The renderer: a pure function of a frame and a row of the plan."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ..dataset.depth_png import TOP_CODE, encode_depth, farthest
from ..dataset.layout import Row
from ..dataset.writer import Sample, Truth
from ..equidist import equidistribute, equidistribute_plain
from ..fog.camera import Camera
from ..fog.geometry import Intrinsics
from ..fog.model import Fog
from ..png import encode_png
from ..sources.base import Frame, Source
from .recipe import Recipe

_DEFAULT_DEPTH_BINS = 254
_CAMERA_KEYS = [field.name for field in fields(Camera)]
_IMPERFECTIONS = ("patchiness", "cloudiness", "layer_height")
_SWITCHES = ("linear_light", "edge_aware")


@dataclass(frozen=True)
class Renderer:
    source: Source
    recipe: Recipe

    def __call__(self, rows: list[Row]) -> Iterator[Sample | Truth]:
        """The samples of one frame, and its truth if the recipe keeps that."""
        frame, measured = self.frame(rows[0])
        if self.recipe["truth"]:
            files = {"clear.png": encode_png(frame.image)}
            if frame.depth is not None:
                files["depth.png"], columns = encode_depth(frame.depth)
                measured |= columns
            yield Truth(files)
        for row in rows:
            image, row, files = self.sample(frame, row | measured)
            yield Sample(row, {"hazy.png": encode_png(image), **files})

    def frame(self, row: Row) -> tuple[Frame, Row]:
        """A row's frame with the depth that the fog will see, and the columns that describe it."""
        frame = self.source.read(row["frame"])
        if frame.depth is None or self.recipe["depth.map"] == "random":
            return Frame(frame.image, None), {"depth_step": 1 / TOP_CODE}
        depth, divisor = scaled_depth(frame.depth, self.recipe, row["seed"])
        measured: Row = {"depth_scale_m": None if self.source.unit == "relative" else divisor}
        if frame.intrinsics and (self.recipe["fog.along_ray"] or "layer_height" in row):
            measured |= {name: float(value) for name, value in frame.intrinsics._asdict().items()}
        return frame._replace(depth=depth), measured

    def sample(self, frame: Frame, row: Row) -> tuple[np.ndarray, Row, dict[str, bytes]]:
        """The foggy image, its completed row, and any other files of the sample."""
        rng, depth, files = np.random.default_rng(row["seed"]), frame.depth, {}
        if depth is None:
            codes = _random_depth(frame.image.shape[:2], self.recipe, row["seed"])
            depth, files = codes * np.float32(1 / TOP_CODE), {"depth.png": encode_png(codes)}
        fog = fog_of(row, self.recipe)
        image = fog.apply(frame.image, depth, rng, intrinsics=intrinsics_of(row))
        if not isinstance(fog.airlight, float) or fog.tint:
            colour = fog.airlight_in(frame.image, depth).tolist()
            row = row | {"airlight": sum(colour) / 3} | {f"airlight_{c}": v for c, v in zip("rgb", colour, strict=True)}
        return camera_of(row).apply(image, rng), row, files


def scaled_depth(depth: np.ndarray, recipe: Recipe, seed: int) -> tuple[np.ndarray, float]:
    """The depth that the fog sees, and what it was divided by."""
    scale = recipe["depth.scale"]
    divisor = 1.0 if scale == "metres" else (farthest(depth) or 1.0) if scale == "frame-max" else scale
    if divisor != 1:
        depth = depth / np.float32(divisor)
    if recipe["depth.map"] == "equidistributed" and (top := farthest(depth)):
        depth, solid = depth.copy(), np.isfinite(depth)
        bins = recipe["depth.bins"] or _DEFAULT_DEPTH_BINS
        depth[solid] = equidistribute(depth[solid], bins, (0, top), keep_order=True, rng=seed)
    return depth, divisor


def fog_of(row: Mapping[str, Any], recipe: Recipe) -> Fog:
    airlight = row["airlight"] if "airlight" in recipe.draws else recipe["fog.airlight"]
    along_ray = intrinsics_of(row) is not None if recipe["fog.along_ray"] == "if-known" else recipe["fog.along_ray"]
    parts: dict[str, Any] = {name: row.get(name) or 0.0 for name in (*_IMPERFECTIONS, "tint")}
    parts |= {name: bool(recipe[f"fog.{name}"]) for name in _SWITCHES}
    return Fog(beta=row["beta"], airlight=airlight, along_ray=bool(along_ray), **parts)


def camera_of(row: Mapping[str, Any]) -> Camera:
    return Camera(**{name: row[name] for name in _CAMERA_KEYS if name in row})


def intrinsics_of(row: Mapping[str, Any]) -> Intrinsics | None:
    return Intrinsics(*(row[name] for name in Intrinsics._fields)) if row.get("fx") else None


def is_plain(recipe: Recipe) -> bool:
    """Whether samples are exactly H = J·t + A·(1 − t), with t = exp(−β·d) and the grey A of their row."""
    extras = recipe.draws.keys() & {*_IMPERFECTIONS, "tint", *_CAMERA_KEYS}
    switched_on = any(recipe[f"fog.{name}"] for name in (*_SWITCHES, "along_ray"))
    return "airlight" in recipe.draws and not extras and not switched_on


def _random_depth(shape: tuple[int, ...], recipe: Recipe, seed: int) -> np.ndarray:
    """16-bit codes of a depth in (0, 1) for each pixel. They are balanced as codes, so the stored map is flat."""
    rng = np.random.default_rng([seed, 1])
    codes = rng.integers(0, TOP_CODE, shape, np.uint16, endpoint=True)
    if recipe["depth.sampler"] != "uniform":
        rebalance = equidistribute_plain if recipe["depth.sampler"] == "plain" else equidistribute
        codes = rebalance(codes, recipe["depth.bins"] or _DEFAULT_DEPTH_BINS, (0, TOP_CODE), rng=rng)
    return codes.clip(1, TOP_CODE - 1, out=codes)
