"""A quick digest of many large files."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

_FINGERPRINT_BLOCK = 16384
_FINGERPRINT_BLOCKS = 4096  # in all, shared among the files


def fingerprint(files: Sequence[Path], names: Sequence[str]) -> str:
    """A SHA-256 of the names, the files' sizes and blocks spread over them; reading gigabytes would double a job."""
    digest = hashlib.sha256(repr(list(names)).encode())
    blocks = min(256, max(2, _FINGERPRINT_BLOCKS // max(1, len(files))))
    for path in files:
        size = path.stat().st_size
        digest.update(size.to_bytes(8))
        with path.open("rb", buffering=0) as file:
            for offset in range(0, size, max(_FINGERPRINT_BLOCK, size // blocks)):
                file.seek(offset)
                digest.update(file.read(_FINGERPRINT_BLOCK))
    return digest.hexdigest()
