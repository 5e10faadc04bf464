"""A table of labels as people save it: where its header is, and which photo each row names."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from .._io.images import IMAGE_SUFFIXES
from .._io.tables import Line, parse_numbers, read_text, split_table, words_in
from ..errors import InputError

_MOST_COLUMNS = 1000
_ABOUT_ANOTHER_COLUMN = {"flag", "quality", "error", "sd", "std", "unit", "min", "max"}


class _PhotoFinder:
    """Finds the photo that a cell names: by the end of its path, in any letter case, with or without suffix."""

    def __init__(self, folder: Path, photos: Sequence[Path]) -> None:
        self._by_ending: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        self._by_path = {}
        for photo in photos:
            for spelling in (photo, photo.with_suffix("")):
                parts = self._parts(spelling.relative_to(folder).as_posix())
                for start in range(len(parts)):
                    self._by_ending[parts[start:]].append(photo)
            self._by_path[photo.relative_to(folder).as_posix()] = photo
        self._depth = {photo: len(photo.relative_to(folder).parts) for photo in photos}

    @staticmethod
    def _parts(name: str) -> tuple[str, ...]:
        return PurePosixPath(unicodedata.normalize("NFC", name).casefold().replace("\\", "/")).parts

    def candidates(self, cell: str) -> list[Path]:
        if cell in self._by_path:
            return [self._by_path[cell]]
        parts = self._parts(cell)
        for start in range(len(parts)):  # a cell may hold a longer path, from another machine
            found = self._by_ending.get(parts[start:], [])
            if found := [photo for photo in found if not start or self._depth[photo] == len(parts) - start]:
                return found
        return []


class LabelTable:
    """The rows below the header, each with the photo that it names."""

    def __init__(self, path: Path, folder: Path, photos: Sequence[Path]) -> None:
        self.path, finder = path, _PhotoFinder(folder, photos)
        lines, self._separator = split_table(read_text(path), path)
        width = max((len(line.cells) for line in lines), default=0)
        if width > _MOST_COLUMNS:
            raise InputError(f"{path}: past the limit of {_MOST_COLUMNS} columns")
        lines = [Line(line.number, line.cells + [""] * (width - len(line.cells))) for line in lines]
        hits = [{cell for line in lines if finder.candidates(cell := line.cells[place])} for place in range(width)]
        if not any(hits):
            raise InputError(f"{path}: no column names any of the photos")
        # Bare numbers may match photos named 1.jpg, 2.jpg, …, so a column with suffixes wins.
        self.file_column = max(range(width), key=lambda place: (any(map(_has_suffix, hits[place])), len(hits[place])))
        names = [line.cells[self.file_column] for line in lines]
        first = next(index for index, name in enumerate(names) if name in hits[self.file_column])
        above = [index for index in range(first) if _is_header(lines[index].cells, self.file_column)]
        if not above:
            raise InputError(f"{path}: needs a header row that names its columns, such as file,visibility_m")
        self.header = lines[above[-1]].cells
        self.lines = [line for line in lines[above[-1] + 1 :] if line.cells != self.header]
        self.photos: list[Path | None] = []
        for line in self.lines:
            found = finder.candidates(name := line.cells[self.file_column])
            if len(found) > 1:
                raise InputError(f"{path}, line {line.number}: {name} may be {found[0]} or {found[1]}; give its path")
            if found and any(line.cells[max(p for p, title in enumerate(self.header) if title) + 1 :]):
                raise InputError(f"{path}, line {line.number}: has more cells than the header; is a comma unquoted?")
            self.photos.append(found[0] if found else None)

    def named(self, name: str) -> int:
        for place, title in enumerate(self.header):
            if words_in(title) == words_in(name):
                return place
        raise InputError(f"{self.path}: has no column {name!r}; the columns are {self.header}")

    def like(self, words: set[str], *, only: bool = False) -> int | None:
        """The first column whose title has one of the words. With `only`, a second such column is refused."""
        titles = [set(words_in(title)) for title in self.header]
        found = [
            p for p, t in enumerate(titles) if t & words and not t & _ABOUT_ANOTHER_COLUMN and p != self.file_column
        ]
        if only and len(found) > 1:
            choices = " or ".join(repr(self.header[place]) for place in found)
            raise InputError(f"{self.path}: the label may be {choices}; give --visibility-column or --level-column")
        return found[0] if found else None

    def cells(self, column: int) -> list[str]:
        return [line.cells[column] for line in self.lines]

    def numbers(self, cells: list[str]) -> list[float | None]:
        return parse_numbers(cells, self.path, comma_locale=self._separator == ";")


def _has_suffix(cell: str) -> bool:
    return cell.lower().endswith(tuple(IMAGE_SUFFIXES))


def _is_header(cells: list[str], file_column: int) -> bool:
    """Unlike a title, a header has several cells; unlike a row whose photo is missing, it has no number or file."""
    filled = [cell for cell in cells if cell]
    return len(filled) > 1 and not _has_suffix(cells[file_column]) and all(re.search(r"[^\W\d]", c) for c in filled)
