"""Finding and reading photos as people have them."""

import io
import os
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from .._runtime.parallel import Note, Progress, map_in_order, silent
from ..errors import InputError, name_some
from .files import StrPath
from .jpeg import decode_jpeg
from .png import MAX_PIXELS, decode_plain_png

JPEG_SUFFIXES = frozenset({".jfif", ".jpe", ".jpeg", ".jpg"})
IMAGE_SUFFIXES = JPEG_SUFFIXES | {".avif", ".bmp", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
EXIF_ERRORS = (OSError, SyntaxError, TypeError, ValueError, struct.error)
_FORMATS = ("PNG", "JPEG", "BMP", "PPM", "TIFF", "WEBP", "AVIF")
_SYSTEM_FOLDERS = {"@eadir", "@recycle", "#recycle", "#snapshot", "$recycle.bin", "__macosx"}
_UPRIGHT = {  # by EXIF orientation: whether to mirror, then the quarter turns anticlockwise
    2: (True, 0),
    3: (False, 2),
    4: (True, 2),
    5: (True, 1),
    6: (False, 3),
    7: (True, 3),
    8: (False, 1),
}
_BATCH = 16


def natural_order(path: Path) -> tuple[list[str | int], str]:
    """A sort key that puts frame2 before frame10, on every system alike."""
    parts = re.split(r"([0-9]+)", path.as_posix().casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.as_posix()


def walk_folder(folder: Path) -> tuple[list[Path], list[Path]]:
    """The files in and below `folder`, and what was passed over: hidden names, systems' folders and broken links."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    files: list[Path] = []
    passed_over: list[Path] = []
    seen = set()
    tree = os.walk(folder, onerror=lambda error: passed_over.append(Path(error.filename)), followlinks=True)
    for parent, folders, names in tree:
        seen.add(Path(parent).resolve())  # a link back up the tree would never end
        unwanted = [name for name in folders if name.startswith(".") or name.lower() in _SYSTEM_FOLDERS]
        passed_over += [Path(parent, name) for name in unwanted]
        folders[:] = sorted(n for n in folders if n not in unwanted and Path(parent, n).resolve() not in seen)
        for path in (Path(parent, name) for name in names):
            (files if not path.name.startswith(".") and path.is_file() else passed_over).append(path)
    return sorted(files, key=natural_order), sorted(passed_over, key=natural_order)


def find_files(folder: Path, suffixes: Iterable[str] = IMAGE_SUFFIXES) -> list[Path]:
    """The files of `walk_folder` that have one of `suffixes`, in any letter case."""
    endings = tuple(suffixes)
    return [path for path in walk_folder(folder)[0] if path.name.lower().endswith(endings)]


def find_images(paths: Iterable[StrPath]) -> list[Path]:
    """Each file in `paths`, and the images in and below each folder."""
    found = []
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        images = _images_in(path) if path.is_dir() else [path]
        if not images:
            raise InputError(f"{path}: holds no images ({', '.join(sorted(IMAGE_SUFFIXES))})")
        found += images
    return found


def _images_in(folder: Path) -> list[Path]:
    """A broken link counts, so that the job names it as a failure."""
    files, passed_over = walk_folder(folder)
    broken = [path for path in passed_over if not path.name.startswith(".") and not path.exists()]
    return sorted((path for path in files + broken if path.suffix.lower() in IMAGE_SUFFIXES), key=natural_order)


@contextmanager
def opened_image(data: bytes | Path, name: object) -> Iterator[Image.Image]:
    """A Pillow image within the pixel limit. A failure to decode it, then or in the block, names the file."""
    file = io.BytesIO(data) if isinstance(data, bytes) else data.open("rb")
    try:
        with file, Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise InputError(f"{name}: {image.width}×{image.height} is past the limit of {MAX_PIXELS:,} pixels")
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"{name}: past the limit of {MAX_PIXELS:,} pixels") from error
    except Image.UnidentifiedImageError as error:
        raise InputError(f"{name}: not an image, or a damaged one") from error
    except (OSError, RuntimeError, SyntaxError, ValueError) as error:
        raise InputError(f"{name}: a damaged image ({error})") from error


def check_image(data: bytes, name: object) -> None:
    """Decode all of an image file's bytes, and raise `InputError` if `read_image` would."""
    with opened_image(data, name) as image:
        if not (_is_plain_jpeg(image) and decode_jpeg(data, small=True) is not None):
            _rgb(image, data, name, strict=True)


def damage_in(path: Path) -> str | None:
    """Why an image file cannot be used, if it cannot."""
    try:
        check_image(path.read_bytes(), path)
    except InputError as error:
        return str(error)
    except OSError as error:
        return f"{path}: {error.strerror}"
    return None


def find_damage(paths: Sequence[Path], progress: Progress = silent) -> dict[Path, str]:
    """The image files that cannot be used, each with the reason."""
    checked = map_in_order(damage_in, paths, stage="Checking", progress=progress, batch=_BATCH, forkable=True)
    return {path: damage for path, damage in zip(paths, checked, strict=True) if damage}


def sound_images(paths: Sequence[Path], note: Note, progress: Progress = silent) -> list[Path]:
    """The image files that can be used. `note` is told of the others."""
    damage = find_damage(paths, progress)
    if len(damage) == len(paths):
        raise InputError(damage[paths[0]])
    if damage:
        note(f"Left out unusable files: {name_some(list(damage.values()))}.")
    return [path for path in paths if path not in damage]


def decode_image(data: bytes, name: object = "image", *, strict: bool = False) -> np.ndarray:
    """Upright RGB uint8, H×W×3, from the bytes of an image file. Alpha is dropped.

    `strict` also refuses a file that gives pixels, but wrong ones, such as half a JPEG.
    """
    if (pixels := decode_plain_png(data, np.uint8)) is not None:
        return pixels
    with opened_image(data, name) as image:
        pixels = decode_jpeg(data) if strict and _is_plain_jpeg(image) else None
        if pixels is None:
            pixels = _rgb(image, data, name, strict=strict)
        return _upright(pixels, image)


def read_image(path: StrPath) -> np.ndarray:
    """Upright RGB uint8, H×W×3, from an image file. A damaged one raises `InputError`."""
    return decode_image(Path(path).read_bytes(), path, strict=True)


def _is_plain_jpeg(image: Image.Image) -> bool:
    """CMYK is left to Pillow, whose colours differ slightly from libjpeg's."""
    return image.format in ("JPEG", "MPO") and image.mode != "CMYK"


def _rgb(image: Image.Image, data: bytes, name: object, *, strict: bool) -> np.ndarray:
    if image.mode == "F":
        raise InputError(f"{name}: holds floating-point values; save it with 8 or 16 bits a channel")
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit grey to white
        return np.dstack([_eight_bits(np.asarray(image), name, strict)] * 3)
    has_16_bits = any(";16" in str(tile[3]) for tile in getattr(image, "tile", ())) and image.format != "BMP"
    if image.mode == "P":  # Pillow warns when a palette with alpha goes straight to RGB
        image = image.convert("RGBA")
    pixels = np.array(image if image.mode == "RGB" else image.convert("RGB"))
    if has_16_bits and pixels.max() < 16:  # Pillow keeps only the high byte of colour
        import cv2

        # OpenCV 4 garbles a 16-bit TIFF that it is asked to read as RGB.
        flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
        if (deep := cv2.imdecode(np.frombuffer(data, np.uint8), flags)) is not None:
            return _eight_bits(cv2.cvtColor(deep, cv2.COLOR_BGR2RGB), name, strict)
    return pixels


def _eight_bits(values: np.ndarray, name: object, strict: bool) -> np.ndarray:
    """Machine-vision cameras store 12 bits in 16, unscaled. With still lower values, white could be anywhere."""
    peak = int(values.max())
    if strict and 0 < peak < 1024:
        raise InputError(f"{name}: its 16-bit values reach only {peak}; scale it to the full range, or to 8 bits")
    white = 4095 if peak < 4096 else 65535
    return np.rint(values.clip(0, white) * np.float32(255 / white)).astype(np.uint8)


def _upright(pixels: np.ndarray, image: Image.Image) -> np.ndarray:
    """Pillow's `exif_transpose` writes the EXIF block out again, which fails on many cameras' odd tags."""
    try:
        mirror, turns = _UPRIGHT[image.getexif()[ExifTags.Base.Orientation]]
    except (KeyError, *EXIF_ERRORS):
        return pixels
    return np.ascontiguousarray(np.rot90(pixels[:, ::-1] if mirror else pixels, turns))
