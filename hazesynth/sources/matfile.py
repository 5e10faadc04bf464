"""Stacks of frames and lists of names in MATLAB files."""

import math
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import deflate
import h5py
import numpy as np

from ..errors import InputError


def open_mat(path: Path, names: Sequence[str]) -> Any:
    """A mapping from the file's variables to arrays, with their axes reversed as HDF5 stores them."""
    if not h5py.is_hdf5(path):
        return _load_old_format(path, names)
    try:
        return h5py.File(path, "r")
    except OSError as error:
        cause = "cut short; download it again" if "truncated" in str(error) else f"damaged ({error})"
        raise InputError(f"{path}: the file is {cause}") from error


def _load_old_format(path: Path, names: Sequence[str]) -> dict[str, np.ndarray]:
    import scipy.io

    with path.open("rb") as file:
        start = file.read(128)
    if not start.startswith(b"MATLAB"):
        looks = "a web page, not" if start.lstrip().startswith(b"<") else "not"
        raise InputError(f"{path}: {looks} a MATLAB file; `hazesynth fetch nyu` downloads the NYU frames")
    try:
        variables = scipy.io.loadmat(path, variable_names=list(names))
    except MemoryError:
        raise
    except Exception as error:  # SciPy raises a dozen kinds for a damaged file
        raise InputError(f"{path}: the file is cut short or damaged ({error})") from error
    return {name: variables[name].T for name in names if isinstance(variables.get(name), np.ndarray)}


def read_strings(cell: Any) -> list[str]:
    """The texts in a cell array of strings."""
    items = np.asarray(cell).ravel()
    if not isinstance(cell, h5py.Dataset):
        return ["".join(map(str, np.ravel(item))).strip() for item in items]
    if h5py.check_ref_dtype(cell.dtype) is None:
        return [item.decode() if isinstance(item, bytes) else str(item) for item in items]
    texts, file = [], cell.file.id
    for reference in items:  # h5py's high-level objects would take five times as long
        target = h5py.h5r.dereference(reference, file)
        codes = np.empty(target.shape, "<u2")
        target.read(h5py.h5s.ALL, h5py.h5s.ALL, codes, h5py.h5t.STD_U16LE)
        texts.append(codes.tobytes().decode("utf-16-le", "replace"))
    return texts


class FrameStack:
    """Frames stored as (frame, [channel,] x, y).

    In the official file each chunk is a deflated strip of columns. libdeflate inflates those several times
    faster than HDF5 does, and outside its global lock. Any other layout goes through h5py.
    """

    def __init__(self, array: Any) -> None:
        self.array, self.shape, self.dtype = array, array.shape, array.dtype
        self.strip_width = 0
        if isinstance(array, h5py.Dataset) and array.chunks:
            only_deflated = array.compression == "gzip" and array.id.get_create_plist().get_nfilters() == 1
            if only_deflated and array.chunks == (1, *self.shape[1:-2], array.chunks[-2], self.shape[-1]):
                self.strip_width = array.chunks[-2]

    def read(self, frame: int, columns: slice, rows: slice) -> np.ndarray:
        """A window of a frame, as ([channel,] x, y)."""
        if not self.strip_width:
            return np.asarray(self.array[frame, ..., columns, rows])
        width = self.strip_width
        strips = [
            self._strip(frame, left)[..., max(columns.start - left, 0) : columns.stop - left, rows]
            for left in range(columns.start // width * width, columns.stop, width)
        ]
        return np.concatenate(strips, axis=-2)

    def read_first_channel(self, frame: int, columns: slice) -> np.ndarray:
        """Whole columns of a frame's first channel, as (x, y). Those that start a strip cost next to nothing."""
        count, height = columns.stop - columns.start, self.shape[-1]
        if count <= self.strip_width and columns.start % self.strip_width == 0:
            with suppress(RuntimeError):  # a chunk that was never written
                unfiltered, data = self.array.id.read_direct_chunk((frame, 0, columns.start, 0))
                if not unfiltered:
                    start = zlib.decompressobj().decompress(data, count * height * self.dtype.itemsize)
                    return np.frombuffer(start, self.dtype).reshape(count, height)
        return self.read(frame, columns, slice(None))[0]

    def _strip(self, frame: int, left: int) -> np.ndarray:
        shape = (*self.shape[1:-2], self.strip_width, self.shape[-1])
        try:
            unfiltered, data = self.array.id.read_direct_chunk((frame, *[0] * (len(shape) - 2), left, 0))
        except RuntimeError:  # a chunk that was never written holds the fill value
            return np.asarray(self.array[frame, ..., left : left + self.strip_width, :])
        if not unfiltered:
            data = deflate.zlib_decompress(data, math.prod(shape) * self.dtype.itemsize)
        return np.frombuffer(data, self.dtype).reshape(shape)
