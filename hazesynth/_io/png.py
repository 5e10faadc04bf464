"""Quick ways into and out of the usual PNGs of photos and depth, which are most of the cost of a frame.

ISA-L is the fastest at deflating, and libdeflate at inflating.
"""

import struct
from collections.abc import Iterator

import deflate
import numpy as np
from isal import isal_zlib

MAX_PIXELS = 80_000_000  # of a picture in any format
_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_START = _SIGNATURE + b"\0\0\0\rIHDR"
_HEADER = struct.Struct(">IIBBBBB")
_GREY, _RGB = 0, 2
# Bits, colour type and bytes a pixel.
_LAYOUTS: dict[type, tuple[int, int, int]] = {np.uint8: (8, _RGB, 3), np.uint16: (16, _GREY, 2)}
_FIRST_BLOCK = 16  # bytes; 1 and 200 leave the variation in
_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")


def encode_png(pixels: np.ndarray) -> bytes:
    """The PNG file for RGB uint8 (H×W×3), or for grey uint8 or uint16 (H×W). Every row is Up-filtered."""
    from .png_rows import subtract_row_above

    height, width = pixels.shape[:2]
    header = _HEADER.pack(width, height, 8 * pixels.itemsize, _RGB if pixels.ndim == 3 else _GREY, 0, 0, 0)
    big_endian = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">"))
    rows = subtract_row_above(big_endian.view(np.uint8).reshape(height, -1))
    deflated = _deflated(rows.reshape(-1).data)
    return b"".join([_SIGNATURE, *_chunk(b"IHDR", header), *_chunk(b"IDAT", deflated), *_chunk(b"IEND", b"")])


def _deflated(data: memoryview) -> bytes:
    """A tiny block goes first. Without it, ISA-L gives other bytes for the same data about once in 10,000 streams."""
    stream = isal_zlib.compressobj(1)
    start = stream.compress(data[:_FIRST_BLOCK]) + stream.flush(isal_zlib.Z_SYNC_FLUSH)
    return b"".join([start, stream.compress(data[_FIRST_BLOCK:]), stream.flush()])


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
    width, height, bits, colour, *methods = _HEADER.unpack_from(data, len(_START))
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
    deflated = parts[0] if len(parts) == 1 else b"".join(parts)
    try:
        rows = np.frombuffer(deflate.zlib_decompress(deflated, expected), np.uint8)
    except deflate.DeflateError:
        return None
    from .png_rows import LAST_FILTER, unfilter

    if rows.size != expected or rows[:: expected // height].max() > LAST_FILTER:
        return None
    pixels = unfilter(rows.reshape(height, -1), size)
    return pixels.reshape(height, width, 3) if dtype is np.uint8 else pixels.view(">u2").astype(np.uint16)


def _chunk(kind: bytes, body: bytes) -> list[bytes]:
    return [len(body).to_bytes(4), kind, body, isal_zlib.crc32(body, isal_zlib.crc32(kind)).to_bytes(4)]
