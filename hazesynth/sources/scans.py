"""From a laser's scan to the sparse depth map that a camera beside it sees."""

from pathlib import Path

import cv2
import numpy as np

from ..errors import InputError

_POINT_BYTES = 16  # x, y, z and reflectance, as float32
_LONGEST_FILE = 200_000_000
_NEAREST_M = 0.5
_LINE_GAP = 0.009  # radians: a little more than lies between two of a 64-line scanner's lines
_OTHER_SURFACE = 1.25  # a ratio of depths


def read_scan(path: Path) -> np.ndarray:
    """The points of a KITTI .bin file, N×3, in the scanner's metres."""
    size = path.stat().st_size
    if size % _POINT_BYTES or not 0 < size <= _LONGEST_FILE:
        raise InputError(f"{path}: {size:,} bytes are not a scan of four 32-bit floats a point")
    return np.fromfile(path, "<f4").reshape(-1, 4)[:, :3]


def project_scan(points: np.ndarray, projection: np.ndarray, width: int, height: int) -> np.ndarray:
    """Float32 metres along the optical axis, and 0 where no point falls, given the 3×4 matrix from points to pixels."""
    matrix = projection.astype(np.float32)
    with np.errstate(all="ignore"):
        across, down, z = matrix[:, :3] @ points.T + matrix[:, 3:]
        x, y = np.rint(across / z), np.rint(down / z)
    seen = (z > _NEAREST_M) & (x >= 0) & (x < width) & (y >= 0) & (y < height)
    depth = np.full(height * width, np.inf, np.float32)
    np.minimum.at(depth, y[seen].astype(np.intp) * width + x[seen].astype(np.intp), z[seen])
    depth[np.isinf(depth)] = 0
    return depth.reshape(height, width)


def without_occluded(depth: np.ndarray, focal_length: float) -> np.ndarray:
    """Drop the points that have much nearer ones both above and below.

    The scanner stands apart from the camera, so it sees some of what a car hides, and those points fall on the car.
    The ground is nearer only below, and stays.
    """
    gap = max(2, round(_LINE_GAP * focal_length))
    window = np.ones((gap + 1, gap // 2 * 2 + 1), np.uint8)
    nearness = np.divide(1, depth, out=np.zeros_like(depth), where=depth > 0)
    above, below = (cv2.dilate(nearness, window, anchor=(gap // 2, row)) for row in (gap, 0))
    return np.where(np.minimum(above, below) > _OTHER_SURFACE * nearness, np.float32(0), depth)
