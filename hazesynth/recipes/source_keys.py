"""The keys of a recipe that describe its source."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..sources.depth_files import DEPTH_UNITS
from .values import flag, numbers, one_of, positive, text

SOURCE_CHECKS: dict[str, Callable[[Any], Any]] = {
    "source.depth_folder": text,
    "source.depth_unit": one_of(*DEPTH_UNITS),
    "source.depth_divisor": positive,
    "source.depth_range": partial(numbers, count=2),
    "source.baseline": positive,
    "source.intrinsics": partial(numbers, count=4),
    "source.raw_depth": flag,
}
