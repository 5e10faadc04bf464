"""What frames' paths say of their scene, their moment and their split."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from .._io.images import natural_order
from ..dataset.splits import side_named
from ..dataset.timeline import Timeline
from ..errors import name_some
from .base import Source
from .names import has_word, neutral_name

_BLOCKS = 20
_HAZY = ("fog", "foggy", "haze", "hazy", "mist", "misty", "rain", "rainy", "snow", "snowy")
_NOT_HAZY = ("no", "free", "without")
_WEATHER = ("clone", "clean", "sunny", "cloudy", "overcast", "wet", "dry", "spring", "summer", "autumn", "winter")
_HOURS = ("dawn", "sunrise", "morning", "noon", "day", "daytime", "evening", "sunset", "dusk", "night", "nighttime")
_SIDES = ("left", "right", "l", "r", r"\d+_deg")
_VARIANT_WORDS = (*_HAZY, *_NOT_HAZY, *_WEATHER, *_HOURS, *_SIDES, "perfect", "imperfect")
# What tells apart two pictures of one view, as a word of a neutral name: "left", "15_deg" or "fog_50_m".
_VARIANT = re.compile(rf"(?<![^_])(?:{'|'.join(_VARIANT_WORDS)})(?:_\d+_mm?)?(?:_|$)")
_KITTI_CAMERA = re.compile(r"image_0?[0-3]", re.IGNORECASE)
_CATEGORIES = ("indoor", "indoors", "outdoor", "outdoors")


class View(NamedTuple):
    """Where and when a frame was taken. Stereo partners and weather variants have the same."""

    scene: tuple[str, ...]  # from the widest place to the narrowest
    moment: str
    split: str | None = None


def split_of(name: str) -> str | None:
    """The split that one of a path's folders names: "train", "val" or "test"."""
    sides = (side_named(neutral_name(folder)) for folder in reversed(name.split("/")[:-1]))
    return next(filter(None, sides), None)


def views_of(names: Sequence[str]) -> list[View]:
    """The view of each frame, from its path within the source."""
    paths = [PurePosixPath(name) for name in names]
    parents = {path.parent for path in paths}
    folders = {neutral_name(folder) for parent in parents for folder in parent.parts}
    variants = Counter(map(_without_variant, folders))

    def scene_of(parent: PurePosixPath) -> tuple[str, ...]:
        scene: list[str] = []
        for folder in parent.parts:
            name = neutral_name(folder)
            shared = _without_variant(name)
            if not shared or side_named(name) or _KITTI_CAMERA.fullmatch(folder):
                continue
            name = shared if variants[shared] > 1 else name  # day_1 keeps its name, unless there is a night_1
            scene.append(f"{scene.pop()}/{name}" if scene and scene[-1] in _CATEGORIES else name)
        return tuple(scene)

    places = {parent: (scene_of(parent), split_of(f"{parent}/")) for parent in parents}
    views = []
    for path in paths:
        scene, split = places[path.parent]
        views.append(View(scene, _without_variant(neutral_name(path.stem)), split))
    return views


def arrange(source: Source, names: Sequence[str], views: Sequence[View]) -> list[int]:
    """Give a source its frames' names, moments, groups and splits. Returns the indices of the frames, in order.

    A frame in a folder such as `fog/` is left out if there is a clear one of the same view.
    """
    hazy = [_is_hazy(name) for name in names]
    clear_views = {view for view, is_hazy in zip(views, hazy, strict=True) if not is_hazy}
    left_out = {index: names[index] for index, view in enumerate(views) if hazy[index] and view in clear_views}
    if left_out:
        source.notes = [*source.notes, f"Left out frames that are not clear: {name_some(list(left_out.values()))}."]
    place_order = {place: rank for rank, place in enumerate(dict.fromkeys((view.split, view.scene) for view in views))}

    def in_time(index: int) -> tuple[int, object]:
        view = views[index]
        return place_order[view.split, view.scene], natural_order(Path(view.moment))

    order = sorted((index for index in range(len(names)) if index not in left_out), key=in_time)
    source.names = [names[index] for index in order]
    describe_views(source, [views[index] for index in order])
    return order


def describe_views(source: Source, views: Sequence[View]) -> None:
    """Set a source's moments, splits and groups. A group is the widest place that tells any frames apart."""
    numbers = {view: number for number, view in enumerate(dict.fromkeys(views))}
    source.moments = [numbers[view] for view in views]
    source.given_splits = _given_splits([view.split for view in views])
    for level in range(1, max(len(view.scene) for view in views) + 1):
        source.groups = groups_at(views, level)
        if len(set(source.groups)) > 1:
            return
    source.groups, source.in_blocks = blocks_of(source), True


def groups_at(views: Sequence[View], level: int | None) -> list[str]:
    """Each frame's scene, down to a number of levels or to the last."""
    return ["/".join(view.scene[:level]) or "." for view in views]


def blocks_of(source: Source) -> list[str]:
    """Runs of consecutive moments, as groups."""
    return Timeline(source.moments).blocks(_BLOCKS)


def _given_splits(splits: list[str | None]) -> list[str | None]:
    if set(splits) == {"val", "test"}:  # something must be trained on
        return ["train" if split == "val" else split for split in splits]
    return splits if len(set(splits)) > 1 else []


def _without_variant(name: str) -> str:
    return _VARIANT.sub("", name).strip("_")


def _is_hazy(name: str) -> bool:
    return any(has_word(folder, _HAZY) and not has_word(folder, _NOT_HAZY) for folder in name.split("/")[:-1])
