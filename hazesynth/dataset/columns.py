"""The columns of samples.csv, and one type for each, whatever mixture a user's table held."""

import csv
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from types import NoneType
from typing import Any

import numpy as np

from ..errors import InputError
from ..fog.limits import LIMITS

Row = dict[str, Any]

COLUMNS = {
    "key": "text",
    "split": "text",
    "shard": "text",
    "group": "text",
    "frame": "int",
    "level": "int",
    "beta": "float",
    "airlight": "float",
    "depth_scale_m": "float",
    "frame_id": "text",
    "origin": "text",
    "camera": "text",
    "time": "text",
    "bound": "text",
    "validation": "int",
}
RESERVED_COLUMNS = frozenset(COLUMNS).union(
    LIMITS,
    ("name", "file_name", "moment", "seed", "parent", "parent_key", "median_depth", "depth_step", "has_sky"),
    ("airlight_r", "airlight_g", "airlight_b", "linear_light", "edge_aware", "along_ray", "fx", "fy", "cx", "cy"),
)
"""Names that have a meaning here, which a column from a user's table must not take."""

_TYPES: dict[str, type] = {"int": int, "float": float, "text": str}  # each holds those before it
_LARGEST_EXACT_FLOAT = 2**53


def column_kinds(rows: Iterable[Row]) -> dict[str, str]:
    """The narrowest of "int", "float" and "text" for each standard column, and each other one that has a value."""
    return _kinds(_types_found(rows))


def make_uniform(rows: Sequence[Row]) -> None:
    """Change cells in place, so that samples.csv gives back exactly what the rows then hold.

    NaN and empty text become None, flags 0 or 1, and each column takes one type.
    """
    longest, too_long_for_floats = csv.field_size_limit(), set()
    for row in rows:
        for name, value in row.items():
            kind = type(value)
            if value is None or (kind is str and 0 < len(value) < longest) or (kind is float and math.isfinite(value)):
                continue
            if kind is not int:
                row[name] = value = _plain(name, value)
            if type(value) is int and abs(value) > _LARGEST_EXACT_FLOAT:
                too_long_for_floats.add(name)
    found = _types_found(rows)
    for name, kind_name in _kinds(found).items():
        wanted = str if kind_name == "float" and name in too_long_for_floats else _TYPES[kind_name]
        if found[name] - {wanted}:
            for row in rows:
                if row.get(name) is not None:
                    row[name] = wanted(row[name])


def _types_found(rows: Iterable[Row]) -> dict[str, set[type]]:
    """No other core can help with this, so only the few patterns of names and types are looked at cell by cell."""
    patterns = dict.fromkeys((tuple(row), tuple(map(type, row.values()))) for row in rows)
    found: dict[str, set[type]] = defaultdict(set)
    for names, types in patterns:
        for name, kind in zip(names, types, strict=True):
            if kind is not NoneType:
                found[name].add(kind)
    return found


def _kinds(found: dict[str, set[type]]) -> dict[str, str]:
    kinds = dict(COLUMNS)
    for name, types in found.items():
        kinds.setdefault(name, "int" if types == {int} else "float" if types <= {int, float} else "text")
    return kinds


def _plain(name: str, value: Any) -> int | float | str | None:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        if math.isfinite(value):
            return value
        return None if math.isnan(value) else str(value)  # JSON has no infinity
    if isinstance(value, int):
        return int(value)
    text = "" if value is None else str(value)
    if len(text) >= csv.field_size_limit():
        raise InputError(f"a cell of the column {name} is past the limit of {csv.field_size_limit() - 1:,} characters")
    return text or None
