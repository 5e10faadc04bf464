"""Writing files so that a crash leaves the old one or the new one, and reading JSON."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from .errors import InputError, OutputError

StrPath = str | PathLike[str]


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


def write_json(path: Path, value: object, *, scratch: Path | None = None) -> None:
    write_file(path, json.dumps(value, indent=1, allow_nan=False) + "\n", scratch=scratch)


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
def locked(lock_file: Path, output: Path) -> Iterator[None]:
    """Keep other commands away from `output`. The system drops the lock when its holder dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(lock_file, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise OutputError(f"{output}: another command is writing there") from None
    try:
        yield
    finally:
        lock.release()
