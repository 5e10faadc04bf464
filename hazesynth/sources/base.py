"""What every source of frames offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from .._io.fingerprints import fingerprint
from ..dataset.identity import content_id
from ..fog.geometry import Intrinsics


class Frame(NamedTuple):
    """A clear image with its depth."""

    image: np.ndarray  # RGB uint8, H×W×3
    depth: np.ndarray | None  # float32 metres, H×W, without holes; sky is infinite
    intrinsics: Intrinsics | None = None


class Source(ABC):
    """Frames, read lazily and safely from several threads.

    A subclass sets `names`, one for each frame, and defines `read`; the rest is optional. Pass an instance to
    `open_source` or `make_dataset`. They fill the holes in its depth, and group its frames by the folders in their
    names unless it sets `groups`.

    >>> class Wall(Source):
    ...     names = ["near", "far"]
    ...     def read(self, index):
    ...         return Frame(np.zeros((48, 64, 3), np.uint8), np.full((48, 64), 10.0 + 20 * index))
    >>> len(Wall())
    2
    """

    names: Sequence[str]
    kind: str = "custom"
    path: Path = Path("custom source")  # what messages call it
    groups: Sequence[str] = ()  # frames that show one place share a group; empty if the source has lost them
    files: Sequence[Path] = ()  # watched for changes during a build
    unit: Literal["metres", "assumed metres", "relative"] | None = "metres"
    in_blocks = False  # the groups are merely runs of consecutive frames
    notes: Sequence[str] = ()  # for the user: how the source was read, and what was left out
    given_splits: Sequence[str | None] = ()  # each frame's "train", "val" or "test", if the user's folders say
    public_groups = False  # the groups' names mean the same in every copy, as those of a published set do

    def __len__(self) -> int:
        return len(self.names)

    @abstractmethod
    def read(self, index: int) -> Frame:
        """The frame called `names[index]`."""

    @cached_property
    def moments(self) -> list[int]:
        """A number that rises with the frames' order, and is equal for stereo partners and variants of a view."""
        return list(range(len(self)))

    def frame_id(self, index: int) -> str:
        """A hash of the clear frame's content, the same whatever its name, folder or neighbours."""
        files = self.image_files(index)
        return content_id(files[0].read_bytes() if files else np.asarray(self.read(index)[0]).tobytes())

    def origin(self, index: int) -> str:
        """What tells a frame's group from a group of the same name in an unrelated source."""
        if self.public_groups or not self.groups:
            return self.kind
        group = self.groups[index]
        if group not in self._origins:
            self._origins[group] = self.frame_id(self._first_frames[group])
        return self._origins[group]

    @cached_property
    def _origins(self) -> dict[str, str]:
        return {}

    @cached_property
    def _first_frames(self) -> dict[str, int]:
        return {group: index for index, group in reversed(list(enumerate(self.groups)))}

    def sample_depth(self, index: int) -> np.ndarray:
        """Some of a frame's depths, spread over it: enough to plan from."""
        depth = self.read(index).depth
        assert depth is not None
        return thinned(depth)

    def image_files(self, index: int) -> list[Path]:
        """The frame's own picture files, which can be checked for damage before a long build."""
        return []

    def frame_files(self, index: int) -> list[Path]:
        """All of `files` that the frame is read from."""
        return self.image_files(index)

    def describe(self) -> dict[str, Any]:
        """The source's entry in a manifest."""
        return {"kind": self.kind, "frames": len(self), "fingerprint": fingerprint(self.files, self.names)}


def thinned(depth: np.ndarray) -> np.ndarray:
    """A grid of a few thousand of a map's values."""
    step = max(1, min(depth.shape) // 50)
    return depth[::step, ::step]
