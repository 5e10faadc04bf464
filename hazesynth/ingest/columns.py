"""Which columns of a table hold the label, the camera and the user's split; and the rest, typed."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from ..dataset.columns import RESERVED_COLUMNS, Row
from ..dataset.splits import side_named
from ..dataset.timeline import numbered
from ..errors import InputError
from .options import NONE, LabelOptions
from .table import Table
from .units import UNIT_WORDS

_VISIBILITY_WORDS = {"visibility", "vis", "visib", "vsby", "mor", "sicht", "sichtweite", "zicht"}
_VISIBILITY_WORDS |= {"visibilité", "visibilite", "visibilidad", "visibilità", "能见度"}
_LEVEL_WORDS = {"level", "class", "label", "grade"}
LABEL_WORDS = _VISIBILITY_WORDS | _LEVEL_WORDS | {"distance"}
_OF_FOG = _VISIBILITY_WORDS | {"fog", "haze", "sight", "visual", "viewing", "true", "id", "in"}
_ABOUT_A_READING = {
    "flag",
    "quality",
    "qc",
    "status",
    "code",
    "error",
    "sd",
    "std",
    "unit",
    "units",
    "min",
    "max",
}
_CAMERA_WORDS = {"camera", "cam", "webcam", "station", "site", "location", "scene", "group"}
_NAMING_WORDS = {"id", "name", "no", "nr", "number", "code", "serial"}
NO_VALUE = {"", "-", "na", "n/a", "nan", "null", "none", "unknown", "?"}
_OWN_COLUMNS = RESERVED_COLUMNS | {"visibility", "reading_gap_s"}


def label_column(table: Table, options: LabelOptions) -> tuple[int, bool]:
    """The column of labels, and whether they are visibilities rather than levels."""
    if name := options.visibility_column or options.level_column:
        return table.named(name), not options.level_column
    # In "MOR 10 min", min is no minimum.
    titles = [set(re.sub(r"\d+( min\b)?", "", " ".join(words)).split()) for words in table.titles]
    usable = {place: words for place, words in enumerate(titles) if not words & _ABOUT_A_READING}
    visible = [p for p, words in usable.items() if words & _VISIBILITY_WORDS and not words & {*_LEVEL_WORDS, "id"}]
    others = [p for p, words in usable.items() if words & {*_LEVEL_WORDS, "distance"}]
    plain = [place for place in others if titles[place] <= LABEL_WORDS | _OF_FOG | UNIT_WORDS]
    found = visible or plain
    if len(found) > 1:
        raise table.unclear("label", found, "--visibility-column or --level-column")
    if not found:
        raise InputError(f"{table.path}: give --visibility-column or --level-column; the columns are {table.header}")
    words = titles[found[0]]
    return found[0], bool(
        visible or words & {"distance", *UNIT_WORDS} or (options.visibility_unit and "label" in words)
    )


def camera_column(table: Table, options: LabelOptions) -> int | None:
    """The column of cameras or places. In camera_gain, the camera is not what the title is about."""
    if options.group_column:
        return None if options.group_column == NONE else table.named(options.group_column)
    titles = ([word for word in words if word not in _NAMING_WORDS] for words in table.titles)
    found = [p for p, words in enumerate(titles) if words and words[-1] in _CAMERA_WORDS and any(table.cells(p))]
    varying = [place for place in found if len(set(table.cells(place)) - {""}) > 1]
    if len({numbered(table.cells(place)).tobytes() for place in varying}) > 1:
        raise table.unclear("camera", varying, "--group-column")
    return next(iter(varying or found), None)


def split_column(table: Table) -> int | None:
    """A column in which the user has put every row in train, val or test."""
    titled = (place for place, words in enumerate(table.titles) if words in (["split"], ["set"], ["subset"]))
    return next((place for place in titled if all(map(side_named, table.cells(place)))), None)


def other_columns(table: Table, taken: Collection[int | None]) -> list[Row]:
    """Each row's other cells, under names that `subset --where` can use and that no standard column has."""
    columns: dict[str, Sequence[Any]] = {}
    for place, title in enumerate(table.header):
        name = re.sub(r"\W+", "_", title.casefold()).strip("_")
        if name and place not in taken:
            while name in _OWN_COLUMNS or name in columns:
                name = f"table_{name}"
            columns[name] = _typed(table, table.cells(place))
    return [{name: cells[row] for name, cells in columns.items()} for row in range(len(table.lines))]


def _typed(table: Table, cells: list[str]) -> Sequence[Any]:
    """Numbers if all the values are; but 007 and a very long number are names."""
    values = [cell for cell in cells if cell.casefold() not in NO_VALUE and cell != "M"]  # airports' "missing"
    if values and not any(re.match(r"0\d|\d{16}", cell) for cell in values):
        with suppress(InputError):
            numbers = table.numbers(cells)
            if sum(number is not None for number in numbers) == len(values):
                return [int(n) if n is not None and n.is_integer() and abs(n) < 1e15 else n for n in numbers]
    return [unicodedata.normalize("NFC", cell).replace("\xa0", " ") for cell in cells]
