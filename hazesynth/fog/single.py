"""The one fog for one uint8 image on the CPU, by the fused kernels of `Fog` and `Camera` wherever they reach."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from . import atmosphere
from .batch import before_sensor
from .camera import Camera
from .geometry import Intrinsics
from .light import as_pixels
from .limits import LIMITS
from .model import Airlight, Fog
from .parameters import Parameters

CAMERA_PARTS = [field.name for field in fields(Camera)]
FOG_PARTS = [field.name for field in fields(Fog) if field.name not in ("beta", "airlight")]
UNFUSED_PARTS = LIMITS.keys() - {"beta", "visibility", "airlight", "crop", *CAMERA_PARTS, *FOG_PARTS}


def fog_image(
    image: np.ndarray, depth: np.ndarray, row: Mapping[str, Any], airlight: Airlight | None = None
) -> tuple[np.ndarray, np.ndarray | None]:
    """What `fog_batch` gives for one H×W×3 image and one row, and the airlight's colour if it is not the row's grey."""
    camera = Camera(**{name: row[name] for name in CAMERA_PARTS if row.get(name)})
    if any(map(row.get, UNFUSED_PARTS)):
        images = _as_batch(image)
        parameters = Parameters(row, images)
        hazy, _, colour = before_sensor(images, depth[None, None], parameters, airlight)
        return camera.apply(as_pixels(hazy)[0], parameters.generators[0]), colour.ravel().clip(0, 1)
    rng, fog = np.random.default_rng(row["seed"]), _fog_of(row, row["airlight"] if airlight is None else airlight)
    hazy = fog.apply(image, depth, rng, intrinsics=_intrinsics_of(row))
    return camera.apply(hazy, rng), fog.airlight_in(image, depth) if airlight is not None or fog.tint else None


def transmission_used(row: Mapping[str, Any], depth: np.ndarray, clear: np.ndarray) -> np.ndarray:
    """The transmission map behind a sample, made again from its row and its truth."""
    if row.get("sky_distance"):
        images = _as_batch(clear)
        return atmosphere.transmission(images, depth[None, None], Parameters(row, images))[0, 0]
    return _fog_of(row, 1.0).transmission(clear, depth, row["seed"], intrinsics=_intrinsics_of(row))


def _as_batch(image: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.moveaxis(image, 2, 0))[None] * np.float32(1 / 255)


def _fog_of(row: Mapping[str, Any], airlight: Airlight) -> Fog:
    return Fog(beta=row["beta"], airlight=airlight, **{name: row[name] for name in FOG_PARTS if row.get(name)})


def _intrinsics_of(row: Mapping[str, Any]) -> Intrinsics | None:
    return Intrinsics(*(row[name] for name in Intrinsics._fields)) if row.get("fx") else None
