"""Equal bins over a range, exact to the last bit of the values' dtype."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._runtime.jit import kernel
from ..errors import InputError

MAX_BINS = 1_000_000
MAX_VALUES = 1_000_000_000
_LARGEST_EXACT_INTEGER = 2**53


@dataclass(frozen=True)
class Bins:
    edges: np.ndarray  # as numpy.histogram places them, in float32 or float64
    spans: np.ndarray  # for each bin, the first and last value that a moved one may take
    whole: bool  # the values are integers

    @classmethod
    def over(cls, values: np.ndarray, count: int, limits: tuple[float, float]) -> Self:
        dtype, (low, high) = values.dtype, map(float, limits)
        if dtype.kind not in "fiu" or dtype.itemsize > 8:
            raise InputError(f"values must be real numbers of at most 64 bits, not {dtype}")
        if values.size > MAX_VALUES:
            raise InputError(f"{values.size:,} values are past the limit of {MAX_VALUES:,}")
        if not 1 <= count <= MAX_BINS:
            raise InputError(f"bins must be 1 to {MAX_BINS:,}, not {count}")
        whole = dtype.kind != "f"
        if whole:
            least, most = (np.clip(end, -_LARGEST_EXACT_INTEGER, _LARGEST_EXACT_INTEGER) for end in _ends(dtype))
        else:
            least, most = _ends(dtype)
        if not (low < high and np.isfinite(high - low)):
            raise InputError(f"the range must run from a lower to a higher finite number, not {low} to {high}")
        if low < least or high > most + whole:
            raise InputError(f"the range {low:g} to {high:g} is wider than {dtype} values can cover")
        edges = np.linspace(low, high, count + 1, dtype=np.float64 if whole else dtype)
        if whole:
            first, last = np.ceil(edges[:-1]), np.ceil(edges[1:]) - 1
            last[-1] = min(np.floor(high), most)
        else:  # strictly inside, so that a histogram in another precision agrees
            first, last = np.nextafter(edges[:-1], edges[-1]), np.nextafter(edges[1:], edges[0])
        if (first > last).any() or (not whole and np.diff(edges).min() < np.finfo(np.float64).tiny):
            raise InputError(f"{count} bins from {low} to {high} are too narrow for {dtype} values: use fewer bins")
        working = np.float32 if dtype == np.float32 else np.float64
        return cls(edges.astype(working), np.stack([first, last], axis=1).astype(np.float64), whole)

    def assign(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each value's bin, and the histogram, for a flat array of the edges' dtype. Strays are refused."""
        labels = np.empty(len(values), np.min_scalar_type(len(self.spans) - 1))
        counts = np.zeros(len(self.spans), np.int64)
        stray = _assign_until_stray(values, self.edges, labels, counts)
        if stray < len(values):
            if np.isnan(values[stray]):
                raise InputError(f"value {stray} is NaN")
            low, high = self.edges[[0, -1]]
            raise InputError(f"value {stray}, {values[stray]}, is outside the range {low:g} to {high:g}")
        return labels, counts


def _ends(dtype: np.dtype) -> tuple[float, float]:
    info = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    return float(info.min), float(info.max)


@kernel(inline="always")
def value_in(first: float, last: float, fraction: float, whole: bool) -> float:
    """The value that lies `fraction` of the way through a bin's span."""
    return min(np.floor(first + fraction * (last - first + 1)) if whole else first + fraction * (last - first), last)


@kernel
def _assign_until_stray(values: np.ndarray, edges: np.ndarray, labels: np.ndarray, counts: np.ndarray) -> int:
    low, high = np.float64(edges[0]), np.float64(edges[-1])
    per_unit = len(counts) / (high - low)
    one, last = np.uint64(1), np.uint64(len(counts) - 1)  # unsigned indices spare Numba its test for negative ones
    for position in range(len(values)):
        value = values[position]
        if not low <= value <= high:
            return position
        k = min(np.uint64(np.int64((value - low) * per_unit)), last)
        while value < edges[k]:  # rounding, within an ulp or so of an edge
            k -= one
        while value >= edges[k + one] and k < last:
            k += one
        labels[position] = k
        counts[k] += 1
    return len(values)
