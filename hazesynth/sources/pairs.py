"""A source whose frames are image files, each with a depth file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from .._io.images import IMAGE_SUFFIXES, read_image
from ..dataset.identity import content_id
from ..dataset.layout import digest
from ..errors import InputError
from ..fog.geometry import Intrinsics
from .array_files import ARCHIVE_SUFFIXES, read_image_array
from .base import Frame, Source, thinned
from .depth_files import TIFF_SUFFIXES, read_depth_file
from .encoding import NOT_METRIC, DepthEncoding
from .grouping import View, arrange, views_of
from .holes import fill_depth
from .speckle import find_speckle
from .upsampling import same_view


class Pair(NamedTuple):
    image: Path
    depth: Path
    intrinsics: Intrinsics | None = None
    baseline: float = 0.0  # metres
    disparity_offset: float = 0.0  # pixels
    mask: Path | None = None  # zero where the depth is not valid
    view: View | None = None  # unless the image's path tells it
    calibration: tuple[Path, ...] = ()  # the files without which the depth file cannot be read

    @property
    def files(self) -> list[Path]:
        return [self.image, self.depth, *filter(None, [self.mask]), *self.calibration]


class PairedSource(Source):
    """A layout whose depth needs more than decoding overrides `measured_depth`."""

    def __init__(
        self, kind: str, folder: Path, pairs: Sequence[Pair], encoding: DepthEncoding, notes: Sequence[str]
    ) -> None:
        self.kind, self.path, self.notes, self.encoding = kind, folder, notes, encoding
        names = [pair.image.relative_to(folder).as_posix() for pair in pairs]
        views = [pair.view or view for pair, view in zip(pairs, views_of(names), strict=True)]
        self.pairs = [_absolute(pairs[index]) for index in arrange(self, names, views)]
        self.files = [path for pair in self.pairs for path in pair.files]
        self.public_groups = all(pair.view for pair in pairs) and not self.in_blocks
        if encoding.unit in NOT_METRIC:
            self.unit = "relative" if encoding.unit == "relative" else "assumed metres"

    def describe(self) -> dict[str, Any]:
        cameras = {(pair.intrinsics, pair.baseline, pair.disparity_offset) for pair in self.pairs if pair.intrinsics}
        coding = {"depth_unit": self.encoding.unit, "depth_divisor": float(self.encoding.divisor)}
        return super().describe() | coding | ({"cameras": digest(sorted(cameras))} if cameras else {})

    def read(self, index: int) -> Frame:
        pair = self.pairs[index]
        image = read_frame_image(pair.image)
        depth = self.measured_depth(pair)
        if self.encoding.unit in NOT_METRIC:
            depth = _unsquashed(depth, image.shape)
        depth = fill_depth(image, depth, sky=True if self.unit == "relative" else None, name=pair.depth)
        return Frame(image, depth, pair.intrinsics)

    def measured_depth(self, pair: Pair) -> np.ndarray:
        """Float32 depth as the files give it, with its holes."""
        return decode_pair(pair, read_depth_file(pair.depth), self.encoding)

    def frame_id(self, index: int) -> str:
        return content_id(self.pairs[index].image.read_bytes())

    def sample_depth(self, index: int) -> np.ndarray:
        depth = self.measured_depth(self.pairs[index])
        if self.encoding.unit == "disparity" and not depth.min() > 0:  # or false matches would set the depth's range
            blank = np.zeros((*depth.shape, 3), np.uint8)
            depth.flat[find_speckle(blank, depth)[0]] = 0
        depth = thinned(depth)
        measured = depth[depth > 0]
        return measured if measured.size else super().sample_depth(index)

    def frame_files(self, index: int) -> list[Path]:
        return self.pairs[index].files

    def image_files(self, index: int) -> list[Path]:
        pair = self.pairs[index]
        # The check for damaged photos knows few of the TIFFs that hold depth.
        files = [pair.image] if pair.depth.suffix.lower() in TIFF_SUFFIXES else pair.files
        return [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]


def read_frame_image(path: Path) -> np.ndarray:
    if path.suffix.lower() in ARCHIVE_SUFFIXES:
        return read_image_array(path)
    return read_image(path)


def decode_pair(pair: Pair, stored: np.ndarray, encoding: DepthEncoding) -> np.ndarray:
    """Depth from the values in the pair's depth file. What its mask rules out is a hole."""
    baseline_fx = pair.baseline * pair.intrinsics.fx if pair.intrinsics else 0.0
    depth = encoding.decode(stored, pair.depth, baseline_fx, pair.disparity_offset)
    if pair.mask:
        valid = read_depth_file(pair.mask)
        if valid.shape != depth.shape:
            raise InputError(f"{pair.mask}: a mask of shape {valid.shape} for depth of shape {depth.shape}")
        depth[(valid == 0) & (depth < np.inf)] = 0
    return depth


def _absolute(pair: Pair) -> Pair:
    return pair._replace(
        image=pair.image.absolute(), depth=pair.depth.absolute(), mask=pair.mask and pair.mask.absolute()
    )


def _unsquashed(depth: np.ndarray, image_shape: tuple[int, ...]) -> np.ndarray:
    """A network's output in the image's proportions, since many squash their input. One on its side stays so."""
    (rows, columns), (height, width) = depth.shape, image_shape[:2]
    if same_view(depth.shape, image_shape) or (columns - rows) * (width - height) < 0:
        return depth
    scale = min(1, max(columns / width, rows / height))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
