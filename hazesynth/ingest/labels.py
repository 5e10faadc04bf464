"""Labels from a column's cells: metres or levels, bounds, and the checks that they are what they seem."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple

from .._runtime.parallel import Note
from ..errors import InputError
from .options import NONE, LabelOptions
from .photo import Label
from .table import Table
from .units import metres_in, unit_in_title

_CELL = re.compile(
    r"(?:(?P<below><=?|≤|less than|under|below|m(?=\d))|(?P<above>>=?|≥|more than|greater than|over|above|p(?=\d)))?"
    r"\s*(?P<number>[-+−]?[\d.,][\d.,\s'’/⁄]*?(?:e[-+]?\d+)?)"
    r"\s*(?P<plus>\+)?\s*(?P<unit>[a-z]*)\s*(?P<more>\+|or more)?"
)
_FRACTION = re.compile(r"(?:(\d{1,2}) )?(\d)[/⁄](2|4|8|16)")  # as statute miles are reported
_CODE = re.compile(r"9{3,}(\.9+)?|99\.9+|32767|32768|65535")
_LONGEST_CELL = 50
_FARTHEST = 400_000  # metres; air with no dust or water in it gives about 300 km
_FEW_METRES = 5
_STANDS_OUT = 3
_FEWEST_AT_CAP = 10


class Reading(NamedTuple):
    number: str
    unit: str
    bound: str | None


def split_reading(text: str) -> Reading | None:
    """The parts of a text such as "<50", "10+ km" or "1 1/2SM"; None if it is not a reading."""
    plain = unicodedata.normalize("NFKC", re.sub(r"(?<=\d)(?=[¼-¾⅛-⅞])", " ", text)).casefold().lstrip("'")
    parts = _CELL.fullmatch(plain) if len(plain) <= _LONGEST_CELL else None
    if not parts or (parts["unit"] and not metres_in(parts["unit"])):
        return None
    bound = "<" if parts["below"] else ">" if parts["above"] or parts["plus"] or parts["more"] else None
    number = parts["number"]
    if fraction := _FRACTION.fullmatch(number):
        value = int(fraction[1] or 0) + int(fraction[2]) / int(fraction[3])
        number = f"{value * 10_000:.0f}e-4"  # a decimal mark here could contradict the column's
    return Reading(number, parts["unit"], bound)


def find_unit(table: Table, column: int, options: LabelOptions) -> str | None:
    """The unit that the user gives, or the column's title, or a row of units just below the header."""
    below = (cell.strip("()[]") for cell in table.cells(column)[:2] if not cell[:1].isdigit() and cell != "M")
    return options.visibility_unit or unit_in_title(table.header[column]) or next(filter(metres_in, below), None)


def read_visibility(
    table: Table, column: int, unit: str | None, options: LabelOptions, note: Note
) -> list[Label | None]:
    """Each row's visibility in metres, or None where there was no reading. Cells may have units of their own."""
    title = table.header[column]
    readings, numbers = _read_numbers(table, column, options)
    unit_column = next((p for p, words in enumerate(table.titles) if words in (["unit"], ["units"])), None)
    row_units = table.cells(unit_column) if unit_column is not None and not unit else [unit or ""] * len(numbers)
    units: dict[str, float | None] = {}

    @cache  # a log repeats its readings
    def label(reading: Reading | None, number: float | None, row_unit: str) -> Label | None:
        if not (reading and number and number > 0):  # sensors log −999 or 0 for "no reading"
            return None
        name = reading.unit or row_unit
        metres = units[name] = units.get(name) or metres_in(name)
        if not metres:
            raise InputError(f"{table.path}: column {title!r} names no unit; give --visibility-unit m, km, mi or ft")
        return Label(round(number * metres, 6), reading.bound)

    labels = list(map(label, readings, numbers, row_units))
    if not any(labels):
        raise InputError(f"{table.path}: column {title!r} holds no usable number")
    _refuse_codes(table, numbers, labels, options)
    _refuse_unlikely(table, column, labels, options)
    note(f"Visibility: column {title!r}, in {' and '.join(units)}.")
    return _apply_cap(labels, options.cap_metres(), note)


def read_levels(table: Table, column: int, options: LabelOptions, note: Note) -> list[Label | None]:
    """Each row's level, or None."""
    title, cure = table.header[column], "if it is a visibility, give --visibility-column and --visibility-unit"
    readings, numbers = _read_numbers(table, column, options)
    levels = {number for number in numbers if number is not None and number >= 0}
    if not levels:
        raise InputError(f"{table.path}: column {title!r} holds no usable number")
    for row, (reading, number) in enumerate(zip(readings, numbers, strict=True)):
        if reading and number in levels and (reading.unit or reading.bound or number % 1):
            raise InputError(
                f"{table.where([row])}: levels must be whole numbers, not {table.cells(column)[row]}; {cure}"
            )
    if not options.level_column and max(levels) > 10 and not are_levels(levels):
        raise InputError(
            f"{table.path}: column {title!r} reaches {max(levels):g}, so it does not look like levels 1, 2, …; "
            f"{cure}, or else --missing or --level-column"
        )
    note(f"Level: column {title!r}.")
    return [Label(number) if number in levels else None for number in numbers]


def are_levels(numbers: Collection[float]) -> bool:
    """Whether distinct numbers count up from 0 or 1, with hardly any skipped."""
    return set(numbers) <= set(range(len(numbers) + 3))


def _read_numbers(table: Table, column: int, options: LabelOptions) -> tuple[list[Reading | None], list[float | None]]:
    """A cell without digits (M, NA, ///) is no reading. One with digits must be read, or be declared missing."""
    cells, codes = table.cells(column), options.missing_codes()
    parts = {cell: None if cell in codes else split_reading(cell) for cell in dict.fromkeys(cells)}
    parsed = dict(zip(parts, table.numbers([part.number if part else "" for part in parts.values()]), strict=True))
    for cell, number in parsed.items():
        if number is None and cell not in codes and re.search(r"\d", cell) and not cell.startswith("#"):
            raise InputError(
                f"{table.where([cells.index(cell)])}: {cell[:40]!r} is not a number or a bound such as <50; "
                "correct it, or give it to --missing"
            )
    missing = {float(code) for code in codes if re.fullmatch(r"-?\d+(\.\d+)?", code)}
    return [parts[cell] for cell in cells], [None if parsed[cell] in missing else parsed[cell] for cell in cells]


def _refuse_codes(table: Table, numbers: list[float | None], labels: list[Label | None], options: LabelOptions) -> None:
    """9999 is a code, unless readings near it are about as common. 999 m must also be repeated."""
    if options.missing_codes() == [NONE]:
        return
    metres = {
        number: label.value
        for number, label in zip(numbers, labels, strict=True)
        if number and label and not label.bound
    }
    counts, codes = Counter(numbers), []
    for number in sorted(metres):
        if _CODE.fullmatch(f"{number:.15g}") and metres[number] != options.cap_metres():
            near = max((counts[other] for other in metres if 0 < abs(other / number - 1) < 0.02), default=0)
            if counts[number] > _STANDS_OUT * max(near, 1 if metres[number] < 1000 else 0):
                codes.append(number)
    if codes:
        listed = ",".join(f"{code:.15g}" for code in codes)
        metar = ", or --cap 9999 if that one means 10 km or more" if 9999 in codes else ""
        raise InputError(
            f"{table.where([row for row, number in enumerate(numbers) if number in codes])}: {listed} may be a code "
            f"for no reading; give --missing {listed} if so{metar}, or --missing none if it was measured"
        )


def _refuse_unlikely(table: Table, column: int, labels: list[Label | None], options: LabelOptions) -> None:
    metres = sorted(label.value for label in labels if label)
    if far := [row for row, label in enumerate(labels) if label and label.value > _FARTHEST]:
        raise InputError(
            f"{table.where(far)}: a visibility of {metres[-1] / 1000:,.0f} km is more than air allows; "
            "give the right --visibility-unit, or --missing if it is a code"
        )
    few = 1 if options.visibility_unit else _FEW_METRES  # a fog chamber does get down to a few metres
    often_few = metres[len(metres) // 10] < few
    like_kilometres = metres[-1] < 6 * few or (metres[0] < few and metres[-1] <= 100)
    if often_few or like_kilometres:
        raise InputError(
            f"{table.path}: column {table.header[column]!r} gives visibilities of {metres[0]:g} to {metres[-1]:g} m, "
            "which is implausibly near; give the right --visibility-unit, such as km or mi"
        )


def _apply_cap(labels: list[Label | None], cap: float | None, note: Note) -> list[Label | None]:
    """A sensor reports all clearer air as the top of its range, so a reading there is only a bound."""
    points = [label.value for label in labels if label and not label.bound]
    top = cap or _find_cap(points)
    if not top or not (capped := sum(value >= top for value in points)):
        return labels
    cure = "" if cap else "; if it is not, give --cap none"
    note(f"The sensor's cap is taken to be {top:,g} m, so the {capped:,} readings there mean at least that{cure}.")
    return [Label(top, ">") if label and label.bound != "<" and label.value >= top else label for label in labels]


def _find_cap(metres: Sequence[float]) -> float | None:
    """The highest of many different readings, if readings pile up there as nowhere else."""
    counts = Counter(metres)
    top = max(counts, default=0)
    at_top = counts.pop(top, 0)
    is_pile = at_top >= max(_FEWEST_AT_CAP, len(metres) / 50) and at_top > _STANDS_OUT * max(counts.values(), default=0)
    return top if is_pile and len(counts) >= _FEWEST_AT_CAP else None
