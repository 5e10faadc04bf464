"""The summary that every command which writes a dataset ends with."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from hazesynth.errors import name_some

from .common import Result, table

if TYPE_CHECKING:
    from hazesynth.dataset.reader import Dataset

_GROUPS_NAMED = 12


def dataset_result(dataset: "Dataset") -> Result:
    rows, shards = dataset.samples, dataset.manifest["shards"]
    splits = Counter(row["split"] for row in rows)
    groups = _groups_by_split(rows)
    data: dict[str, Any] = {
        "path": dataset.path,
        "samples": len(rows),
        "train": splits["train"],
        "test": splits["test"],
        "frames": len({row["frame"] for row in rows}),
        "groups": len({(row.get("origin"), row["group"]) for row in rows}),
        "group_names": groups,
        "shards": len(shards),
        "bytes": sum(shard["bytes"] for shard in shards),
        "beta_unit": dataset.beta_unit,
    }
    text = "{path}: {samples} images ({train} train, {test} test) of {frames} frames".format(**data)
    text += f", {data['bytes'] / 1e6:,.0f} MB in {len(shards)} shards"
    for split, names in groups.items():
        text += f"\nGroups in {split}: {name_some(names, _GROUPS_NAMED)}"
    if dataset.levels:
        counts, levels = Counter((row["split"], row["level"]) for row in rows), range(1, dataset.levels.count + 1)
        data["levels"] = {split: [counts[split, level] for level in levels] for split in sorted(splits, reverse=True)}
        text += "\n" + table(["level", *map(str, levels)], ([name, *row] for name, row in data["levels"].items()))
    if dataset.beta_unit:
        text += f"\nβ is {dataset.beta_unit}."
    return Result(data, text)


def _groups_by_split(rows: list[dict[str, Any]]) -> dict[str, list[str]]:
    groups: dict[str, dict[tuple[str | None, str], None]] = {"train": {}, "val": {}, "test": {}}
    for row in rows:
        groups["val" if row.get("validation") else row["split"]][row.get("origin"), row["group"]] = None
    return {split: [name for _, name in found] for split, found in groups.items() if found}
