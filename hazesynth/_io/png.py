"""Fast lossless PNG: every row Up-filtered, then deflated. Any PNG reader opens the result.

ISA-L is the fastest at deflating, and libdeflate at inflating.
"""

import struct

import deflate
import numpy as np
from isal import isal_zlib

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_HEADER = struct.Struct(">IIBBBBB")
_GREY, _RGB = 0, 2
_LAYOUTS = {(8, _GREY): 1, (16, _GREY): 2, (8, _RGB): 3}  # bytes a pixel


def encode_png(pixels: np.ndarray) -> bytes:
    """The PNG file for RGB uint8 (H×W×3), or for grey uint8 or uint16 (H×W)."""
    from .png_rows import subtract_row_above

    height, width = pixels.shape[:2]
    header = _HEADER.pack(width, height, 8 * pixels.itemsize, _RGB if pixels.ndim == 3 else _GREY, 0, 0, 0)
    big_endian = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">"))
    rows = subtract_row_above(big_endian.view(np.uint8).reshape(height, -1))
    deflated = isal_zlib.compress(rows.data, 1)
    return b"".join([_SIGNATURE, *_chunk(b"IHDR", header), *_chunk(b"IDAT", deflated), *_chunk(b"IEND", b"")])


def decode_own_png(data: bytes, max_pixels: int) -> np.ndarray | None:
    """The pixels of a sound PNG laid out as `encode_png` does it, or None for any other bytes."""
    if data[:8] != _SIGNATURE or data[37:41] != b"IDAT" or int.from_bytes(data[33:37]) != len(data) - 57:
        return None
    header = data[16:29]
    width, height, bits, colour, *methods = _HEADER.unpack(header)
    size = _LAYOUTS.get((bits, colour))
    sound = data[8:33] == b"".join(_chunk(b"IHDR", header))
    if not sound or size is None or any(methods) or not 0 < width * height <= max_pixels:
        return None
    expected = height * (1 + width * size)
    try:
        inflated = deflate.zlib_decompress(memoryview(data)[41:-16], expected)
    except deflate.DeflateError:
        return None
    if len(inflated) != expected:
        return None
    from .png_rows import UP_FILTER, add_row_above

    rows = np.frombuffer(inflated, np.uint8).reshape(height, -1)
    if (rows[:, 0] != UP_FILTER).any():
        return None
    pixels = add_row_above(rows)
    if bits == 16:
        return pixels.view(">u2").astype(np.uint16)
    return pixels.reshape(height, width, 3) if colour == _RGB else pixels


def _chunk(kind: bytes, body: bytes) -> list[bytes]:
    return [len(body).to_bytes(4), kind, body, isal_zlib.crc32(body, isal_zlib.crc32(kind)).to_bytes(4)]
