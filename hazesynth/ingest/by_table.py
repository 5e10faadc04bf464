"""Labels from a table: by the photos that its rows name, or else by time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ..dataset.splits import side_named
from ..errors import InputError, name_some
from .by_name import PhotoFinder, file_column
from .by_time import match_by_time
from .cameras import about_one_each, camera_key, match_cameras, read_cameras
from .columns import LABEL_WORDS, camera_column, label_column, other_columns, split_column
from .durations import parse_duration
from .labels import find_unit, read_levels, read_visibility
from .options import LabelOptions
from .photo import Label, Labelled, LeftOut, Photo
from .table import Table, open_table
from .time_columns import TimeColumns, read_times, time_columns
from .times import Moment, day_of, in_zone

_DIGIT = re.compile(r"\d")


def label_by_table(
    root: Path, photos: Sequence[Photo], path: Path, options: LabelOptions, left_out: LeftOut
) -> Labelled:
    """Give each photo the label, time, camera and other cells of its row."""
    table = open_table(path, options, LABEL_WORDS)
    label, metric = label_column(table, options)
    camera, finder = camera_column(table, options), PhotoFinder(root, photos)
    file = file_column(table, finder, options, taken=[label, camera])
    unit = find_unit(table, label, options)
    job = _Job(root, photos, options, left_out, label, metric, unit, camera)
    table, row_of, times = job.join_log(table) if file is None else job.join_names(table, file, finder)

    side = split_column(table)
    others = other_columns(table, taken=[file, label, camera, side, *times.columns])
    for photo, row in row_of.items():
        cells = table.lines[row].cells
        photo.columns = others[row] | photo.columns
        photo.side = photo.side if side is None else side_named(cells[side])
        photo.day = None if times.day_number is None else cells[times.day_number]
    labelled = [photo for photo in photos if photo in row_of]
    if camera is not None:
        cameras = [photo.camera for photo in labelled]
        if not options.group_column and about_one_each(cameras):
            raise InputError(
                f"{path}: column {table.header[camera]!r} names {len(set(cameras)):,} cameras for {len(cameras):,} "
                "photos, so it may hold something else; give --group-column with the right column, this one or none"
            )
        left_out.note(
            f"Camera: column {table.header[camera]!r}, which names {name_some(list(dict.fromkeys(cameras)))}."
        )
    is_guess = file is not None and not options.time_column
    return Labelled(labelled, metric, guessed_days=times.describe(table) if is_guess else None)


@dataclass(frozen=True)
class _Job:
    """Each join labels photos, and returns the rows that it used, each photo's row, and the columns of time."""

    root: Path
    photos: Sequence[Photo]
    options: LabelOptions
    left_out: LeftOut
    label: int
    metric: bool
    unit: str | None
    camera: int | None

    def join_names(self, table: Table, file: int, finder: PhotoFinder) -> tuple[Table, dict[Photo, int], TimeColumns]:
        self.left_out.note(f"Photo: column {table.header[file]!r}.")
        names, named = table.cells(file), self._named_photos(table, file, finder)
        if not named:
            raise InputError(f"{table.path}: column {table.header[file]!r} names none of the photos")
        strays = [
            name or f"line {line.number}"
            for row, (name, line) in enumerate(zip(names, table.lines, strict=True))
            if row not in named and _DIGIT.search(line.cells[self.label])
        ]
        table, photos = table.only(list(named)), list(named.values())
        labels = self._labels(table)
        first: dict[Photo, int] = {}
        for row, (photo, label) in enumerate(zip(photos, labels, strict=True)):
            if label:
                if labels[first.setdefault(photo, row)] != label:
                    raise InputError(f"{table.where([row])}: {photo.name} already has another label")
                photo.label = label
        listed = dict.fromkeys(photos)
        self.left_out.add("rows without a label", [photo.name for photo in listed if photo not in first])
        self.left_out.add("labels without a file", strays)
        self.left_out.add("photos without a row", [photo.name for photo in self.photos if photo not in listed])

        table = table.only(list(first.values()))
        times = time_columns(table, self.options, taken=[file, self.label, self.camera])
        moments = self._times(table, times) if times.columns else [None] * len(first)
        for photo, camera, moment in zip(first, self._cameras(table), moments, strict=True):
            photo.camera = camera
            moment = moment and in_zone(moment, self.options.zone())
            if moment and (isinstance(moment, datetime) or not photo.time or day_of(photo.time) != moment):
                photo.time = moment  # a bare date says less than the photo's own time on that day
        return table, {photo: row for row, photo in enumerate(first)}, times

    def join_log(self, table: Table) -> tuple[Table, dict[Photo, int], TimeColumns]:
        times = time_columns(table, self.options, taken=[self.label, self.camera])
        if not times.columns:
            raise InputError(
                f"{table.path}: no column names any of the photos or tells the time; "
                f"give --file-column or --time-column. The columns are {table.header}"
            )
        rows = len(table.lines)
        table = table.only([row for row, cell in enumerate(table.cells(times.columns[0])) if _DIGIT.search(cell)])
        labels = self._labels(table)
        # A camera whose sensor was off throughout must not be given another's readings.
        logged = set() if self.camera is None else set(filter(None, table.cells(self.camera)))
        table, labels = table.only([row for row, label in enumerate(labels) if label]), list(filter(None, labels))
        cameras, moments, zone = self._cameras(table), self._times(table, times), self.options.zone()
        readings = {
            row: (camera, in_zone(moment, zone), label)
            for row, (camera, moment, label) in enumerate(zip(cameras, moments, labels, strict=True))
            if isinstance(moment, datetime) and label
        }
        if not readings:
            raise InputError(
                f"{table.path}: {times.describe(table)} gives no time of day; give --time-column DATE,TIME"
            )
        if len(readings) < rows:
            self.left_out.note(f"{rows - len(readings):,} of the log's {rows:,} rows hold no reading or no time.")
        camera_of = self._logged_cameras(table, logged, {camera for camera, _, _ in readings.values()})
        row_of = match_by_time(table.path, camera_of, readings, parse_duration(self.options.max_gap), self.left_out)
        for photo, row in row_of.items():
            photo.camera, _, photo.label = readings[row]
        return table.only(list(row_of.values())), {photo: row for row, photo in enumerate(row_of)}, times

    def _named_photos(self, table: Table, file: int, finder: PhotoFinder) -> dict[int, Photo]:
        """The photo of each row that names one. Where cameras number their frames alike, the row's camera tells."""
        cameras = [""] * len(table.lines) if self.camera is None else table.cells(self.camera)
        camera_of = match_cameras(self.root, self.photos, filter(None, cameras))
        named = {}
        for row, (name, found) in enumerate(zip(table.cells(file), finder.find(table.cells(file)), strict=True)):
            if cameras[row] and not (len(found) == 1 and re.search(r"[/\\]", name) and found[0].folders):
                found = [p for p in found if camera_key(camera_of.get(p, cameras[row])) == camera_key(cameras[row])]
            if len(found) > 1:
                raise InputError(
                    f"{table.where([row])}: {name} may be {found[0].name} or {found[1].name}; give its path"
                )
            if found:
                named[row] = found[0]
        return named

    def _logged_cameras(self, table: Table, logged: set[str], working: set[str | None]) -> dict[Photo, str | None]:
        """The camera whose readings each photo takes. A log of one sensor serves every photo, unless paths name it."""
        named = match_cameras(self.root, self.photos, logged)
        if not named and len(set(map(camera_key, logged))) <= 1:
            return dict.fromkeys(self.photos, working.pop())
        by_key = {camera_key(camera): camera for camera in working if camera}
        matched = {photo: by_key[camera_key(name)] for photo, name in named.items() if camera_key(name) in by_key}
        if not matched:
            raise InputError(
                f"{table.path}: has readings for {name_some(sorted(by_key.values()))} of its cameras, but no "
                "photo's folder or name tells of one; put each camera's photos in a folder of that name"
            )
        self.left_out.add("photos of no camera in the log", [p.name for p in self.photos if p not in matched])
        return dict(matched)

    def _labels(self, table: Table) -> list[Label | None]:
        if wide := [row for row, line in enumerate(table.lines) if any(line.cells[len(table.header) :])]:
            raise InputError(f"{table.where(wide[:1])}: has more cells than the header; is a comma unquoted?")
        if self.metric:
            return read_visibility(table, self.label, self.unit, self.options, self.left_out.note)
        return read_levels(table, self.label, self.options, self.left_out.note)

    def _cameras(self, table: Table) -> Sequence[str | None]:
        return [None] * len(table.lines) if self.camera is None else read_cameras(table, self.camera)

    def _times(self, table: Table, times: TimeColumns) -> list[Moment | None]:
        days = {day_of(photo.time) for photo in self.photos if photo.time}
        return read_times(table, times, self.options.date_order, days, self.left_out.note)
