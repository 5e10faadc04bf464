"""The summary that every command which writes a dataset ends with."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from .common import Result, table

if TYPE_CHECKING:
    from hazesynth.dataset.reader import Dataset


def dataset_result(dataset: "Dataset") -> Result:
    rows, shards = dataset.samples, dataset.manifest["shards"]
    splits = Counter(row["split"] for row in rows)
    data: dict[str, Any] = {
        "path": dataset.path,
        "samples": len(rows),
        "train": splits["train"],
        "test": splits["test"],
        "frames": len({row["frame"] for row in rows}),
        "groups": len({row["group"] for row in rows}),
        "shards": len(shards),
        "bytes": sum(shard["bytes"] for shard in shards),
        "beta_unit": dataset.beta_unit,
    }
    text = "{path}: {samples} images ({train} train, {test} test) of {frames} frames".format(**data)
    text += f", {data['bytes'] / 1e6:,.0f} MB in {len(shards)} shards"
    if dataset.levels:
        counts, levels = Counter((row["split"], row["level"]) for row in rows), range(1, dataset.levels.count + 1)
        data["levels"] = {split: [counts[split, level] for level in levels] for split in sorted(splits, reverse=True)}
        text += "\n" + table(["level", *map(str, levels)], ([name, *row] for name, row in data["levels"].items()))
    if dataset.beta_unit:
        text += f"\nβ is {dataset.beta_unit}."
    return Result(data, text)
