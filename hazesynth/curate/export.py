"""A dataset as plain folders, for code that does not read shards."""

import json
import shutil
from collections.abc import Callable
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import cv2
import numpy as np

from .._io.files import StrPath, locked, refuse_occupied
from .._io.png import encode_png
from .._runtime.parallel import Progress, Workers, map_in_order, silent
from ..dataset.layout import SPLITS, Row
from ..dataset.reader import Dataset, open_dataset
from ..errors import InputError
from ..fog.single import transmission_used

_FOLDERS = {"dehaze": ("hazy", "clear", "transmission"), "imagefolder": ("",)}


def export_dataset(
    path: StrPath, out: StrPath, *, format: str | None = None, workers: Workers = None, progress: Progress = silent
) -> str:
    """Write a folder for each split under `out`, and return the format used.

    "dehaze" gives hazy/FRAME_KEY.png, clear/FRAME.png and transmission/FRAME_KEY.png, and is the default for a
    set with clear images and depth. "imagefolder" gives the images with a metadata.jsonl, for Hugging Face `datasets`.
    `out` must be new or empty. `workers` and `progress` are those of `audit_dataset`.
    """
    dataset, out = open_dataset(path), Path(out)
    format = format or ("dehaze" if dataset.has_clear and dataset.has_depth else "imagefolder")
    if format not in _FOLDERS:
        raise InputError(f"the format must be {' or '.join(_FOLDERS)}, not {format!r}")
    if format == "dehaze" and not dataset.has_clear:
        raise InputError(f"{dataset.path}: stores no clear images; build it with --truth, or use --format imagefolder")
    if format == "dehaze" and not dataset.has_depth:
        raise InputError(f"{dataset.path}: has images without depth, so no transmission; use --format imagefolder")
    refuse_occupied(out)
    # The export appears whole, by one rename, or not at all.
    target = out.resolve()
    work = target.with_name(f".{target.name}.unfinished")
    if not (work / "lock").exists():  # else an earlier export was killed there
        refuse_occupied(work)
    work.mkdir(parents=True, exist_ok=True)
    with locked(work / "lock", out):
        shutil.rmtree(work / "files", ignore_errors=True)
        try:
            _write_all(dataset, work / "files", format, workers, progress)
            if target.exists():
                target.rmdir()
            (work / "files").rename(target)
        finally:
            shutil.rmtree(work, ignore_errors=True)
    return format


def _write_all(dataset: Dataset, out: Path, format: str, workers: Workers, progress: Progress) -> None:
    splits = [split for split in SPLITS if dataset.split(split)]
    for split in splits:
        for folder in _FOLDERS[format]:
            (out / split / folder).mkdir(parents=True)
    frames = [list(rows) for _, rows in groupby(dataset.samples, itemgetter("frame"))]
    # A task a shard, so that each is checked by one worker.
    batches = [list(batch) for _, batch in groupby(frames, lambda rows: max(row["shard"] for row in rows))]
    write = partial(_write_frames, _write_pairs if format == "dehaze" else _write_images, dataset, out)
    written = map_in_order(write, batches, workers=workers, stage="Exporting", progress=progress, forkable=True)
    names = [name for batch in written for name in batch]
    rows = dataset.samples
    columns = [column for column in rows[0] if column != "shard" and any(row[column] is not None for row in rows)]
    for split in splits:
        with (out / split / "metadata.jsonl").open("w") as metadata:
            for name, row in zip(names, rows, strict=True):
                if row["split"] == split:
                    print(json.dumps({"file_name": name} | {column: row[column] for column in columns}), file=metadata)


def _write_frames(write: Callable[..., list[str]], dataset: Dataset, out: Path, frames: list[list[Row]]) -> list[str]:
    return [name for rows in frames for name in write(dataset, out, rows)]


def _write_images(dataset: Dataset, out: Path, rows: list[Row], stem: str = "{key}") -> list[str]:
    written = []
    for row in rows:
        stored, content = dataset.image_file(row)
        name = stem.format_map(row) + Path(stored).suffix
        (out / row["split"] / name).write_bytes(content)
        written.append(name)
    return written


def _write_pairs(dataset: Dataset, out: Path, rows: list[Row]) -> list[str]:
    frame = rows[0]["frame"]
    for split in {row["split"] for row in rows}:
        (out / split / "clear" / f"{frame}.png").write_bytes(dataset.truth_file(rows[0], "clear.png"))
    depth = dataset.depth(rows[0])
    guided = any(row.get("edge_aware") for row in rows)  # nothing else needs the clear pixels
    clear = dataset.clear(rows[0]) if guided else np.zeros((*depth.shape, 3), np.uint8)
    for row in rows:
        if dataset.manifest["depth"] == "sample" and row is not rows[0]:
            depth = dataset.depth(row)
        greys = cv2.convertScaleAbs(transmission_used(row, depth, clear), alpha=255)
        (out / row["split"] / "transmission" / f"{frame}_{row['key']}.png").write_bytes(encode_png(greys))
    return _write_images(dataset, out, rows, "hazy/{frame}_{key}")
