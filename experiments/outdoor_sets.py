"""The synthetic training sets of `builtin:outdoor`, made from a data folder as docs/outdoor.md describes it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from outdoor_scenes import hills, skies, woods
from outdoor_views import behind_foreground, under_low_cloud, window

from hazesynth import Frame, Source, SourceOptions, make_dataset, open_source
from hazesynth.dataset.identity import content_id

CITY, STREETS, PHOTOS = "outdoor-scenes/city", "outdoor-scenes/streets", "clear-photos"
DECIMETRES = SourceOptions(depth_unit="m", depth_divisor=10, sky=65535)
FOGGY, CLEAR = "outdoor", "outdoor-clear"
DAY = {"light.dusk": 0}
NIGHT = {
    "light.dusk": {"range": [0.85, 1]},
    "light.lamps": {"range": [3, 12]},
    "camera.auto_exposure": {"range": [0.05, 0.3]},
    "camera.auto_contrast": 0,
}
GREY_DAY = DAY | {"camera.auto_exposure": {"range": [0.3, 0.55]}}


class Part(NamedTuple):
    """One training set. Each counts the same, whatever its size."""

    scenes: str | Callable[[np.random.Generator], Frame]  # within the data folder, or drawn
    recipe: str
    views: int
    per_view: int
    sides: tuple[float, float] = (0.6, 1)  # of a window on a scene in the data folder
    foreground: bool = False
    low_cloud: bool = False
    settings: Mapping[str, Any] = {}  # of the recipe


PARTS = {
    "city": Part(CITY, FOGGY, 600, 3),
    "city-behind-foreground": Part(CITY, FOGGY, 600, 2, foreground=True),
    "city-by-night": Part(CITY, FOGGY, 400, 3, settings=NIGHT),
    "streets": Part(STREETS, FOGGY, 936, 2),
    "woods": Part(woods, FOGGY, 720, 3),
    "woods-behind-foreground": Part(woods, FOGGY, 600, 3, foreground=True),
    "foggy-hills": Part(hills, FOGGY, 500, 3, low_cloud=True, settings=DAY),
    "low-cloud": Part(hills, CLEAR, 600, 2, low_cloud=True, settings=GREY_DAY),
    "skies": Part(skies, CLEAR, 800, 2, settings=DAY),
    "photos": Part(PHOTOS, CLEAR, 1320, 1),
    "photo-tops": Part(PHOTOS, CLEAR, 1320, 1, sides=(0.25, 0.6)),
}


class Views(Source):
    """The clear frames of one part. Its name and a frame's number settle every pixel."""

    def __init__(self, name: str, data: Path) -> None:
        self.part = part = PARTS[name]
        self.names = self.groups = [f"{name}-{index}" for index in range(part.views)]
        self.photos = open_source(data / PHOTOS, need_depth=False)
        if isinstance(part.scenes, str):
            self.source = self.photos if part.scenes == PHOTOS else open_source(data / part.scenes, DECIMETRES)
            self.frames = (np.arange(part.views) * len(self.source) // part.views).tolist()
            self.groups = [(self.source.groups or self.source.names)[frame] for frame in self.frames]

    def read(self, index: int) -> Frame:
        part, rng = self.part, np.random.default_rng(int(self.frame_id(index), 16))
        if isinstance(part.scenes, str):
            frame = window(self.source.read(self.frames[index]), part.sides, rng)
        else:
            frame = part.scenes(rng)
        if part.foreground:
            frame = behind_foreground(frame, self.photos.read(int(rng.integers(len(self.photos)))).image, rng)
        return under_low_cloud(frame, rng) if part.low_cloud else frame

    def frame_id(self, index: int) -> str:
        return content_id(self.names[index].encode())


def make_part(name: str, data: Path, work: Path) -> Path:
    """Build one set in `work`, unless it is there already."""
    part = PARTS[name]
    # The views are windows already. Cropped again, they are softer than real photos, whose fog then reads too thin.
    settings = {"per_frame": part.per_view, "split.by": "none", "camera.crop": 0, **part.settings}
    seed = list(PARTS).index(name)
    return make_dataset(Views(name, data), part.recipe, work / name, settings=settings, seed=seed).path
