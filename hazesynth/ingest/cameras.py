"""Telling a photo's camera from its path."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from .columns import camera_key
from .folders import may_be_place
from .photo import Photo
from .photo_times import before_time

_FEWEST_TO_TELL = 6


def about_one_each(groups: Sequence[object]) -> bool:
    """Whether supposed cameras or days hold about one photo each, so that splitting by them keeps nothing apart."""
    return len(groups) >= _FEWEST_TO_TELL and len(set(groups)) > 0.8 * len(groups)


def match_cameras(root: Path, photos: Sequence[Photo], cameras: Iterable[str]) -> dict[Photo, str]:
    """Which of a table's cameras each photo's path names: in a folder, or at the start of the file's name."""
    known = {camera_key(camera): camera for camera in set(cameras)}
    root_name, keys = root.resolve().name, {}
    matched = {}
    for photo in photos:
        for name in before_time(photo.path.name), *reversed(photo.folders), root_name:
            if name not in keys:
                keys[name] = camera_key(name)
            if keys[name] in known:
                matched[photo] = known[keys[name]]
                break
    return matched


def places_in_paths(photos: Sequence[Photo]) -> list[str] | None:
    """Each photo's place, if the paths show several: its outermost folder that tells any apart, or its name's start.

    Folders that each hold one label only sort the photos by label, so they are no places.
    """
    folders = [tuple(filter(may_be_place, photo.folders)) for photo in photos]
    choices = [["/".join(parts[:depth]) or "." for parts in folders] for depth in range(1, max(map(len, folders)) + 1)]
    starts = [before_time(photo.path.name) for photo in photos]
    if all(map(may_be_place, set(starts))) and not about_one_each(starts):
        choices.append(starts)
    for places in choices:
        if 1 < len(set(places)) < len(set(zip(places, (photo.label for photo in photos), strict=True))):
            return places
    return None
