"""The synthetic training sets of `builtin:outdoor`, made from a data folder as docs/outdoor.md describes it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from hazesynth import Frame, Source, SourceOptions, make_dataset, open_source
from hazesynth.dataset.identity import content_id

HEIGHT = 224  # the network reads 168 rows, and the recipe crops up to 40%
DECIMETRES = SourceOptions(depth_unit="m", depth_divisor=10, sky=65535)
# A cheap camera on a grey day.
DULL = {
    "camera.flare": {"range": [0.05, 0.4]},
    "camera.auto_exposure": {"range": [0.25, 0.5]},
    "camera.auto_contrast": 0,
    "camera.gamma": {"range": [0.7, 1.1]},
    "camera.saturation": {"range": [-0.8, -0.2]},
    "camera.blur": {"range": [0.5, 1.4]},
}


class Part(NamedTuple):
    """One training set."""

    source: str  # within the data folder, or built in
    recipe: str
    views: int
    per_view: int
    sides: tuple[float, float] = (1, 1)  # the range of the share of the frame's height that a view keeps
    settings: Mapping[str, Any] = {}  # of the recipe


PARTS = {
    "city": Part("outdoor-scenes/city", "outdoor", 200, 4),
    "streets": Part("outdoor-scenes/streets", "outdoor", 234, 3),
    "photos": Part("clear-photos", "outdoor-clear", 220, 2),
    "photo-tops": Part("clear-photos", "outdoor-clear", 330, 1, (0.3, 0.6)),
}
# These did not help, and only the ablation builds them.
LEFT_OUT = {
    "landscapes": Part("builtin:landscapes", "outdoor", 80, 5),
    "dull-photos": Part("clear-photos", "outdoor-clear", 220, 1, (0.5, 1), DULL),
    "dull-streets": Part("outdoor-scenes/streets", "outdoor-clear", 156, 1, (0.4, 1), DULL),
}


class Views(Source):
    """Small 4:3 windows on a source's frames, half of them mirrored. They start at the top, where the sky is."""

    def __init__(self, source: Source, count: int, sides: tuple[float, float]) -> None:
        self.source, self.sides = source, sides
        self.frames = np.arange(count) * len(source) // count
        self.names = [f"view-{index}" for index in range(count)]
        self.groups = [(source.groups or source.names)[frame] for frame in self.frames]

    def read(self, index: int) -> Frame:
        image, depth, _ = self.source.read(int(self.frames[index]))
        rng = np.random.default_rng(index)
        height = round(rng.uniform(*self.sides) * image.shape[0])
        width = min(height * 4 // 3, image.shape[1])
        left = rng.integers(image.shape[1] - width + 1)
        window, across = np.s_[:height, left : left + width], rng.choice([-1, 1])
        size = round(HEIGHT * width / height), HEIGHT
        image = cv2.resize(
            image[window][:, ::across], size, interpolation=cv2.INTER_AREA if height > HEIGHT else cv2.INTER_CUBIC
        )
        if depth is None:
            return Frame(image, np.ones(image.shape[:2], np.float32))  # which a clear photo's recipe ignores
        return Frame(image, cv2.resize(depth[window][:, ::across], size, interpolation=cv2.INTER_NEAREST_EXACT))

    def frame_id(self, index: int) -> str:
        return content_id(f"{self.source.frame_id(int(self.frames[index]))} {self.sides} {index}".encode())


def views_of(part: Part, data: Path) -> Views:
    foggy = part.recipe == "outdoor"
    path = part.source if part.source.startswith("builtin:") else data / part.source
    options = DECIMETRES if foggy and part.source.startswith("outdoor-scenes") else None
    return Views(open_source(path, options, need_depth=foggy), part.views, part.sides)


def make_part(part: Part, data: Path, out: Path) -> Path:
    """Build one set in `out`, unless it is there already."""
    settings = {"per_frame": part.per_view, "split.by": "none", **part.settings}
    return make_dataset(views_of(part, data), part.recipe, out, settings=settings).path
