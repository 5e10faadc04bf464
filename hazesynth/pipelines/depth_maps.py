"""From a network's output to the 16-bit map that is stored."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..fog.holes import INDOORS_M
from ..sources.encoding import TOP_CODE
from .sky import find_sky

_AT_REACH = 0.95  # of a metric model's greatest depth, which its sigmoid only approaches
_FAR = 0.45
_AT_ZERO = 0.005  # of a relative model's greatest inverse depth in the frame
_NEAR_ZERO = 0.05


class DepthMap(NamedTuple):
    values: np.ndarray  # as a share of the model's reach, or inverse depth as a share of the frame's greatest
    sky: np.ndarray


def depth_map(image: np.ndarray, output: np.ndarray, reach: float | None) -> DepthMap:
    """A network's output in the image's proportions, with the sky. It has no more pixels than either."""
    height, width = image.shape[:2]
    scale = min(1, (output.size / (height * width)) ** 0.5)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    image, output = (cv2.resize(array, size, interpolation=cv2.INTER_AREA) for array in (image, output))
    values = (output / (reach or max(float(output.max()), 1e-30))).clip(0, 1)
    if reach:
        far = output > max(_FAR * reach, INDOORS_M)
        return DepthMap(values, find_sky(image, far, far & (values >= _AT_REACH)))
    return DepthMap(values, find_sky(image, values <= _NEAR_ZERO, values <= _AT_ZERO))


def still_scene(maps: Sequence[DepthMap]) -> DepthMap:
    """What most of a fixed camera's maps agree on, which leaves out passing traffic."""
    size = maps[0].sky.shape[::-1]
    layers = [cv2.resize(np.dstack(found), size, interpolation=cv2.INTER_NEAREST_EXACT) for found in maps]
    median = np.median(layers, axis=0)
    return DepthMap(median[..., 0], median[..., 1] > 0.5)


def codes_of(found: DepthMap) -> np.ndarray:
    """From 1 to 65534, and 65535 for sky."""
    return np.where(found.sky, TOP_CODE, np.rint(found.values * (TOP_CODE - 1)).clip(1)).astype(np.uint16)


def share_past_reach(found: DepthMap) -> float:
    """How much of a metric map, apart from the sky, is only known to be at least as far as the model sees."""
    solid = found.values[~found.sky]
    return round(float((solid >= _AT_REACH).mean()), 4) if solid.size else 0.0
