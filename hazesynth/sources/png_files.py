"""A quick way into the usual PNGs of photos and depth. Decoding them is most of the cost of reading a frame."""

import struct
from collections.abc import Iterator

import deflate
import numpy as np
from isal import isal_zlib

from .._io.images import MAX_PIXELS
from .._runtime.jit import kernel

_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_HEADER = struct.Struct(">IIBB3s")
# Bits, colour type and bytes a pixel.
_LAYOUTS: dict[type, tuple[int, int, int]] = {np.uint8: (8, 2, 3), np.uint16: (16, 0, 2)}
_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
_SUB, _UP, _AVERAGE, _PAETH = 1, 2, 3, 4


def png_chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Each chunk's type, and all of it from its length to its checksum."""
    start = 8
    while start < len(data):
        end = start + 12 + int.from_bytes(data[start : start + 4])
        yield data[start + 4 : start + 8], memoryview(data)[start:end]
        start = end


def may_turn(kind: bytes, chunk: memoryview) -> bool:
    """Whether a chunk may hold an EXIF orientation."""
    return kind == b"eXIf" or (kind in _TEXT_CHUNKS and bytes(chunk[8:11]) in (b"Raw", b"XML", b"exi"))


def decode_plain_png(data: bytes, dtype: type) -> np.ndarray | None:
    """The pixels of a sound PNG of RGB uint8 or grey uint16, as `dtype` asks. None leaves other bytes to Pillow."""
    if not data.startswith(_START) or len(data) < len(_START) + _HEADER.size:
        return None
    width, height, bits, colour, methods = _HEADER.unpack_from(data, len(_START))
    *layout, size = _LAYOUTS[dtype]
    if [bits, colour] != layout or any(methods) or not 0 < width * height <= MAX_PIXELS:
        return None
    parts = []
    for kind, chunk in png_chunks(data):
        if kind == b"IDAT":  # which the stream's own checksum covers
            parts.append(chunk[8:-4])
        elif may_turn(kind, chunk) or isal_zlib.crc32(chunk[4:-4]) != int.from_bytes(chunk[-4:]):
            return None
    expected = height * (1 + width * size)
    try:
        rows = np.frombuffer(deflate.zlib_decompress(b"".join(parts), expected), np.uint8)
    except deflate.DeflateError:
        return None
    if rows.size != expected or rows[:: expected // height].max() > _PAETH:
        return None
    pixels = _unfilter(rows.reshape(height, -1), size)
    return pixels.reshape(height, width, 3) if dtype is np.uint8 else pixels.view(">u2").astype(np.uint16)


@kernel
def _unfilter(rows: np.ndarray, size: int) -> np.ndarray:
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
