"""Several sets' rows as one table: one scale of levels, one numbering of frames, and what the rows have in common."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .._runtime.parallel import Note
from ..dataset.columns import make_uniform
from ..dataset.identity import identity_columns, is_photo
from ..dataset.layout import Row, digest
from ..dataset.levels import Levels
from ..dataset.reader import Dataset
from ..dataset.timeline import is_block, numbered
from ..errors import InputError
from ..imaging.signatures import scene_numbers, signature_of
from .leaks import Item

_CLEAREST = 3  # of a frame's or a camera's images, which stand for it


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
    _recognise_namesakes(items)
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


def _recognise_namesakes(items: Sequence[Item]) -> None:
    """Where ids cannot tell whether two things of one name are the same, their pixels can.

    Format 1 has no ids for rendered frames, and a later batch of photos from one camera has another origin.
    """
    newest_first = sorted(items, key=lambda item: -item[0].manifest["format_version"])
    photos = [(dataset, row) for dataset, row in newest_first if is_photo(row) and not is_block(row["group"])]
    _unite(photos, "group", "origin")
    if newest_first[-1][0].manifest["format_version"] == 1:
        _unite([item for item in newest_first if not is_photo(item[1])], "name", "frame_id")


def _unite(items: Sequence[Item], name: str, identity: str) -> None:
    """Give rows that agree in the column `name`, and that show one scene, the first one's `identity`."""
    namesakes: dict[str, dict[str, list[Item]]] = defaultdict(lambda: defaultdict(list))
    for item in items:
        namesakes[item[1][name].casefold()][item[1][identity]].append(item)
    for by_identity in namesakes.values():
        if len(by_identity) == 1:
            continue
        shown = []
        for members in by_identity.values():
            shown += sorted(members, key=lambda item: (-(item[1]["level"] or 0), item[1]["beta"] or 0))[:_CLEAREST]
        scenes = scene_numbers([signature_of(dataset.image(row)) for dataset, row in shown])
        same = linked([scene, row[identity]] for scene, (_, row) in zip(scenes, shown, strict=True)).tolist()
        first: dict[int, Row] = {}
        united = {row[identity]: first.setdefault(n, dict(row)) for n, (_, row) in zip(same, shown, strict=True)}
        for old, members in by_identity.items():
            for _, row in members:
                row.update({column: united[old][column] for column in (name, identity)})


def common_levels(datasets: Sequence[Dataset], rows: Sequence[Row], note: Note) -> Levels | None:
    """The sets' levels. Metric sets whose levels differ take the first one's, and the `rows` are cut anew by them."""
    first = next((dataset for dataset in datasets if dataset.levels), datasets[0])
    levels = first.levels
    if all(dataset.levels == levels for dataset in datasets):
        return levels
    assert levels is not None
    if levels.edges is None or any(row["beta"] is None for row in rows):
        raise InputError("the sets differ in their levels, and some samples have no β to cut them anew by")
    levels = levels.open_ended()
    others = [row for row in rows if datasets[row["parent"]].levels != first.levels]
    for row, level in zip(others, levels.of_rows(others), strict=True):
        row["level"] = level
    note(f"The sets differ in their levels, so all take those of {first.path}.")
    return levels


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
