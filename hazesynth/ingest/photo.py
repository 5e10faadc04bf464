"""What is known of each photo, and the record of what was left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .._io.files import write_file
from .._io.tables import csv_text
from .._runtime.parallel import Note
from ..dataset.layout import Row
from ..errors import name_some
from .times import Moment

_MOST_NAMES = 20


class Label(NamedTuple):
    """A visibility in metres, or a level. With a `bound` of "<" or ">", the truth lies on that side of it."""

    value: float
    bound: str | None = None


_NO_LABEL = Label(0)


@dataclass(eq=False)
class Photo:
    path: Path
    name: str  # its path below the imported folder
    folders: tuple[str, ...]  # those on that path which may name a place
    side: str | None  # train, val or test, where the user has chosen
    time: Moment | None
    label: Label = _NO_LABEL
    camera: str | None = None
    day: str | None = None  # from a column that numbers days without dating them
    frame_id: str = ""
    columns: Row = field(default_factory=dict)  # the rest of its row in the table


@dataclass
class Labelled:
    """The photos that have a label, which is in metres if `metric`."""

    photos: list[Photo]
    metric: bool
    by_folder: bool = False
    guessed_days: str | None = None  # the column that gave the days, unless the user named it


@dataclass
class LeftOut:
    """Tells the user what is left out, and keeps every name."""

    note: Note
    names: dict[str, Sequence[str]] = field(default_factory=dict)  # by reason

    def add(self, what: str, names: Sequence[str]) -> None:
        if names:
            self.note(f"Left out {what}: {name_some(names, _MOST_NAMES)}.")
            self.names[what] = names

    def name_the_rest(self, folder: Path) -> None:
        """List everything in a file, if there were more names than a note shows."""
        if any(len(names) > _MOST_NAMES for names in self.names.values()):
            rows = ({"name": name, "reason": what} for what, names in self.names.items() for name in names)
            write_file(path := folder / "left-out.csv", csv_text(["name", "reason"], rows).encode(errors="replace"))
            self.note(f"All that was left out is named in {path}.")
