"""Which columns of a table tell the time, and each row's time."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from .._runtime.parallel import Note
from ..errors import InputError
from .options import NONE, LabelOptions
from .table import Table
from .times import DATE_ORDERS, Moment, parse_clock, parse_times, zone_in

_CLOCK_WORDS = {"time", "utc", "gmt", "zeit", "uhrzeit", "hhmm"}
TIME_WORDS = _CLOCK_WORDS | {"day", "date", "datetime", "timestamp", "ts", "datum", "yyyymmdd"}
_BESIDE = {"local", "lst", "z", "iso", "unix", "epoch", "s", "ms", "ns", "stamp", "and", "capture", "obs", "mess"}
_OTHER_EVENT = re.compile(
    r"calibrat|install|clean|servic|mainten|upload|download|export|modif|updat|process|label|annotat|review|expir"
    r"|expos|shutter|duration|sunrise|sunset"
)
_PARTS = ({"year", "yyyy"}, {"month"}, {"day", "dd"}, {"hour", "hh", "hr"}, {"minute", "min"}, {"second", "sec"})
_HOUR = 3  # its place in _PARTS
_FLAGS = {"", "0", "1", "true", "false", "yes", "no", "day", "night"}
_SAMPLE_ROWS = 50


class TimeColumns(NamedTuple):
    """The columns whose cells, joined, give a time; and a column that only numbers the days."""

    columns: list[int]
    day_number: int | None = None

    def describe(self, table: Table) -> str:
        return " and ".join(repr(table.header[column]) for column in self.columns)


@dataclass(frozen=True)
class _Column:
    """A column's title in words, and a sample of its cells."""

    place: int
    words: set[str]
    cells: list[str]

    @cached_property
    def moments(self) -> list[Moment | None]:
        orders = (parse_times(self.cells, "", order=order)[0] for order in DATE_ORDERS)
        return max(orders, key=lambda moments: sum(map(bool, moments)))

    @property
    def is_titled(self) -> bool:
        return bool(self.words & TIME_WORDS) and self.words <= TIME_WORDS | _BESIDE

    @property
    def part(self) -> int | None:
        """Which of year, month, day, hour, minute and second the title names."""
        words = self.words - _BESIDE - {"utc", "gmt"}
        return next((part for part, names in enumerate(_PARTS) if len(words) == 1 and words <= names), None)

    def holds_dates(self) -> bool:
        return sum(map(bool, self.moments)) > len(self.cells) / 2

    def holds_whole_times(self) -> bool:
        """A workbook may give a bare date as midnight."""
        return any(isinstance(moment, datetime) and moment.time() != time() for moment in self.moments)

    def holds_clocks(self) -> bool:
        return sum(parse_clock(clock) is not None for clock in _as_clocks(self.cells)) > len(self.cells) / 2

    def may_be_untitled_time(self) -> bool:
        """Not a calibration_date; and since any number could be seconds since 1970, not one without a word of time."""
        is_number = re.fullmatch(r"[-+]?\d+([.,]\d+)?", self.cells[0]) and not self.words & TIME_WORDS
        return not is_number and not any(map(_OTHER_EVENT.match, self.words))


def time_columns(table: Table, options: LabelOptions, taken: Collection[int | None]) -> TimeColumns:
    """A date and a time in one column, in two, or in one for each part.

    Columns are known by their cells as well as their titles, since exposure_time and is_day tell no time.
    """
    name = options.time_column
    if name == NONE:
        return TimeColumns([])
    named = [table.named(part) for part in ([name] if name in table.header else re.split("[,+]", name))] if name else []
    if len(named) > 1:
        return TimeColumns(named)
    columns = [column for place in range(len(table.header)) if place not in taken and (column := _sample(table, place))]
    titled = [column for column in columns if column.is_titled]
    others = [column for column in columns if column not in titled and column.may_be_untitled_time()]
    clocks = [c for c in columns if (c.part == _HOUR or (c in titled and c.words & _CLOCK_WORDS)) and c.holds_clocks()]
    clocks = clocks or [column for column in others if ":" in column.cells[0] and column.holds_clocks()]
    if chosen := [column for column in columns if column.place in named]:
        titled, clocks, others = (titled, chosen, others) if chosen[0] in clocks else (chosen, clocks, [])
    dates = [column for column in titled if column not in clocks and column.holds_dates()]
    dates = dates or [column for column in others if column.holds_dates()]

    whole = [column for column in dates if column.holds_whole_times()]
    if len({tuple(column.moments) for column in whole or dates}) > 1:
        raise table.unclear("time", [column.place for column in whole or dates], "--time-column")
    if whole:
        return TimeColumns([whole[0].place])
    parts = {column.part: column.place for column in columns}
    day = [dates[0].place] if dates else _leading(parts, range(_HOUR))
    unread = [column for column in titled if column not in dates and column not in clocks]
    for column in unread:
        if column.words != {"day"}:
            raise InputError(
                f"{table.path}: {column.cells[0][:40]!r} in column {table.header[column.place]!r} is not a date or a "
                "time; write it as in 2015-10-09 06:00, or give another --time-column, or none"
            )
    if not dates and len(day) < _HOUR:  # a column "day" may still number the days, unless it tells day from night
        numbers = (c.place for c in unread if not _FLAGS.issuperset(map(str.casefold, table.cells(c.place))))
        return TimeColumns([], next(numbers, None))
    full_clocks = [column.place for column in clocks if column.part != _HOUR]
    if len(full_clocks) > 1:
        raise table.unclear("time of day", full_clocks, "--time-column DATE,TIME")
    return TimeColumns(day + (full_clocks or _leading(parts, range(_HOUR, len(_PARTS)))))


def read_times(
    table: Table, source: TimeColumns, order: str | None, days: Collection[date], note: Note
) -> list[Moment | None]:
    """Each row's time, or None where its cells are blank. `days` are those of the photos."""
    texts = _joined(table, source.columns)
    moments, taken = parse_times(texts, table.path, order=order, days=days)
    if unread := [row for row, text in enumerate(texts) if not moments[row] and re.search(r"\d", text)]:
        raise InputError(
            f"{table.where(unread)}: {texts[unread[0]][:40]!r} is not a time like the others in "
            f"{source.describe(table)}; correct it, or give another --time-column, or none"
        )
    zone = zone_in(" ".join(table.header[column] for column in source.columns))
    if any(isinstance(moment, datetime) for moment in moments):  # spreadsheets drop a time of 00:00
        times = [m if isinstance(m, datetime) or m is None else datetime.combine(m, time()) for m in moments]
        moments = [m.replace(tzinfo=zone) if zone and m and not m.tzinfo else m for m in times]
    example = next((f", so {t} is {m:%d %B %Y}" for t, m in zip(texts, moments, strict=True) if m), "")
    how = f", read {DATE_ORDERS[taken]}{example}; if not, give --date-order" if taken else ""
    note(f"Time: column {source.describe(table)}{how}.")
    return moments


def _joined(table: Table, columns: Sequence[int]) -> list[str]:
    """Each row's date and time as one text, which is empty if either is missing."""
    cells = [table.cells(column) for column in columns]
    if len(cells) >= _HOUR and all(len(cell) <= 4 for cell in cells[0]):
        cells[:_HOUR] = [["-".join(parts) if all(parts) else "" for parts in zip(*cells[:_HOUR], strict=True)]]
    if len(cells) == 1:
        return cells[0]
    days = [re.sub(r"[ T]0?0:00(:00)?Z?$", "", cell) for cell in cells[0]]
    clocks = map(":".join, zip(*map(_as_clocks, cells[1:]), strict=True))
    return [f"{day} {clock}" if day and clock else "" for day, clock in zip(days, clocks, strict=True)]


def _as_clocks(cells: Sequence[str]) -> list[str]:
    """With the leading zeros that a spreadsheet drops: 610 is 0610."""
    digits = max(map(len, cells))
    return [cell.zfill(digits + digits % 2) if cell.isdigit() else cell for cell in cells]


def _leading(places: dict[int | None, int], parts: range) -> list[int]:
    """The columns of `parts`, up to the first that the table lacks."""
    return [places[part] for part in takewhile(places.__contains__, parts)]


def _sample(table: Table, place: int) -> _Column | None:
    lines = table.lines[:: max(1, len(table.lines) // _SAMPLE_ROWS)] + table.lines[:3]
    cells = [line.cells[place] for line in lines if line.cells[place]]
    return _Column(place, {word for word in table.titles[place] if not word.isdigit()}, cells) if cells else None
