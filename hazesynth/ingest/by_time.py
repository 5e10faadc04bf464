"""Joining a sensor's log to photos by time."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ..errors import InputError
from .durations import format_duration
from .photo import Label, LeftOut, Photo


def match_by_time(
    log: Path,
    photos: dict[Photo, str | None],
    readings: dict[int, tuple[str | None, datetime, Label]],
    max_gap: timedelta,
    left_out: LeftOut,
) -> dict[Photo, int]:
    """The row of each photo's nearest reading, if there is one within `max_gap`. Of two as near, the earlier.

    `photos` gives each photo's camera, and `readings` each row's camera, time and label. Times are compared as
    instants if all have a zone, and otherwise as their clocks show them.
    """
    taken = {photo: photo.time for photo in photos if isinstance(photo.time, datetime)}
    if not taken:
        raise InputError(
            f"{log}: no column names any of the photos, and no photo has a time of day in its name or EXIF, "
            f"such as {next(iter(photos)).name}; give --file-column, or --date-order if names begin with the day"
        )
    left_out.add("photos with no time in their name or EXIF", [photo.name for photo in photos if photo not in taken])
    zoned = _have_zones([time for _, time, _ in readings.values()], list(taken.values()), left_out)

    def plain(time: datetime) -> datetime:
        """Times of one zone compare as they are, and `replace` is slow."""
        if zoned:
            return time.astimezone(UTC)
        return time.replace(tzinfo=None) if time.tzinfo else time

    rows_at: dict[str | None, dict[datetime, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, (camera, time, _) in readings.items():
        rows_at[camera][plain(time)].append(row)
    times_of = {camera: sorted(rows) for camera, rows in rows_at.items()}

    matched, gaps, too_far, clashing = {}, [], [], []
    for photo, time in taken.items():
        times, time = times_of[photos[photo]], plain(time)
        place = bisect_left(times, time)
        gap, nearest = min((abs(near - time), near) for near in times[max(place - 1, 0) : place + 1])
        rows = rows_at[photos[photo]][nearest]
        if gap > max_gap:
            too_far.append((gap, photo.name))
        elif len({readings[row][2] for row in rows}) > 1:  # as in the hour that repeats when clocks go back
            clashing.append(photo.name)
        else:
            matched[photo] = rows[0]
            gaps.append(gap)
            photo.columns["reading_gap_s"] = round(gap.total_seconds())

    if len(clashing) > len(matched):
        raise InputError(
            f"{log}: has different readings for one time; if it holds several sensors, give --group-column"
        )
    if not matched:
        raise InputError(
            f"{log}: no photo has a reading within {format_duration(max_gap)}, and the nearest is "
            f"{format_duration(min(too_far)[0])} away. The photos are from {_span(list(map(plain, taken.values())))}, "
            f"and the readings from {_span([time for times in times_of.values() for time in times])}; "
            "give --clock-offset, --time-zone or --max-gap"
        )
    left_out.note(
        f"Matched {len(matched):,} of {len(photos):,} photos to a reading by time: the gap is "
        f"{format_duration(sorted(gaps)[len(gaps) // 2])} at the median, and {format_duration(max(gaps))} at most."
    )
    left_out.add(f"photos with no reading within {format_duration(max_gap)} (--max-gap)", [name for _, name in too_far])
    left_out.add("photos whose time has two different readings", clashing)
    return matched


def _have_zones(log: Sequence[datetime], photos: Sequence[datetime], left_out: LeftOut) -> bool:
    """Whether every time has a zone. If only some do, the user is told what is assumed."""
    has_zone = {time.tzinfo is not None for time in (*log, *photos)}
    if len(has_zone) > 1:
        zone = next(time for time in (*log, *photos) if time.tzinfo).strftime("UTC%z").removesuffix("+0000")
        known, other = ("log", "photos") if log[0].tzinfo else ("photos", "log")
        left_out.note(
            f"The times of the {known} are in {zone}, and those of the {other} are taken to be so too; "
            "if not, give --time-zone or --clock-offset."
        )
    return has_zone == {True}


def _span(times: Sequence[datetime]) -> str:
    return f"{min(times):%Y-%m-%d %H:%M} to {max(times):%Y-%m-%d %H:%M}"
