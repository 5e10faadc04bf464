"""A quick check of a source's picture files, so that a cut one does not stop a long build halfway."""

from collections.abc import Sequence
from pathlib import Path

from .._io.images import JPEG_SUFFIXES, damage_in, opened_image
from .._runtime.parallel import Progress, map_in_order
from ..errors import InputError, name_some

_FILES_A_TASK = 16


def refuse_damaged_files(paths: Sequence[Path], progress: Progress) -> None:
    """Name all the images and depth maps that are plainly damaged. Decoding each in full would slow every build."""
    found = map_in_order(_damage, paths, stage="Checking", progress=progress, batch=_FILES_A_TASK, forkable=True)
    if damage := list(filter(None, found)):
        raise InputError(f"replace or remove the unusable files: {name_some(damage)}")


def _damage(path: Path) -> str | None:
    if path.suffix.lower() in JPEG_SUFFIXES:
        return damage_in(path)
    try:
        with opened_image(path, path) as image:
            image.verify()
    except InputError as error:
        return str(error)
    return None
