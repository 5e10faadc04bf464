"""Conditions on a column of samples.csv, such as level>=3 or group=kitchen*."""

import operator
import re
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase

from .._runtime.validation import unknown
from ..dataset.layout import Row
from ..errors import InputError

_ORDERS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_CONDITION = re.compile(r"\s*(\w+)\s*(<=|>=|!=|==|=|<|>)(.*)", re.DOTALL)


def parse_condition(text: str, columns: Mapping[str, str]) -> Callable[[Row], bool]:
    """A test of a row, given each column's type. = and != take several values, split by commas, and * in text."""
    match = _CONDITION.fullmatch(text)
    if not match:
        raise InputError(f"{text!r} is not a condition; write COLUMN=VALUE, or use != < <= > >=")
    column, sign, words = match[1].lower(), match[2], [word.strip().strip("'\"") for word in match[3].split(",")]
    if column not in columns:
        raise unknown("column", column, columns)
    is_text = columns[column] == "text"
    try:
        values = [word if is_text else float(word) for word in words]
    except ValueError:
        raise InputError(f"{text!r}: {column} holds numbers") from None
    if sign in _ORDERS:
        if len(values) > 1:
            raise InputError(f"{text!r}: {sign} takes one value, and decimals take a point")
        return lambda row: row.get(column) is not None and _ORDERS[sign](row[column], values[0])

    def is_listed(row: Row) -> bool:
        cell = row.get(column)
        return cell in values or (is_text and any(fnmatchcase(cell or "", word) for word in words))

    return (lambda row: not is_listed(row)) if sign == "!=" else is_listed
