"""Which photo each row of a table names."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from ..errors import InputError
from .options import NONE, LabelOptions
from .photo import Photo
from .table import Table, names_an_image
from .time_columns import TIME_WORDS

Parts = tuple[str, ...]

_FILE_WORDS = {"file", "filename", "filepath", "image", "img", "photo", "picture", "frame", "path", "name", "id"}


class PhotoFinder:
    """Finds the photos that a cell may name: by the end of their path, in any letter case, with or without suffix."""

    def __init__(self, root: Path, photos: Sequence[Photo]) -> None:
        self._root, self.count = root.resolve(), len(photos)
        self._exact = {photo.name: photo for photo in photos}
        self._by_path: dict[Parts, list[Photo]] = defaultdict(list)
        self._by_ending: dict[Parts, list[Photo]] = defaultdict(list)
        for photo in photos:
            for parts in _parts(photo.name), _parts(photo.name.rpartition(".")[0]):
                self._by_path[parts].append(photo)
                for start in range(len(parts)):
                    self._by_ending[parts[start:]].append(photo)

    def find(self, cells: Sequence[str]) -> list[list[Photo]]:
        """The photos that each cell may name. A longer path counts only if it may lead to the imported folder."""
        found = {cell: self._lookup(cell) for cell in dict.fromkeys(cells)}
        ours = self._ours({above for above, photos in found.values() if photos})
        first: dict[Photo, str] = {}
        for cell, (above, photos) in found.items():
            if above and above in ours and found[other := first.setdefault(photos[0], cell)][0] != above:
                raise InputError(
                    f"{photos[0].path} may be the table's {other} or {cell}; name its folder as the table does"
                )
        return [photos if above in ours else [] for above, photos in map(found.__getitem__, cells)]

    def _lookup(self, cell: str) -> tuple[Parts, list[Photo]]:
        """The part of the cell's path that lies above the imported folder, and the photos."""
        if cell in self._exact:
            return (), [self._exact[cell]]
        parts = _parts(cell)
        if parts in self._by_ending:
            return (), self._by_path.get(parts) or self._by_ending[parts]
        starts = (start for start in range(1, len(parts)) if parts[start:] in self._by_path)
        return next(((parts[:start], self._by_path[parts[start:]]) for start in starts), ((), []))

    def _ours(self, paths: set[Parts]) -> set[Parts]:
        """A path from another machine may be anything; but camB is not camA, if the table or the disk has both."""
        root = _parts(self._root.as_posix())
        shared = {path: _shared_ending(path, root) for path in paths}
        best = max(shared.values(), default=0)
        if best:
            return {path for path in paths if shared[path] in (best, len(path))}
        neighbours = {_parts(path.name) for path in self._root.parent.glob("*/")} if any(paths) else set()
        return {path for path in paths if path[-1:] not in neighbours}


def file_column(table: Table, finder: PhotoFinder, options: LabelOptions, taken: Collection[int | None]) -> int | None:
    """The column that names the photos; None if the table is a log, which names none."""
    if options.file_column:
        return None if options.file_column == NONE else table.named(options.file_column)
    free = [place for place in range(len(table.header)) if place not in taken]
    with_suffix = [place for place in free if any(map(names_an_image, table.cells(place)))]
    titled = [p for p in free if table.titles[p] not in ([], ["id"]) and _FILE_WORDS.issuperset(table.titles[p])]
    untimed = [place for place in free if TIME_WORDS.isdisjoint(table.titles[place])]
    named = {place: finder.find(table.cells(place)) for place in with_suffix or untimed}
    counts = {place: len({photos[0] for photos in found if photos}) for place, found in named.items()}
    # Any column of small numbers matches a few of 1.jpg, 2.jpg, … by chance.
    enough = 1 if with_suffix else min(len(table.lines), finder.count) / 2
    found = [place for place in named if counts[place] >= (1 if place in titled else enough)]
    if with_suffix and not found:
        example = next(filter(names_an_image, table.cells(with_suffix[0])))
        raise InputError(f"{table.path}: no column names any of the photos; {example} is not among them")
    found = [place for place in found if place in titled] or found
    if not found:
        return None
    if found[0] not in titled and len(untimed) < len(free) and "".join(table.cells(found[0])).isdigit():
        raise InputError(
            f"{table.path}: column {table.header[found[0]]!r} may name the photos, or only count a log's rows; "
            "give --file-column with its name, or with none to join by time"
        )
    best = min(found, key=lambda place: sum(map(len, named[place])))
    if not all(_agree(named[best], named[place]) for place in found):
        raise table.unclear("photo", found, "--file-column")
    return best


def _agree(sure: list[list[Photo]], other: list[list[Photo]]) -> bool:
    """Whether two columns name the same photos, as a path and a bare name beside it do."""
    return all(ours[0] in theirs if ours else not theirs for ours, theirs in zip(sure, other, strict=True))


def _parts(name: str) -> Parts:
    parts = unicodedata.normalize("NFC", name).casefold().replace("\\", "/").split("/")
    return tuple(part for part in parts if part not in ("", ".", ".."))


def _shared_ending(first: Parts, second: Parts) -> int:
    return max(count for count in range(len(first) + 1) if not count or first[-count:] == second[-count:])
