"""NYU-Depth V2's labelled frames (Silberman, Hoiem, Kohli and Fergus, 2012)."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from deflate import DeflateError

from .._io.images import MAX_PIXELS
from ..dataset.identity import content_id
from ..errors import InputError
from ..fog.geometry import Intrinsics
from ..fog.holes import fill_holes
from .base import Frame, Source
from .matfile import FrameStack, open_mat, read_strings

_WIDTH, _HEIGHT = 640, 480
_CROP_COLUMNS, _CROP_ROWS = (40, 601), (44, 471)  # the official crop, which removes the white border
_CAMERA = Intrinsics(518.8579, 519.4696, 325.5824, 253.7362)
# Shares of the cropped width. On NYU, these five strips give a median that correlates 0.98 with the true one.
_PLANNING_STRIPS = (0.08, 0.31, 0.49, 0.66, 0.9)
_ID_COLUMNS = slice(294, 302)  # their red starts a chunk of the official file, so little need be inflated
_MAX_FRAMES = 1_000_000


class NyuSource(Source):
    kind = "nyu"
    public_groups = True

    def __init__(self, path: Path, *, raw_depth: bool = False) -> None:
        self.path, self.files = path, [path.resolve()]
        self._depth_name = "rawDepths" if raw_depth else "depths"
        self._open()
        count, _, width, height = self._images.shape
        self.names = [f"{index:04d}" for index in range(count)]
        with self._reading("the room names"):
            self.groups = read_strings(self._mat["scenes"]) if "scenes" in self._mat else []
        if self.groups and len(self.groups) != count:
            raise InputError(f"{path}: names {len(self.groups)} scenes for {count} frames")
        self._columns, self._rows, self._intrinsics = slice(0, width), slice(0, height), None
        if width * _HEIGHT == height * _WIDTH:  # whole frames, though perhaps scaled
            scale = width / _WIDTH
            self._columns, self._rows = (slice(*(round(scale * e) for e in c)) for c in (_CROP_COLUMNS, _CROP_ROWS))
            fx, fy, cx, cy = (scale * value for value in _CAMERA)
            self._intrinsics = Intrinsics(fx, fy, cx - self._columns.start, cy - self._rows.start)

    def _open(self) -> None:
        self._mat = open_mat(self.path, ["images", self._depth_name, "scenes"])
        with self._reading("the list of variables"):
            images, depths = self._mat.get("images"), self._mat.get(self._depth_name)
        for name, array in ("images", images), (self._depth_name, depths):
            if not hasattr(array, "shape"):
                raise InputError(f"{self.path}: has no `{name}`, so it is not nyu_depth_v2_labeled.mat")
        if images.ndim != 4 or images.shape[1] != 3 or images.dtype != np.uint8 or not images.size:
            raise InputError(f"{self.path}: `images` must be uint8, height × width × 3 × frames in MATLAB's order")
        if depths.shape != (len(images), *images.shape[2:]) or depths.dtype.kind != "f":
            raise InputError(
                f"{self.path}: `{self._depth_name}` is {depths.dtype} {depths.shape[::-1]}, "
                f"but must be floating-point metres that fit `images` {images.shape[::-1]}"
            )
        if len(images) > _MAX_FRAMES or depths.shape[1] * depths.shape[2] > MAX_PIXELS:
            raise InputError(f"{self.path}: past the limit of {_MAX_FRAMES:,} frames of {MAX_PIXELS:,} pixels")
        self._images, self._depths = FrameStack(images), FrameStack(depths)

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name not in ("_mat", "_images", "_depths")}
        return state | {"path": self.files[0]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._open()

    def read(self, index: int) -> Frame:
        with self._reading(f"frame {index}"):
            planes = self._images.read(index, self._columns, self._rows)
            depth = self._depths.read(index, self._columns, self._rows)
        image = cv2.merge([cv2.transpose(plane) for plane in planes])
        depth = cv2.transpose(depth.astype(np.float32, copy=False))
        depth = fill_holes(image, depth, sky=False, name=f"{self.path}: frame {index}")
        return Frame(image, depth, self._intrinsics)

    def frame_id(self, index: int) -> str:
        columns = _ID_COLUMNS if self._images.shape[2] == _WIDTH else self._columns
        with self._reading(f"frame {index}"):
            return content_id(self._images.read_first_channel(index, columns).tobytes())

    def sample_depth(self, index: int) -> np.ndarray:
        first, stop = self._columns.start, self._columns.stop
        strip = self._depths.strip_width
        if not strip:
            return super().sample_depth(index)
        lefts = [int(first + share * (stop - first)) // strip * strip for share in _PLANNING_STRIPS]
        windows = [slice(max(left, first), min(left + strip, stop)) for left in lefts]
        with self._reading(f"frame {index}"):
            depth = np.concatenate([self._depths.read(index, window, self._rows)[::8, ::4] for window in windows])
        measured = depth[depth > 0]
        return measured if measured.size else super().sample_depth(index)

    @contextmanager
    def _reading(self, what: str) -> Iterator[None]:
        try:
            yield
        except (
            OSError,
            RuntimeError,
            ValueError,
            KeyError,
            TypeError,
            AttributeError,
            DeflateError,
            zlib.error,
        ) as error:
            raise InputError(f"{self.path}: {what} cannot be read; the file is damaged ({error})") from error


def read_official_split(path: Path, frame_count: int) -> tuple[np.ndarray, np.ndarray]:
    """The training and the test frames that splits.mat lists."""
    names = ["trainNdxs", "testNdxs"]
    mat = open_mat(path, names)
    if not all(name in mat and mat[name].dtype.kind in "fiu" for name in names):
        raise InputError(f"{path}: has no `trainNdxs` and `testNdxs`, so it is not NYU's splits.mat")
    train, test = (np.asarray(mat[name]).ravel().astype(np.int64) - 1 for name in names)
    if not np.array_equal(np.sort(np.concatenate([train, test])), np.arange(frame_count)):
        raise InputError(
            f"{path}: splits {len(train) + len(test)} frames, but the source has {frame_count}; "
            "the official split needs the full file"
        )
    return train, test
