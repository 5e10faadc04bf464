"""What the folders of a photo tell: a date, a label, or else perhaps a place."""

import re
from collections.abc import Sequence
from functools import lru_cache

from .._io.tables import words_in
from ..dataset.splits import side_named

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_YEAR = r"(19[89]|20[0-4])\d"
_DATE = re.compile(
    rf"{_YEAR}([-_. ]?\d\d){{1,5}}|\d\d?[-_.]\d\d?[-_.]{_YEAR}|{_MONTH}([-_ ]?{_YEAR})?|(day|week)[-_ ]?\d+",
    re.IGNORECASE,
)
_CONDITIONS = {"fog", "foggy", "haze", "hazy", "mist", "clear", "sunny", "no", "non", "dense", "light", "day", "night"}
_LABEL_WORDS = {"level", "class", "m", "km", "to", "over", "under"}


def undated(folders: Sequence[str]) -> tuple[str, ...]:
    """The folders that are neither a side of the split nor part of a date, such as 2015-10-09 or 2015/10/09."""
    kept, in_date = [], False
    for folder, below in zip(folders, [*folders[1:], ""], strict=False):
        is_year = re.fullmatch(_YEAR, folder) and re.fullmatch(rf"[01]\d|{_MONTH}", below, re.IGNORECASE)  # not 2000 m
        in_date = bool(is_year or _DATE.fullmatch(folder) or (in_date and re.fullmatch(r"\d\d", folder)))
        if not in_date and not side_named(folder):
            kept.append(folder)
    return tuple(kept)


@lru_cache(4096)
def may_be_place(name: str) -> bool:
    """False for a name that tells the weather, such as no_fog, night, level1 or 100-200m."""
    words = {word for word in words_in(name) if not word.isdigit()}
    is_label = bool(words) and words <= _LABEL_WORDS and not re.match(r"m\W*\d", name, re.IGNORECASE)  # M1 is a road
    return bool(name) and not is_label and not (words and words <= _CONDITIONS)
