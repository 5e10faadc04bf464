"""The values that depth files store, untouched."""

from pathlib import Path

import cv2
import numpy as np

from .._io.images import MAX_PIXELS, opened_image
from .._io.png import decode_plain_png
from ..errors import InputError
from .array_files import ARCHIVE_SUFFIXES, read_depth_array
from .fdd import read_fdd

ARRAY_SUFFIXES = (".npy", ".pfm", ".fdd", ".fdd.gz", *ARCHIVE_SUFFIXES)
TIFF_SUFFIXES = (".tif", ".tiff")
_PNG_BIT_DEPTH = slice(24, 25)


def read_depth_file(path: Path) -> np.ndarray:
    """The stored values in their own dtype: H×W, or H×W×3 for a picture in colour."""
    values = _read_values(path)
    while values.ndim > 2 and 1 in values.shape:  # a network's batch and channel axes
        values = values.squeeze(values.shape.index(1))
    if values.ndim == 3 and values.shape[2] in (3, 4):
        values = values[..., :3]
        if np.array_equal(values[..., :2], values[..., 1:], equal_nan=values.dtype.kind == "f"):  # grey, saved as RGB
            values = values[..., 0]
    is_colour = values.shape[2:] == (3,) and values.dtype == np.uint8
    pixels = values.size // 3 if is_colour else values.size
    if not (values.ndim == 2 or is_colour) or values.dtype.kind not in "fiub" or not 0 < pixels <= MAX_PIXELS:
        found = f"{values.dtype} {values.shape}"
        raise InputError(f"{path}: depth must be one number a pixel, for 1 to {MAX_PIXELS:,} pixels, not {found}")
    return np.asarray(values, values.dtype.newbyteorder("="))


def _read_values(path: Path) -> np.ndarray:
    suffix = path.suffix.lower()
    if suffix in ARCHIVE_SUFFIXES:
        return read_depth_array(path)
    if suffix in TIFF_SUFFIXES:
        return _read_tiff(path)
    if suffix not in (".npy", ".fdd", ".gz"):
        return _read_picture(path)
    try:
        values = np.load(path, mmap_mode="r", allow_pickle=False) if suffix == ".npy" else read_fdd(path)
    except (ValueError, EOFError) as error:
        raise InputError(f"{path}: not a depth array, or a damaged one ({error})") from error
    if not isinstance(values, np.ndarray):
        raise InputError(f"{path}: an archive of arrays; give it the suffix .npz")
    return values


def _read_tiff(path: Path) -> np.ndarray:
    import tifffile

    try:
        with tifffile.TiffFile(path) as tiff:
            page = tiff.pages.first
            if page.imagewidth * page.imagelength <= MAX_PIXELS and page.size <= 4 * MAX_PIXELS:
                return page.asarray(maxworkers=1)
    except MemoryError:
        raise
    except Exception as error:  # each codec has an error of its own
        raise InputError(f"{path}: not a TIFF, or a damaged one ({error})") from error
    raise InputError(f"{path}: past the limit of {MAX_PIXELS:,} pixels")


def _read_picture(path: Path) -> np.ndarray:
    data = path.read_bytes()
    if (codes := decode_plain_png(data, np.uint16)) is not None:
        return codes
    with opened_image(data, path) as picture:
        is_grey = picture.mode in ("1", "L", "F") or picture.mode.startswith("I")
        # Pillow stretches a PGM to its full range, and cuts 16-bit colour to 8 bits.
        deep_colour = picture.format == "PNG" and data[_PNG_BIT_DEPTH] == b"\x10" and not is_grey
        if not deep_colour and not (picture.format == "PPM" and picture.mode == "I"):
            return np.asarray(picture if is_grey else picture.convert("RGBA"))
        picture.load()  # so that damage is reported as in any other picture
    return np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED))
