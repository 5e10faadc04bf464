"""Lengths of time as people type them, such as 10min or -1h30min."""

import re
from datetime import timedelta

from ..errors import InputError

_SECONDS_IN = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600),
    **dict.fromkeys(["d", "day", "days"], 86400),
}
_TERM = r"(\d{1,6}(?:\.\d+)?)\s*([a-z]+)\s*"
_LONGEST = timedelta(days=36500)


def parse_duration(text: str | timedelta) -> timedelta:
    """The length of time in text such as 90s, 10min, 1.5h, -1h30min, +02:00 (hours and minutes) or 0.

    Any other number needs its unit: s, min, h or d. A `timedelta` is returned as it is.
    """
    if isinstance(text, timedelta):
        return text
    signed = str(text).strip().lower().replace("−", "-")
    terms = signed[signed.startswith(("+", "-")) :]
    terms = "0s" if terms == "0" else re.sub(r"^(\d+):(\d\d)$", r"\1h\2min", terms)
    parts = re.findall(_TERM, terms)
    if not re.fullmatch(f"({_TERM})+", terms) or any(unit not in _SECONDS_IN for _, unit in parts):
        raise InputError(f"{text!r} is not a length of time; write it with its unit, as in 90s, 10min or -1h")
    length = timedelta(seconds=sum(float(number) * _SECONDS_IN[unit] for number, unit in parts))
    if length > _LONGEST:
        raise InputError(f"{text!r} is past the limit of 100 years")
    return -length if signed.startswith("-") else length


def format_duration(length: timedelta) -> str:
    """For a message: "45 s", "10 min" or "1.5 h"."""
    seconds = length.total_seconds()
    unit = "s" if abs(seconds) < 60 else "min" if abs(seconds) < 3600 else "h"
    return f"{round(seconds / _SECONDS_IN[unit], 2):g} {unit}"
