"""Real photos with labels, as a dataset."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .._io.files import StrPath
from .._io.fingerprints import fingerprint
from .._runtime.parallel import Note, Progress, Workers, silent
from ..dataset.identity import group_origins
from ..dataset.image_names import USUAL_NAME, name_by_format
from ..dataset.inputs import Inputs
from ..dataset.layout import Row
from ..dataset.levels import DEFAULT_CONTRAST, FHVI_EDGES, PER_METRE, Levels, beta_for
from ..dataset.reader import Dataset
from ..dataset.splits import DEFAULT_TEST_FRACTION, is_given, split_samples
from ..dataset.writer import Sample, write_dataset
from ..errors import InputError
from .by_folder import label_by_folder
from .by_table import label_by_table
from .claims import describe_split
from .files import find_photos, sound_photos
from .groups import GROUPINGS, choose_groups
from .options import LabelOptions
from .photo import Labelled, LeftOut, Photo
from .times import day_of

_SPLITS = ("group", *GROUPINGS, "image", "none")


def import_photos(
    photos: StrPath,
    out: StrPath,
    *,
    labels: StrPath | None = None,
    edges: Sequence[float] | None = None,
    split: str = "group",
    test_fraction: float = DEFAULT_TEST_FRACTION,
    seed: int = 0,
    workers: Workers = None,
    progress: Progress = silent,
    note: Note = str,
    **options: Any,
) -> Dataset:
    """Make a dataset of real photos. They keep their own bytes.

    Args:
        photos: The folder of photos.
        out: The new dataset's folder.
        labels: A table that names the photos, or a sensor's log to join by time. Without one, folders are the labels.
        edges: The metres between levels: by default FHVI's for a table, and between the folders' distances.
        split: What the test holds out: "camera", "folder", "day" or "blocks"; "group" for the user's own split, or
            else the first of those that there is; "image" for random photos; or "none".
        test_fraction: The test's share of the photos.
        seed: Chooses among the splits that are equally good.
        workers: The threads, or the executor, that write the set.
        progress: Is told how far each stage has come.
        note: Is told what was read, what was left out, and what the test can show.
        **options: How the labels are read, named as the command's options are: `sheet`, `file_column`,
            `visibility_column`, `visibility_unit`, `level_column`, `group_column`, `time_column`, `date_order`,
            `decimal_mark`, `missing`, `cap` (metres), `max_gap` and `clock_offset` (text such as "10min", or a
            `timedelta`) and `time_zone`.
    """
    root, reading, left_out = Path(photos), LabelOptions(**options), LeftOut(note)
    if split not in _SPLITS:
        raise InputError(f"the split must be one of {', '.join(_SPLITS)}, not {split!r}")
    if labels is None and reading.needs_table():
        raise InputError("columns belong to a table: give --labels FILE")
    found = find_photos(root, [Path(out), Path(labels or out)], reading, left_out)
    if labels is None:
        labelled = label_by_folder(root, found, reading.visibility_unit, left_out)
    else:
        labelled = label_by_table(root, found, Path(labels), reading, left_out)
    frame_of = {photo: frame for frame, photo in enumerate(labelled.photos)}
    inputs = Inputs(root, frames=[[photo.path] for photo in frame_of])
    found = labelled.photos = sound_photos(labelled.photos, left_out, workers, progress)
    note(_summary(labelled))
    levels, level_of = _visibility_levels(labelled, edges) if labelled.metric else _given_levels(found, edges, note)

    groups = choose_groups(labelled, split)
    by = "group" if split in GROUPINGS else split
    sides, ids = [photo.side for photo in found], [photo.frame_id for photo in found]
    if split in GROUPINGS and is_given(sides):
        note(f"The photos' own split is set aside for --split {split}.")
    parts = split_samples(
        by,
        groups.names,
        test_fraction,
        np.random.default_rng(seed),
        levels=level_of,
        betas=[beta_for(photo.label.value) for photo in found] if labelled.metric else None,
        timeline=groups.timeline,
        given=sides if split == "group" else (),
        frame_ids=ids,
        note=note,
    )
    if by == "group":
        note(describe_split(found, groups, parts))
    left_out.add("photos on neither side of the split", [found[i].name for i in np.flatnonzero(parts.sides == "gap")])

    origins = group_origins(groups.names, ids.__getitem__)
    rows = []
    for index in parts.kept:
        photo, group = found[index], groups.names[index]
        place = {"group": group, "origin": origins[group], "frame": frame_of[photo], "level": level_of[index]}
        rows.append(parts.columns(index) | place | _columns(photo, labelled.metric))
    files, names = [photo.path for photo in found], [photo.name for photo in found]
    source = {"kind": "photos", "frames": len(files), "fingerprint": fingerprint(files, names)}
    if mixed := len({name_by_format(row["name"]) for row in rows}) > 1:
        source["mixed_formats"] = True  # so that a resumed build keeps no shard with other names
    description = {
        "recipe": {"name": "import", "split": {"by": by, "groups": groups.kind, "test_fraction": test_fraction}},
        "seed": seed,
        "source": source,
        "split": parts.by,
        "levels": levels.to_json(),
        "beta_unit": PER_METRE if labelled.metric else None,
        "contrast": DEFAULT_CONTRAST,
        "plain_fog": False,
        "depth": None,
    }
    copy = _Copier(root.absolute(), mixed)
    dataset = write_dataset(Path(out), description, rows, copy, inputs=inputs, workers=workers, progress=progress)
    left_out.name_the_rest(dataset.path)
    return dataset


@dataclass(frozen=True)
class _Copier:
    folder: Path
    mixed_formats: bool

    def __call__(self, rows: list[Row]) -> Iterator[Sample]:
        for row in rows:
            name = USUAL_NAME if self.mixed_formats else name_by_format(row["name"])
            yield Sample(row, {name: (self.folder / row["name"]).read_bytes()})


def _columns(photo: Photo, metric: bool) -> Row:
    metres, bound = photo.label
    label = {"beta": beta_for(metres), "visibility": float(metres), "bound": bound} if metric else {}
    time = photo.time and photo.time.isoformat()
    return (
        {"name": photo.name, "frame_id": photo.frame_id, "camera": photo.camera, "time": time} | label | photo.columns
    )


def _summary(labelled: Labelled) -> str:
    photos = labelled.photos
    values = [photo.label.value for photo in photos]
    text = f"Read {len(photos):,} labelled photos"
    if days := [day_of(photo.time) for photo in photos if photo.time]:
        text += f", from {min(days)} to {max(days)}"
    if not labelled.metric:
        return f"{text}."
    text += f": visibility {min(values):,g} to {max(values):,g} m, median {np.median(values):,.0f} m"
    bounds = sum(bool(photo.label.bound) for photo in photos)
    return f"{text}; {bounds:,} are bounds." if bounds else f"{text}."


def _given_levels(photos: Sequence[Photo], edges: Sequence[float] | None, note: Note) -> tuple[Levels, np.ndarray]:
    if edges:
        raise InputError("edges cut visibility into levels, but these labels are levels already")
    values = np.array([photo.label.value for photo in photos])
    if values.min() == 0:
        note("Levels start at 0, so each was raised by one.")
        values += 1
    note("Level 1 is taken to be the densest fog.")
    return Levels(int(values.max())), values.astype(int)


def _visibility_levels(labelled: Labelled, edges: Sequence[float] | None) -> tuple[Levels, np.ndarray]:
    labels = [photo.label for photo in labelled.photos]
    metres = np.array([math.nextafter(value, 0) if bound == "<" else value for value, bound in labels])
    cuts = (0.0, *(float(edge) for edge in edges or FHVI_EDGES if edge not in (0, math.inf)), math.inf)
    if labelled.by_folder and not edges:
        from ..recipes.draws import Draw

        cuts = Draw(values=tuple(sorted({value for value, _ in labels})), log=True).level_edges() or cuts
    levels = Levels(len(cuts) - 1, "visibility", cuts, "m")
    return levels, levels.of(metres)
