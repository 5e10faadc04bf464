"""What a split's test can show, said only after looking at what the two sides share."""

from collections import defaultdict
from collections.abc import Sequence

from .._io.images import read_image
from ..dataset.splits import Split
from ..errors import name_some
from ..imaging.signatures import find_twins, look_at
from .groups import Groups
from .photo import Photo

_LOOKS_A_GROUP = 3
_MOST_LOOKS = 150  # a side


def describe_split(photos: Sequence[Photo], groups: Groups, split: Split) -> str:
    """A few sentences on the groups that were held out, and on what a score on them means."""
    train, test = _members(photos, groups, split, ("train", "val")), _members(photos, groups, split, ("test",))
    kind = {"blocks": "blocks of consecutive frames"}.get(groups.kind, groups.kind)
    if split.by == "given" and groups.kind == "blocks":
        return "No camera or day is known, so nothing was checked of what the two sides share; run `audit`."
    if shared := [name for name in test if name in train]:
        return f"Some {kind}s are in both training and the test, so it may flatter a model: {name_some(shared)}."
    held = f"Split by {kind}: of {len(train | test):,}, the test has {name_some(sorted(test), 8)}."
    if groups.kind == "blocks":
        return (
            f"{held} It can show how a model does at other moments of this footage, but not on other days or cameras."
        )
    if groups.kind == "day":
        return f"{held} It shows how a model does on other days, but not on other cameras."
    if twins := _same_view(train, test):
        return f"{held} But {twins[0]} and {twins[1]} show the same view, so it may flatter a model."
    if groups.kind == "folder":
        return f"{held} If each is a place, it shows how a model does on places that it never saw."
    return f"{held} It shows how a model does on cameras that it never saw."


def _members(photos: Sequence[Photo], groups: Groups, split: Split, sides: Sequence[str]) -> dict[str, list[Photo]]:
    members = defaultdict(list)
    for photo, group, side in zip(photos, groups.names, split.sides, strict=True):
        if side in sides:
            members[group].append(photo)
    return members


def _same_view(train: dict[str, list[Photo]], test: dict[str, list[Photo]]) -> tuple[str, str] | None:
    """A test photo and a training photo of one view, as when a camera was renamed."""
    ours, theirs = _clearest(test), _clearest(train)
    twins = find_twins(*([look_at(read_image(photo.path)) for photo in side] for side in (ours, theirs)))
    return next(((photo.name, theirs[twin].name) for photo, twin in zip(ours, twins, strict=True) if twin >= 0), None)


def _clearest(members: dict[str, list[Photo]]) -> list[Photo]:
    """A few photos from the clearer half of each group, and at least one."""
    count = max(1, min(_LOOKS_A_GROUP, _MOST_LOOKS // len(members)))
    picked = []
    for photos in members.values():
        ranked = sorted(photos, key=lambda photo: -photo.label.value)
        picked += ranked[:: max(1, len(ranked) // (2 * count))][:count]
    return picked
