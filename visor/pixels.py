"""From an image of any size to the bytes that a network reads. Training, `predict` and ONNX all take these steps."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hazesynth._runtime.jit import kernel

DARKEST, BRIGHTEST = 3, 4


@dataclass(frozen=True)
class PixelFormat:
    """A grid of cells, each summing up `samples` × `samples` evenly spaced pixels.

    A cell holds their mean R, G and B. With `extremes` it also holds the least and the greatest of min(R, G, B):
    the darkest pixel and the depth of fine texture are the plainest signs of fog, and a mean loses both.
    """

    height: int
    width: int
    samples: int
    extremes: bool = False

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height, self.width, 5 if self.extremes else 3

    def shrink(self, image: np.ndarray) -> np.ndarray:
        """The cells, as uint8, of an RGB uint8 image."""
        cells = np.empty(self.shape, np.uint8)
        _sum_up(np.ascontiguousarray(image).reshape(len(image), -1), *self._grid(image), self.samples, cells)
        return cells

    def shrink_depth(self, depth: np.ndarray) -> np.ndarray:
        """The mean of each cell, as float32."""
        sampled = depth[np.ix_(*self._grid(depth))]
        rows = sampled.reshape(self.height, self.samples, -1).mean(1, dtype=np.float32)
        return rows.reshape(self.height, self.width, self.samples).mean(2)

    def _grid(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows, columns = np.arange(self.height * self.samples), np.arange(self.width * self.samples)
        return spread(rows, image.shape[0]), spread(columns, image.shape[1])


def spread(steps: Any, length: int) -> Any:
    """The pixel at the middle of each equal part of `length`, for an array or a tensor `steps` = 0, 1, 2, …"""
    return (2 * steps + 1) * length // (2 * len(steps))


@kernel
def _sum_up(image: np.ndarray, rows: np.ndarray, columns: np.ndarray, samples: int, cells: np.ndarray) -> None:
    height, width, planes = cells.shape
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
            cells[y, x, 0], cells[y, x, 1], cells[y, x, 2] = means[red], means[green], means[blue]
            if planes > DARKEST:
                cells[y, x, DARKEST], cells[y, x, BRIGHTEST] = darkest, brightest
