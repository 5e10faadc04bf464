"""A quick check of a source's picture files, so that a cut one does not stop a long build halfway."""

from collections.abc import Sequence
from pathlib import Path

from .._io.images import JPEG_SUFFIXES, damage_in, opened_image
from .._runtime.parallel import Progress, map_in_order
from ..errors import InputError, name_some

_FILES_A_TASK = 16


def refuse_damaged_files(paths: Sequence[Path], progress: Progress) -> None:
    """Name all the images and depth maps that are plainly damaged. Decoding each in full would slow every build."""
    batches = [paths[start : start + _FILES_A_TASK] for start in range(0, len(paths), _FILES_A_TASK)]
    results = map_in_order(_damage_among, batches, stage="Checking", progress=progress) if batches else ()
    if damage := [line for batch in results for line in batch]:
        raise InputError(f"replace or remove the unusable files: {name_some(damage)}")


def _damage_among(paths: Sequence[Path]) -> list[str]:
    found = (damage_in(path) if path.suffix.lower() in JPEG_SUFFIXES else _failed_checksum(path) for path in paths)
    return [damage for damage in found if damage]


def _failed_checksum(path: Path) -> str | None:
    try:
        with opened_image(path, path) as image:
            image.verify()
    except InputError as error:
        return str(error)
    return None
