"""What lets an effect be written once, for NumPy arrays and for tensors on any device.

The two libraries spell their arithmetic alike. Only the few operations here differ:
OpenCV's for arrays, and torch's for tensors. Maps are float32, N×C×H×W.
"""

import math
import sys
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

Array = Any  # a NumPy array or a tensor


def namespace(array: Array) -> Any:
    """`numpy` or `torch`. Whoever holds a tensor has loaded torch, so it is never imported here."""
    return np if isinstance(array, np.ndarray | np.generic) else sys.modules["torch"]


def beside(array: Array, values: ArrayLike, dtype: type = np.float32) -> Array:
    """The values in the library of `array`, and on its device."""
    return namespace(array).asarray(np.array(values, dtype), device=array.device)


def on_host(array: Array) -> np.ndarray:
    return array if isinstance(array, np.ndarray) else array.detach().cpu().numpy()


def truncated(array: Array, dtype: str) -> Array:
    """The whole parts, as the integer type of this name."""
    return array.astype(dtype) if isinstance(array, np.ndarray) else array.to(getattr(namespace(array), dtype))


def suits_cpu_kernels(array: Array) -> bool:
    """Whether OpenCV and Numba may stand in for torch: the values are on the host, and no gradient is wanted."""
    return isinstance(array, np.ndarray) or (array.device.type == "cpu" and not array.requires_grad)


def lerp(start: Array, end: Array, share: Array) -> Array:
    """start + share·(end − start), which torch does in one pass."""
    return start + share * (end - start) if isinstance(end, np.ndarray) else namespace(end).lerp(start, end, share)


def positions(maps: Array) -> tuple[Array, Array]:
    """Where each pixel's centre lies, from 0 to 1: down, H×1, and across, W."""
    down, across = (beside(maps, (np.arange(size) + 0.5) / size) for size in maps.shape[-2:])
    return down[:, None], across


def quantile(maps: Array, share: float) -> Array:
    """Each image's value at a share of the way up a grid of about a thousand of its values, N×1×1×1."""
    step = max(1, min(maps.shape[-2:]) // 28)
    values = maps[..., ::step, ::step].reshape(len(maps), -1)
    ordered = np.sort(values) if isinstance(values, np.ndarray) else values.sort().values
    return ordered[:, int(share * (ordered.shape[1] - 1)), None, None, None]


def enlarge(maps: Array, size: tuple[int, ...]) -> Array:
    """Resize bilinearly to (height, width)."""
    if isinstance(maps, np.ndarray):
        return _each_plane(maps, lambda plane, _: cv2.resize(plane, size[::-1], interpolation=cv2.INTER_LINEAR))
    return _functional().interpolate(maps, tuple(size), mode="bilinear")


def shrink(maps: Array, step: int) -> Array:
    """The mean of each whole block of `step` × `step` pixels."""
    if isinstance(maps, np.ndarray):
        rows, columns = maps.shape[2] // step, maps.shape[3] // step
        whole = maps[..., : rows * step, : columns * step]
        return _each_plane(whole, lambda plane, _: cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_AREA))
    return _functional().avg_pool2d(maps, step)


def opening(maps: Array, radius: int) -> Array:
    """Remove bright detail that is thinner than 2·radius + 1 pixels, and keep every other edge in place."""
    side = 2 * radius + 1
    if isinstance(maps, np.ndarray):
        return _each_plane(maps, lambda plane, _: cv2.morphologyEx(plane, cv2.MORPH_OPEN, np.ones((side, side))))
    for _ in range(2):  # the least, then the greatest
        maps = _functional().max_pool2d(-maps, (side, 1), 1, (radius, 0))
        maps = _functional().max_pool2d(maps, (1, side), 1, (0, radius))
    return maps


def blur(maps: Array, sigma: ArrayLike) -> Array:
    """A Gaussian blur with mirrored borders. `sigma` is in pixels: one for all, or one for each image."""
    count, channels, height, width = maps.shape
    sigmas = np.broadcast_to(np.maximum(sigma, 1e-3), count)
    radius = math.ceil(3 * sigmas.max())
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigmas[:, None]) ** 2)
    weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    if suits_cpu_kernels(maps):
        return _each_plane(maps, lambda plane, index: cv2.sepFilter2D(plane, -1, weights[index], weights[index]))
    rows, columns = (beside(maps, np.pad(np.arange(size), radius, "reflect"), np.int64) for size in (height, width))
    taps = beside(maps, weights.repeat(channels, axis=0))
    planes = maps.reshape(1, -1, height, width)
    planes = _functional().conv2d(planes[:, :, rows], taps[:, None, :, None], groups=len(taps))
    return _functional().conv2d(planes[..., columns], taps[:, None, None], groups=len(taps)).reshape(maps.shape)


def _each_plane(maps: Array, function: Callable[[np.ndarray, int], np.ndarray]) -> Array:
    planes = [[function(plane, index) for plane in image] for index, image in enumerate(on_host(maps))]
    return beside(maps, planes)


def _functional() -> Any:
    return sys.modules["torch"].nn.functional
