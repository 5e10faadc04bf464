"""Which columns of a table tell the time, and each row's time."""

import re
from collections.abc import Collection, Sequence
from datetime import date, datetime, time
from typing import NamedTuple

from .._runtime.parallel import Note
from ..errors import InputError
from .options import NONE, LabelOptions
from .table import Table
from .times import DATE_ORDERS, Moment, parse_clock, parse_times, zone_in

TIME_WORDS = {"day", "date", "datetime", "timestamp", "time", "utc", "gmt", "datum", "zeit", "uhrzeit", "hhmm"}
_BESIDE = {"local", "lst", "z", "iso", "unix", "epoch", "s", "ms", "ns", "stamp", "and", "of", "capture", "obs", "mess"}
_PARTS = ({"year", "yyyy"}, {"month"}, {"day", "dd"}, {"hour", "hh", "hr"}, {"minute", "min"}, {"second", "sec"})
_SAMPLE_ROWS = 50


class TimeColumns(NamedTuple):
    """The columns whose cells, joined, give a time; and a column that only numbers the days."""

    columns: list[int]
    day_number: int | None = None

    def describe(self, table: Table) -> str:
        return " and ".join(repr(table.header[column]) for column in self.columns)


def time_columns(table: Table, options: LabelOptions, taken: Collection[int | None]) -> TimeColumns:
    """A date and a time in one column, in two, or in one for each part.

    Columns are known by their cells as well as their titles, since exposure_time and is_day tell no time.
    """
    if options.time_column == NONE:
        return TimeColumns([])
    free = [place for place in range(len(table.header)) if place not in taken and _sample(table, place)]
    words = {place: {word for word in table.titles[place] if not word.isdigit()} for place in free}
    titled = [place for place in free if words[place] & TIME_WORDS and words[place] <= TIME_WORDS | _BESIDE]
    parts = [
        next((place for place in free if words[place] - _BESIDE - {"utc"} in ({name} for name in names)), -1)
        for names in _PARTS
    ]
    parts = parts[: [*parts, -1].index(-1)]
    clocks = [place for place in free if _holds_clock(table, place, words[place])]

    if name := options.time_column:
        chosen = [table.named(part) for part in ([name] if name in table.header else re.split("[,+]", name))]
        if len(chosen) > 1:
            return TimeColumns(chosen)
        titled, clocks = (titled, chosen) if chosen[0] in clocks else (chosen, clocks)
    dated = [place for place in titled if place not in clocks and _holds_dates(table, place)]
    if not dated and not name:  # any number could be seconds since 1970, so only a title makes it a time
        dated = [p for p in free if _holds_dates(table, p) and (words[p] & TIME_WORDS or not _is_numeric(table, p))]
    whole = [place for place in dated if any(isinstance(moment, datetime) for moment in _sampled_times(table, place))]
    whole = [place for place in whole if not clocks or any(_has_clock(m) for m in _sampled_times(table, place))]
    found = whole or dated
    if len({tuple(_sampled_times(table, place)) for place in found}) > 1:
        raise table.unclear("time", found, "--time-column")
    if whole:
        return TimeColumns(whole[:1])
    if len(parts) >= 3 and not dated and not name:
        return TimeColumns(parts if len(parts) > 3 else parts + clocks[:1])

    unread = [place for place in titled if place not in (*dated, *clocks)]
    if not dated and len(unread) == 1 and words[unread[0]] == {"day"} and _numbers_days(table, unread[0]):
        return TimeColumns([], unread[0])
    if unread := [place for place in unread if words[place] != {"day"} or name]:
        raise InputError(
            f"{table.path}: {_sample(table, unread[0])[0][:40]!r} in column {table.header[unread[0]]!r} is not a date "
            "or a time; write it as in 2015-10-09 06:00, or give another --time-column, or none"
        )
    if dated and len(clocks) > 1 and not set(clocks) <= set(parts[3:]):
        raise table.unclear("time of day", clocks, "--time-column DATE,TIME")
    minute = [place for place in free if words[place] in ({"minute"}, {"min"})] if clocks else []
    return TimeColumns(dated[:1] + clocks[:1] + minute[:1] if dated else [])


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
        moments = [moment and moment.replace(tzinfo=moment.tzinfo or zone) for moment in times]
    example = next((f", so {t} is {m:%d %B %Y}" for t, m in zip(texts, moments, strict=True) if m), "")
    how = f", read {DATE_ORDERS[taken]}{example}; if not, give --date-order" if taken else ""
    note(f"Time: column {source.describe(table)}{how}.")
    return moments


def _joined(table: Table, columns: Sequence[int]) -> list[str]:
    cells = [table.cells(column) for column in columns]
    if len(cells) >= 3 and all(len(cell) <= 4 for cell in cells[0]):
        cells[:3] = [["-".join(parts) if any(parts) else "" for parts in zip(*cells[:3], strict=True)]]
    if len(cells) > 2:
        cells[1:] = [[":".join(part.zfill(2) for part in parts) for parts in zip(*cells[1:], strict=True)]]
    if len(cells) == 1:
        return cells[0]
    digits = max(map(len, cells[1]))  # a spreadsheet shows 0610 as 610
    clocks = (cell.zfill(digits + digits % 2) if cell.isdigit() else cell for cell in cells[1])
    dates = (re.sub(r"[ T]0?0:00(:00)?$", "", cell) for cell in cells[0])
    return [f"{day} {clock}" if clock else "" for day, clock in zip(dates, clocks, strict=True)]


def _sample(table: Table, column: int) -> list[str]:
    step = max(1, len(table.lines) // _SAMPLE_ROWS)
    return [line.cells[column] for line in table.lines[::step] + table.lines[:3] if line.cells[column]]


def _sampled_times(table: Table, column: int) -> list[Moment | None]:
    cells = _sample(table, column)
    orders = (parse_times(cells, table.path, order=order)[0] for order in DATE_ORDERS)
    return max(orders, key=lambda moments: sum(map(bool, moments)))


def _holds_dates(table: Table, column: int) -> bool:
    moments = _sampled_times(table, column)
    return sum(map(bool, moments)) > len(moments) / 2


def _holds_clock(table: Table, column: int, words: set[str]) -> bool:
    cells, words = _sample(table, column), words - _BESIDE - {"utc", "gmt"}
    if not words <= {"time", "day", "zeit", "uhrzeit", "hhmm", *_PARTS[3]} or words in ({"day"}, set()):
        return False
    padded = (
        cell.zfill(4 if len(cell) < 5 else 6) if cell.isdigit() and not words & _PARTS[3] else cell for cell in cells
    )
    return sum(parse_clock(cell) is not None for cell in padded) > len(cells) / 2


def _has_clock(moment: Moment | None) -> bool:
    return isinstance(moment, datetime) and moment.time() != time()


def _is_numeric(table: Table, column: int) -> bool:
    return all(re.fullmatch(r"\d+([.,]\d+)?", cell) for cell in _sample(table, column)[:3])


def _numbers_days(table: Table, column: int) -> bool:
    """Whether a column titled "day" holds such as 1, 2, 3 or Monday, and not 0 and 1 for night and day."""
    return not {cell.casefold() for cell in table.cells(column)} <= {
        "",
        "0",
        "1",
        "true",
        "false",
        "yes",
        "no",
        "day",
        "night",
    }
