"""Building a dataset folder, or finishing an earlier try at it."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from .._io.files import locked, read_json, refuse_occupied, write_json
from .._runtime.parallel import Progress, Workers, map_in_order, silent
from ..errors import InputError, OutputError
from .columns import make_uniform
from .inputs import Inputs
from .layout import FORMAT_VERSION, MANIFEST, MAX_SAMPLES, UNFINISHED, Row, digest, write_table
from .parts import Part, Producer, cut_into_parts, write_part
from .parts import Sample as Sample
from .parts import Truth as Truth
from .reader import Dataset, open_dataset, verify_dataset
from .versions import package_version, renderer_id

_RECORD = "job.json"
_MENDED_WITH_THE_SOURCE = ("frames", "images", "split", "source")  # a recipe's keys


def write_dataset(
    out: Path,
    description: dict[str, Any],
    rows: Sequence[Row],
    produce: Producer,
    *,
    truth: bool = False,
    inputs: Inputs | None = None,
    workers: Workers = None,
    progress: Progress = silent,
) -> Dataset:
    """Write the planned `rows` to `out`, keeping what an earlier try at the same job left that is still right.

    `description` opens the manifest. Rows need a `split`, a `group` and a `frame`; keys are given here. With
    `truth`, `produce` yields a `Truth` for each frame. `inputs` are the files that it reads, which must not change.
    """
    if not 0 < len(rows) <= MAX_SAMPLES:
        raise InputError(f"{out}: a dataset holds 1 to {MAX_SAMPLES:,} samples, not {len(rows):,}")
    inputs = inputs or Inputs(out)
    make_uniform(rows)
    parts = cut_into_parts(rows, truth)
    plans = [digest(part.frames) for part in parts]
    job = digest([FORMAT_VERSION, description, plans])
    work = out / UNFINISHED
    if (out / MANIFEST).exists():
        return _finished_earlier(out, job, inputs, progress)
    if not work.is_dir():
        refuse_occupied(out)
    work.mkdir(parents=True, exist_ok=True)
    with locked(work / "lock", out):
        if (out / MANIFEST).exists():  # another command finished it just now
            return _finished_earlier(out, job, inputs, progress)
        parts = [_with_basis(part, plan, description, inputs) for part, plan in zip(parts, plans, strict=True)]
        write = partial(write_part, out.resolve(), renderer_id(), produce)
        with _claimed(out, _record(job, description, inputs, parts)):
            written = map_in_order(write, parts, workers=workers, stage="Writing", progress=progress, forkable=True)
            shards = [shard for part_shards in written for shard in part_shards]
            inputs.refuse_changes()

        def made_rows() -> Iterator[Row]:
            for part in parts:
                yield from read_json(part.receipt_in(out))["rows"]

        manifest = {
            "format_version": FORMAT_VERSION,
            "hazesynth_version": package_version(),
            **description,
            "job": job,
            "samples": write_table(out, made_rows, len(rows)),
            "shards": shards,
        }
        write_json(out / MANIFEST, manifest | {"checksum": digest(manifest)}, scratch=work)
    shutil.rmtree(work, ignore_errors=True)
    return open_dataset(out)


def _with_basis(part: Part, plan: str, description: dict[str, Any], inputs: Inputs) -> Part:
    """The source's fingerprint is left out, so that mending one file spoils only the parts that read it."""
    source = {key: value for key, value in description["source"].items() if key not in ("fingerprint", "frames")}
    files = inputs.state_of(part.frame_numbers)
    return replace(part, basis=digest([description["recipe"], source, plan, part.shards, part.first_key, files]))


def _finished_earlier(out: Path, job: str, inputs: Inputs, progress: Progress) -> Dataset:
    manifest = {}
    with suppress(InputError):
        manifest = read_json(out / MANIFEST)
    if manifest.get("job") != job:
        older = "job" in manifest and manifest.get("format_version") != FORMAT_VERSION
        what = "a dataset from another version of hazesynth" if older else "another dataset"
        raise OutputError(f"{out}: already holds {what}; choose another --out, or delete it")
    if inputs.modified_ns > (out / MANIFEST).stat().st_mtime_ns:
        raise OutputError(f"{out}: the source has changed since this set was built; choose another --out, or delete it")
    if damage := verify_dataset(out, progress=progress):
        raise OutputError(f"{damage[0]}; delete {out} to build it again")
    shutil.rmtree(out / UNFINISHED, ignore_errors=True)
    return open_dataset(out)


def _record(job: str, description: dict[str, Any], inputs: Inputs, parts: list[Part]) -> dict[str, Any]:
    recipe = {key: value for key, value in description["recipe"].items() if key not in _MENDED_WITH_THE_SOURCE}
    return {
        "job": digest([job, inputs.modified_ns]),
        "command": digest([inputs.location, recipe, description["seed"], description.get("parents")]),
        "renderer": renderer_id(),
        "shards": [name for part in parts for name in part.shards.values()],
    }


@contextmanager
def _claimed(out: Path, record: dict[str, Any]) -> Iterator[None]:
    """Record whose folder this is. Another job's shards are never mixed in, nor thrown away.

    A build that stopped on bad input may go on with a mended source, and so with another plan.
    """
    path = out / UNFINISHED / _RECORD
    earlier = read_json(path) if path.exists() else {}
    if _holds_work(out):
        if earlier and earlier.get("renderer") != record["renderer"]:
            raise OutputError(
                f"{out}: holds an unfinished build by another version of hazesynth or its libraries, whose images "
                "may differ; finish it with that version, choose another --out, or delete it"
            )
        mended = earlier.get("failed") and earlier["command"] == record["command"]
        if earlier.get("job") != record["job"] and not mended:
            raise OutputError(
                f"{out}: holds an unfinished build from another source or other settings; "
                "repeat that command, choose another --out, or delete it"
            )
    outdated = sorted(set(earlier.get("shards", ())) - set(record["shards"]))
    record = record | {"shards": record["shards"] + outdated}
    write_json(path, record)
    try:
        yield
    except (InputError, OSError):
        with suppress(OSError):  # the disk may be full
            write_json(path, record | {"failed": True})
            if not _holds_work(out):
                shutil.rmtree(path.parent)
                out.rmdir()
        raise
    for shard in out.glob("*.tar"):
        if shard.name in outdated:
            shard.unlink()


def _holds_work(out: Path) -> bool:
    return any(path.name != UNFINISHED for path in out.iterdir())
