"""Building a dataset folder, in parts that any worker can write and that a later run can keep."""

import json
import math
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from itertools import count, groupby
from pathlib import Path
from typing import Any, NamedTuple

from .._io.files import locked, read_json, refuse_occupied, replacing, write_file, write_json
from .._runtime.parallel import Progress, Workers, map_in_order, silent
from ..errors import InputError, OutputError
from .columns import COLUMNS, make_uniform
from .layout import FORMAT_VERSION, MANIFEST, MAX_SAMPLES, SPLITS, UNFINISHED, Row, digest, write_table
from .reader import Dataset, open_dataset, verify_dataset
from .shards import ShardWriter, shard_damage

_MOST_SAMPLES_A_PART = 512


class Sample(NamedTuple):
    row: Row  # the planned row, with whatever was measured in making it
    files: dict[str, bytes]


class Truth(NamedTuple):
    files: dict[str, bytes]


Producer = Callable[[list[Row]], Iterable[Sample | Truth]]
"""Makes the samples of one frame from their planned rows. It must be picklable to run on a cluster."""


@dataclass(frozen=True)
class _Part:
    """Whole frames, so that each is read once, and the shard that takes each kind of their output."""

    number: int
    frames: list[list[Row]]
    shards: dict[str, str]
    first_key: int

    def placed_frames(self) -> Iterator[list[Row]]:
        """Copies of the rows that have every standard column, and their key and shard."""
        keys = (f"{number:07d}" for number in count(self.first_key))
        for frame in self.frames:
            places = ({"key": next(keys), "shard": self.shards[row["split"]]} for row in frame)
            yield [dict.fromkeys(COLUMNS) | row | place for row, place in zip(frame, places, strict=True)]

    def receipt_in(self, out: Path) -> Path:
        return out / UNFINISHED / f"part-{self.number}.json"


def write_dataset(
    out: Path,
    description: dict[str, Any],
    rows: Sequence[Row],
    produce: Producer,
    *,
    truth: bool = False,
    source_changed_ns: int = 0,
    workers: Workers = None,
    progress: Progress = silent,
) -> Dataset:
    """Write the planned `rows` to `out`, or finish an earlier try at the same job.

    `description` opens the manifest. Rows need a `split`, a `group` and a `frame`; keys are given here.
    `source_changed_ns` is the source's latest modification, which catches changes that a fingerprint misses.
    """
    if not 0 < len(rows) <= MAX_SAMPLES:
        raise InputError(f"{out}: a dataset holds 1 to {MAX_SAMPLES:,} samples, not {len(rows):,}")
    make_uniform(rows)
    parts = _cut_into_parts(rows, truth)
    job = digest([FORMAT_VERSION, description, [digest(part.frames) for part in parts]])
    work = out / UNFINISHED
    if (out / MANIFEST).exists():
        return _finished_earlier(out, job, source_changed_ns, progress)
    if not work.is_dir():
        refuse_occupied(out)
    work.mkdir(parents=True, exist_ok=True)
    with locked(work / "lock", out):
        if (out / MANIFEST).exists():  # another command finished it just now
            return _finished_earlier(out, job, source_changed_ns, progress)
        _claim(out, {"job": job, "source_changed_ns": source_changed_ns})
        write_part = partial(_write_part, out.resolve(), produce)
        try:
            written = map_in_order(write_part, parts, workers=workers, stage="Writing", progress=progress)
            shards = [shard for part_shards in written for shard in part_shards]
        except InputError:  # mending the input changes the job, so these shards could never be used
            _discard(out, parts)
            raise
        entry = write_table(
            out, lambda: (row for part in parts for row in read_json(part.receipt_in(out))["rows"]), len(rows)
        )
        manifest = {"format_version": FORMAT_VERSION, **description, "job": job, "samples": entry, "shards": shards}
        write_json(out / MANIFEST, manifest | {"checksum": digest(manifest)}, scratch=work)
    shutil.rmtree(work, ignore_errors=True)
    return open_dataset(out)


def _cut_into_parts(rows: Sequence[Row], truth: bool) -> list[_Part]:
    by_frame: dict[int, list[Row]] = {}
    for row in sorted(rows, key=lambda row: row["frame"]):
        by_frame.setdefault(row["frame"], []).append(row)

    def only_test(frame: list[Row]) -> bool:
        return all(row["split"] == "test" for row in frame)

    # A larger job gets both more parts and larger ones. The workers have no say, or the bytes would depend on them.
    size = min(math.isqrt(len(rows)), _MOST_SAMPLES_A_PART)
    batches: list[list[list[Row]]] = []
    for _, frames in groupby(sorted(by_frame.values(), key=only_test), only_test):
        filled = size
        for frame in frames:
            if filled >= size:
                batches.append([])
                filled = 0
            batches[-1].append(frame)
            filled += len(frame)

    parts, first_key = [], 0
    made: Counter[str] = Counter()
    for number, batch in enumerate(batches):
        kinds = [split for split in SPLITS if any(row["split"] == split for frame in batch for row in frame)]
        shards = {kind: f"{kind}-{made[kind]:05d}.tar" for kind in kinds + ["truth"] * truth}
        made.update(list(shards))
        parts.append(_Part(number, batch, shards, first_key))
        first_key += sum(map(len, batch))
    return parts


def _finished_earlier(out: Path, job: str, source_changed_ns: int, progress: Progress) -> Dataset:
    try:
        same_job = read_json(out / MANIFEST).get("job") == job
    except InputError:
        same_job = False
    if not same_job:
        raise OutputError(f"{out}: already holds another dataset; choose another --out, or delete it")
    if source_changed_ns > (out / MANIFEST).stat().st_mtime_ns:
        raise OutputError(f"{out}: the source has changed since this set was built; choose another --out, or delete it")
    if damage := verify_dataset(out, progress=progress):
        raise OutputError(f"{damage[0]}; delete {out} to build it again")
    shutil.rmtree(out / UNFINISHED, ignore_errors=True)
    return open_dataset(out)


def _claim(out: Path, claim: dict[str, Any]) -> None:
    """Record whose folder this is. Another job's shards are never mixed in, nor thrown away."""
    record = out / UNFINISHED / "job.json"
    if record.exists() and read_json(record) == claim:
        return
    if any(path.name != UNFINISHED for path in out.iterdir()):
        raise OutputError(
            f"{out}: holds an unfinished build from another source or other settings; "
            "repeat that command, choose another --out, or delete it"
        )
    for receipt in record.parent.glob("part-*.json"):
        receipt.unlink()
    write_json(record, claim)


def _discard(out: Path, parts: list[_Part]) -> None:
    for part in parts:
        for name in part.shards.values():
            (out / name).unlink(missing_ok=True)
    shutil.rmtree(out / UNFINISHED, ignore_errors=True)
    with suppress(OSError):
        out.rmdir()


def _write_part(out: Path, produce: Producer, part: _Part) -> list[dict[str, Any]]:
    """Write a part's shards, unless a receipt shows that they are there already. Return their entries."""
    work = out / UNFINISHED
    if not work.is_dir():
        raise OutputError(f"{out}: a worker cannot see this folder; workers must share a file system")
    receipt_path = part.receipt_in(out)
    with suppress(FileNotFoundError, InputError):
        receipt = read_json(receipt_path)
        if not any(shard_damage(out, shard) for shard in receipt["shards"]):
            return receipt["shards"]
    rows = []
    with ExitStack() as stack:
        writers = {}
        for kind, name in part.shards.items():
            partial_path = stack.enter_context(replacing(out / name, scratch=work))
            writers[kind] = ShardWriter(stack.enter_context(partial_path.open("wb")))
        for planned in part.placed_frames():
            for item in produce(planned):
                if isinstance(item, Truth):
                    writers["truth"].add(planned[0]["frame"], item.files)
                else:
                    rows.append(item.row)
                    files = item.files | {"json": json.dumps(item.row, allow_nan=False).encode()}
                    writers[item.row["split"]].add(item.row["key"], files)
        shards = {kind: writer.finish(part.shards[kind]) for kind, writer in writers.items()}
    if "truth" in shards:
        shards["truth"]["frames"] = [planned[0]["frame"] for planned in part.frames]
    write_file(receipt_path, json.dumps({"shards": list(shards.values()), "rows": rows}))
    return list(shards.values())
