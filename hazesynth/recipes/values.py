"""Checks for the values in a recipe. Each returns the value in its plain form, or raises `InputError`."""

import difflib
import math
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from ..errors import InputError


def plain_name(name: str) -> str:
    """Keys are alike whatever their letter case, and with -, _ or a space between words."""
    return str(name).strip().lower().replace("-", "_").replace(" ", "_")


def unknown(what: str, name: str, known: Collection[str]) -> InputError:
    elsewhere = [key for key in known if key.rpartition(".")[2] == name.rpartition(".")[2]]
    close = elsewhere or difflib.get_close_matches(name, known, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
    return InputError(f"unknown {what} {name!r}; {hint}")


def known_keys(table: Mapping[str, Any], known: Collection[str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in table.items():
        name = plain_name(key)
        if name not in known:
            raise unknown("key", name, known)
        if name in found:
            raise InputError(f"{name} is given twice")
        found[name] = value
    return found


def number(value: Any) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, int | float | np.integer | np.floating)
        or not -1e300 < value < 1e300
    ):
        raise InputError(f"expected a number, not {value!r}")
    return float(value)


def positive(value: Any) -> float:
    if number(value) <= 0:
        raise InputError(f"expected a number above 0, not {value!r}")
    return float(value)


def share(value: Any) -> float:
    if not 0 < number(value) < 1:
        raise InputError(f"expected a number between 0 and 1, not {value!r}")
    return float(value)


def numbers(value: Any, count: int | None = None) -> list[float]:
    if not isinstance(value, list | tuple) or not value or count not in (None, len(value)):
        raise InputError(f"expected a list of {f'{count} ' if count else ''}numbers, not {value!r}")
    return [number(item) for item in value]


def flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"expected true or false, not {value!r}")
    return value


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise InputError(f"expected text in quotes, not {value!r}")
    return value


def whole(least: int, most: int) -> Callable[[Any], int]:
    def check(value: Any) -> int:
        if not (least <= number(value) <= most and value == math.floor(value)):
            raise InputError(f"expected a whole number from {least:,} to {most:,}, not {value!r}")
        return int(value)

    return check


def one_of(*words: str, otherwise: Callable[[Any], Any] | None = None) -> Callable[[Any], Any]:
    """One of the words, or anything but text that `otherwise` accepts."""

    def check(value: Any) -> Any:
        if otherwise and not isinstance(value, str):
            return otherwise(value)
        word = plain_name(text(value)).replace("_", "-").replace("meters", "metres")
        if word not in words:
            raise unknown("value", value, words)
        return word

    return check
