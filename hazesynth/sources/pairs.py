"""A source whose frames are image files, each with a depth file."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._io.images import IMAGE_SUFFIXES, read_image
from ..dataset.layout import digest
from ..errors import InputError, name_some
from ..fog.geometry import Intrinsics
from .base import Frame, Source, thinned
from .depth_files import DepthEncoding, read_depth_file
from .holes import fill_depth


class Pair(NamedTuple):
    image: Path
    depth: Path
    intrinsics: Intrinsics | None = None
    baseline: float = 0.0


class PairedSource(Source):
    def __init__(self, kind: str, folder: Path, pairs: list[Pair], encoding: DepthEncoding, notes: list[str]) -> None:
        self.kind, self.path, self.notes = kind, folder, notes
        self.names = [pair.image.relative_to(folder).as_posix() for pair in pairs]
        self._pairs = [pair._replace(image=pair.image.absolute(), depth=pair.depth.absolute()) for pair in pairs]
        self.files = [path for pair in self._pairs for path in pair[:2]]
        self._encoding = encoding
        self.public_groups = kind != "folder"
        if encoding.unit in ("relative", "inverse"):
            self.unit = "relative" if encoding.unit == "relative" else "assumed metres"

    def describe(self) -> dict[str, Any]:
        cameras = {(pair.intrinsics, pair.baseline) for pair in self._pairs if pair.intrinsics}
        return super().describe() | ({"cameras": digest(sorted(cameras))} if cameras else {})

    def read(self, index: int) -> Frame:
        pair = self._pairs[index]
        image, depth = read_image(pair.image), self._measured_depth(pair)
        return Frame(
            image,
            fill_depth(image, depth, sky=True if self.unit == "relative" else None, name=pair.depth),
            pair.intrinsics,
        )

    def sample_depth(self, index: int) -> np.ndarray:
        depth = thinned(self._measured_depth(self._pairs[index]))
        measured = depth[depth > 0]
        return measured if measured.size else super().sample_depth(index)

    def image_files(self, index: int) -> list[Path]:
        return [path for path in self._pairs[index][:2] if path.suffix.lower() in IMAGE_SUFFIXES]

    def _measured_depth(self, pair: Pair) -> np.ndarray:
        baseline_fx = pair.baseline * pair.intrinsics.fx if pair.intrinsics else 0.0
        return self._encoding.decode(read_depth_file(pair.depth), baseline_fx)


def pair_by_key(
    folder: Path, images: Sequence[Path], depths: Sequence[Path], key: Callable[[Path], Hashable]
) -> tuple[list[Pair], list[str]]:
    """The images that have a depth file of the same key, and notes on the files that have no partner."""
    image_of, depth_of = _by_key(images, key), _by_key(depths, key)
    pairs = [Pair(image, depth_of[name]) for name, image in image_of.items() if name in depth_of]
    if not pairs:
        raise InputError(
            f"{folder}: no image has a depth file of its name ({len(images)} images, {len(depths)} depth files); "
            "lay them out as rgb/NAME.jpg and depth/NAME.png, or give --depth-folder"
        )
    lonely = {
        "images without depth": [path.name for name, path in image_of.items() if name not in depth_of],
        "depth files without an image": [path.name for name, path in depth_of.items() if name not in image_of],
    }
    return pairs, [f"Left out {what}: {name_some(names)}." for what, names in lonely.items() if names]


def _by_key(paths: Iterable[Path], key: Callable[[Path], Hashable]) -> dict[Hashable, Path]:
    found: dict[Hashable, Path] = {}
    for path in paths:
        if (first := found.setdefault(key(path), path)) != path:
            raise InputError(f"{first} and {path} both claim one frame; remove or rename one of them")
    return found
