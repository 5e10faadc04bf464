"""Writing files so that a crash leaves the old one or the new one, and reading JSON."""

import errno
import hashlib
import json
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from ..errors import InputError, OutputError

StrPath = str | PathLike[str]

_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)


@contextmanager
def replacing(path: Path, *, scratch: Path | None = None) -> Iterator[Path]:
    """Yield a hidden temporary path, beside `path` or in `scratch`, that becomes `path` if the block succeeds."""
    partial = (scratch or path.parent) / f".{secrets.token_hex(4)}.partial{path.suffix}"
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        if error.filename in (None, str(partial)):  # a full disk names no file
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_file(path: Path, content: bytes | str, *, scratch: Path | None = None) -> None:
    """Write all of `content`, text as UTF-8, or leave `path` as it was."""
    with replacing(path, scratch=scratch) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def refuse_overwriting(output: Path, inputs: Iterable[Path]) -> None:
    """Refuse an output that is one of the inputs, under whatever name."""
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise OutputError(f"{output}: is an input, and would be overwritten; choose another name")


def refuse_occupied(folder: Path) -> None:
    """Refuse an output folder that holds anything."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise OutputError(f"{folder}: already holds something else; choose another --out")


def write_json(path: Path, value: object, *, scratch: Path | None = None) -> None:
    write_file(path, json.dumps(value, indent=1, allow_nan=False) + "\n", scratch=scratch)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_json(path: Path) -> dict[str, Any]:
    """The JSON object in a file."""
    try:
        value = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON ({error})") from error
    if not isinstance(value, dict):
        raise InputError(f"{path}: expected a JSON object")
    return value


@contextmanager
def locked(lock_file: Path, output: Path, *, wait: bool = False, option: str = "--out") -> Iterator[None]:
    """Keep other commands away from `output`, which `option` chose. The system drops the lock when its holder dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(lock_file, timeout=-1 if wait else 0)
    try:
        lock.acquire()
    except Timeout:
        raise OutputError(f"{output}: another command is writing there") from None
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
        cure = f"let {option} name a place on a local disk, or mount this one with locking"
        raise OutputError(f"{output}: its file system cannot lock files ({error.strerror}); {cure}") from error
    try:
        yield
    finally:
        lock.release()
