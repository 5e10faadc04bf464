"""PNG's row filters. They stand apart so that a job which meets no PNG need not load Numba."""

import numpy as np

from .._runtime.jit import kernel

_SUB, _UP, _AVERAGE, _PAETH = 1, 2, 3, 4
LAST_FILTER = _PAETH


@kernel
def subtract_row_above(pixels: np.ndarray) -> np.ndarray:
    height, width = pixels.shape
    rows = np.empty((height, width + 1), np.uint8)
    above = np.zeros(width, np.uint8)
    for y in range(height):
        rows[y, 0] = _UP
        row, out = pixels[y], rows[y, 1:]
        for x in range(width):
            out[x] = row[x] - above[x]
        above = row
    return rows


@kernel
def unfilter(rows: np.ndarray, size: int) -> np.ndarray:
    """Each row starts with its filter, which predicts a byte from those to its left and above."""
    pixels = np.empty((len(rows), rows.shape[1] - 1), np.uint8)
    above = np.zeros(pixels.shape[1], np.uint8)
    for y in range(len(rows)):
        method, row, out = rows[y, 0], rows[y, 1:], pixels[y]
        if method == _UP:
            for x in range(len(row)):
                out[x] = row[x] + above[x]
        elif method in (_AVERAGE, _PAETH):
            for x in range(size):
                out[x] = row[x] + (above[x] if method == _PAETH else above[x] >> 1)
            _unfilter_from_both(row[size:], out, above[size:], above, out[size:], method == _PAETH)
        else:
            carry = np.uint8(255 if method == _SUB else 0)
            for first in range(size):
                left = np.uint8(0)
                for x in range(first, len(row), size):
                    left = out[np.uint32(x)] = np.uint8(row[np.uint32(x)] + (left & carry))
        above = out
    return pixels


@kernel
def _unfilter_from_both(
    row: np.ndarray, left: np.ndarray, above: np.ndarray, corner: np.ndarray, out: np.ndarray, paeth: bool
) -> None:
    for x in range(len(row)):
        a, b, c = np.int32(left[x]), np.int32(above[x]), np.int32(corner[x])
        from_a, from_b, from_c = abs(b - c), abs(a - c), abs(a + b - 2 * c)
        other = b if from_b <= from_c else c
        nearest = a if from_a <= min(from_b, from_c) else other
        out[x] = row[x] + (nearest if paeth else (a + b) >> 1)
