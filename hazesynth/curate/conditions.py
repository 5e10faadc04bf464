"""Conditions on a column of samples.csv, such as level>=3 or group=kitchen*."""

import difflib
import math
import operator
import re
from collections.abc import Callable, Collection, Sequence
from fnmatch import fnmatchcase
from typing import Any

from .._runtime.parallel import Note
from .._runtime.validation import plain_name, unknown
from ..dataset.columns import column_kinds
from ..dataset.layout import Row
from ..errors import InputError

Condition = Callable[[Row], bool]

_ORDERS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_CONDITION = re.compile(r"([^<>=!]+)(<=|>=|!=|==|=|<|>)(.*)", re.DOTALL)
_TIME = re.compile(r"\d{4}(-\d\d(-\d\d(t\d\d(:\d\d(:\d\d.*)?)?)?)?)?")


def parse_condition(text: str, rows: Sequence[Row], note: Note = str) -> Condition:
    """A test for any of `rows`. = and != take several values, split by commas, and * in text, whose case is ignored.

    `note` is told of a value that no row has.
    """
    match = _CONDITION.fullmatch(text)
    if not match:
        raise InputError(f"{text!r} is not a condition; write COLUMN=VALUE, or use != < <= > >=")
    kinds = column_kinds(rows)
    column, sign = _column(_unquoted(match[1]), kinds), match[2]
    cells = {_folded(row.get(column)) for row in rows} if kinds[column] == "text" else None
    whole = _folded(_unquoted(match[3]))
    words = [whole] if whole in (cells or ()) else [_folded(_unquoted(word)) for word in match[3].split(",")]
    if column == "time":
        words = [_iso_time(word) for word in words]
    if sign in _ORDERS and len(words) > 1:
        raise InputError(f"{text!r}: {sign} takes one value, and decimals take a point")
    try:
        if sign in _ORDERS:
            return _ordered(column, _ORDERS[sign], words[0], cells)
        listed: Collection[Any] = {float(word) if word else None for word in words} if cells is None else ()
    except ValueError:
        raise InputError(f"{text!r}: {column} holds numbers") from None
    if cells is None:
        return lambda row: (row.get(column) in listed) != (sign == "!=")
    listed = {cell for word in words for cell in _matching(column, word, cells, note)}
    return lambda row: (_folded(row.get(column)) in listed) != (sign == "!=")


def _unquoted(text: str) -> str:
    return text.strip().strip("'\"")


def _folded(cell: str | None) -> str:
    return " ".join((cell or "").casefold().split())


def _column(name: str, columns: Collection[str]) -> str:
    if name in columns:
        return name
    for column in columns:
        if plain_name(column) == plain_name(name):
            return column
    raise unknown("column", name, columns)


def _iso_time(word: str) -> str:
    time = word.replace(" ", "t")
    if time and "*" not in time and not _TIME.fullmatch(time):
        raise InputError(f"{word!r}: write a time as 2020-02-18 or 2020-02-18T09:30")
    return time


def _matching(column: str, word: str, cells: set[str], note: Note) -> set[str]:
    """The cells that a value stands for. A slip of the pen would silently keep or drop the wrong rows."""
    pattern = f"{word}*" if column == "time" and word else word
    found = {word} if word in cells else {cell for cell in cells if fnmatchcase(cell, pattern)}
    if not found:
        if column != "time" and (close := difflib.get_close_matches(word, cells, n=1, cutoff=0.75)):
            raise InputError(f"no sample has the {column} {word!r}; did you mean {close[0]!r}?")
        note(f"No sample has the {column} {word!r}.")
    return found


def _ordered(column: str, order: Callable[[Any, Any], bool], word: str, cells: set[str] | None) -> Condition:
    """An empty cell meets no such condition."""
    if cells is None:
        limit = float(word)
        return lambda row: row.get(column) is not None and all(order(end, limit) for end in _ends(row, column))
    if column == "time":  # a date stands for its whole day
        met = {cell for cell in cells if cell and order(cell[: len(word)], word)}
    elif not math.isnan(_number(word)) and not all(math.isnan(_number(cell)) for cell in cells):
        met = {cell for cell in cells if order(_number(cell), _number(word))}  # numbers, with the odd "n/a"
    else:
        met = {cell for cell in cells if cell and order(cell, word)}
    return lambda row: _folded(row.get(column)) in met


def _ends(row: Row, column: str) -> tuple[float, ...]:
    """The extremes that a cell may stand for. A bound meets a condition only if all that it allows does."""
    value = row[column]
    if not row.get("bound") or column not in ("visibility", "beta"):
        return (value,)
    open_end = math.inf if (row["bound"] == ">") == (column == "visibility") else 0
    return math.nextafter(value, open_end), math.nextafter(open_end, value)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
