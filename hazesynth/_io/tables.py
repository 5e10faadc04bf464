"""Tables as people save them, and CSV that spreadsheets read as plain text."""

import csv
import io
import math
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
_SAMPLE_CHARACTERS = 100_000
_WORKBOOK_SUFFIXES = (".ods", ".xls", ".xlsb", ".xlsm", ".xlsx")
_MAX_TABLE_BYTES = 500_000_000
_SPACING = re.compile(r"(?<=\d)[\s'’](?=\d{3}(\D|$))")


class Line(NamedTuple):
    number: int
    cells: list[str]


class Sheet(NamedTuple):
    """The rows that hold anything, with cells as stripped text. A workbook's sheet has no separator."""

    lines: list[Line]
    separator: str


def write_csv(file: TextIO, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """CSV in which text that a spreadsheet would run as a formula starts with an apostrophe."""
    writer = csv.writer(file)
    writer.writerow(_guarded(columns))
    writer.writerows(_guarded(map(row.get, columns)) for row in rows)


def csv_text(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    write_csv(text := io.StringIO(), columns, rows)
    return text.getvalue()


def unguarded(cell: str) -> str:
    """The text that `write_csv` was given for this cell."""
    return cell.removeprefix("'")


def _guarded(cells: Iterable[Any]) -> list[Any]:
    return [f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell for cell in cells]


def words_in(text: str) -> list[str]:
    """The words and numbers in a name, in lower case: "visibilityKm (2)" has visibility, km and 2."""
    return re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def read_sheets(path: Path) -> dict[str, Sheet]:
    """A workbook's visible sheets by name, or a text file's one table under the name ""."""
    if path.stat().st_size > _MAX_TABLE_BYTES:
        raise InputError(f"{path}: past the limit of {_MAX_TABLE_BYTES // 10**6} MB for a table")
    if path.suffix.lower() in _WORKBOOK_SUFFIXES:
        return _read_workbook(path)
    return {"": split_table(read_text(path), path, ";\t|, ")}


def _read_workbook(path: Path) -> dict[str, Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    def text(value: object) -> str:
        return f"{value:.15g}" if isinstance(value, float) else str(value).strip()

    sheets = {}
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            for sheet in book.sheets_metadata:
                if sheet.visible == SheetVisibleEnum.Visible:
                    rows = book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(skip_empty_area=False)
                    lines = (Line(number, list(map(text, row))) for number, row in enumerate(rows, 1))
                    sheets[sheet.name] = Sheet([line for line in lines if any(line.cells)], "")
    except CalamineError as error:
        raise InputError(f"{path}: not a workbook, or a damaged or locked one ({error})") from error
    return sheets


def split_table(text: str, name: object, separators: str = ";\t|,") -> Sheet:
    """The text as a table, split by whichever of `separators` splits most rows alike. A space is the last resort."""

    def split(text: str, separator: str) -> list[Line]:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        lines = [Line(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        return [line for line in lines if any(line.cells)]

    def agreement(separator: str) -> float:
        if separator not in sample:
            return 0
        widths = Counter(len(line.cells) for line in split(sample, separator) if len(line.cells) > 1)
        return max(widths.values(), default=0) / (3 if separator == " " else 1)

    sample = text[:_SAMPLE_CHARACTERS].rpartition("\n")[0] if len(text) > _SAMPLE_CHARACTERS else text
    try:
        separator = max(separators, key=agreement)
        return Sheet(split(text, separator), separator)
    except csv.Error as error:
        raise InputError(f"{name}: not a table ({error})") from error


def parse_numbers(
    cells: Sequence[str], name: object, *, comma_locale: bool = False, decimal: str | None = None
) -> list[float | None]:
    """A column's numbers, and None for each cell that is not a finite one.

    Unless `decimal` gives the mark, the column as a whole shows whether it is a point or a comma. Where it does not,
    1,234 is refused. So is 1.234 among whole numbers that it would fit as thousands, or under `comma_locale`, which a
    table split by semicolons suggests.
    """
    plain = {cell: _SPACING.sub("", unicodedata.normalize("NFKC", cell)).replace("−", "-") for cell in cells}
    point = decimal or _column_mark(list(plain.values()), name, comma_locale)
    thousands = ".,".replace(point, "")

    def parse(cell: str) -> float | None:
        if _GROUPED[thousands].fullmatch(whole := cell.partition(point)[0]):
            cell = whole.replace(thousands, "") + cell[len(whole) :]
        elif thousands in cell:
            return None
        cell = cell.replace(point, ".")
        return float(cell) if _NUMBER.fullmatch(cell) and math.isfinite(float(cell)) else None

    numbers = {cell: parse(text) for cell, text in plain.items()}
    return [numbers[cell] for cell in cells]


def _column_mark(cells: list[str], name: object, comma_locale: bool) -> str:
    marked = [cell for cell in cells if _MARKED.fullmatch(cell)]
    proofs = {mark: cell for cell in marked if (mark := _decimal_mark(cell))}
    if len(proofs) > 1:
        raise InputError(f"{name}: mixes decimal marks, as in {proofs['.']} and {proofs[',']}; use one of them")
    if proofs:
        return next(iter(proofs))
    # Whatever writes 30 without decimals would not write 1.2 as 1.200; and 850 beside 1.234 looks like thousands.
    digits = {len(cell) for cell in cells if cell.isdigit() and cell != "0"}
    for cell in marked:
        if "," in cell or comma_locale or 3 in digits or (digits and cell.endswith("0")):
            raise InputError(f"{name}: {cell} may be a decimal or thousands; save it without thousands separators")
    return "."


def _decimal_mark(cell: str) -> str | None:
    """The decimal mark that this number proves, if it proves one."""
    last = max(".,", key=cell.rfind)
    if not _GROUPED[last].fullmatch(cell):
        return last if cell.count(last) == 1 else None
    return ".,".replace(last, "") if cell.count(last) > 1 else None
