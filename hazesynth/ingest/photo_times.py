"""When a photo was taken, from its name or its EXIF."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from PIL import ExifTags

from .._io.files import StrPath
from .._io.images import EXIF_ERRORS, opened_image
from .._runtime.parallel import map_in_order
from ..errors import InputError
from .times import Moment, day_of, parse_times

_YEAR = r"(?:19|20)\d\d"
_DATE = (
    rf"{_YEAR}(?P<mark>[-_./]?)[01]\d(?P=mark)[0-3]\d|\d\d(?P<dash>[-_.])\d\d(?P=dash){_YEAR}"
    r"|\d\d-\d\d-\d\d(?=[_ T]\d\d[-.:]?\d\d)"
)
_CLOCK = r"\d\d(?P<colon>[-_.:h/]?)\d\d(?:(?:(?P=colon)|m)\d\d)?(?:[ _]?[AP]M|Z|UTC|\+\d\d:?\d\d)?"
_IN_NAME = re.compile(
    rf"(?<!\d)(?P<date>{_DATE})(?:(?P<between>[-_ T./]{{0,3}}| at )(?P<clock>{_CLOCK})(?:(?<=\d{{6}})\d{{3}})?)?(?!\d)"
    r"|(?<![^\W_])(?P<epoch>1[2-9]\d{8})(?:\d{3}){0,3}(?![^\W_])"
)
_BATCH = 64
_DATED_FOLDERS = 4  # as in 2020/02/01/08/00.jpg


def photo_time(path: StrPath) -> datetime | None:
    """When a photo was taken, from its name or else its EXIF; None if neither tells the time of day.

    Names such as cam_20200201_0800.jpg, 2020-02-01-08-00-30.png, 2020/02/01/0800.jpg and 1580544000.jpg are read.
    The result has a zone only if the name or the EXIF gives one. For many photos, use `photo_times`.
    """
    moment = photo_times([Path(path)])[0]
    return moment if isinstance(moment, datetime) else None


def photo_times(paths: Sequence[Path], order: str | None = None, root: Path | None = None) -> list[Moment | None]:
    """`photo_time` of each path, or only the day where no more is known.

    Names of one pattern are read together, which tells a counter from a clock, and 09-10-2015 from 10-09-2015.
    `order` is "dmy" or "mdy", for names that leave it open. A folder alone dates its photos only if it is below `root`.
    """
    alike: dict[str, dict[Path, re.Match[str]]] = defaultdict(dict)
    for path in paths:
        if found := _find_time(path, path.relative_to(root).parts[:-1] if root else ()):
            alike[re.sub(r"\d", "0", found[0])][path] = found
    named: dict[Path, Moment | None] = {}
    for matches in alike.values():
        with suppress(InputError):  # an open order of day and month is no time
            named.update(zip(matches, _read_alike(list(matches.values()), order), strict=True))
    untimed = [path for path in paths if not isinstance(named.get(path), datetime)]
    for path, moment in zip(untimed, map_in_order(_exif_time, untimed, batch=_BATCH, forkable=True), strict=True):
        named[path] = moment or named.get(path)
    return [named[path] for path in paths]


def name_has_time(name: str) -> bool:
    """Whether a photo's name, with any folders before it, holds a date."""
    return _IN_NAME.search(name) is not None


def around_time(stem: str) -> tuple[str, str]:
    """The text before and after the time in a name, which often names the camera, as in north_20200201_0800."""
    found = _IN_NAME.search(stem)
    return (stem[: found.start()].strip(" _-."), stem[found.end() :]) if found else ("", "")


def _find_time(path: Path, own_folders: Sequence[str]) -> re.Match[str] | None:
    """The time in the name, or else the nearest that its folders begin. A folder higher up may date only a backup."""
    if found := _IN_NAME.search(path.name):
        return found
    parts = path.absolute().parts
    for folders in range(1, _DATED_FOLDERS + 1):
        found = _IN_NAME.search(text := "/".join(parts[-1 - folders :]))
        if found and found["date"] and (folders <= len(own_folders) or found.end() > text.rindex("/")):
            return found
    return None


def _read_alike(matches: list[re.Match[str]], order: str | None) -> list[Moment | None]:
    days, _ = parse_times([found["date"] or found["epoch"] for found in matches], "names", order=order)
    if not matches[0]["clock"]:
        return days
    clocks = [found["clock"].replace("_P", "P").replace("_A", "A") for found in matches]
    moments, _ = parse_times([f"{day} {clock}" for day, clock in zip(days, clocks, strict=True)], "names")
    has_no_such_time = any(day and not moment for day, moment in zip(days, moments, strict=True))
    counts_up = matches[0]["between"] == "/" and all(c.isdigit() and int(c) <= len(set(clocks)) for c in clocks)
    return [day and day_of(day) for day in days] if has_no_such_time or counts_up else moments


def _exif_time(path: Path) -> datetime | None:
    try:
        with opened_image(path, path) as image:
            if image.format == "PNG" and "exif" not in image.info:  # looking further would decode it
                return None
            exif = image.getexif()
            tags = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
    except EXIF_ERRORS:
        return None
    # DateTime is when the file was last changed, which for a webcam's frame is when it was taken.
    for kind in "Original", "Digitized", "":
        text, offset = (
            str(tags.get(ExifTags.Base[tag + kind], "")).strip("\0 :") for tag in ("DateTime", "OffsetTime")
        )
        if isinstance(moment := parse_times([text + offset], path, order="ymd")[0][0], datetime):
            return moment
    return None
