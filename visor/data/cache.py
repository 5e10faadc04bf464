"""Shards decoded once, into a file of equal records that later runs share."""

import hashlib
import math
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from isal import isal_zlib
from torch import Tensor

from hazesynth._io.files import locked
from hazesynth.errors import InputError, OutputError

VERSION = 1  # raise it whenever the same key would give other bytes
GPU_SHARE = 0.4  # of the free memory; the rest is for the network
DEFAULT_GIGABYTES = 20
_SUFFIX = ".visor-records"  # only such files are ever pruned
_BLOCK_BYTES = 1 << 23


def cache_folder() -> Path:
    shared = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("VISOR_CACHE") or shared / "visor")


class Records:
    """Equal arrays by index. They live on the GPU when they fit; otherwise each batch is read from the file.

    Reading, unlike mapping the file, keeps the process's memory flat however large the set is.
    """

    def __init__(self, path: Path, shape: tuple[int, ...], dtype: torch.dtype, device: torch.device) -> None:
        self._file = path.open("rb", buffering=0)  # held open, so that emptying the cache harms no run
        self._shape, self._dtype, self._device = shape, dtype, device
        self._resident: Tensor | None = None
        size = path.stat().st_size
        if device.type == "cuda" and size < GPU_SHARE * torch.cuda.mem_get_info(device)[0]:
            self._resident = torch.empty(shape, dtype=dtype, device=device)
            for part in torch.arange(shape[0]).split(64):
                self._resident[part] = self._read(part)

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()

    def __len__(self) -> int:
        return self._shape[0]

    def __getitem__(self, indices: Tensor) -> Tensor:
        """The records at `indices`, a tensor on the CPU, on the device and without waiting for it."""
        if self._resident is None:
            return self._read(indices)
        return self._resident[indices.pin_memory().to(self._device, non_blocking=True)]

    def _read(self, indices: Tensor) -> Tensor:
        batch = torch.empty(len(indices), *self._shape[1:], dtype=self._dtype, pin_memory=self._device.type == "cuda")
        for record, index in zip(batch.numpy(), indices.tolist(), strict=True):
            self._file.seek(index * record.nbytes)
            self._file.readinto(record.data)
        return batch.to(self._device, non_blocking=self._device.type == "cuda")


class Chain:
    """Several `Records`, indexed as one."""

    def __init__(self, parts: Sequence[Records]) -> None:
        self._parts = parts
        self._starts = torch.tensor([0, *map(len, parts[:-1])]).cumsum(0)

    def __getitem__(self, indices: Tensor) -> Tensor:
        if len(self._parts) == 1:
            return self._parts[0][indices]
        owners = torch.bucketize(indices, self._starts, right=True) - 1
        pieces = [part[indices[owners == number] - self._starts[number]] for number, part in enumerate(self._parts)]
        return torch.cat(pieces)[owners.argsort(stable=True).argsort()]


def cached_records(
    key: str,
    shape: tuple[int, ...],
    dtype: torch.dtype,
    device: torch.device,
    decode: Callable[[], Iterable[np.ndarray]],
) -> Records:
    """The records filed under `key`. They are decoded if they are not there yet, or are cut short or damaged."""
    folder = cache_folder()
    path = folder / (hashlib.sha256(f"{VERSION} {key} {shape} {dtype}".encode()).hexdigest()[:32] + _SUFFIX)
    size, limit = math.prod(shape) * dtype.itemsize, _limit_bytes()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with locked(path.with_suffix(".lock"), folder, wait=True, option="VISOR_CACHE"):
            if _is_intact(path, size):
                with suppress(OSError):  # another user's file
                    path.touch()  # the time of last use, which many systems do not keep
            else:
                _prune(folder, limit - size)
                _write(path, decode())
            return Records(path, shape, dtype, device)
    except OSError as error:
        if error.filename and folder not in (Path(error.filename), Path(error.filename).parent):
            raise
        raise OutputError(f"{folder}: {error.strerror}; VISOR_CACHE can name another folder for the cache") from error


def _limit_bytes() -> float:
    text = os.environ.get("VISOR_CACHE_GB") or DEFAULT_GIGABYTES
    try:
        return 1e9 * float(text)
    except ValueError:
        raise InputError(f"VISOR_CACHE_GB must be a number of gigabytes, not {text!r}") from None


def _prune(folder: Path, room: float) -> None:
    """Delete the least recently used files, until the rest take no more than `room` bytes."""
    files = []
    for path in folder.glob(f"*{_SUFFIX}"):
        with suppress(FileNotFoundError):  # another run is pruning too
            files.append((path.stat(), path))
    for status, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
        room -= status.st_size
        if room < 0:
            # A file that is being written is locked, and on Windows one that is open cannot be deleted.
            with suppress(OSError, OutputError), locked(path.with_suffix(".lock"), path):
                path.unlink()


def _write(path: Path, records: Iterable[np.ndarray]) -> None:
    """The checksum goes last, so a killed writer leaves a file that the next one replaces."""
    path.unlink(missing_ok=True)
    try:
        with path.open("wb") as file:
            crc = 0
            for record in records:
                file.write(record.data)
                crc = isal_zlib.crc32(record.data, crc)
            file.write(crc.to_bytes(4))
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def _is_intact(path: Path, size: int) -> bool:
    if not path.is_file() or path.stat().st_size != size + 4:
        return False
    with path.open("rb") as file:
        crc = 0
        for start in range(0, size, _BLOCK_BYTES):
            crc = isal_zlib.crc32(file.read(min(_BLOCK_BYTES, size - start)), crc)
        return file.read() == crc.to_bytes(4)
