"""Finding and reading photos as people have them."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from .._runtime.parallel import Note, Progress, map_in_order, silent
from ..errors import InputError, name_some
from .files import StrPath
from .png import decode_own_png

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
MAX_PIXELS = 80_000_000
_FORMATS = ("PNG", "JPEG", "BMP", "PPM", "TIFF", "WEBP")
_JPEG_END = b"\xff\xd9"
_BATCH = 16


def natural_order(path: Path) -> tuple[list[str | int], str]:
    """A sort key that puts frame2 before frame10, on every system alike."""
    parts = re.split(r"([0-9]+)", path.as_posix().casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.as_posix()


def find_files(folder: Path, suffixes: Iterable[str] = IMAGE_SUFFIXES) -> list[Path]:
    """The files in and below `folder` with one of `suffixes` in any letter case, hidden ones left out."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    endings, found, seen = tuple(suffixes), [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        seen.add(Path(parent).resolve())  # a link back up the tree would never end
        folders[:] = sorted(n for n in folders if not n.startswith(".") and Path(parent, n).resolve() not in seen)
        found += [Path(parent, n) for n in names if not n.startswith(".") and n.lower().endswith(endings)]
    return sorted(found, key=natural_order)


def find_images(paths: Iterable[StrPath]) -> list[Path]:
    """Each file in `paths`, and the images in and below each folder."""
    found = []
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        images = find_files(path) if path.is_dir() else [path]
        if not images:
            raise InputError(f"{path}: holds no images ({', '.join(sorted(IMAGE_SUFFIXES))})")
        found += images
    return found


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
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{name}: a damaged image ({error})") from error


def damage_in(path: Path) -> str | None:
    """Why an image file cannot be used, if it cannot. This is much quicker than decoding it."""
    data = path.read_bytes()
    try:
        with opened_image(data, path) as image:
            if image.format == "PNG":
                image.verify()
            elif not (image.format == "JPEG" and data.endswith(_JPEG_END)):
                image.load()
    except InputError as error:
        return str(error)
    return None


def find_damage(paths: Sequence[Path], progress: Progress = silent) -> dict[Path, str]:
    """The image files that cannot be used, each with the reason."""
    batches = [paths[start : start + _BATCH] for start in range(0, len(paths), _BATCH)]

    def check(batch: Sequence[Path]) -> list[tuple[Path, str | None]]:
        return [(path, damage_in(path)) for path in batch]

    checked = map_in_order(check, batches, stage="Checking", progress=progress) if batches else ()
    return {path: damage for batch in checked for path, damage in batch if damage}


def sound_images(paths: Sequence[Path], note: Note, progress: Progress = silent) -> list[Path]:
    """The image files that can be used. `note` is told of the others."""
    damage = find_damage(paths, progress)
    if len(damage) == len(paths):
        raise InputError(damage[paths[0]])
    if damage:
        note(f"Left out unusable files: {name_some(list(damage.values()))}.")
    return [path for path in paths if path not in damage]


def decode_image(data: bytes, name: object = "image") -> np.ndarray:
    """Upright RGB uint8, H×W×3, from the bytes of an image file. Alpha is dropped."""
    pixels = decode_own_png(data, MAX_PIXELS)
    if pixels is not None and pixels.ndim == 3:
        return pixels
    with opened_image(data, name) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "F":
            raise InputError(f"{name}: holds floating-point values; save it with 8 or 16 bits a channel")
        if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit grey to white
            grey = np.rint(np.asarray(image).clip(0, 65535) / np.float32(257)).astype(np.uint8)
            return np.dstack([grey] * 3)
        if image.mode == "P":  # Pillow warns when a palette with alpha goes straight to RGB
            image = image.convert("RGBA")
        return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def read_image(path: StrPath) -> np.ndarray:
    """Upright RGB uint8, H×W×3, from an image file."""
    return decode_image(Path(path).read_bytes(), path)
