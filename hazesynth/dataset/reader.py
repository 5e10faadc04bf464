"""Opening and checking a dataset folder."""

import csv
import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .._io.files import StrPath
from .._io.images import decode_image
from .._runtime.parallel import Progress, Workers, map_in_order, silent
from ..errors import DatasetError, InputError
from .depth_png import decode_depth
from .image_names import USUAL_NAME, name_by_format
from .layout import MANIFEST, Row, check_manifest, digest, read_manifest, read_table
from .levels import PER_METRE, Levels
from .shards import ShardReader, shard_damage


class Dataset:
    """A complete dataset. `samples` holds a row a sample, and the methods read a row's pixels.

    Reading is safe from several threads, and an instance can be sent to other processes. A shard is checked
    against its SHA-256 the first time that it is read.
    """

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path)
        self.manifest = manifest = read_manifest(self.path)
        try:
            check_manifest(self.path, manifest)
            self.samples: list[Row] = read_table(self.path, manifest)
            self.contrast = float(manifest["contrast"])
            self.levels = Levels.from_json(manifest["levels"], self.contrast) if manifest["levels"] else None
            self._level_betas = self.levels.beta_bounds() if self.levels else None
            self.beta_unit: str | None = manifest["beta_unit"]
            self.provenance: dict[str, Any] = {key: manifest[key] for key in ("recipe", "seed", "source")}
            if "parents" in manifest:
                self.provenance["parents"] = manifest["parents"]
            self.plain_fog = bool(manifest["plain_fog"])
            self.fingerprint = digest([manifest["samples"], manifest["shards"], manifest["levels"]])
            self._shards = {entry["name"]: ShardReader(self.path, entry) for entry in manifest["shards"]}
            self._truth = {f: self._shards[e["name"]] for e in manifest["shards"] for f in e.get("frames", ())}
            self.has_clear = bool(self._truth)
            self._depth_per_sample = manifest["depth"] == "sample"
            self.has_depth = manifest["depth"] is not None
        except DatasetError:
            raise
        except (KeyError, TypeError, ValueError, AttributeError, StopIteration, csv.Error) as error:
            raise DatasetError(f"{self.path / MANIFEST}: damaged ({error!r})") from error

    def __len__(self) -> int:
        return len(self.samples)

    def __reduce__(self) -> tuple[Any, ...]:
        return Dataset, (self.path,)

    @property
    def metric(self) -> bool:
        """Whether β is per metre, so that it gives a visibility in metres."""
        return self.beta_unit == PER_METRE

    def split(self, name: str) -> list[Row]:
        """The rows of "train" or of "test"."""
        return [row for row in self.samples if row["split"] == name]

    def beta_interval(self, row: Row) -> tuple[float, float] | None:
        """The lowest and highest β that a row's label allows, in `beta_unit`; None if the set has no scale of β.

        A measurement is a point, a bound on the visibility is open at one end, and a level alone is its edges.
        """
        beta = row["beta"]
        if beta is None:
            bounds = self._level_betas
            return bounds[row["level"] - 1] if bounds and row["level"] else None
        if row.get("bound") == "<":
            return beta, math.inf
        return (0.0 if row.get("bound") == ">" else beta), beta

    def image(self, row: Row) -> np.ndarray:
        """The foggy image: RGB uint8, H×W×3."""
        name, data = self.image_file(row)
        return decode_image(data, f"{self.path / row['shard']}: {row['key']}.{name}")

    def clear(self, row: Row) -> np.ndarray:
        """The frame without fog, from a set built with its truth."""
        return decode_image(self.truth_file(row, "clear.png"), f"{self.path}: clear frame {row['frame']}")

    def depth(self, row: Row) -> np.ndarray:
        """The depth that the fog saw, in the unit of 1/β: float32, H×W, infinite for sky."""
        if self._depth_per_sample:
            data = self._shards[row["shard"]].read(row["key"], "depth.png")
        else:
            data = self.truth_file(row, "depth.png")
        return decode_depth(data, row, f"{self.path}: the depth of sample {row['key']}")

    def image_file(self, row: Row) -> tuple[str, bytes]:
        """The foggy image as stored: a name with its format's suffix, such as hazy.png, and its bytes."""
        shard = self._shards[row["shard"]]
        name = next((name for name in shard.names(row["key"]) if name.startswith("hazy.")), USUAL_NAME)
        content = shard.read(row["key"], name)
        if name == USUAL_NAME and not content.startswith(b"\x89PNG"):  # a photo of a set that mixes formats
            name = name_by_format(row["name"] or name)
        return name, content

    def sample_files(self, row: Row) -> dict[str, bytes]:
        """Every file of a sample but its row, as stored."""
        shard = self._shards[row["shard"]]
        return {name: shard.read(row["key"], name) for name in shard.names(row["key"]) if name != "json"}

    def truth_file(self, row: Row, name: str) -> bytes:
        """clear.png or depth.png of the row's frame, as stored."""
        if row["frame"] not in self._truth:
            raise InputError(f"{self.path}: stores no clear images or depth; build it with --truth")
        return self._truth[row["frame"]].read(row["frame"], name)


def open_dataset(path: StrPath) -> Dataset:
    """Open the dataset in a folder. One that is unfinished, edited or too new raises `DatasetError`."""
    return Dataset(path)


def verify_dataset(path: StrPath, *, workers: Workers = None, progress: Progress = silent) -> list[str]:
    """A line for each damaged or missing shard; none for a sound set."""
    dataset = open_dataset(path)
    check = partial(shard_damage, dataset.path)
    results = map_in_order(check, dataset.manifest["shards"], workers=workers, stage="Verifying", progress=progress)
    return [damage for damage in results if damage]
