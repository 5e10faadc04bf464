"""PNG's Up filter. It stands apart so that a job which meets no PNG need not load Numba."""

import numpy as np

from .._runtime.jit import kernel

UP_FILTER = 2


@kernel
def subtract_row_above(pixels: np.ndarray) -> np.ndarray:
    height, width = pixels.shape
    rows = np.empty((height, width + 1), np.uint8)
    above = np.zeros(width, np.uint8)
    for y in range(height):
        rows[y, 0] = UP_FILTER
        row, out = pixels[y], rows[y, 1:]
        for x in range(width):
            out[x] = row[x] - above[x]
        above = row
    return rows


@kernel
def add_row_above(rows: np.ndarray) -> np.ndarray:
    height, width = rows.shape[0], rows.shape[1] - 1
    pixels = np.empty((height, width), np.uint8)
    above = np.zeros(width, np.uint8)
    for y in range(height):
        row, out = rows[y, 1:], pixels[y]
        for x in range(width):
            out[x] = row[x] + above[x]
        above = out
    return pixels
