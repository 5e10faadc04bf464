"""What a split's test can show, said only after looking at what the two sides share."""

from collections import defaultdict
from collections.abc import Sequence

from ..dataset.splits import Split
from ..errors import name_some
from .groups import Groups
from .photo import Photo
from .views import same_view

_WHAT_A_TEST_SHOWS = {
    "camera": "Split by camera: the test shows how a model does on cameras that it never saw.",
    "folder": "Split by folder: if each is a place, the test shows how a model does on places that it never saw.",
    "day": "Split by day: the test shows how a model does on other days, but not on other cameras.",
    "blocks": "Split by blocks of consecutive frames: the test can show how a model does at other moments of this "
    "footage, but not on other days or cameras.",
}


def describe_split(photos: Sequence[Photo], groups: Groups, split: Split) -> str:
    """A sentence on what a score on the test would mean."""
    train, test = _members(photos, groups, split, ("train", "val")), _members(photos, groups, split, ("test",))
    if shared := [name for name in test if name in train]:
        return f"Some {groups.kind}s are in both training and the test, which may flatter a model: {name_some(shared)}."
    if groups.kind == "blocks" and split.by == "given":
        return "No camera or day is known, so what the two sides share was not checked; run `audit`."
    if groups.kind in ("camera", "folder") and (twins := same_view(test.values(), train.values())):
        names = " and ".join(photo.name for photo in twins)
        return f"Split by {groups.kind}, but {names} show the same view from both sides, which may flatter a model."
    return _WHAT_A_TEST_SHOWS[groups.kind]


def _members(photos: Sequence[Photo], groups: Groups, split: Split, sides: Sequence[str]) -> dict[str, list[Photo]]:
    members = defaultdict(list)
    for photo, group, side in zip(photos, groups.names, split.sides, strict=True):
        if side in sides:
            members[group].append(photo)
    return members
