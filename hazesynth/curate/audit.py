"""Checking a dataset for the faults that flatter a model: leaks, blank images, imbalance and shortcuts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from .._io.files import StrPath
from .._runtime.parallel import Progress, Workers, map_in_order, silent
from ..dataset.identity import is_photo
from ..dataset.layout import SPLITS, Row
from ..dataset.levels import Levels
from ..dataset.reader import Dataset, open_dataset
from ..errors import name_some
from ..imaging.signatures import Signature, signature_of
from .leaks import Item, Leaks, find_leaks

_LOPSIDED = 1.2  # the fullest level over the emptiest
_DEPTH_EXPLAINS = 0.05
_BY_CHANCE = 0.001
_DEPTH_COLUMNS = {"median_depth": "median depth", "depth_scale_m": "greatest depth"}


@dataclass(frozen=True)
class Finding:
    kind: str  # group_leak, duplicate_scene, neighbour_in_time, blank, imbalance or depth_predicts_level
    message: str
    keys: list[str] = field(default_factory=list)  # the samples at fault, where single ones are


@dataclass(frozen=True)
class Audit:
    findings: list[Finding]
    skipped: list[str]  # checks that this set gives nothing to run on


def audit_dataset(path: StrPath | Dataset, *, workers: Workers = None, progress: Progress = silent) -> Audit:
    """Read every image of the dataset at `path` once, and report what is wrong with it.

    `workers` is a number of threads or an executor. `progress` is called with a stage, the units done and in all.
    """
    dataset = path if isinstance(path, Dataset) else open_dataset(path)
    rows = dataset.samples
    items = [(dataset, row) for row in rows]
    signatures = read_signatures(items, workers, progress)
    leaks = find_leaks(items, signatures)
    findings, skipped = list(_leak_findings(rows, leaks)), []
    if blank := [row["key"] for row, signature in zip(rows, signatures, strict=True) if signature.blank]:
        findings.append(Finding("blank", f"images that are over 95% one shade: {name_some(blank, 3)}", blank))
    if not dataset.split("test"):
        skipped.append("leakage, as there is no test split")
    if leaks.other_days:
        skipped.append("other places, as the test holds other days of the cameras that are in training")
    if dataset.levels is None:
        return Audit(findings, [*skipped, "balance and depth, as there are no levels"])
    if not any(row.get(column) for row in rows for column in _DEPTH_COLUMNS):
        skipped.append("whether depth predicts the level, as the set records no depth")
    has_photos = any(map(is_photo, rows))
    for split in SPLITS:
        if members := dataset.split(split):
            for finding in _imbalance(split, members, dataset.levels):
                if has_photos:
                    skipped.append(f"balance, as nobody chose the weather ({finding.message})")
                else:
                    findings.append(finding)
            findings += _depth_shortcut(split, members)
    return Audit(findings, skipped)


def read_signatures(items: Sequence[Item], workers: Workers, progress: Progress) -> list[Signature]:
    shards = [list(batch) for _, batch in groupby(items, lambda item: (item[0].path, item[1]["shard"]))]
    found = map_in_order(_signatures_of, shards, workers=workers, stage="Auditing", progress=progress, forkable=True)
    return [signature for signatures in found for signature in signatures]


def _signatures_of(items: list[Item]) -> list[Signature]:
    return [signature_of(dataset.image(row)) for dataset, row in items]


def _leak_findings(rows: Sequence[Row], leaks: Leaks) -> Iterator[Finding]:
    """A leak is laid to its test sample."""
    tested = sum(row["split"] == "test" for row in rows)
    for kind, pairs, what in (
        ("group_leak", leaks.groups, "are from groups that are also in training"),
        ("duplicate_scene", leaks.scenes, "show a scene that is also in training"),
        (
            "neighbour_in_time",
            leaks.neighbours,
            "were taken at the same time as a training image, or right next to one",
        ),
    ):
        if not pairs:
            continue
        leaked = [rows[index] for index in sorted(pairs)]
        if kind == "group_leak":
            which = f": {name_some(list(dict.fromkeys(row['group'] for row in leaked)), 3)}"
        else:
            example = (rows[index] for index in min(pairs.items()))
            which = ", such as " + " and ".join(f"{row['key']} ({row.get('name') or row['frame']})" for row in example)
        yield Finding(kind, f"{len(leaked)} of {tested} test images {what}{which}", [row["key"] for row in leaked])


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
