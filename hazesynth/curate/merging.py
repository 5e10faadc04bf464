"""Several sets' rows as one table: one scale of levels, one numbering of frames, and what the rows have in common."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._runtime.parallel import Note
from ..dataset.columns import make_uniform
from ..dataset.identity import identity_columns, is_photo
from ..dataset.layout import Row, digest
from ..dataset.levels import Levels, beta_for
from ..dataset.reader import Dataset
from ..dataset.timeline import numbered
from ..errors import InputError
from ..imaging.signatures import scene_numbers, signature_of
from .leaks import Item


def merge_rows(datasets: Sequence[Dataset]) -> tuple[dict[str, Any], list[Item]]:
    """The new set's source, and copies of all rows. Frames of one source keep one number; other sources follow."""
    _check_alike(datasets)
    offsets: dict[str, int] = {}
    items, frames = [], 0
    for number, dataset in enumerate(datasets):
        root = dataset.provenance
        while "parents" in root:
            root = root["parents"][0]
        source = digest([dataset.manifest["source"], root["recipe"].get("source"), root["recipe"].get("depth")])
        if source not in offsets:
            offsets[source] = frames
            frames += dataset.manifest["source"]["frames"]
        for row in dataset.samples:
            copy = row | identity_columns(dataset, row) | {"parent": number, "parent_key": row["key"]}
            for column in ("frame", "moment"):
                if row.get(column) is not None:
                    copy[column] += offsets[source]
            items.append((dataset, copy))
    make_uniform([row for _, row in items])
    if len(offsets) == 1:
        return datasets[0].manifest["source"], items
    _recognise_old_frames(items)
    return {"kind": "merged", "frames": frames, "fingerprint": digest(list(offsets))}, items


def _check_alike(datasets: Sequence[Dataset]) -> None:
    if not datasets:
        raise InputError("give at least one dataset")
    first = datasets[0]
    alike = {"beta_unit": "unit of β", "contrast": "contrast"}
    if not all(dataset.metric for dataset in datasets):
        alike = {"levels": "levels"} | alike
    for index, dataset in enumerate(datasets):
        for key, what in alike.items():
            if dataset.manifest[key] != first.manifest[key]:
                raise InputError(f"{first.path} and {dataset.path} differ in their {what}, so they cannot merge")
        if any(dataset.fingerprint == earlier.fingerprint for earlier in datasets[:index]):
            raise InputError(f"{dataset.path}: the same set is given twice")


def _recognise_old_frames(items: Sequence[Item]) -> None:
    """Format 1 has no ids for rendered frames. One takes that of a frame with its name that shows its scene."""
    by_name: dict[str, dict[str, list[Item]]] = defaultdict(lambda: defaultdict(list))
    for dataset, row in sorted(items, key=lambda item: -item[0].manifest["format_version"]):
        if not is_photo(row):
            by_name[row["name"]][row["frame_id"]].append((dataset, row))
    for namesakes in by_name.values():
        frames = list(namesakes.values())
        is_old = [frame[0][0].manifest["format_version"] == 1 for frame in frames]
        if len(frames) > 1 and any(is_old):
            clearest = [min(frame, key=lambda item: item[1]["beta"]) for frame in frames]
            scenes = scene_numbers([signature_of(dataset.image(row)) for dataset, row in clearest])
            for frame, scene, old in zip(frames, scenes, is_old, strict=True):
                for _, row in frame if old else ():
                    row["frame_id"] = clearest[scene][1]["frame_id"]


def common_levels(datasets: Sequence[Dataset], rows: Sequence[Row], note: Note) -> Levels | None:
    """The sets' levels. Metric sets whose levels differ take the first one's, and the `rows` are cut anew by them."""
    first = next((dataset for dataset in datasets if dataset.levels), datasets[0])
    levels = first.levels
    if all(dataset.levels == levels for dataset in datasets):
        return levels
    assert levels is not None
    if levels.edges is None or any(row["beta"] is None for row in rows):
        raise InputError("the sets differ in their levels, and some samples have no β to cut them anew by")
    levels = replace(levels, edges=(0.0, *levels.edges[1:-1], math.inf))
    for row in rows:
        if datasets[row["parent"]].levels != first.levels:
            row["level"] = int(levels.of(_label_in(levels, row)))
    note(f"The sets differ in their levels, so all take those of {first.path}.")
    return levels


def _label_in(levels: Levels, row: Row) -> float:
    """A row's label in the levels' own quantity; for a bound, just on its true side."""
    in_beta = levels.quantity == "beta"
    value = row["beta"] if in_beta else row.get("visibility") or beta_for(row["beta"], levels.contrast)
    if not row.get("bound"):
        return float(value)
    return math.nextafter(value, math.inf if (row["bound"] == "<") == in_beta else 0)


def linked(tokens: Iterable[Iterable[Any]]) -> np.ndarray:
    """A number for each row, equal for rows that share one of their tokens, directly or by way of others."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    pairs = [(row, token) for row, own in enumerate(tokens) for token in own]
    rows = np.array([row for row, _ in pairs])
    count = rows[-1] + 1
    nodes = count + numbered([token for _, token in pairs])
    graph = coo_array((np.ones(len(rows), bool), (rows, nodes)), shape=(nodes.max() + 1,) * 2)
    return np.asarray(connected_components(graph, directed=False)[1][:count])
