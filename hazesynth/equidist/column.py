"""The one column of numbers in a text file. Titles above it and columns of text beside it are kept."""

import csv
import math
import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from .._io.tables import Line, Sheet, parse_numbers, read_text, split_table, words_in
from ..errors import InputError

_NUMBER_LIKE = re.compile(r"[-+−]?(\d{1,3}([.,'’\s]\d{3})+|\.?\d+)([.,]\d+|\.)?(e[-+]?\d+)?", re.IGNORECASE)
_NUMBER_PAIR = re.compile(r"([-+]?\d+)([, ])(\d+)(\.\d+)?")
# A first value that is missing, a bound or mistyped must not pass for a title.
_NO_TITLE = re.compile(
    r"""[-+]?(nan|inf|infinity|n/?a|null|none|missing|\#\S+[!?]|\#n/a)
    | \W{1,2}
    | \W* \d[\d.,\s]* ([-–]\s*\d[\d.,]*)? \s* ([a-z]{0,2} | e[-+]?\d+) \W*
    | (about|approx\.?|ca\.?|over|under|above|below|more\ than|less\ than) \s* \d .*
    | .* \d\.\d+
    | \S+,\d+""",
    re.IGNORECASE | re.VERBOSE,
)
_SUMMARY_WORDS = frozenset({"total", "totals", "subtotal", "sum", "mean", "average", "avg", "summe", "gesamt"})
_SUMMARY_LABELS = frozenset({"median", "min", "max", "minimum", "maximum", "count", "sd", "std", "stdev"})


@dataclass(frozen=True)
class Column:
    sheet: Sheet
    index: int  # of the column within each line
    lines: list[Line]  # those that hold a value
    values: np.ndarray

    def save(self, path: Path, values: np.ndarray) -> None:
        """Write the table again, in its own form, with other values."""
        cells = "".join(line.cells[self.index] for line in self.lines)
        mark = "," if "," in cells and "." not in cells else "."
        for line, old, new in zip(self.lines, self.values.tolist(), values.tolist(), strict=True):
            if new != old:
                line.cells[self.index] = repr(new).replace(".", mark)
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter=self.sheet.separator, lineterminator="\n")
            writer.writerows(line.cells for line in self.sheet.lines)


def read_column(path: Path) -> Column:
    """Read the column, and refuse a file in which it is unclear what the values are."""
    text = read_text(path)
    sheet = split_table(text, path, ";\t|")  # in 1,5 alone, the comma may be a decimal mark
    by_commas = split_table(text, path, ",")
    if _most_numbers(sheet) <= _most_numbers(by_commas) / 2:
        sheet = by_commas
    index = _number_column(sheet, path)
    filled = [line for line in sheet.lines if _cell(line, index)]
    is_split_by_semicolons = sheet.separator == ";" and any(len(line.cells) > 1 for line in filled)
    numbers = parse_numbers([line.cells[index] for line in filled], path, comma_locale=is_split_by_semicolons)
    first = next((place for place, number in enumerate(numbers) if number is not None), None)
    if first is None:
        raise InputError(f"{path}: holds no column of numbers")
    for place, (line, number) in enumerate(zip(filled, numbers, strict=True)):
        if number is None and (place > first or _NO_TITLE.fullmatch(line.cells[index])):
            raise InputError(f"{path}, line {line.number}: {line.cells[index][:40]!r} is not a number")
    column = Column(sheet, index, filled[first:], np.array(numbers[first:]))
    header = filled[first - 1].cells[index] if first else ""
    cells = [line.cells[index] for line in column.lines]
    is_bare = all(len(line.cells) == 1 for line in column.lines) and f'"{cells[0]}"' not in text
    if is_bare and _may_be_two_columns(cells, header):
        raise InputError(
            f"{path}, line {column.lines[0].number}: {cells[0]!r} may be one number or two columns; "
            "keep only the column to rebalance, with decimal points and no thousands separators"
        )
    if summary := _summary_line(column):
        raise InputError(f"{path}, line {summary.number}: seems to be a total or other summary, not a value; remove it")
    return column


def _cell(line: Line, index: int) -> str:
    return line.cells[index] if index < len(line.cells) else ""


def _number_counts(lines: list[Line]) -> Counter[int]:
    return Counter(index for line in lines for index, cell in enumerate(line.cells) if _NUMBER_LIKE.fullmatch(cell))


def _most_numbers(sheet: Sheet) -> int:
    return max(_number_counts(sheet.lines).values(), default=0)


def _number_column(sheet: Sheet, path: Path) -> int:
    """The column with the most numbers, unless another is mostly numbers too, below the titles."""
    counts = _number_counts(sheet.lines)
    if not counts:
        raise InputError(f"{path}: holds no column of numbers")
    index = max(counts, key=counts.__getitem__)
    first = next(place for place, line in enumerate(sheet.lines) if _NUMBER_LIKE.fullmatch(_cell(line, index)))
    body = sheet.lines[first:]
    filled = Counter(place for line in body for place, cell in enumerate(line.cells) if cell)
    numeric = [place for place, count in _number_counts(body).items() if place == index or 2 * count >= filled[place]]
    if len(numeric) > 1:
        raise InputError(f"{path}: has {len(numeric)} columns of numbers; keep only the one to rebalance")
    return index


def _may_be_two_columns(cells: list[str], header: str) -> bool:
    """Whether lines such as 1,250 may each be an id and a value."""
    pairs = [pair for cell in cells if (pair := _NUMBER_PAIR.fullmatch(cell))]
    if len(pairs) < len(cells):
        return False
    ids = [int(pair[1]) for pair in pairs]
    fractions = [pair[3] for pair in pairs]
    has_two_titles = bool(re.search(r"\S,\S", header))
    # Decimals are written to one length, or else with no zero at the end but that of 2,0.
    is_badly_padded = len(set(map(len, fractions))) > 1 and any(f.endswith("0") and f != "0" for f in fractions)
    steps = {later - earlier for earlier, later in pairwise(ids)}
    counts_up = len(ids) > 2 and len(steps) == 1 and steps != {0}
    never_repeats = len(set(ids)) == len(ids)
    return has_two_titles or is_badly_padded or counts_up or (never_repeats and not header)


def _summary_line(column: Column) -> Line | None:
    """A line that is labelled as a summary, or a last one that is labelled or set apart and holds the others' sum."""
    labelled = [line for line in column.lines if any(map(_is_summary_label, line.cells))]
    if 0 < len(labelled) < len(column.lines):
        return labelled[0]
    *others, last = column.lines
    if len(others) < 3 or not column.values[-1] or not math.isclose(column.values[:-1].sum(), column.values[-1]):
        return None
    return last if len(last.cells) > 1 or last.number > others[-1].number + 1 else None


def _is_summary_label(cell: str) -> bool:
    if _NUMBER_LIKE.fullmatch(cell):  # much the commonest cell, and quicker to rule out than to split
        return False
    words = words_in(cell)
    return len(words) <= 3 and (not _SUMMARY_WORDS.isdisjoint(words) or " ".join(words) in _SUMMARY_LABELS)
