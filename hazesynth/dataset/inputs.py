"""The files that a build reads, as they stood when it began."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ..errors import InputError, name_some
from .layout import digest

Stamp = tuple[int, int, int] | None


class Inputs:
    """Make one before reading any of the files.

    `location` is the source as the user named it. `frames` lists the files of each frame, by its number, and those
    of `files` that belong to no frame count for all.
    """

    def __init__(self, location: Path, frames: Sequence[Sequence[Path]] = (), files: Iterable[Path] = ()) -> None:
        self.location = str(location.resolve())
        self._frames = frames
        self._stamps = {path: _stamp(path) for frame in frames for path in frame}
        shared = {path: _stamp(path) for path in files if path not in self._stamps}
        self._stamps |= shared
        self._shared = digest(list(shared.values()))
        self.modified_ns = max((stamp[1] for stamp in self._stamps.values() if stamp), default=0)

    def state_of(self, frames: Iterable[int]) -> str:
        """A hash that changes whenever a file behind one of these frames does."""
        own = [self._stamps[path] for frame in frames for path in self._frames[frame]] if self._frames else []
        return digest([self._shared, own])

    def refuse_changes(self) -> None:
        if changed := [path for path, stamp in self._stamps.items() if _stamp(path) != stamp]:
            raise InputError(
                f"files of the source changed during the build: {name_some(changed, 3)}; "
                "run the same command again, which makes their samples anew"
            )


def _stamp(path: Path) -> Stamp:
    """The time of the last change of status also betrays a copy that kept its size and date."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
