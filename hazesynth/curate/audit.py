"""Checking a dataset for the faults that flatter a model: leaks, blank images, imbalance and shortcuts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from .._io.files import StrPath
from .._runtime.parallel import Progress, Workers, map_in_order, silent
from ..dataset.layout import SPLITS, Row
from ..dataset.levels import Levels
from ..dataset.reader import Dataset, open_dataset
from ..errors import name_some
from ..imaging.signatures import Look, find_twins, look_at

Item = tuple[Dataset, Row]

_LOPSIDED = 1.2  # the fullest level over the emptiest
_DEPTH_EXPLAINS = 0.05
_BY_CHANCE = 0.001
_DEPTH_COLUMNS = {"median_depth": "median depth", "depth_scale_m": "greatest depth"}


@dataclass(frozen=True)
class Finding:
    kind: str  # group_leak, duplicate_scene, blank, imbalance or depth_predicts_level
    message: str
    keys: list[str] = field(default_factory=list)  # the samples at fault, where single ones are


@dataclass(frozen=True)
class Audit:
    findings: list[Finding]
    skipped: list[str]  # checks that this set gives nothing to run on


def audit_dataset(path: StrPath | Dataset, *, workers: Workers = None, progress: Progress = silent) -> Audit:
    """Read every image once, and report what is wrong with the set."""
    dataset = path if isinstance(path, Dataset) else open_dataset(path)
    rows = dataset.samples
    looks = look_at_all([(dataset, row) for row in rows], workers, progress)
    findings, skipped = list(sample_findings(rows, looks)), []
    if not dataset.split("test"):
        skipped.append("leakage, as there is no test split")
    if dataset.levels is None:
        return Audit(findings, [*skipped, "balance and depth, as there are no levels"])
    if not any(row.get(column) for row in rows for column in _DEPTH_COLUMNS):
        skipped.append("whether depth predicts the level, as the set records no depth")
    for split in SPLITS:
        if members := dataset.split(split):
            findings += [*_imbalance(split, members, dataset.levels), *_depth_shortcut(split, members)]
    return Audit(findings, skipped)


def look_at_all(items: Sequence[Item], workers: Workers, progress: Progress) -> list[Look]:
    shards = [list(batch) for _, batch in groupby(items, lambda item: (item[0].path, item[1]["shard"]))]
    found = map_in_order(_look_at_each, shards, workers=workers, stage="Auditing", progress=progress)
    return [look for looks in found for look in looks]


def _look_at_each(items: list[Item]) -> list[Look]:
    return [look_at(dataset.image(row)) for dataset, row in items]


def sample_findings(rows: Sequence[Row], looks: Sequence[Look]) -> Iterator[Finding]:
    """The findings that single samples are at fault for. A leak is laid to its test sample."""
    train, test = ([index for index, row in enumerate(rows) if row["split"] == split] for split in SPLITS)
    seen = {rows[index]["group"] for index in train}
    if leaked := [rows[index] for index in test if rows[index]["group"] in seen]:
        groups = name_some(list(dict.fromkeys(row["group"] for row in leaked)), 3)
        message = f"{len(leaked)} of {len(test)} test images are from groups that are also in training: {groups}"
        yield Finding("group_leak", message, [row["key"] for row in leaked])

    twins = find_twins([looks[index] for index in test], [looks[index] for index in train])
    if pairs := [(rows[index], rows[train[twin]]) for index, twin in zip(test, twins, strict=True) if twin >= 0]:
        example = " and ".join(f"{row['key']} ({row.get('name') or row['frame']})" for row in pairs[0])
        message = f"{len(pairs)} of {len(test)} test images show a scene that is also in training, such as {example}"
        yield Finding("duplicate_scene", message, [row["key"] for row, _ in pairs])

    if blank := [row["key"] for row, look in zip(rows, looks, strict=True) if look.blank]:
        yield Finding("blank", f"images that are over 95% one shade: {name_some(blank, 3)}", blank)


def _imbalance(split: str, rows: list[Row], levels: Levels) -> Iterator[Finding]:
    found = Counter(row["level"] for row in rows)
    counts = [found[level] for level in range(1, levels.count + 1)]
    if max(counts) > max(min(counts) + 1, _LOPSIDED * min(counts)):
        yield Finding("imbalance", f"the levels of the {split} split hold {', '.join(map(str, counts))} images")


def _depth_shortcut(split: str, rows: list[Row]) -> Iterator[Finding]:
    """The Kruskal–Wallis test: do the levels differ in the ranks of their scenes' depth?"""
    from scipy.special import chdtrc

    for column, name in _DEPTH_COLUMNS.items():
        known = [row for row in rows if row.get(column) is not None]
        _, tie, ties = np.unique([row[column] for row in known], return_inverse=True, return_counts=True)
        _, level, sizes = np.unique([row["level"] for row in known], return_inverse=True, return_counts=True)
        if len(ties) < 2 or len(sizes) < 2:
            continue
        ranks = (np.cumsum(ties) - ties / 2)[tie] - len(known) / 2
        explained = (np.bincount(level, ranks) ** 2 / sizes).sum() / (ranks**2).sum()
        if explained > _DEPTH_EXPLAINS and chdtrc(len(sizes) - 1, (len(known) - 1) * explained) < _BY_CHANCE:
            message = f"in the {split} split, a scene's {name} gives away its level (η² of ranks {explained:.2f})"
            yield Finding("depth_predicts_level", message)
            return
