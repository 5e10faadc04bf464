"""Saving new pixels as an existing picture is saved: its format, channels, bit depth, orientation and metadata."""

import io
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, JpegImagePlugin

from .._io.images import EXIF_ERRORS, opened_image
from .._io.png import encode_png, may_turn, png_chunks

# By EXIF orientation, from upright pixels to stored ones: the quarter turns anticlockwise, then whether to mirror.
_AS_STORED = {2: (0, True), 3: (2, False), 4: (2, True), 5: (3, True), 6: (1, False), 7: (1, True), 8: (3, False)}
_SUBSAMPLING = {0: "444", 1: "422", 2: "420"}
_JPEG_MARKERS = {"APP0": 0xE0, "APP1": 0xE1, "APP2": 0xE2, "APP13": 0xED, "COM": 0xFE}
_PNG_CHUNKS = {b"cHRM", b"cICP", b"eXIf", b"gAMA", b"iCCP", b"iTXt", b"pHYs", b"sRGB", b"tEXt", b"zTXt"}
_PNG_HEADER = 33
_LOSSY_QUALITY = 95  # WebP and AVIF files do not record theirs
_TWELVE_BITS = 4095


class Original:
    """A picture file, whose manner `encode` follows."""

    def __init__(self, path: Path) -> None:
        self._data = data = path.read_bytes()
        self._alpha: np.ndarray | None = None
        self._deep: np.ndarray | None = None
        with opened_image(data, path) as picture:
            self._picture = picture
            self._format = "JPEG" if picture.format == "MPO" else str(picture.format)
            self._is_grey = Image.getmodebase(picture.mode) == "L"
            if _is_deep(picture, data):
                self._deep = np.atleast_3d(
                    np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED))
                )
                self._alpha = self._deep[..., 3] if self._deep.shape[2] == 4 else None
            elif picture.has_transparency_data:
                self._alpha = np.asarray(picture.convert("RGBA"))[..., 3]
            self._chunks = [c for c in png_chunks(data) if c[0] in _PNG_CHUNKS] if self._format == "PNG" else []
            self._turns, self._mirror = self._orientation()
        self._white = 65535 if self._deep is None or self._deep[..., :3].max() > _TWELVE_BITS else _TWELVE_BITS
        if self._format == "PPM" and _pnm_white(data) < 65535:
            self._white = _pnm_white(data)

    def deep_pixels(self) -> np.ndarray | None:
        """Upright RGB uint16 over its whole range, if the file has more than 8 bits a channel."""
        if self._deep is None:
            return None
        pixels = self._deep[..., [0, 0, 0] if self._is_grey else [2, 1, 0]]
        pixels = np.rot90(pixels[:, ::-1] if self._mirror else pixels, -self._turns)
        return np.rint(pixels * np.float32(65535 / self._white)).astype(np.uint16, order="C")

    def encode(self, image: np.ndarray) -> list[bytes]:
        """The parts of a file like this one that shows an upright RGB image, uint8 or uint16."""
        pixels = np.rot90(image, self._turns) if self._turns else image
        pixels = np.ascontiguousarray(pixels[:, ::-1] if self._mirror else pixels)
        if self._is_grey:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        if self._deep is not None:
            gain = self._white / (256**pixels.itemsize - 1)
            pixels = np.rint(np.multiply(pixels, gain, dtype=np.float32)).astype(np.uint16)
        if self._alpha is not None:
            pixels = np.dstack([pixels, self._alpha])
        if self._format == "JPEG":
            return self._jpeg(pixels)
        if self._format == "PNG":
            is_plain = pixels.ndim == 2 or (pixels.shape[2] == 3 and pixels.itemsize == 1)
            data = encode_png(pixels) if is_plain else self._other(pixels, compress_level=1)
            return [data[:_PNG_HEADER], *(bytes(chunk) for _, chunk in self._chunks), data[_PNG_HEADER:]]
        if self._format == "PPM" and self._deep is not None:
            header = b"P%d\n%d %d\n%d\n" % (5 if self._is_grey else 6, *self._picture.size, _pnm_white(self._data))
            return [header, pixels.astype(">u2").tobytes()]
        kept: dict[str, Any] = {
            key: self._picture.info[key] for key in ("exif", "icc_profile", "xmp", "dpi") if key in self._picture.info
        }
        if self._format == "TIFF":
            kept = {key: kept[key] for key in kept.keys() & {"icc_profile", "dpi"}}
            kept["compression"] = self._picture.info.get("compression")
        elif self._format in ("WEBP", "AVIF"):
            kept |= {"quality": _LOSSY_QUALITY, "lossless": b"VP8L" in self._data[:4096]}
        return [self._other(pixels, **kept)]

    def _orientation(self) -> tuple[int, bool]:
        # Pillow would decode a whole PNG to look for metadata behind its pixels.
        if self._format == "PNG" and not any(may_turn(*chunk) for chunk in self._chunks):
            return 0, False
        if self._format != "TIFF":  # which every reader turns upright, so that no tag is needed
            with suppress(KeyError, *EXIF_ERRORS):
                return _AS_STORED[self._picture.getexif()[ExifTags.Base.Orientation]]
        return 0, False

    def _jpeg(self, pixels: np.ndarray) -> list[bytes]:
        picture: Any = self._picture
        tables = [picture.quantization[layer[3]] for layer in picture.layer[:2]]
        sampling = max(JpegImagePlugin.get_sampling(picture), 0)
        if quality := _standard_quality(tuple(map(tuple, tables))):  # this encoder is quicker, but takes no tables
            colours, subsampling = ("GRAY", "Gray") if self._is_grey else ("RGB", _SUBSAMPLING[sampling])
            data = simplejpeg.encode_jpeg(np.atleast_3d(pixels), quality, colours, subsampling, fastdct=False)
        else:
            data = self._other(pixels, qtables=tables, subsampling=sampling)
        segments = [
            bytes([0xFF, _JPEG_MARKERS[name]]) + (len(body) + 2).to_bytes(2) + body
            for name, body in picture.applist
            # Other APP2 segments point to further pictures in the file, and a profile for inks fits no RGB.
            if name in _JPEG_MARKERS and (name != "APP2" or (body.startswith(b"ICC") and picture.mode != "CMYK"))
        ]
        after_header = 4 + int.from_bytes(data[4:6])
        return [data[:2], *segments, data[after_header:]] if segments else [data]

    def _other(self, pixels: np.ndarray, **options: Any) -> bytes:
        if pixels.itemsize > 1:  # Pillow has no 16-bit colour
            channels = np.atleast_3d(pixels).shape[2]
            order = {1: [0], 2: [0, 0, 0, 1], 3: [2, 1, 0], 4: [2, 1, 0, 3]}[channels]
            return cv2.imencode(f".{self._format}", np.atleast_3d(pixels)[..., order])[1].tobytes()
        file = io.BytesIO()
        Image.fromarray(pixels).save(file, self._format, **options)
        return file.getvalue()


def _is_deep(picture: Image.Image, data: bytes) -> bool:
    if picture.format == "PNG":
        return data[24] == 16
    if picture.format == "TIFF":
        return bool(np.max(picture.getexif().get(ExifTags.Base.BitsPerSample, 8)) == 16)
    return picture.format == "PPM" and _pnm_white(data) > 255


def _pnm_white(data: bytes) -> int:
    """The last number of the header, which a bitmap lacks."""
    return 1 if data[:2] in (b"P1", b"P4") else int(re.sub(b"#.*", b"", data[:4096]).split()[3])


@cache
def _standard_quality(tables: tuple[tuple[int, ...], ...]) -> int | None:
    """The quality at which libjpeg writes these quantisation tables, if there is one."""
    return next((quality for quality in range(100, 0, -1) if _standard_tables(quality)[: len(tables)] == tables), None)


@cache
def _standard_tables(quality: int) -> tuple[tuple[int, ...], ...]:
    sample: Any = Image.open(io.BytesIO(simplejpeg.encode_jpeg(np.zeros((1, 1, 3), np.uint8), quality)))
    return tuple(map(tuple, sample.quantization.values()))
