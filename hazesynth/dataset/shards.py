"""WebDataset shards: plain tar files whose bytes depend on their content alone."""

import hashlib
import re
import sys
import tarfile
import threading
from pathlib import Path
from typing import Any, BinaryIO

from .._io.files import sha256_of
from ..errors import DatasetError

_BLOCK = tarfile.BLOCKSIZE
_HEADER = re.compile(rb"(?P<name>.{100}).{24}(?P<size>[0-7]{11}).{21}(?P<kind>.).{100}ustar.{83}(?P<folder>.)", re.S)


class ShardWriter:
    """Appends samples to an open file, hashing as it goes."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._hash = hashlib.sha256()
        self._count = 0

    def add(self, key: object, files: dict[str, bytes]) -> None:
        """Store each file as KEY.NAME."""
        for name, content in files.items():
            member = tarfile.TarInfo(f"{key}.{name}")
            member.size = len(content)
            self._write(member.tobuf(tarfile.USTAR_FORMAT), content, bytes(-len(content) % _BLOCK))
        self._count += 1

    def finish(self, name: str) -> dict[str, Any]:
        """End the archive, and return its entry in the manifest."""
        self._write(bytes(2 * _BLOCK))
        return {"name": name, "count": self._count, "bytes": self._file.tell(), "sha256": self._hash.hexdigest()}

    def _write(self, *pieces: bytes) -> None:
        for piece in pieces:
            self._file.write(piece)
            self._hash.update(piece)


def shard_damage(folder: Path, entry: dict[str, Any]) -> str | None:
    """How a shard differs from its entry in the manifest, if it does."""
    path = folder / entry["name"]
    if not path.is_file():
        return f"{path}: missing"
    if (size := path.stat().st_size) != entry["bytes"]:
        return f"{path}: damaged ({'cut short at' if size < entry['bytes'] else 'grown to'} {size:,} bytes)"
    return None if sha256_of(path) == entry["sha256"] else f"{path}: damaged (its checksum differs)"


class ShardReader:
    """Random access to a shard, which is checked against the manifest when first read."""

    def __init__(self, folder: Path, entry: dict[str, Any]) -> None:
        self.path = folder / entry["name"]
        self._entry = entry
        self._lock = threading.Lock()
        self._members: dict[str, dict[str, tuple[int, int]]] | None = None

    def names(self, key: object) -> list[str]:
        """The files stored under a key, such as hazy.png."""
        return list(self._index().get(str(key), ()))

    def read(self, key: object, name: str) -> bytes:
        try:
            offset, size = self._index()[str(key)][name]
        except KeyError:
            raise DatasetError(f"{self.path}: holds no {key}.{name}") from None
        with self.path.open("rb") as file:
            file.seek(offset)
            return file.read(size)

    def _index(self) -> dict[str, dict[str, tuple[int, int]]]:
        with self._lock:
            if self._members is None:
                if damage := shard_damage(self.path.parent, self._entry):
                    raise DatasetError(damage)
                self._members = self._list_members()
            return self._members

    def _list_members(self) -> dict[str, dict[str, tuple[int, int]]]:
        members: dict[str, dict[str, tuple[int, int]]] = {}
        # tarfile takes ten times as long over a header, and holds the GIL that decoding threads need.
        with self.path.open("rb", buffering=0) as file:
            start = 0
            while (header := file.read(_BLOCK)).strip(b"\0"):
                if not (fields := _HEADER.match(header)):
                    raise DatasetError(f"{self.path}: not a tar file")
                member, size = fields["name"].partition(b"\0")[0].decode(errors="replace"), int(fields["size"], 8)
                is_plain = fields["kind"] == tarfile.REGTYPE and fields["folder"] == b"\0"
                if not is_plain or size > self._entry["bytes"] or set(member) & set("/\\:"):
                    raise DatasetError(f"{self.path}: member {member!r} is not a plain file of a sample")
                key, _, name = member.partition(".")
                members.setdefault(key, {})[sys.intern(name)] = start + _BLOCK, size
                start = file.seek(start + _BLOCK + size + -size % _BLOCK)
        return members
