"""Single files that a user names as outputs. One is replaced only if this package wrote it, exactly as it stands.

An array or a list of numbers has no room for a signature, so each output leaves a receipt in the user's state folder.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from ..errors import OutputError
from .files import replacing, sha256_of


def check_output(path: Path) -> None:
    """Refuse a path that cannot take an output. Call this before long work, so that none is wasted."""
    if not path.parent.is_dir():
        raise OutputError(f"{path.parent}: no such folder")
    if path.exists() and not _is_replaceable(path):
        raise OutputError(f"{path}: holds something that this program did not write; choose another name, or delete it")


@contextmanager
def writing_output(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` if the block succeeds, and if that destroys nothing."""
    check_output(path)
    with replacing(path) as partial:
        yield partial
        check_output(path)  # something may have been saved there meanwhile
    with suppress(OSError):  # without a receipt the file is merely refused next time
        receipt = _receipt_of(path)
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.write_text(sha256_of(path))


def write_output(path: Path, content: bytes | str) -> None:
    """Write all of `content`, text as UTF-8, by way of `writing_output`."""
    with writing_output(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def _is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    receipt = _receipt_of(path)
    return path.stat().st_size == 0 or (receipt.is_file() and receipt.read_text() == sha256_of(path))


def _receipt_of(path: Path) -> Path:
    name = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:32]
    return platformdirs.user_state_path("hazesynth") / "outputs" / name
