"""Real photos with labels, as a dataset."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from .._io.files import StrPath
from .._io.images import find_images, natural_order, sound_images
from .._io.tables import words_in
from .._runtime.parallel import Note, Progress, Workers, silent
from ..dataset.layout import Row
from ..dataset.levels import DEFAULT_CONTRAST, PER_METRE, Levels, beta_for
from ..dataset.reader import Dataset
from ..dataset.splits import DEFAULT_TEST_FRACTION, split_labelled
from ..dataset.writer import Sample, write_dataset
from ..errors import InputError
from ..recipes.draws import Draw
from ..sources.base import changed_ns, consecutive_blocks, fingerprint
from .labels import Labels, labels_from_folders, labels_from_table

FHVI_EDGES = (50, 100, 200, 500, 1000)
_BLOCKS = 10
_WHAT_A_TEST_SHOWS = {
    "camera": "Split by camera: the test shows how a model does on cameras that it never saw.",
    "folder": "Split by folder: if each is a place, the test shows how a model does on places that it never saw.",
    "day": "Split by day: the test shows how a model does on other days, but not on other cameras.",
    "blocks": "Split by blocks of consecutive frames, as no column tells cameras or days apart: the test can show "
    "how a model does at other moments of this footage, but not on other days or cameras.",
}


def import_photos(
    photos: StrPath,
    out: StrPath,
    *,
    labels: StrPath | None = None,
    visibility_column: str | None = None,
    visibility_unit: str | None = None,
    level_column: str | None = None,
    group_column: str | None = None,
    edges: Sequence[float] | None = None,
    split: str = "group",
    test_fraction: float = DEFAULT_TEST_FRACTION,
    seed: int = 0,
    workers: Workers = None,
    progress: Progress = silent,
    note: Note = str,
) -> Dataset:
    """Make a dataset of photos, labelled by their folders or by the table `labels`. They keep their own bytes.

    Visibility is cut at `edges`, in metres: by default FHVI's for a table, and between the folders' distances.
    `note` is told what was left out, and what the test split can show.
    """
    folder = Path(photos)
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    if visibility_unit not in (None, "m", "km"):
        raise InputError(f"the visibility's unit must be m or km, not {visibility_unit!r}")
    if labels is None and (visibility_column or level_column or group_column):
        raise InputError("columns belong to a table: give --labels FILE")
    found = find_images([folder])
    if labels is None:
        known = labels_from_folders(folder, found, visibility_unit, note)
    else:
        known = labels_from_table(
            folder,
            found,
            Path(labels),
            visibility_column=visibility_column,
            visibility_unit=visibility_unit,
            level_column=level_column,
            group_column=group_column,
            note=note,
        )
    files = sound_images([path for path in found if path in known.values], note, progress)
    names = [path.relative_to(folder).as_posix() for path in files]
    values = np.array([known.values[path] for path in files])
    levels, level_of = _levels(values, known, edges, note)
    grouping, groups = _groups(files, known, by_column=group_column is not None)
    if split == "group" and len(set(groups)) < 2:
        raise InputError(f"{folder}: the photos form one group, so none can be held out; use --split none")
    is_test = split_labelled(split, groups, level_of, test_fraction, np.random.default_rng(seed))
    if split == "group":
        note(_WHAT_A_TEST_SHOWS[grouping])

    rows: list[Row] = []
    for frame, (name, value) in enumerate(zip(names, values.tolist(), strict=True)):
        row = {"split": "test" if is_test[frame] else "train", "group": groups[frame], "frame": frame, "name": name}
        row["level"] = int(level_of[frame])
        rows.append(row | ({"beta": beta_for(value), "visibility": value} if known.metric else {}))
    description = {
        "recipe": {"name": "import", "split": {"by": split, "groups": grouping, "test_fraction": test_fraction}},
        "seed": seed,
        "source": {"kind": "photos", "frames": len(files), "fingerprint": fingerprint(files, names)},
        "split": "blocks" if (split, grouping) == ("group", "blocks") else split,
        "levels": levels.to_json(),
        "beta_unit": PER_METRE if known.metric else None,
        "contrast": DEFAULT_CONTRAST,
        "plain_fog": False,
        "depth": None,
    }
    copy, changed = _Copier(folder.absolute()), changed_ns(files)
    return write_dataset(
        Path(out), description, rows, copy, source_changed_ns=changed, workers=workers, progress=progress
    )


@dataclass(frozen=True)
class _Copier:
    folder: Path

    def __call__(self, rows: list[Row]) -> Iterator[Sample]:
        for row in rows:
            path = self.folder / row["name"]
            yield Sample(row, {f"hazy{path.suffix.lower()}": path.read_bytes()})


def _levels(values: np.ndarray, known: Labels, edges: Sequence[float] | None, note: Note) -> tuple[Levels, np.ndarray]:
    if not known.metric:
        if edges:
            raise InputError("edges cut visibility into levels, but these labels are levels already")
        if (broken := values[values != np.round(values)]).size:
            raise InputError(f"levels must be whole numbers, not {broken[0]:g}; is it a visibility?")
        if values.min() == 0:
            note("Levels start at 0, so each was raised by one.")
            values = values + 1
        note("Level 1 is taken to be the densest fog.")
        return Levels(int(values.max())), values.astype(int)
    if values.min() <= 0:
        raise InputError("a visibility must be above 0")
    between_folders = Draw(values=tuple(np.unique(values)), log=True).level_edges() if known.within_folder else None
    if between_folders and not edges:
        cuts = between_folders
    else:
        cuts = (0.0, *(float(edge) for edge in edges or FHVI_EDGES if edge not in (0, math.inf)), math.inf)
    levels = Levels(len(cuts) - 1, "visibility", cuts, "m")
    return levels, levels.of(values)


def _groups(files: list[Path], known: Labels, *, by_column: bool) -> tuple[str, list[str]]:
    """The best way to keep like photos on one side of the split, and each photo's group."""
    cameras = [" ".join(known.cameras.get(path, "").casefold().split()) or "unknown" for path in files]
    if by_column or len(set(cameras)) > 1:
        return "camera", cameras
    days = [_day(known.times.get(path, "")) for path in files]
    if len(set(days) - {""}) > 1:
        return "day", [day or "unknown" for day in days]
    folders = [known.within_folder.get(path, path).parent for path in files]
    labels_in = {folder: set[float]() for folder in folders}
    for folder, path in zip(folders, files, strict=True):
        labels_in[folder].add(known.values[path])
    if len(labels_in) > 1 and any(len(values) > 1 for values in labels_in.values()):  # else they sort by label
        root = os.path.commonpath(list(labels_in))
        return "folder", [folder.relative_to(root).as_posix() for folder in folders]
    return "blocks", _blocks(files, known)


def _blocks(files: list[Path], known: Labels) -> list[str]:
    """Each folder is cut on its own, unless all hold the same names, as FROSI's do: a name keeps one block."""
    names_in: dict[Path, set[str]] = {}
    for path in files:
        names_in.setdefault(path.parent, set()).add(path.name)
    every_name = set().union(*names_in.values())
    if min(map(len, names_in.values())) >= 0.8 * len(every_name):
        names_in = dict.fromkeys(names_in, every_name)
    moments = {path.name: _moment(known.times.get(path, "")) for path in files}
    timed = all(moments.values())
    block_of = {}
    for folder, names in names_in.items():
        ordered = sorted(names, key=lambda name: (moments[name] if timed else "", natural_order(Path(name))))
        block_of[folder] = dict(zip(ordered, consecutive_blocks(len(ordered), _BLOCKS), strict=True))
    return [block_of[path.parent][path.name] for path in files]


def _moment(text: str) -> str:
    """An ISO time in a form that sorts, in UTC if it has an offset; "" for any other text."""
    try:
        moment = datetime.fromisoformat(text)
        return (moment.astimezone(UTC) if moment.tzinfo else moment).isoformat()
    except (ValueError, OverflowError):
        return ""


def _day(text: str) -> str:
    """Text that is equal for two times of one day. Which number is the month does not matter for that."""
    if "-" in text:
        text = _moment(text) or text
    if re.fullmatch(r"(19|20)\d{6}([T_ -]?\d{4,6}Z?)?", text) and not re.fullmatch(r"\d{13}", text):
        return text[:8]
    if re.fullmatch(r"\d{10}(\d{3}|\.\d+)?", text):  # seconds or milliseconds since 1970
        return str(int(text[:10]) // 86400)
    if serial := re.fullmatch(r"(\d{5})([.,]\d+)?", text):  # a spreadsheet's day number
        return serial[1]
    date = re.sub(r"T?\d{1,2}:\d\d.*", "", text, count=1)
    return "-".join(word.zfill(2) for word in words_in(date))
