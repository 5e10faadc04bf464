"""Tables as people save them, and CSV that spreadsheets read as plain text."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from ..errors import InputError

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_MARKED = re.compile(r"[-+]?(\d{1,3}([.,]\d{3})+|\d*)[.,]\d+([eE][-+]?\d+)?")
_SPACING = re.compile(r"(?<=\d)[\s'’](?=\d{3}(\D|$))")


class Line(NamedTuple):
    number: int
    cells: list[str]


def write_csv(file: TextIO, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """CSV in which text that a spreadsheet would run as a formula starts with an apostrophe."""
    writer = csv.writer(file)
    writer.writerow(map(_guarded, columns))
    writer.writerows([_guarded(row.get(column)) for column in columns] for row in rows)


def csv_text(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    write_csv(text := io.StringIO(), columns, rows)
    return text.getvalue()


def unguarded(cell: str) -> str:
    """The text that `write_csv` was given for this cell."""
    return cell.removeprefix("'")


def _guarded(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def words_in(text: str) -> list[str]:
    """The words and numbers in a name, in lower case: "visibilityKm (2)" has visibility, km and 2."""
    return re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def split_table(text: str, name: object, separators: str = ";\t|,") -> tuple[list[Line], str]:
    """The rows that hold anything, with cells stripped, and the separator that splits most rows alike."""

    def split(separator: str) -> list[Line]:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        lines = [Line(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        return [line for line in lines if any(line.cells)]

    def agreement(lines: list[Line]) -> int:
        return max(Counter(len(line.cells) for line in lines if len(line.cells) > 1).values(), default=0)

    try:
        return max(((split(separator), separator) for separator in separators), key=lambda way: agreement(way[0]))
    except csv.Error as error:
        raise InputError(f"{name}: not a table ({error})") from error


def parse_numbers(cells: Sequence[str], name: object, *, comma_locale: bool = False) -> list[float | None]:
    """A column's numbers, and None for each cell that is not one.

    The column as a whole shows whether its decimal mark is a point or a comma. Where it does not, 1,234 is
    refused, and so is 1.234 under `comma_locale`, which a table split by semicolons suggests.
    """
    cells = [_SPACING.sub("", unicodedata.normalize("NFKC", cell)).replace("−", "-") for cell in cells]
    marked = [cell for cell in cells if _MARKED.fullmatch(cell)]
    decimals = {mark: cell for cell in marked if (mark := _decimal_mark(cell))}
    if len(decimals) > 1:
        raise InputError(f"{name}: mixes decimal marks, as in {decimals['.']} and {decimals[',']}; use one of them")
    unclear = [cell for cell in marked if "," in cell or comma_locale]
    if not decimals and unclear:
        raise InputError(f"{name}: {unclear[0]} may be a decimal or thousands; save it without thousands separators")
    decimal, thousands = ",." if "," in decimals else ".,"

    def parse(cell: str) -> float | None:
        if _GROUPED[thousands].fullmatch(whole := cell.partition(decimal)[0]):
            cell = whole.replace(thousands, "") + cell[len(whole) :]
        elif thousands in cell:
            return None
        cell = cell.replace(decimal, ".")
        return float(cell) if _NUMBER.fullmatch(cell) else None

    return [parse(cell) for cell in cells]


def _decimal_mark(cell: str) -> str | None:
    """The decimal mark that this number proves, if it proves one."""
    last = max(".,", key=cell.rfind)
    if not _GROUPED[last].fullmatch(cell):
        return last if cell.count(last) == 1 else None
    return ".,".replace(last, "") if cell.count(last) > 1 else None
