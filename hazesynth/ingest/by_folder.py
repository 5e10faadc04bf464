"""Labels from the names of folders: levels such as 1 and 2, or distances such as 50m."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .labels import are_levels, split_reading
from .photo import Label, Labelled, LeftOut, Photo
from .units import metres_in

_LEVEL_WORD = re.compile(r"(level|class)\W*", re.IGNORECASE)
_FROSI_METRES = set(range(50, 401, 50))


class _Name(NamedTuple):
    label: Label
    unit: str
    says_level: bool


def label_by_folder(root: Path, photos: Sequence[Photo], unit: str | None, left_out: LeftOut) -> Labelled:
    """Label each photo by the one of its folders that is named for a level or a distance."""
    names_at: dict[int, set[str]] = defaultdict(set)
    paths = dict.fromkeys(photo.folders for photo in photos)
    for folders in paths:
        for depth, folder in enumerate(folders):
            names_at[depth].add(folder)
    chosen = {folders: choice for folders in paths if (choice := _label_folder(root, folders, names_at))}
    if not chosen:
        raise InputError(f"{root}: has no folders named for a level (1, 2, …) or a distance (50m); give --labels")
    left_out.add("photos in no level's folder", [photo.name for photo in photos if photo.folders not in chosen])
    photos = [photo for photo in photos if photo.folders in chosen]

    names = [name for _, name in chosen.values()]
    numbers = {name.label.value for name in names}
    if not unit and not any(name.unit for name in names):
        if numbers <= _FROSI_METRES and all(p.path.absolute().parent.parent.name.lower() == "fog" for p in photos):
            unit = "m"
        elif not all(name.says_level and name.label.value % 1 == 0 for name in names) and not are_levels(numbers):
            raise InputError(
                f"{root}: folders such as {max(numbers):g} are not levels 1, 2, …, and name no unit; "
                "if they are distances, give --visibility-unit m or km"
            )
    units = dict.fromkeys(name.unit or unit or "" for name in names)
    metric = any(units)
    if metric and not all(units):
        raise InputError(f"{root}: only some folders name a unit; give --visibility-unit for the others")
    if metric and min(numbers) == 0:
        raise InputError(f"{root}: a folder is named for a visibility of 0; it must be above 0")
    for photo in photos:
        depth, name = chosen[photo.folders]
        photo.label = Label(round(name.label.value * (metres_in(name.unit or unit or "") or 1), 6), name.label.bound)
        photo.folders = photo.folders[:depth] + photo.folders[depth + 1 :]
    left_out.note(
        f"Visibility: the folders' names, in {' and '.join(units)}." if metric else "Level: the folders' names."
    )
    return Labelled(photos, metric, by_folder=True)


def _label_folder(root: Path, folders: tuple[str, ...], names_at: dict[int, set[str]]) -> tuple[int, _Name] | None:
    """The label's depth and name. In 50m/1, the unit tells; and a folder that every photo is in tells nothing."""
    found = [(depth, name) for depth, folder in enumerate(folders) if (name := _read_name(folder))]
    found = [(depth, name) for depth, name in found if name.unit or name.says_level] or found
    found = [(depth, name) for depth, name in found if len(names_at[depth]) > 1] or found[-1:]
    if len(found) > 1:
        either = " or ".join(folders[depth] for depth, _ in found)
        raise InputError(
            f"{root}: in {'/'.join(folders)}, the label may be {either}; "
            "name only the label's folders as in 50m or level1, or give --labels"
        )
    return found[0] if found else None


def _read_name(folder: str) -> _Name | None:
    text = re.sub(r"_|(?<=\d)-(?=\D)", " ", folder).strip()
    word = _LEVEL_WORD.match(text)
    reading = split_reading(text[word.end() if word else 0 :])
    if not reading or not re.fullmatch(r"\d+(\.\d+)?", reading.number) or text[0] in "mMpP":
        return None
    return _Name(Label(float(reading.number), reading.bound), reading.unit, bool(word))
