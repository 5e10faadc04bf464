"""A table of labels as people save it: which sheet, where its header is, and its columns by name."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from .._io.images import IMAGE_SUFFIXES
from .._io.tables import Line, parse_numbers, read_sheets, words_in
from ..errors import InputError
from .options import LabelOptions

_MOST_COLUMNS = 1000
_MOST_LINES_ABOVE = 500
_VALUE = re.compile(r"\W*\d(?!.*[^\W\d]{3})")  # such as 12.5, <50 m or 2015-10-09T06:00Z
_ROWS_NAMED = 8


@dataclass(frozen=True)
class Table:
    """`lines` are the rows below the header, none shorter than it. A column is known by its index."""

    path: Path
    header: list[str]
    lines: list[Line]
    separator: str
    decimal_mark: str | None

    @cached_property
    def titles(self) -> list[list[str]]:
        """The words in each column's title."""
        return [words_in(title) for title in self.header]

    def named(self, name: str) -> int:
        exact = [place for place, title in enumerate(self.header) if title == name]
        found = exact or [place for place, title in enumerate(self.titles) if title == words_in(name)]
        if len(found) != 1:
            problem = "more than one" if found else "no"
            raise InputError(f"{self.path}: has {problem} column {name!r}; the columns are {self.header}")
        return found[0]

    def cells(self, column: int) -> list[str]:
        return [line.cells[column] for line in self.lines]

    def numbers(self, cells: Sequence[str]) -> list[float | None]:
        try:
            return parse_numbers(cells, self.path, comma_locale=self.separator == ";", decimal=self.decimal_mark)
        except InputError as error:
            raise InputError(f"{error}, or give --decimal-mark") from None

    def only(self, rows: Sequence[int]) -> "Table":
        return Table(self.path, self.header, [self.lines[row] for row in rows], self.separator, self.decimal_mark)

    def where(self, rows: Sequence[int]) -> str:
        """For a message: "labels.csv, lines 3, 4, 9"."""
        numbers = ", ".join(str(self.lines[row].number) for row in rows[:_ROWS_NAMED])
        rest = f" and {len(rows) - _ROWS_NAMED:,} more" if len(rows) > _ROWS_NAMED else ""
        return f"{self.path}, line{'s' * (len(rows) > 1)} {numbers}{rest}"

    def unclear(self, what: str, columns: Sequence[int], options: str) -> InputError:
        choices = " or ".join(repr(self.header[column]) for column in columns)
        return InputError(f"{self.path}: the {what} may be {choices}; give {options}")


def open_table(path: Path, options: LabelOptions, label_words: Collection[str]) -> Table:
    """The table in a text file or a workbook. Its header is best known by a title with one of `label_words`."""
    if label := options.visibility_column or options.level_column:
        label_words = words_in(label)[:1]
    sheets = read_sheets(path)
    if options.sheet:
        if options.sheet not in sheets:
            raise InputError(f"{path}: has no sheet {options.sheet!r}; the sheets are {list(sheets)}")
        sheets = {options.sheet: sheets[options.sheet]}
    found = {name: place for name, sheet in sheets.items() if (place := _find_header(sheet.lines, label_words))}
    names = [name for name, (has_label, _) in found.items() if has_label] or list(found)
    if not names:
        raise InputError(f"{path}: needs a header row, such as file,visibility_m, and rows below it")
    if len(names) > 1:
        raise InputError(f"{path}: the labels may be on sheet {' or '.join(map(repr, names))}; give --sheet")
    (lines, separator), start = sheets[names[0]], found[names[0]][1]
    header = lines[start].cells
    if len(header) > _MOST_COLUMNS:
        raise InputError(f"{path}: past the limit of {_MOST_COLUMNS} columns")
    rows = [line for line in lines[start + 1 :] if line.cells != header]
    header = header[: 1 + max(place for place, title in enumerate(header) if title)]
    for line in rows:
        line.cells.extend([""] * (len(header) - len(line.cells)))
    return Table(path, header, rows, separator, options.decimal_mark)


def names_an_image(cell: str) -> bool:
    return cell[cell.rfind(".") :].lower() in IMAGE_SUFFIXES


def _find_header(lines: list[Line], label_words: Collection[str]) -> tuple[bool, int] | None:
    """Whether the header has a label's title, and its index.

    A title or a note may look like a header too, but the real one has the longest run of rows below it.
    """
    wordy: dict[str, int] = {}  # a header may be repeated on every page
    for index, line in enumerate(lines[:_MOST_LINES_ABOVE]):
        if _is_wordy(line):
            wordy.setdefault(" ".join(line.cells), index)
    labelled = [index for text, index in wordy.items() if any(word in label_words for word in words_in(text))]
    runs = pairwise([*(labelled or wordy.values()), len(lines)])
    start, end = max(runs, key=lambda run: (run[1] - run[0], run[0]), default=(0, 0))
    return (bool(labelled), start) if end - start > 1 else None


def _is_wordy(line: Line) -> bool:
    filled = [cell for cell in line.cells if cell]
    return len(filled) > 1 and not any(names_an_image(cell) or _VALUE.match(cell) for cell in filled)
