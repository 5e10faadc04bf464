"""Cameras' names, in a table and in the photos' paths."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from .._io.tables import words_in
from ..errors import InputError
from .columns import NO_VALUE
from .folders import may_be_place
from .photo import Photo
from .photo_times import around_time
from .table import Table

_FEWEST_TO_TELL = 6


def about_one_each(groups: Sequence[object]) -> bool:
    """Whether supposed cameras or days hold about one photo each, so that splitting by them keeps nothing apart."""
    return len(groups) >= _FEWEST_TO_TELL and len(set(groups)) > 0.8 * len(groups)


@lru_cache(4096)
def camera_key(name: str) -> str:
    """What is left of a camera's name without its spelling: "Cam 01", "camera_1" and "1" are alike."""
    words = " ".join(word.lstrip("0") or "0" for word in words_in(unicodedata.normalize("NFKC", name)))
    return re.sub(r"^(webcam|camera|cam) (?=\d)|(?<=\D) (?=\D)", "", words) or name


def read_cameras(table: Table, column: int) -> list[str]:
    """Each row's camera. A blank, or a second spelling, would pass for a camera that training never saw."""
    cells = [" ".join(unicodedata.normalize("NFKC", cell).split()) for cell in table.cells(column)]
    if blank := [row for row, cell in enumerate(cells) if cell.casefold() in NO_VALUE]:
        title = table.header[column]
        raise InputError(f"{table.where(blank)}: {title!r} names no camera; fill it in, or give --group-column none")
    commonest: dict[str, str] = {}  # of the names that differ only in letter case
    for name, _ in Counter(cells).most_common():
        commonest.setdefault(name.casefold(), name)
    spellings = defaultdict(list)
    for name in commonest.values():
        spellings[camera_key(name)].append(name)
    for names in spellings.values():
        if len(names) > 1:
            where = table.where(sorted(map(cells.index, names)))
            raise InputError(f"{where}: {' and '.join(map(repr, names))} may be one camera; spell it one way")
    return [commonest[cell.casefold()] for cell in cells]


def match_cameras(root: Path, photos: Sequence[Photo], cameras: Iterable[str]) -> dict[Photo, str]:
    """Which of a table's cameras each photo's path names: beside the time in its name, or in a folder."""
    known, root_name = {camera_key(camera): camera for camera in set(cameras)}, root.resolve().name
    matched = {}
    for photo in photos if known else ():
        names = [*_pieces(*around_time(photo.path.stem)), *reversed(photo.folders), root_name]
        if camera := next((known[key] for key in map(camera_key, names) if key in known), None):
            matched[photo] = camera
    return matched


def places_in_paths(photos: Sequence[Photo]) -> list[str] | None:
    """Each photo's place, if the paths show several: its outermost folder that tells any apart, or its name's start.

    Folders that each hold one label only sort the photos by label, so they are no places.
    """
    folders = [tuple(filter(may_be_place, photo.folders)) for photo in photos]
    choices = [["/".join(parts[:depth]) or "." for parts in folders] for depth in range(1, max(map(len, folders)) + 1)]
    starts = [around_time(photo.path.stem)[0] for photo in photos]
    if all(map(may_be_place, set(starts))) and not about_one_each(starts):
        choices.append(starts)
    for places in choices:
        if 1 < len(set(places)) < len(set(zip(places, (photo.label for photo in photos), strict=True))):
            return places
    return None


def _pieces(before: str, after: str) -> Iterator[str]:
    """Each run of words beside a name's time, the longest first. A bare number there is more likely a counter."""
    yield before
    words = re.findall(r"[^\W_]+", f"{before} {after}")
    for length in range(len(words), 0, -1):
        runs = (words[start : start + length] for start in range(len(words) - length + 1))
        yield from (" ".join(run) for run in runs if not "".join(run).isdigit())
