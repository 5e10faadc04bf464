"""Dates and times as people and loggers write them.

A text is cut into its date and its clock, and each is read on its own. A log repeats both, so this is quick; and the
order of day and month is settled once for a whole column, where `dateutil` alone would guess anew in every cell.
"""

import re
import unicodedata
from collections.abc import Collection, Sequence
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache
from itertools import pairwise
from typing import TypeVar

from dateutil import parser

from ..errors import InputError
from .durations import parse_duration

Moment = datetime | date
"""A time, or only its day."""
AnyMoment = TypeVar("AnyMoment", bound=date)

DATE_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_NUMERIC_DATE = re.compile(
    r"(?:[^\W\d]{2,9}[.,]? +)?(\d{1,4})(\. |[-/._ 年:])(\d\d?)(?:\2|月)(\d{4}|\d\d?)(?![\d:])[.日]?"
)
_USUAL = re.compile(r"(\d{1,4}([-/.])\d\d?\2(?:\d{4}|\d\d?))[ T](\d[\d:]+Z?)", re.ASCII)
_COMPACT = re.compile(r"((?:19|20)\d\d)([01]\d)([0-3]\d)(?=\D|$|\d\d(\d\d){0,2}(\D|$))")
_ZONE = r"(?P<utc>z|utc|gmt)? ?(?:(?P<hours>[-+][01]?\d):?(?P<minutes>[0-5]\d)?)?"
_CLOCK = re.compile(
    r"(?P<hour>\d\d?)(?:(?P<mark>[-:._h/]?)(?P<minute>\d\d)(?:(?:(?P=mark)|m)(?P<second>\d\d)(?:[.,]\d+)?s?)?)?"
    rf" ?(?P<half>[ap]\.?m\.?)? ?{_ZONE}(?: ?\(?(?:[a-z]{{1,3}}t|me?s?z|uhr|h)\)?)?",
    re.IGNORECASE,
)
_CLOCK_IN_TEXT = re.compile(
    r"\b\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AaPp]\.?[Mm]\b\.?)?( ?(Z|[A-Z]{2,3}[CT])\b)?( ?[-+][\d:]+)?"
)
_EPOCH = re.compile(r"(\d{9,10})(?:\d{3}){0,3}(?:[.,]\d+)?")
_SERIAL = re.compile(r"[2-6]\d{4}(?:[.,]\d+)?(?= |$)")  # a spreadsheet's days since 30 December 1899
_TWO_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 3)
_MIDNIGHT = time()
_DOTTED = re.compile(r"\d\. ?\d+\. ?\d{4}")  # day first wherever it is usual


def parse_times(
    cells: Sequence[str], name: object, *, order: str | None = None, days: Collection[date] = ()
) -> tuple[list[Moment | None], str | None]:
    """Each cell's time or day, or None; and which of `DATE_ORDERS` was taken, if several were possible.

    Where 09/10/2015 could be either, the order is `order`; else the one that fits more of the `days` known from
    elsewhere; else the only one under which any two days follow each other. Failing all that, it is refused.
    """
    pieces = {cell: _cut(cell) for cell in dict.fromkeys(cells)}
    texts = list(dict.fromkeys(text for text, _ in pieces.values()))
    readings = {way: {text: _date(text, way) for text in texts} for way in ([order] if order else DATE_ORDERS)}
    way, was_open = _settle_order(readings, days, name)
    moments = {cell: _join(readings[way][text], clock) for cell, (text, clock) in pieces.items()}
    return [moments[cell] for cell in cells], way if was_open else None


@lru_cache(2**17)
def parse_clock(text: str) -> tuple[timedelta, tzinfo | None] | None:
    """The time since midnight in 06:10, 0610 or 6.10 pm, and its zone if it gives UTC or an offset."""
    if not (parts := _CLOCK.fullmatch(text)):
        return None
    hour, minute, second = (int(parts[unit] or 0) for unit in ("hour", "minute", "second"))
    if parts["half"] and hour <= 12:
        hour = hour % 12 + 12 * (parts["half"][0] in "Pp")
    clock = timedelta(hours=hour, minutes=minute, seconds=second)
    return (clock, _zone(parts)) if max(minute, second) < 60 and clock <= timedelta(days=1) else None


def zone_in(text: str) -> tzinfo | None:
    """The zone that a title such as "time_utc" or "Time (GMT+1)" names."""
    found = re.finditer(rf"(?<![a-z]){_ZONE}(?![a-z])", text, re.IGNORECASE)
    return next((_zone(parts) for parts in found if parts["utc"]), None)


def in_zone(moment: AnyMoment, zone: tzinfo | None) -> AnyMoment:
    """A time as the clocks in `zone` show it. One without a zone is taken to be from there."""
    if zone is None or not isinstance(moment, datetime):
        return moment
    return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)


def day_of(moment: Moment) -> date:
    return moment.date() if isinstance(moment, datetime) else moment


def _zone(parts: re.Match[str]) -> tzinfo | None:
    if parts["hours"]:  # not by dateutil, which reads UTC+2 as two hours behind
        return timezone(parse_duration(f"{parts['hours']}h{parts['minutes'] or 0}min"))
    return UTC if parts["utc"] else None


def _cut(cell: str) -> tuple[str, str]:
    """The text of the date, and of the clock."""
    if usual := _USUAL.fullmatch(cell):  # a short cut, for logs of half a million rows
        return usual[1], usual[3]
    text = " ".join(unicodedata.normalize("NFKC", cell).lstrip("'").split())
    if compact := _COMPACT.match(text):
        text = "{}-{}-{} ".format(*compact.groups()) + text[compact.end() :]
    elif epoch := _EPOCH.fullmatch(text):
        text = datetime.fromtimestamp(int(epoch[1]), UTC).isoformat()
    elif serial := _SERIAL.match(text):
        moment = datetime(1899, 12, 30) + timedelta(seconds=round(float(serial[0].replace(",", ".")) * 86400))
        text = (moment.date() if serial[0].isdigit() else moment).isoformat() + text[serial.end() :]
    numeric = _NUMERIC_DATE.match(text)
    if numeric and (numeric[2] != ":" or len(numeric[1]) == 4):
        return numeric[0], text[numeric.end() :].removeprefix(" at").lstrip(" T_-,/.")
    if clock := _CLOCK_IN_TEXT.search(re.sub(r"(?<=\d{4})[T:](?=\d\d:)", " ", text)):
        return f"{text[: clock.start()].rstrip('T:')} {text[clock.end() :]}".strip(" ,"), clock[0]
    return text, ""


def _date(text: str, order: str) -> date | None:
    try:
        if numeric := _NUMERIC_DATE.fullmatch(text):
            first, _, second, third = numeric.groups()
            order = "ymd" if len(first) == 4 else order
            numbers = dict(zip(order, (first, second, third), strict=True))
            year = "%Y" if len(numbers["y"]) == 4 else "%y"
            return datetime.strptime("{y} {m} {d}".format(**numbers), f"{year} %m %d").date()
        if not re.search("[A-Za-z]{3}", text) or len(text) > 50:
            return None
        # dateutil takes whatever a text lacks from its default, so only a whole date comes out alike from two.
        days = {parser.parse(text, default=default, ignoretz=True) for default in _TWO_DEFAULTS}
    except (ValueError, OverflowError):
        return None
    return days.pop().date() if len(days) == 1 else None


def _join(day: date | None, clock: str) -> Moment | None:
    if day is None or not 1900 <= day.year < 2200:
        return None
    if not clock:
        return day
    parsed = parse_clock(clock)
    return datetime.combine(day, _MIDNIGHT, parsed[1]) + parsed[0] if parsed else None


def _settle_order(
    readings: dict[str, dict[str, date | None]], known: Collection[date], name: object
) -> tuple[str, bool]:
    """The order to take, and whether the dates alone left it open."""
    most = max(sum(map(bool, days.values())) for days in readings.values())
    ways = [way for way, days in readings.items() if sum(map(bool, days.values())) == most]
    unclear = [text for text, day in readings[ways[0]].items() if any(readings[way][text] != day for way in ways)]
    if not unclear or (ways[0] == "dmy" and _DOTTED.search(unclear[0])):
        return ways[0], False
    days = {way: sorted({day for day in readings[way].values() if day}) for way in ways}
    fit = {way: len(set(days[way]).intersection(known)) for way in ways}
    fitting = [way for way in ways if fit[way] == max(fit.values())]
    running = [way for way in fitting if any((b - a).days == 1 for a, b in pairwise(days[way]))]
    for choices in fitting, running:
        if len(choices) == 1:
            return choices[0], True
    either = " or ".join(f"{day:%d %B %Y}" for way in ways if (day := readings[way][unclear[0]]))
    raise InputError(f"{name}: {unclear[0]} may be {either}; give --date-order {' or '.join(ways)}")
