"""What a dataset folder holds: its file names, its manifest and its table of samples."""

import csv
import hashlib
import json
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

from .._io.files import read_json, replacing, sha256_of
from .._io.tables import unguarded, write_csv
from ..errors import DatasetError
from .columns import Row as Row
from .columns import column_kinds

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
TABLE = "samples.csv"
UNFINISHED = ".unfinished"
SPLITS = ("train", "test")
MAX_SAMPLES = 2_000_000

_PARSERS: dict[str, Callable[[str], Any]] = {"text": unguarded, "int": int, "float": float}
_SHARD_NAME = re.compile(r"(train|test|truth)-[0-9]{5}\.tar")
_KEY = re.compile(r"[A-Za-z0-9_-]{1,64}")


def digest(value: object) -> str:
    """The SHA-256 of a JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def write_table(folder: Path, rows: Callable[[], Iterable[Row]], count: int) -> dict[str, Any]:
    """Write samples.csv, and return its entry in the manifest. `rows` is streamed twice, first for its columns."""
    columns = column_kinds(rows())
    with (
        replacing(folder / TABLE, scratch=folder / UNFINISHED) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        write_csv(file, list(columns), rows())
    return {"count": count, "columns": columns, "sha256": sha256_of(folder / TABLE)}


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        if (folder / UNFINISHED).is_dir():
            raise DatasetError(f"{folder}: the build is unfinished; run the command that began it again")
        raise DatasetError(f"{folder}: " + (f"not a dataset (no {MANIFEST})" if folder.exists() else "no such dataset"))
    manifest = read_json(path)
    version = manifest.get("format_version")
    if not isinstance(version, int):
        raise DatasetError(f"{path}: not a hazesynth manifest (no format_version)")
    if version > FORMAT_VERSION:
        raise DatasetError(f"{path}: format version {version} is newer than this release reads; upgrade hazesynth")
    return manifest


def check_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    """Refuse a manifest that is damaged, or that names a file outside its folder."""
    for shard in manifest["shards"]:
        if not _SHARD_NAME.fullmatch(shard["name"]):
            raise DatasetError(f"{folder / MANIFEST}: {shard['name']!r} is not a shard's name")
    if manifest["checksum"] != digest({key: value for key, value in manifest.items() if key != "checksum"}):
        raise DatasetError(f"{folder / MANIFEST}: damaged or edited (its checksum differs)")
    for name in [TABLE, *(shard["name"] for shard in manifest["shards"])]:
        if (folder / name).exists() and not (folder / name).is_file():
            raise DatasetError(f"{folder / name}: not a plain file")


def read_table(folder: Path, manifest: dict[str, Any]) -> list[Row]:
    path, entry = folder / TABLE, manifest["samples"]
    if not path.is_file():
        raise DatasetError(f"{path}: missing")
    if sha256_of(path) != entry["sha256"]:
        raise DatasetError(f"{path}: damaged or edited (its checksum differs); use `hazesynth subset` to change a set")
    with path.open(encoding="utf-8", newline="") as file:
        lines = csv.reader(file)
        # Neighbouring rows repeat most cells, and can share one object for each.
        parsers = {name: lru_cache(16)(_PARSERS[entry["columns"][name]]) for name in map(unguarded, next(lines))}
        rows: list[Row] = [
            {name: parse(cell) if cell else None for (name, parse), cell in zip(parsers.items(), cells, strict=True)}
            for cells in lines
        ]
    shards = {shard["name"] for shard in manifest["shards"]}
    for row in rows:  # keys, splits and frames become file names on export
        known = row["split"] in SPLITS and row["shard"] in shards and isinstance(row["frame"], int)
        if not known or not _KEY.fullmatch(row["key"]) or not isinstance(row["level"], int | None):
            raise DatasetError(f"{path}: sample {row['key']!r} has an unusable key, split, shard, frame or level")
    return rows
