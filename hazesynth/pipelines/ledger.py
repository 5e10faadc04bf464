"""Which files a job wrote, and from what: so that it resumes, and replaces nothing but its own work."""

import json
import os
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from isal import isal_zlib

from .._io.files import locked
from ..dataset.layout import digest
from ..errors import OutputError, name_some

_CHUNK = 2**22


class Receipt(NamedTuple):
    name: str
    job: str  # a hash of the settings
    state: str  # a hash of what the file was made from
    size: int
    modified_ns: int
    checksum: int
    fact: Any  # what the job wants to know again when it resumes


class Ledger:
    """The files that a job keeps in `folder`, by their paths from there.

    Threads and forked workers may write side by side. A worker's receipts reach the book, but not this object.
    """

    def __init__(self, folder: Path, book: TextIO, job: str) -> None:
        self.folder, self._book, self._job = folder, book, job
        self._scratch, self._lock = Path(book.name).with_suffix(""), threading.Lock()
        self._made_folders: set[str] = set()
        self._scratch.mkdir(exist_ok=True)
        for partial_file in self._scratch.glob("*.partial"):
            partial_file.unlink()
        receipts = defaultdict(list)
        book.seek(0)
        for line in book:
            with suppress(ValueError, TypeError):  # a line that a crash cut short
                receipt = Receipt(*json.loads(line))
                receipts[receipt.name].append(receipt)
        print(file=book, flush=True)
        standing = (_standing(folder / name, issued) for name, issued in receipts.items())
        self.receipts = {receipt.name: receipt for receipt in standing if receipt}

    def claim(self, names: Collection[str], record: str) -> None:
        """Refuse a job that would replace others' files, or mix with the files of other settings.

        `record` is the file that describes the rest, and may outlive them.
        """
        foreign = [
            name for name in (*names, record) if name not in self.receipts and os.path.lexists(self.folder / name)
        ]
        if foreign:
            raise OutputError(
                f"{self.folder}: holds files that this command did not write, or that were edited since: "
                f"{name_some(foreign, 3)}; choose another --out, or move them away"
            )
        if other := [name for name, receipt in self.receipts.items() if receipt.job != self._job and name != record]:
            raise OutputError(
                f"{self.folder}: holds files that were made from another source or with other settings: "
                f"{name_some(other, 1)}; choose another --out, or delete them"
            )

    def is_current(self, name: str, state: str) -> bool:
        return name in self.receipts and self.receipts[name].state == state

    def write(self, name: str, chunks: Iterable[bytes], state: str = "", fact: Any = None) -> None:
        """Write a whole file. Its receipt comes first, so a crash never leaves one that looks like another's."""
        path, scratch, checksum = self.folder / name, self._scratch / f"{threading.get_native_id()}.partial", 0
        if (parent := name.rpartition("/")[0]) not in self._made_folders:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._made_folders.add(parent)
        try:
            with scratch.open("wb") as file:
                for chunk in chunks:
                    file.write(chunk)
                    checksum = isal_zlib.crc32(chunk, checksum)
            status = scratch.stat()
            if os.path.lexists(path) and not self._is_untouched(name):
                raise OutputError(f"{path}: something else wrote it meanwhile; move it away, and run the command again")
            receipt = Receipt(name, self._job, state, status.st_size, status.st_mtime_ns, checksum, fact)
            with self._lock:
                print(json.dumps(receipt), file=self._book, flush=True)
            scratch.replace(path)
            self.receipts[name] = receipt
        except BaseException:
            scratch.unlink(missing_ok=True)
            raise

    def write_record(self, name: str, record: object) -> None:
        """Write a JSON file."""
        self.write(name, [json.dumps(record, indent=1).encode(), b"\n"])

    def keep_only(self, names: Collection[str]) -> None:
        """Remove the job's other files, whose sources are gone or unusable."""
        for name in self.receipts.keys() - names:
            if self._is_untouched(name):
                (self.folder / name).unlink()

    def _is_untouched(self, name: str) -> bool:
        return name in self.receipts and bool(_standing(self.folder / name, [self.receipts[name]]))


@contextmanager
def open_ledger(folder: Path, book: Path, settings: object) -> Iterator[Ledger]:
    """The ledger in the file `book`, in a hidden folder within `folder`, for one command at a time."""
    if folder.exists() and not folder.is_dir():
        raise OutputError(f"{folder}: is a file, and the output must be a folder")
    book.parent.mkdir(parents=True, exist_ok=True)
    with locked(book.with_suffix(".lock"), folder), book.open("a+", encoding="ascii", errors="replace") as file:
        yield Ledger(folder, file, digest(settings))


def state_of(files: Iterable[Path], *more: object) -> str:
    """A hash that changes whenever one of the files does, or one of the JSON values."""
    stamps = [(status.st_size, status.st_mtime_ns, status.st_ctime_ns) for status in map(Path.stat, files)]
    return digest([stamps, more])


def chunks_of(path: Path) -> Iterator[bytes]:
    with path.open("rb", buffering=0) as file:
        yield from iter(partial(file.read, _CHUNK), b"")


def _standing(path: Path, receipts: list[Receipt]) -> Receipt | None:
    """The latest receipt that describes the file as it is. A copy has another date, but the same checksum."""
    if path.is_symlink() or not path.is_file():
        return None
    status = path.stat()
    receipts = [receipt for receipt in reversed(receipts) if receipt.size == status.st_size]
    if dated := next((receipt for receipt in receipts if receipt.modified_ns == status.st_mtime_ns), None):
        return dated
    checksum = 0
    for chunk in chunks_of(path) if receipts else ():
        checksum = isal_zlib.crc32(chunk, checksum)
    return next((receipt for receipt in receipts if receipt.checksum == checksum), None)
