"""Each photo's group: the photos that are too alike to lie on both sides of a split."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

from .._io.images import natural_order
from ..dataset.splits import is_given
from ..dataset.timeline import Timeline, seconds_of
from ..errors import InputError, name_some
from .cameras import about_one_each, places_in_paths
from .days import fog_days
from .photo import Labelled, Photo
from .photo_times import name_has_time
from .views import same_view

GROUPINGS = ("camera", "folder", "day", "blocks")
_BLOCKS = 10
_FOG_METRES = 1000


class Groups(NamedTuple):
    kind: str  # one of GROUPINGS
    names: Sequence[str]
    timeline: Timeline | None = None


def choose_groups(labelled: Labelled, split: str) -> Groups:
    """The groups that `split` names, or else the first of `GROUPINGS` of which there are several.

    Photos whose paths show their place are given it as their camera.
    """
    photos = labelled.photos
    if split == "group" and is_given([photo.side for photo in photos]):
        split = "given"
    cameras = [photo.camera or "" for photo in photos]
    if len(set(cameras)) > 1 and split not in ("folder", "day", "blocks"):
        return Groups("camera", cameras)
    places = places_in_paths(photos)
    if places and split not in ("camera", "folder") and _are_batches(photos, places):
        places = None
    if places and len(set(cameras)) == 1:
        for photo, place in zip(photos, places, strict=True):
            photo.camera = place
    if places and split not in ("day", "blocks"):
        return Groups("folder", places)
    if split in ("camera", "folder"):
        raise InputError(
            f"--split {split} needs photos of several {split}s, and "
            "neither a column nor the folders tell any apart; give --group-column, or --split day"
        )
    days = None if split == "blocks" else _days(labelled, split)
    if days:
        return Groups("day", days)
    timeline = _timeline(photos)
    blocks = timeline.blocks(_BLOCKS)
    if split == "given":  # the first block of train/ has nothing to do with that of test/
        blocks = [f"{photo.side or 'train'}/{block}" for photo, block in zip(photos, blocks, strict=True)]
    return Groups("blocks", blocks, timeline)


def _are_batches(photos: Sequence[Photo], places: Sequence[str]) -> bool:
    """Whether supposed places follow each other in time and show one view, as a camera's memory cards do."""
    if not all(photo.time for photo in photos):
        return False
    in_time = sorted(zip(photos, places, strict=True), key=lambda pair: _seconds(pair[0]))
    runs = [[photo for photo, _ in run] for _, run in groupby(in_time, key=lambda pair: pair[1])]
    if len(runs) > len(set(places)) or any(a[-1].time == b[0].time for a, b in pairwise(runs)):
        return False
    return all(same_view([earlier], [later]) for earlier, later in pairwise(runs))


def _seconds(photo: Photo) -> float:
    return seconds_of({"time": str(photo.time)}) or 0


def _days(labelled: Labelled, split: str) -> list[str] | None:
    photos = labelled.photos
    if all(photo.day for photo in photos):
        days = [f"day-{photo.day}" for photo in photos]
    elif untimed := [photo.name for photo in photos if not photo.time]:
        if split == "day" or (split == "group" and labelled.guessed_days):
            raise InputError(
                f"photos have no time, so cannot be split by day: {name_some(untimed)}; "
                "give them one, or --time-column, or --split blocks"
            )
        return None
    else:
        days = [day.isoformat() for day in fog_days([photo.time for photo in photos if photo.time], _foggy(labelled))]
    if split == "day":
        return days
    if about_one_each(days) and labelled.guessed_days and split == "group":
        raise InputError(
            f"column {labelled.guessed_days} gives {len(set(days)):,} days for {len(days):,} photos, so it may hold "
            "something else; give --split day if it is right, or else --time-column with the right column or none"
        )
    # Renders of one view at several distances may well have been saved on different days.
    repeats_views = labelled.by_folder and _hold_same_names(photos) and not all(name_has_time(p.name) for p in photos)
    return days if len(set(days)) > 1 and not repeats_views else None


def _foggy(labelled: Labelled) -> list[bool]:
    values = [photo.label.value for photo in labelled.photos]
    if labelled.metric:
        return [photo.label.value < _FOG_METRES or photo.label == (_FOG_METRES, "<") for photo in labelled.photos]
    middle = (min(values) + max(values)) / 2
    return [value <= middle for value in values]


def _timeline(photos: Sequence[Photo]) -> Timeline:
    """By time if it is known. Otherwise each folder is cut on its own, unless all hold the same names, as FROSI's."""
    same_names = _hold_same_names(photos)
    times = {(photo.camera, photo.time) for photo in photos}
    if not same_names and len(times) > len(photos) / 2 and all(isinstance(time, datetime) for _, time in times):
        return Timeline(list(map(_seconds, photos)), [photo.camera for photo in photos])
    names = sorted({photo.path.name for photo in photos}, key=lambda name: natural_order(Path(name)))
    rank = {name: place for place, name in enumerate(names)}
    folders = None if same_names else [photo.path.parent for photo in photos]
    return Timeline([rank[photo.path.name] for photo in photos], folders)


def _hold_same_names(photos: Sequence[Photo]) -> bool:
    """Whether there are several folders, and each holds nearly every name."""
    names_in: dict[Path, set[str]] = defaultdict(set)
    for photo in photos:
        names_in[photo.path.parent].add(photo.path.name)
    return len(names_in) > 1 and min(map(len, names_in.values())) >= 0.8 * len(set().union(*names_in.values()))
