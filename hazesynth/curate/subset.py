"""A new dataset from others: filtered, merged, split anew, cleaned or balanced. Pixels are copied as stored."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from .._io.files import StrPath
from .._runtime.parallel import Note, Progress, Workers, silent
from ..dataset.layout import SPLITS, Row, digest
from ..dataset.reader import Dataset, open_dataset
from ..dataset.splits import DEFAULT_TEST_FRACTION, split_labelled
from ..dataset.writer import Sample, Truth, write_dataset
from ..errors import InputError
from .audit import Item, look_at_all, sample_findings
from .conditions import parse_condition


def subset_dataset(
    parents: StrPath | Sequence[StrPath],
    out: StrPath,
    *,
    where: Sequence[str] = (),
    split: str | None = None,
    test_fraction: float | None = None,
    drop_findings: bool = False,
    balance: bool = False,
    seed: int = 0,
    workers: Workers = None,
    progress: Progress = silent,
    note: Note = str,
) -> Dataset:
    """Write the samples of `parents` that meet every condition in `where`.

    Then, in this order: `split` anew by "group", by "image" or into "none"; drop the samples that an audit
    faults; and `balance`, which cuts each level of a split down to its rarest.
    """
    datasets = [open_dataset(path) for path in ([parents] if isinstance(parents, str | PathLike) else parents)]
    _check_alike(datasets)
    rng = np.random.default_rng(seed)
    source, items = _merged(datasets)
    columns = {name: kind for dataset in datasets for name, kind in dataset.manifest["samples"]["columns"].items()}
    conditions = [parse_condition(text, columns) for text in ([where] if isinstance(where, str) else where)]
    items = [item for item in items if all(meets(item[1]) for meets in conditions)]
    if not items:
        raise InputError(f"no sample meets {' and '.join(where)}")

    ways = {dataset.manifest["split"] for dataset in datasets}
    way = next(way for way in ("image", "blocks", "group", "official", "none") if way in ways)
    if split is None and test_fraction is not None:
        split = "group"
    if split is None and way != "image" and _shares_groups(items):
        note("The sets hold out different groups, so together they would leak: they are split by group anew.")
        split = "group"
    if split:
        _split_anew([row for _, row in items], split, test_fraction, rng)
        way = "blocks" if (split, way) == ("group", "blocks") else split
    if drop_findings:
        items = _without_findings(items, workers, progress, note)
    if balance:
        items = _balanced(items, rng)

    first = datasets[0].manifest
    steps = {"where": list(where), "split": split, "drop_findings": drop_findings, "balance": balance}
    truth = all(dataset.has_clear for dataset in datasets)
    depths = {dataset.manifest["depth"] for dataset in datasets}
    if len(depths) > 1 or (not truth and any(dataset.has_clear for dataset in datasets)):
        note("Only some of the sets store their clear images or depth, so the new one does not.")
    description = {
        "recipe": {"name": "subset", **steps, "test_fraction": test_fraction},
        "parents": [{"name": d.path.resolve().name, "fingerprint": d.fingerprint, **d.provenance} for d in datasets],
        "seed": seed,
        "source": source,
        "split": way,
        **{key: first[key] for key in ("levels", "beta_unit", "contrast")},
        "plain_fog": all(dataset.plain_fog for dataset in datasets),
        "depth": depths.pop() if len(depths) == 1 else None,
    }
    rows = [row for _, row in items]
    copy = _Copier(datasets, truth)
    return write_dataset(Path(out), description, rows, copy, truth=truth, workers=workers, progress=progress)


class _Copier:
    def __init__(self, parents: list[Dataset], truth: bool) -> None:
        self._parents, self._truth = parents, truth
        self._rows = [{row["key"]: row for row in parent.samples} for parent in parents]

    def __call__(self, rows: list[Row]) -> Iterator[Sample | Truth]:
        for row in rows:
            parent, original = self._parents[row["parent"]], self._rows[row["parent"]][row["parent_key"]]
            if self._truth and row is rows[0]:
                names = ["clear.png", "depth.png"] if parent.manifest["depth"] == "frame" else ["clear.png"]
                yield Truth({name: parent.truth_file(original, name) for name in names})
            yield Sample(row, parent.sample_files(original))


def _check_alike(datasets: list[Dataset]) -> None:
    if not datasets:
        raise InputError("give at least one dataset")
    for index, dataset in enumerate(datasets):
        for key, what in ("levels", "levels"), ("beta_unit", "unit of β"), ("contrast", "contrast"):
            if dataset.manifest[key] != datasets[0].manifest[key]:
                raise InputError(f"{datasets[0].path} and {dataset.path} differ in their {what}, so they cannot merge")
        if any(dataset.fingerprint == earlier.fingerprint for earlier in datasets[:index]):
            raise InputError(f"{dataset.path}: the same set is given twice")


def _merged(datasets: list[Dataset]) -> tuple[dict[str, Any], list[Item]]:
    """The new set's source, and copies of all rows. Frames of one source keep one number; other sources follow."""
    offsets: dict[str, int] = {}
    items, frames = [], 0
    for number, dataset in enumerate(datasets):
        root = dataset.provenance
        while "parents" in root:
            root = root["parents"][0]
        origin = digest([dataset.manifest["source"], root["recipe"].get("source"), root["recipe"].get("depth")])
        if origin not in offsets:
            offsets[origin] = frames
            frames += dataset.manifest["source"]["frames"]
        for row in dataset.samples:
            placed = {"frame": row["frame"] + offsets[origin], "parent": number, "parent_key": row["key"]}
            items.append((dataset, row | placed))
    if len(offsets) == 1:
        return datasets[0].manifest["source"], items
    return {"kind": "merged", "frames": frames, "fingerprint": digest(list(offsets))}, items


def _shares_groups(items: list[Item]) -> bool:
    train, test = ({row["group"] for _, row in items if row["split"] == split} for split in SPLITS)
    return not train.isdisjoint(test)


def _split_anew(rows: list[Row], by: str, fraction: float | None, rng: np.random.Generator) -> None:
    if fraction is None:
        so_far = sum(row["split"] == "test" for row in rows) / len(rows)
        fraction = so_far if 0 < so_far < 1 else DEFAULT_TEST_FRACTION
    groups, levels = [row["group"] for row in rows], np.array([row["level"] or 0 for row in rows])
    for row, is_test in zip(rows, split_labelled(by, groups, levels, fraction, rng), strict=True):
        row["split"] = "test" if is_test else "train"


def _without_findings(items: list[Item], workers: Workers, progress: Progress, note: Note) -> list[Item]:
    numbered = [row | {"key": str(index)} for index, (_, row) in enumerate(items)]  # parents' keys may collide
    findings = sample_findings(numbered, look_at_all(items, workers, progress))
    faulted = {int(key) for finding in findings for key in finding.keys}
    kept = [item for index, item in enumerate(items) if index not in faulted]
    note(f"Dropped {len(faulted)} images that are blank, or that leak from training into the test.")
    if any(row["split"] == "test" for row in numbered) and not any(row["split"] == "test" for _, row in kept):
        note("No test image is left. To get a sound test split, add --split group.")
    return kept


def _balanced(items: list[Item], rng: np.random.Generator) -> list[Item]:
    cells: dict[tuple[str, int], list[int]] = defaultdict(list)
    for index, (dataset, row) in enumerate(items):
        if row["level"] is None:
            raise InputError(f"{dataset.path}: has no levels to balance")
        cells[row["split"], row["level"]].append(index)
    rarest = {split: min((len(c) for (s, _), c in cells.items() if s == split), default=0) for split in SPLITS}
    kept = [index for (split, _), cell in cells.items() for index in rng.choice(cell, rarest[split], replace=False)]
    return [items[index] for index in sorted(kept)]
