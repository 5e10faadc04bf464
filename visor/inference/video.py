"""Frames from a video file, one at a time."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hazesynth._runtime.parallel import Progress
from hazesynth.errors import InputError

VIDEO_SUFFIXES = (
    *(".3gp", ".asf", ".avi", ".flv", ".h264", ".h265", ".m2ts", ".m4v", ".mjpeg", ".mjpg"),
    *(".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".ts", ".webm", ".wmv"),
)
_USUAL_RATE = 25.0  # FFmpeg's, for a stream that states none
_SLACK_SECONDS, _SLACK_FRAMES = 0.5, 3  # a file's stated length may include a little more sound than picture


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def read_video(path: Path, every: float, progress: Progress) -> Iterator[tuple[float, np.ndarray]]:
    """The first frame of each `every` seconds (0: every frame), as its seconds into the video and its RGB pixels.

    A video that ends before its stated length raises `InputError`, after the frames that it does have.
    """
    import cv2

    capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)  # a relative name could be taken for a URL
    try:
        rate = capture.get(cv2.CAP_PROP_FPS)
        rate = rate if rate > 0 else _USUAL_RATE
        stated_count = capture.get(cv2.CAP_PROP_FRAME_COUNT)
        count, seconds, due = 0, -1 / rate, 0.0
        while capture.grab():
            stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            count, seconds = count + 1, stamp if stamp > seconds else seconds + 1 / rate  # raw streams have no stamps
            if (nudged := seconds + 1e-6) >= due:
                decoded, pixels = capture.retrieve()
                if not decoded:
                    raise InputError(f"{path}: damaged at {seconds:.1f} s")
                yield round(seconds, 3), cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
                due = (nudged // every + 1) * every if every else 0
            if count <= stated_count:
                progress("Reading video", count, int(stated_count))
    finally:
        capture.release()
    if not count:
        raise InputError(f"{path}: not a video that can be read; it may be damaged or cut short")
    length = stated_count / rate
    if count < stated_count and seconds < length - max(_SLACK_SECONDS, _SLACK_FRAMES / rate):
        raise InputError(f"{path}: cut short or damaged; it ends at {seconds:.1f} s of {length:.1f} s")
