"""Telling photos from the pictures that annotate them: fog must reach all of the first, and none of the second."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from .._io.images import IMAGE_SUFFIXES, JPEG_SUFFIXES, opened_image
from .._io.tables import words_in
from .._runtime.parallel import Workers, map_in_order
from ..errors import InputError
from ..sources.names import ANNOTATION_WORDS, DEPTH_WORDS, has_word

_WORDS = ANNOTATION_WORDS | DEPTH_WORDS | {"annot", "annotation", "annotations", "gtfine", "gtcoarse", "panoptic"}
_UNREADABLE_PHOTOS = {".avi", ".cr2", ".dng", ".gif", ".heic", ".heif", ".jp2", ".jxl", ".mkv", ".mov", ".mp4", ".nef"}
_FLAT_SHARE = 0.85


def find_photos(files: Mapping[Path, str], known: Mapping[Path, str], workers: Workers) -> list[Path]:
    """Which of `files` are photos or videos. `known` are photos of the same tree; both give paths within it."""
    # A word in the known photos' own paths says nothing, as in a set of people who wear masks.
    telling = _WORDS - {word for name in known.values() for word in words_in(name)}
    places, stems = {(path.parent, path.suffix) for path in known}, {path.stem for path in known}
    numbers = {_numbers(path) for path in known} - {()}

    def is_photo(path: Path) -> bool:
        suffix = path.suffix.lower()
        if suffix in _UNREADABLE_PHOTOS:
            return True
        is_named = not telling.isdisjoint(words_in(files[path]))
        extends_a_stem = any(path.stem[:end] in stems for end, letter in enumerate(path.stem) if letter in "_-.")
        if is_named and (extends_a_stem or path.stem in stems or _numbers(path) in numbers):
            return False
        is_among_photos = (path.parent, path.suffix) in places and not (extends_a_stem or is_named)
        return is_among_photos or suffix in JPEG_SUFFIXES or not _is_drawn(path)

    pictures = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES | _UNREADABLE_PHOTOS]
    verdicts = map_in_order(is_photo, pictures, workers=workers)
    return [path for path, verdict in zip(pictures, verdicts, strict=True) if verdict]


def is_named_annotation(name: str) -> bool:
    return has_word(name, _WORDS)


def _numbers(path: Path) -> tuple[str, ...]:
    return tuple(re.findall(r"\d\d+", path.stem))  # not the 8 of leftImg8bit


def _is_drawn(path: Path) -> bool:
    """Whether a picture holds measurements, or flat regions as a map of classes does."""
    try:
        with opened_image(path, path) as picture:
            if picture.mode.startswith(("I", "F")):
                return True
            pixels = np.atleast_3d(np.asarray(picture))
    except InputError:
        return False
    corners = pixels[:-1:3, :-1:3]
    return bool(corners.size and (corners == pixels[1::3, 1::3]).all(axis=2).mean() > _FLAT_SHARE)
