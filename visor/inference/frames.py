"""From what a user names to shrunk frames, each with its file and its time."""

import os
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime, timedelta
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hazesynth._io.files import StrPath
from hazesynth._io.images import IMAGE_SUFFIXES, find_files, find_images, read_image
from hazesynth._runtime.parallel import Progress, map_in_order
from hazesynth.errors import InputError
from hazesynth.ingest.photo_times import photo_time, photo_times

from ..data.pixels import PixelFormat
from .video import VIDEO_SUFFIXES, is_video, read_video

ImageSource = StrPath | np.ndarray
OnError = Callable[[Exception], None] | None
_Source = Path | np.ndarray

STAGE = "Predicting"


class Frame(NamedTuple):
    """Where and when an image is from."""

    file: Path | None
    time: date | None
    seconds: float | None = None  # into a video


def find_sources(images: ImageSource | Iterable[ImageSource]) -> list[_Source]:
    """The arrays and files given, and the images and videos in and below each folder."""
    single = isinstance(images, str | os.PathLike) or (isinstance(images, np.ndarray) and images.ndim < 4)
    sources: list[_Source] = []
    for image in [images] if single else images:  # type: ignore[union-attr]
        if not isinstance(image, str | os.PathLike):
            sources.append(_checked(image))
        elif Path(image).is_dir() and (files := find_files(Path(image), (*IMAGE_SUFFIXES, *VIDEO_SUFFIXES))):
            sources += files
        else:
            sources += find_images([image])
    return sources


def shrunk_frames(
    sources: list[_Source], pixels: PixelFormat, every: float, on_error: OnError, progress: Progress
) -> Iterator[tuple[Frame, np.ndarray]]:
    """In order, and never far ahead of the caller. What cannot be read raises, or is passed to `on_error`."""

    def report(error: Exception) -> None:
        if on_error is None:
            raise error
        on_error(error)

    def still(source: _Source) -> tuple[Frame, np.ndarray] | None:
        if isinstance(source, np.ndarray):
            return Frame(None, None), pixels.shrink(source)
        try:
            return Frame(source, times[source]), pixels.shrink(read_image(source))
        except (InputError, OSError) as error:
            report(error)
            return None

    def video(path: Path) -> Iterator[tuple[Frame, np.ndarray]]:
        start: datetime | None = photo_time(path)
        try:
            for seconds, image in read_video(path, every, progress):
                yield Frame(path, start and start + timedelta(seconds=seconds), seconds), pixels.shrink(image)
        except InputError as error:
            report(error)

    photos = [source for source in sources if isinstance(source, Path) and not is_video(source)]
    times = dict(zip(photos, photo_times(photos), strict=True))
    for path, run in groupby(sources, lambda source: source if isinstance(source, Path) and is_video(source) else None):
        if isinstance(path, Path):
            yield from video(path)
        else:
            yield from filter(None, map_in_order(still, list(run), stage=STAGE, progress=progress))


def _checked(image: object) -> np.ndarray:
    if isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.shape[2:] == (3,) and image.size:
        return image
    found = f"{image.dtype} of shape {image.shape}" if isinstance(image, np.ndarray) else type(image).__name__
    raise InputError(f"an image must be a path or an RGB uint8 array of H×W×3, not {found}")
