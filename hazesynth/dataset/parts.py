"""The parts of a build: runs of whole frames that any worker can write, and that a later try can keep."""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import count, groupby
from pathlib import Path
from typing import Any, NamedTuple

from .._io.files import read_json, replacing, write_file
from ..errors import InputError, OutputError
from .columns import COLUMNS
from .layout import SPLITS, UNFINISHED, Row
from .shards import ShardWriter, shard_damage
from .versions import renderer_id

_MOST_SAMPLES_A_PART = 512


class Sample(NamedTuple):
    row: Row  # the planned row, with whatever was measured in making it
    files: dict[str, bytes]


class Truth(NamedTuple):
    files: dict[str, bytes]


Producer = Callable[[list[Row]], Iterable[Sample | Truth]]
"""Makes the samples of one frame from their planned rows. It must be picklable to run on a cluster."""


@dataclass(frozen=True)
class Part:
    """Whole frames, so that each is read once, and the shard that takes each kind of their output."""

    number: int
    frames: list[list[Row]]
    shards: dict[str, str]
    first_key: int
    basis: str = ""  # a hash of all that its bytes depend on

    @property
    def frame_numbers(self) -> list[int]:
        return [rows[0]["frame"] for rows in self.frames]

    def placed_frames(self) -> Iterator[list[Row]]:
        """Copies of the rows that have every standard column, and their key and shard."""
        keys = (f"{number:07d}" for number in count(self.first_key))
        for frame in self.frames:
            places = ({"key": next(keys), "shard": self.shards[row["split"]]} for row in frame)
            yield [dict.fromkeys(COLUMNS) | row | place for row, place in zip(frame, places, strict=True)]

    def receipt_in(self, out: Path) -> Path:
        return out / UNFINISHED / f"part-{self.number}.json"


def cut_into_parts(rows: Sequence[Row], truth: bool) -> list[Part]:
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
        parts.append(Part(number, batch, shards, first_key))
        first_key += sum(map(len, batch))
    return parts


def write_part(out: Path, renderer: str, produce: Producer, part: Part) -> list[dict[str, Any]]:
    """Write a part's shards, unless a receipt shows that they are there already. Return their entries."""
    work = out / UNFINISHED
    if not work.is_dir():
        raise OutputError(f"{out}: a worker cannot see this folder; workers must share a file system")
    if renderer_id() != renderer:
        raise OutputError(f"{out}: a worker has another version of hazesynth, NumPy, OpenCV or Pillow")
    receipt_path = part.receipt_in(out)
    with suppress(FileNotFoundError, InputError):
        receipt = read_json(receipt_path)
        if receipt.get("basis") == part.basis and not any(shard_damage(out, shard) for shard in receipt["shards"]):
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
        shards["truth"]["frames"] = part.frame_numbers
    write_file(receipt_path, json.dumps({"basis": part.basis, "shards": list(shards.values()), "rows": rows}))
    return list(shards.values())
