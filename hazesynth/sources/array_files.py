"""Files of named arrays, one file a frame: .h5, .mat and .npz."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .._io.images import MAX_PIXELS
from ..errors import InputError
from .names import DEPTH_WORDS, IMAGE_WORDS, MASK_WORDS, has_word

ARCHIVE_SUFFIXES = (".h5", ".hdf5", ".mat", ".npz")
_LARGEST_MATRIX = 4  # a side of a camera or a pose, which is no map


def read_depth_array(path: Path) -> np.ndarray:
    with _opened(path) as arrays:
        maps = [name for name, array in arrays.items() if _is_map(array.shape) and not has_word(name, MASK_WORDS)]
        return _load(path, arrays, maps, DEPTH_WORDS, "depth")


def read_image_array(path: Path) -> np.ndarray:
    """RGB uint8, H×W×3, stored with its channels first or last."""
    with _opened(path) as arrays:
        image = _load(path, arrays, [name for name in arrays if _is_image(arrays[name])], IMAGE_WORDS, "image")
    return np.ascontiguousarray(image if image.shape[2] == 3 else image.transpose(1, 2, 0))


def holds_image(path: Path) -> bool:
    with _opened(path) as arrays:
        return any(map(_is_image, arrays.values()))


def _is_map(shape: tuple[int, ...] | None) -> bool:
    sides = [side for side in shape or () if side != 1]
    return len(sides) == 2 and max(sides) > _LARGEST_MATRIX


def _is_image(array: Any) -> bool:
    return array.dtype == np.uint8 and array.ndim == 3 and 3 in array.shape[::2]


def _load(path: Path, arrays: dict[str, Any], fitting: list[str], words: Collection[str], what: str) -> np.ndarray:
    """The one array among `fitting` that is called `what`, or else has one of `words`, or else is alone."""
    exact = [name for name in fitting if name.casefold() == what]
    chosen = exact or [name for name in fitting if has_word(name, words)] or fitting
    if len(chosen) != 1:
        found = ", ".join(f"`{name}` {array.dtype} {array.shape}" for name, array in list(arrays.items())[:8])
        raise InputError(f"{path}: expected one frame's {what}, in an array called `{what}`; found {found or 'none'}")
    array = arrays[chosen[0]]
    if array.size > 3 * MAX_PIXELS:
        raise InputError(f"{path}: `{chosen[0]}` is past the limit of {MAX_PIXELS:,} pixels")
    if isinstance(array, np.ndarray):
        return array
    from_matlab = path.suffix.lower() == ".mat" or "MATLAB_class" in array.attrs
    return array[()].T if from_matlab else array[()]  # MATLAB writes its axes in reverse


@contextmanager
def _opened(path: Path) -> Iterator[dict[str, Any]]:
    """The file's arrays by name. Those of an HDF5 file are not read until they are indexed."""
    import h5py

    try:
        if path.suffix.lower() == ".npz":
            with np.load(path, allow_pickle=False) as archive:
                yield dict(archive)
        elif path.suffix.lower() == ".mat" and not h5py.is_hdf5(path):
            import scipy.io

            yield {name: value for name, value in scipy.io.loadmat(path).items() if isinstance(value, np.ndarray)}
        else:
            with h5py.File(path, "r") as file:
                items: dict[str, Any] = {}
                file.visititems(items.__setitem__)
                yield {name: item for name, item in items.items() if isinstance(item, h5py.Dataset)}
    except (InputError, MemoryError):
        raise
    except Exception as error:  # these libraries raise a dozen kinds for a damaged file
        raise InputError(f"{path}: not a file of arrays, or a damaged one ({error})") from error
