"""Depth files, and the units that turn their values into metres."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from .._io.images import MAX_PIXELS, opened_image
from ..errors import InputError
from .base import SourceOptions
from .fdd import read_fdd

ARRAY_SUFFIXES = (".npy", ".pfm", ".fdd", ".fdd.gz")
_UNITS_A_METRE = {"m": 1, "cm": 100, "mm": 1000, "kitti": 256, "relative": 1}
DEPTH_UNITS = (*_UNITS_A_METRE, "disparity", "inverse")
UNIT_HELP = (
    "say what the depth files hold with --depth-unit: m, cm or mm (and --depth-divisor N if stored times N); "
    "kitti (metres × 256); disparity (with --baseline and --intrinsics); "
    "inverse (a depth network's output, with --depth-range NEAR FAR); or relative"
)


def read_depth_file(path: Path) -> np.ndarray:
    """The values that a 16-bit PNG or TIFF, a .npy, a .pfm or a FRIDA .fdd stores: H×W, in their own dtype."""
    suffix = path.suffix.lower()
    if suffix in (".npy", ".fdd", ".gz"):
        try:
            values = np.load(path, mmap_mode="r", allow_pickle=False) if suffix == ".npy" else read_fdd(path)
        except (ValueError, EOFError) as error:
            raise InputError(f"{path}: not a depth array, or a damaged one ({error})") from error
    else:
        values = _read_picture(path)
    if not isinstance(values, np.ndarray):
        raise InputError(f"{path}: an archive of arrays; save the depth alone, with numpy.save")
    if values.ndim == 3 and 1 in (values.shape[0], values.shape[2]):
        values = values[..., 0] if values.shape[2] == 1 else values[0]
    if values.ndim != 2 or values.dtype.kind not in "fiu" or not 0 < values.size <= MAX_PIXELS:
        found = f"{values.dtype} {values.shape}"
        raise InputError(f"{path}: depth must be one number a pixel, for 1 to {MAX_PIXELS:,} pixels, not {found}")
    return np.asarray(values)


def _read_picture(path: Path) -> np.ndarray:
    with opened_image(path, path) as picture:
        if picture.mode != "F" and not picture.mode.startswith("I"):
            what = "an 8-bit" if picture.mode in ("1", "L", "LA") else "a colour-mapped"
            raise InputError(f"{path}: {what} picture of depth, not depth; give a 16-bit grey PNG, a .npy or a .pfm")
        return np.asarray(picture)


@dataclass(frozen=True)
class DepthEncoding:
    """How stored values become depth. The result is 0 where depth is missing and infinite for sky."""

    unit: str
    divisor: float = 1.0
    near_far: tuple[float, ...] = ()
    offset: float = 0.0  # subtracted before dividing
    sky_from: float = np.inf  # in metres

    def __post_init__(self) -> None:
        if self.unit == "inverse" and not (len(self.near_far) == 2 and 0 < self.near_far[0] < self.near_far[1]):
            raise InputError("inverse depth has no scale: give the scene's nearest and farthest metres, --depth-range")

    @classmethod
    def declared(cls, options: SourceOptions, folder: Path) -> "DepthEncoding":
        if options.depth_unit not in DEPTH_UNITS:
            raise InputError(f"{folder}: the depth's unit is not known; {UNIT_HELP}")
        if options.depth_unit == "disparity" and not (options.baseline and options.intrinsics):
            raise InputError(f"{folder}: disparity needs --baseline METRES and --intrinsics FX FY CX CY")
        extra = {"disparity": "baseline", "inverse": "depth_range"}.get(options.depth_unit, "")
        usual = ("depth_folder", "depth_unit", "depth_divisor", "intrinsics")
        options.allow_only(f"depth in the unit {options.depth_unit}", *usual, extra)
        return cls(options.depth_unit, options.depth_divisor or 1.0, tuple(options.depth_range or ()))

    def decode(self, stored: np.ndarray, baseline_fx: float = 0.0) -> np.ndarray:
        values = np.array(stored, np.float32, order="C")
        if self.offset:
            values -= self.offset
        values /= np.float32(self.divisor * _UNITS_A_METRE.get(self.unit, 1))
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.unit == "disparity":  # 0 is how stereo matchers say "no match"
                return np.where(values > 0, np.float32(baseline_fx) / values, np.float32(0))
            if self.unit == "inverse":
                return self._from_inverse(values)
        if stored.dtype == np.uint16:  # sensors and renderers write the top code for "out of range"
            values[stored == np.iinfo(np.uint16).max] = 0
        if np.isfinite(self.sky_from):
            values[values >= self.sky_from] = np.inf
        return values

    def _from_inverse(self, values: np.ndarray) -> np.ndarray:
        """A network's output is 1/depth up to a scale and a shift, which `near_far` settles."""
        valid = np.isfinite(values)
        least, most = cv2.minMaxLoc(values, valid.view(np.uint8))[:2]
        near, far = self.near_far
        nearness = (values - np.float32(least)) / np.float32((most - least) or 1)
        return np.where(valid, 1 / (np.float32(1 / far) + nearness * np.float32(1 / near - 1 / far)), np.float32(0))
