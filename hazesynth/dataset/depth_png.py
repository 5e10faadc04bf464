"""Depth as a 16-bit PNG, with the step and the sky recorded in the sample's row."""

import numpy as np

from .._io.png import decode_plain_png, encode_png
from ..errors import DatasetError
from .layout import Row

TOP_CODE = 65535


def farthest(depth: np.ndarray) -> float:
    """The greatest depth short of the sky."""
    largest = float(depth.max())
    return largest if np.isfinite(largest) else float(depth.max(where=np.isfinite(depth), initial=0))


def encode_depth(depth: np.ndarray) -> tuple[bytes, Row]:
    """The PNG, and the columns that decode it. Where there is sky, it alone takes the top code."""
    has_sky = bool(np.isinf(depth.max()))
    step = (farthest(depth) or 1) / (TOP_CODE - has_sky)
    codes = np.minimum(depth * np.float32(1 / step) + np.float32(0.5), TOP_CODE).astype(np.uint16)
    return encode_png(codes), {"depth_step": step, "has_sky": int(has_sky)}


def decode_depth(data: bytes, row: Row, name: object) -> np.ndarray:
    codes = decode_plain_png(data, np.uint16)
    if codes is None or row.get("depth_step") is None:
        raise DatasetError(f"{name}: not a depth map that hazesynth wrote")
    depth = np.multiply(codes, np.float32(row["depth_step"]), dtype=np.float32)
    if row.get("has_sky"):
        depth[codes == TOP_CODE] = np.inf
    return depth
