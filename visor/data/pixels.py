"""From an image of any size to the bytes that a network reads. Training, `predict` and ONNX all take these steps."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hazesynth._runtime.jit import kernel

DARKEST, BRIGHTEST = 3, 4
_BYTES_A_BATCH = 1 << 22


@dataclass(frozen=True)
class PixelFormat:
    """The size of a network's input. Each of its pixels sums up `samples` × `samples` evenly spaced ones of the image.

    It holds their mean R, G and B. With `extremes` it also holds the least and the greatest of min(R, G, B):
    the darkest pixel and the depth of fine texture are the plainest signs of fog, and a mean loses both.
    """

    height: int
    width: int
    samples: int
    extremes: bool = False

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height, self.width, 5 if self.extremes else 3

    @property
    def inference_batch_size(self) -> int:
        return max(_BYTES_A_BATCH // int(np.prod(self.shape)), 1)

    def shrink(self, image: np.ndarray) -> np.ndarray:
        """An RGB uint8 image of any size, as uint8 of `shape`."""
        shrunk = np.empty(self.shape, np.uint8)
        _sum_up(np.ascontiguousarray(image).reshape(len(image), -1), *self._grid(image), self.samples, shrunk)
        return shrunk

    def shrink_tensor(self, image: Tensor) -> Tensor:
        """`shrink` to the bit, in operations that ONNX has."""
        height, width, samples = self.height, self.width, self.samples
        rows = _spread(torch.arange(height * samples, device=image.device), image.shape[0])
        columns = _spread(torch.arange(width * samples, device=image.device), image.shape[1])
        blocks = image.index_select(0, rows).index_select(1, columns).float().view(height, samples, width, samples, 3)
        planes = [torch.floor((blocks.sum((1, 3)) + (samples**2 // 2 + 0.5)) / samples**2)]
        if self.extremes:
            dark = blocks.amin(4, keepdim=True)
            planes += [dark.amin((1, 3)), dark.amax((1, 3))]
        return torch.cat(planes, 2).to(torch.uint8)

    def shrink_depth(self, depth: np.ndarray) -> np.ndarray:
        """A depth map at this size, by the same means, as float32."""
        sampled = depth[np.ix_(*self._grid(depth))]
        rows = sampled.reshape(self.height, self.samples, -1).mean(1, dtype=np.float32)
        return rows.reshape(self.height, self.width, self.samples).mean(2)

    def _grid(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _picked(self.height * self.samples, image.shape[0]), _picked(self.width * self.samples, image.shape[1])


def planar(images: Tensor) -> Tensor:
    """A float copy, N×C×H×W, plane after plane: with a few channels last, a CPU cannot vectorise arithmetic."""
    return images.permute(0, 3, 1, 2).contiguous().float()


def _spread(steps: Any, length: int) -> Any:
    """The pixel at the middle of each equal part of `length`, for an array or a tensor `steps` = 0, 1, 2, …"""
    return (2 * steps + 1) * length // (2 * len(steps))


@lru_cache
def _picked(count: int, length: int) -> np.ndarray:
    return _spread(np.arange(count), length)


@kernel
def _sum_up(image: np.ndarray, rows: np.ndarray, columns: np.ndarray, samples: int, shrunk: np.ndarray) -> None:
    height, width, planes = shrunk.shape
    count = samples * samples
    means = ((np.arange(255 * count + 1) + count // 2) // count).astype(np.uint8)
    starts = (3 * columns).astype(np.uint32)  # unsigned, which spares Numba a test for negative indices
    one, two = np.uint32(1), np.uint32(2)
    for y in range(height):
        for x in range(width):
            red = green = blue = brightest = 0
            darkest = 255
            for i in range(y * samples, (y + 1) * samples):
                row = rows[i]
                for j in range(x * samples, (x + 1) * samples):
                    start = starts[j]
                    r, g, b = image[row, start], image[row, start + one], image[row, start + two]
                    red, green, blue = red + r, green + g, blue + b
                    dark = min(r, g, b)
                    darkest, brightest = min(darkest, dark), max(brightest, dark)
            shrunk[y, x, 0], shrunk[y, x, 1], shrunk[y, x, 2] = means[red], means[green], means[blue]
            if planes > DARKEST:
                shrunk[y, x, DARKEST], shrunk[y, x, BRIGHTEST] = darkest, brightest
