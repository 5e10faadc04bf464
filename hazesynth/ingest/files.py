"""The photos in a folder, and which of them decode."""

from collections.abc import Collection, Sequence
from datetime import datetime
from pathlib import Path

from .._io.images import IMAGE_SUFFIXES, check_image, walk_folder
from .._runtime.parallel import Progress, Workers, map_in_order
from ..dataset.identity import content_id
from ..dataset.splits import side_named
from ..errors import InputError
from .durations import parse_duration
from .folders import undated
from .options import LabelOptions
from .photo import LeftOut, Photo
from .photo_times import photo_times
from .times import in_zone

_THUMBNAILS = {"thumb", "thumbs", "thumbnail", "thumbnails"}
_BATCH = 16


def find_photos(root: Path, own: Collection[Path], options: LabelOptions, left_out: LeftOut) -> list[Photo]:
    """The photos below `root`, with what their paths and EXIF tell. `own` are the table and the output."""
    files, passed_over = walk_folder(root)
    skipped, place = len(root.parts), root.resolve()
    own_parts = [path.parts[len(place.parts) :] for path in map(Path.resolve, own) if place in path.parents]

    def names(paths: Sequence[Path]) -> list[str]:
        below = (path.parts[skipped:] for path in paths)
        return ["/".join(parts) for parts in below if not any(parts[: len(start)] == start for start in own_parts)]

    images = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
    thumbnails = {path for path in images if not _THUMBNAILS.isdisjoint(map(str.lower, path.parts[skipped:-1]))}
    left_out.add("hidden files, systems' folders and broken links", names(passed_over))
    left_out.add("files of other kinds", names([path for path in files if path.suffix.lower() not in IMAGE_SUFFIXES]))
    left_out.add("thumbnails", names([path for path in images if path in thumbnails]))
    images = [path for path in images if path not in thumbnails]
    if not images:
        raise InputError(f"{root}: holds no images ({', '.join(sorted(IMAGE_SUFFIXES))})")

    photos, zone, offset = [], options.zone(), parse_duration(options.clock_offset)
    for path, time in zip(images, photo_times(images, options.date_order, root), strict=True):
        *folders, _ = parts = path.parts[skipped:]
        side = next(filter(None, map(side_named, folders)), None)
        time = in_zone(time + offset, zone) if isinstance(time, datetime) else time
        photos.append(Photo(path, "/".join(parts), undated(folders), side, time))
    return photos


def sound_photos(photos: Sequence[Photo], left_out: LeftOut, workers: Workers, progress: Progress) -> list[Photo]:
    """The photos that decode, each with its `frame_id`."""
    local = workers if isinstance(workers, int) else None
    checked = map_in_order(
        _check, photos, workers=local, stage="Checking", progress=progress, batch=_BATCH, forkable=True
    )
    damage = []
    for photo, (frame_id, reason) in zip(photos, checked, strict=True):
        photo.frame_id = frame_id
        if reason:
            damage.append(reason)
    if len(damage) == len(photos):
        raise InputError(f"none of the labelled photos can be used; {damage[0]}")
    left_out.add("unusable files", damage)
    return [photo for photo in photos if photo.frame_id]


def _check(photo: Photo) -> tuple[str, str]:
    """The photo's `frame_id`, or else why it is unusable."""
    try:
        check_image(data := photo.path.read_bytes(), photo.name)
    except InputError as error:
        return "", str(error)
    except OSError as error:
        return "", f"{photo.name}: {error.strerror}"
    return content_id(data), ""
