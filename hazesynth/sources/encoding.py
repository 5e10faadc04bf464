"""How stored values become depth."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..errors import InputError

TOP_CODE = 65535
UNITS_A_METRE = {"m": 1, "cm": 100, "mm": 1000, "kitti": 256, "sunrgbd": 1000, "carla": (2**24 - 1) / 1000}
NOT_METRIC = ("inverse", "relative")
_LARGE_REGION = 0.005  # of the frame
_SMALLEST_REGION = 16  # pixels
_HORIZON_M = 50_000
_FAR_PLANE_M = 10_000


@dataclass(frozen=True)
class DepthEncoding:
    """The fields mean what the `SourceOptions` of like names do."""

    unit: str
    divisor: float = 1.0
    near_far: tuple[float, ...] = ()
    sky: float | None = None
    missing: float | None = None
    offset: float = 0.0  # subtracted before dividing
    sky_from: float = _HORIZON_M  # in metres

    def decode(
        self, stored: np.ndarray, name: object, baseline_fx: float = 0.0, disparity_offset: float = 0.0
    ) -> np.ndarray:
        """Float32 depth, H×W: infinite for sky, and 0, negative or NaN where it is missing.

        Disparity needs the baseline in metres times the focal length in pixels, and any offset in pixels.
        """
        self._check_type(stored, name)
        stored = self._unpacked(stored)
        with np.errstate(all="ignore"):
            values = np.array(stored, np.float32, order="C")
            sky, missing = _equal_to(values, self.sky), _equal_to(values, self.missing)
            values[sky] = values[missing] = np.nan if self.unit == "inverse" else 0
            if self.unit not in ("disparity", "inverse", "carla"):
                _mark_top_code(values, stored.dtype)
            if self.offset:
                values -= self.offset
            values /= np.float32(self.divisor * UNITS_A_METRE.get(self.unit, 1))
            if self.unit == "inverse":
                depth = self._from_inverse(values)
            elif self.unit == "disparity":  # 0 is how stereo matchers say "no match"
                depth = np.float32(baseline_fx) / (values + np.float32(disparity_offset))
                depth[~(values > 0) | (depth >= _HORIZON_M)] = 0  # as good as 0: sky or a false match
            else:
                depth = values
                self._mark_far_plane(depth)
        depth[sky] = np.inf
        return depth

    def _check_type(self, stored: np.ndarray, name: object) -> None:
        cure = "give a 16-bit grey PNG, a float TIFF, a .npy or a .pfm"
        if self.unit == "carla":
            if stored.ndim != 3:
                raise InputError(f"{name}: one number a pixel, not CARLA's raw depth in R, G and B")
        elif stored.ndim == 3:
            raise InputError(f"{name}: a colour-mapped picture of depth, not depth; {cure}")
        elif self.unit == "sunrgbd" and stored.dtype != np.uint16:
            raise InputError(f"{name}: holds {stored.dtype}, not SUN RGB-D's 16-bit codes")
        elif stored.itemsize == 1 and self.unit not in NOT_METRIC:
            raise InputError(
                f"{name}: 8-bit depth, from {stored.min()} to {stored.max()}, is too coarse for labels in metres; "
                f"{cure}, or read it with --depth-unit inverse or relative"
            )

    def _unpacked(self, stored: np.ndarray) -> np.ndarray:
        if self.unit == "sunrgbd":
            return stored >> 3 | stored << 13
        if self.unit == "carla":
            red, green, blue = (plane.astype(np.uint32) for plane in cv2.split(stored))
            codes = red | green << 8 | blue << 16
            return np.where(codes == 2**24 - 1, np.float32(np.inf), codes.astype(np.float32))
        return stored

    def _from_inverse(self, values: np.ndarray) -> np.ndarray:
        """A network's output is 1/depth up to a scale and a shift, which `near_far` settles."""
        valid = np.isfinite(values)
        least, most = cv2.minMaxLoc(values, valid.view(np.uint8))[:2]
        near, far = self.near_far
        nearness = (values - np.float32(least)) / np.float32((most - least) or 1)
        inverse = np.float32(1 / far) + nearness * np.float32(1 / near - 1 / far)
        return np.where(valid, 1 / inverse, np.float32(0))

    def _mark_far_plane(self, depth: np.ndarray) -> None:
        """Renderers write some huge number where a ray hits nothing."""
        if self.sky_from >= _FAR_PLANE_M and depth.max() < _FAR_PLANE_M:
            return
        sky_from = self.sky_from
        if self.unit == "relative":  # of any scale, so only the scene can say what is huge
            sample = depth[::4, ::4]
            sample = sample[sample > 0]
            sky_from = max(sky_from, 1000 * float(np.percentile(sample, 10, method="lower"))) if sample.size else np.inf
        depth[depth >= sky_from] = np.inf
        farthest = depth.max(where=depth < np.inf, initial=0)
        if farthest >= _FAR_PLANE_M and 0 < depth.max(where=depth < farthest, initial=0) < farthest / 10:
            depth[depth == farthest] = np.inf


def large_regions(mask: np.ndarray) -> np.ndarray:
    """The parts of a mask that are too large to be a sensor's dropouts."""
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    is_large = boxes[:, cv2.CC_STAT_AREA] >= max(_SMALLEST_REGION, _LARGE_REGION * mask.size)
    return is_large[np.asarray(labels, np.int32)] & mask


def _equal_to(values: np.ndarray, code: float | None) -> np.ndarray | bool:
    return code is not None and values == np.float32(code)


def _mark_top_code(values: np.ndarray, dtype: np.dtype) -> None:
    """The top 16-bit code is a renderer's sky where it covers a region, and a sensor's "out of range" elsewhere."""
    if dtype == np.float16:
        values[values == np.finfo(np.float16).max] = np.inf
    elif dtype.kind != "f" and values.max() == TOP_CODE:
        top = values == TOP_CODE
        values[top] = 0
        values[large_regions(top)] = np.inf
