"""Labels of real photos, from the names of their folders or from a table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .._io.tables import words_in
from .._runtime.parallel import Note
from ..errors import InputError, name_some
from .label_table import LabelTable

_METRES_IN = {"m": 1.0, "km": 1000.0}
_UNIT_WORDS = {
    **dict.fromkeys(["m", "metre", "metres", "meter", "meters"], "m"),
    **dict.fromkeys(["km", "kilometre", "kilometres", "kilometer", "kilometers"], "km"),
}
_VISIBILITY_WORDS = {"visibility", "vis", "mor", "distance"}
_LEVEL_WORDS = {"level", "class", "label", "grade"}
_CAMERA_WORDS = {"camera", "cam", "webcam", "station", "site", "location", "scene", "group"}
_TIME_WORDS = ({"day", "date"}, {"datetime", "timestamp", "time", "utc"})
_LABEL_FOLDER = re.compile(r"(level|class)?[ _-]*(\d+(?:\.\d+)?)[ _-]*(m|km)?", re.IGNORECASE)
_FROSI_METRES = set(range(50, 401, 50))


@dataclass
class Labels:
    """A value for each labelled photo: its visibility in metres, or else its level."""

    values: dict[Path, float]
    metric: bool
    cameras: dict[Path, str] = field(default_factory=dict)
    times: dict[Path, str] = field(default_factory=dict)
    within_folder: dict[Path, Path] = field(default_factory=dict)  # with a folder a label: the path without it


def labels_from_folders(folder: Path, photos: Sequence[Path], unit: str | None, note: Note) -> Labels:
    """From folders named for a level (1, 2, …) or a distance (50m, or 50 with a unit given)."""
    found = {}
    for photo in photos:
        parts = photo.relative_to(folder).parts
        for place in reversed(range(len(parts) - 1)):
            if match := _LABEL_FOLDER.fullmatch(parts[place].strip()):
                found[photo] = match, Path(*parts[:place], *parts[place + 1 :])
                break
    if not found:
        raise InputError(f"{folder}: has no folders named for a level (1, 2, …) or a distance (50m); give --labels")
    if unlabelled := [photo.relative_to(folder) for photo in photos if photo not in found]:
        note(f"Left out photos in no level's folder: {name_some(unlabelled)}.")
    numbers = {float(match[2]) for match, _ in found.values()}
    if not unit and not any(match[3] for match, _ in found.values()):
        if numbers <= _FROSI_METRES and all(photo.absolute().parent.parent.name.lower() == "fog" for photo in found):
            unit = "m"
        elif not all(match[1] for match, _ in found.values()) and not numbers <= set(range(len(numbers) + 3)):
            raise InputError(
                f"{folder}: folders such as {max(numbers):g} are not levels 1, 2, …, and name no unit; "
                "if they are distances, give --visibility-unit m or km"
            )
    units = {photo: (match[3] or unit or "").lower() for photo, (match, _) in found.items()}
    if any(units.values()) and not all(units.values()):
        raise InputError(f"{folder}: only some folders name a unit; give --visibility-unit for the others")
    values = {photo: float(match[2]) * _METRES_IN.get(units[photo], 1) for photo, (match, _) in found.items()}
    return Labels(values, any(units.values()), within_folder={photo: rest for photo, (_, rest) in found.items()})


def labels_from_table(
    folder: Path,
    photos: Sequence[Path],
    path: Path,
    *,
    visibility_column: str | None,
    visibility_unit: str | None,
    level_column: str | None,
    group_column: str | None,
    note: Note,
) -> Labels:
    """From a table with a column of file names and one of visibility or level."""
    table = LabelTable(path, folder, photos)
    column = table.named(level_column) if level_column else None
    metric = column is None
    if metric:
        column = table.named(visibility_column) if visibility_column else table.like(_VISIBILITY_WORDS, only=True)
    if column is None and not visibility_unit:
        column, metric = table.like(_LEVEL_WORDS, only=True), False
    if column is None:
        raise InputError(f"{path}: give --visibility-column or --level-column; the columns are {table.header}")
    numbers = _metres(table, column, visibility_unit) if metric else table.numbers(table.cells(column))

    labels, unlabelled, missing = Labels({}, metric), [], []
    camera = table.named(group_column) if group_column else table.like(_CAMERA_WORDS)
    time = next((found for words in _TIME_WORDS if (found := table.like(words)) is not None), None)
    for line, photo, number in zip(table.lines, table.photos, numbers, strict=True):
        name = line.cells[table.file_column] or f"line {line.number}"
        if number is None or number < 0 or (metric and number == 0):  # sensors log −999 or 0 for "no reading"
            unlabelled.append(name)
        elif photo is None:
            missing.append(name)
        elif labels.values.setdefault(photo, number) != number:
            raise InputError(f"{path}, line {line.number}: {name} already has another label")
        else:
            for place, into in (camera, labels.cameras), (time, labels.times):
                if place is not None:
                    into[photo] = line.cells[place]
    listed = set(table.photos)
    unlisted = [str(photo.relative_to(folder)) for photo in photos if photo not in listed]
    left_out = {"rows without a label": unlabelled, "labels without a file": missing, "photos without a row": unlisted}
    for what, names in left_out.items():
        if names:
            note(f"Left out {what}: {name_some(names, 20)}.")
    if not labels.values:
        raise InputError(f"{path}: column {table.header[column]!r} holds no usable number")
    return labels


def _metres(table: LabelTable, column: int, given: str | None) -> list[float | None]:
    """The column in metres. The unit may come from the user, the header or each cell, but they must agree."""
    name = table.header[column]
    stated = {given, *(_UNIT_WORDS.get(word) for word in words_in(name))} - {None}
    if len(stated) > 1:
        raise InputError(f"{table.path}: column {name!r} and --visibility-unit disagree on the unit")
    cells = [re.fullmatch(r"(.*?)\s*(km|m)?", cell.lower(), re.DOTALL) for cell in table.cells(column)]
    metres = []
    for cell, number in zip(cells, table.numbers([cell[1] if cell else "" for cell in cells]), strict=True):
        unit = (cell and cell[2]) or next(iter(stated), None)
        if number is not None and not unit:
            raise InputError(f"{table.path}: column {name!r} names no unit; give --visibility-unit m or km")
        metres.append(round(number * _METRES_IN[unit], 6) if number is not None and unit else None)
    return metres
