"""A new dataset from others: filtered, merged, split anew, cleaned or balanced. Pixels are copied as stored."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from .._io.files import StrPath
from .._runtime.parallel import Note, Progress, Workers, silent
from ..dataset.identity import is_photo
from ..dataset.image_names import USUAL_NAME, name_by_format
from ..dataset.layout import SPLITS, Row
from ..dataset.parts import Sample, Truth
from ..dataset.reader import Dataset, open_dataset
from ..dataset.writer import write_dataset
from ..errors import InputError
from .audit import read_signatures
from .conditions import parse_condition
from .leaks import Item, find_leaks
from .merging import common_levels, merge_rows
from .resplitting import resplit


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
    """Write samples of other datasets as a new one. The steps are taken in the order below.

    Args:
        parents: One or more datasets. If one trains on what another tests, they are split anew.
        out: A new or empty folder.
        where: Conditions that every sample must meet, such as "level>=3" or "camera!=north".
        split: "group", "image" or "none", to split anew.
        test_fraction: The new test split's share, between 0 and 1; by default as before.
        drop_findings: Drop blank images, and test images that leak.
        balance: Cut each level of a split down to its rarest.
        seed: Of every random draw.
        workers: A number of threads, or an executor.
        progress: Is called with a stage's name, the units done and the units in all.
        note: Is told what was left out or changed.
    """
    datasets = [open_dataset(path) for path in ([parents] if isinstance(parents, str | PathLike) else parents)]
    where = [where] if isinstance(where, str) else list(where)
    rng = np.random.default_rng(seed)
    source, items = merge_rows(datasets)
    rows = [row for _, row in items]
    levels = common_levels(datasets, rows, note)
    conditions = [parse_condition(text, rows, note) for text in where]
    items = [item for item in items if all(meets(item[1]) for meets in conditions)]
    if not items:
        raise InputError(f"no sample meets {' and '.join(where)}")

    if split is None and test_fraction is not None:
        split = "group"
    split_by = datasets[0].manifest["split"]
    if split or len(datasets) > 1:
        items, split_by = resplit(items, split, test_fraction, rng, note)
    if drop_findings:
        items = _without_findings(items, workers, progress, note)
    if balance:
        items = _balanced(items, rng)

    steps = {"where": where, "split": split, "drop_findings": drop_findings, "balance": balance}
    truth = all(dataset.has_clear for dataset in datasets)
    depths = {dataset.manifest["depth"] for dataset in datasets}
    if len(depths) > 1 or (not truth and any(dataset.has_clear for dataset in datasets)):
        note("Only some of the sets store their clear images or depth, so the new one does not.")
    description = {
        "recipe": {"name": "subset", **steps, "test_fraction": test_fraction},
        "parents": [{"name": d.path.resolve().name, "fingerprint": d.fingerprint, **d.provenance} for d in datasets],
        "seed": seed,
        "source": source,
        "split": split_by,
        "levels": levels and levels.to_json(),
        "beta_unit": datasets[0].beta_unit,
        "contrast": datasets[0].contrast,
        "plain_fog": all(dataset.plain_fog for dataset in datasets),
        "depth": depths.pop() if len(depths) == 1 else None,
    }
    rows = [row for _, row in items]
    names = {name_by_format(row["name"]) if is_photo(row) else USUAL_NAME for row in rows}
    copy = _Copier(datasets, truth, image_name=names.pop() if len(names) == 1 else USUAL_NAME)
    return write_dataset(Path(out), description, rows, copy, truth=truth, workers=workers, progress=progress)


class _Copier:
    def __init__(self, parents: list[Dataset], truth: bool, image_name: str) -> None:
        self._parents, self._truth, self._image_name = parents, truth, image_name
        self._rows = [{row["key"]: row for row in parent.samples} for parent in parents]

    def __call__(self, rows: list[Row]) -> Iterator[Sample | Truth]:
        for row in rows:
            parent, original = self._parents[row["parent"]], self._rows[row["parent"]][row["parent_key"]]
            if self._truth and row is rows[0]:
                names = ["clear.png", "depth.png"] if parent.manifest["depth"] == "frame" else ["clear.png"]
                yield Truth({name: parent.truth_file(original, name) for name in names})
            files = parent.sample_files(original).items()
            yield Sample(row, {self._image_name if name.startswith("hazy.") else name: data for name, data in files})


def _without_findings(items: list[Item], workers: Workers, progress: Progress, note: Note) -> list[Item]:
    signatures = read_signatures(items, workers, progress)
    leaks = find_leaks(items, signatures)
    faulted = {index for index, signature in enumerate(signatures) if signature.blank}
    faulted.update(leaks.groups, leaks.scenes, leaks.neighbours)
    kept = [item for index, item in enumerate(items) if index not in faulted]
    note(f"Dropped {len(faulted)} images that are blank, or that leak from training into the test.")
    if any(row["split"] == "test" for _, row in items) and not any(row["split"] == "test" for _, row in kept):
        note("No test image is left. To get a test split that does not leak, add --split group.")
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
