"""A user's own `Source`, made to keep the promises that the built-in ones keep."""

from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from .base import Frame, Source
from .grouping import describe_views, views_of
from .holes import fill_depth
from .selection import Selection


class CustomSource(Selection):
    """Checks each frame and repairs its depth. Where the source has no groups, its names give them."""

    def __init__(self, source: Source) -> None:
        names = [str(name) for name in getattr(source, "names", ())]
        label = type(source).__name__
        if not names or len(set(names)) < len(names):
            raise InputError(f"{label}: `names` must hold a name of its own for each frame")
        for attribute in ("groups", "given_splits", "moments"):
            if (count := len(getattr(source, attribute))) not in (0, len(names)):
                raise InputError(f"{label}: has {len(names)} names but {count} `{attribute}`")
        if not set(source.given_splits) <= {"train", "val", "test", None}:
            raise InputError(f'{label}: each of `given_splits` must be "train", "val", "test" or None')
        super().__init__(source, list(range(len(names))))
        self.path = Path(label if source.path is Source.path else source.path)
        self.names, self.groups = names, [str(group) for group in self.groups]
        self.files = [Path(path) for path in source.files]
        if not self.groups:
            views = views_of(names)
            if self.given_splits:
                views = [view._replace(split=split) for view, split in zip(views, self.given_splits, strict=True)]
            if len(set(self.moments)) < len(self.moments):
                views = [view._replace(moment=str(moment)) for view, moment in zip(views, self.moments, strict=True)]
            describe_views(self, views)

    def read(self, index: int) -> Frame:
        name = f"{self.path}: {self.names[index]}"
        image, depth, intrinsics = Frame(*super().read(index))
        image = np.ascontiguousarray(image)
        if image.dtype != np.uint8 or image.shape[2:] != (3,):
            raise InputError(f"{name}: the image must be RGB uint8, H×W×3, not {image.dtype} {image.shape}")
        if self.unit is None:
            return Frame(image, None, intrinsics)
        if np.asarray(depth).dtype.kind != "f":
            found = "None" if depth is None else np.asarray(depth).dtype
            raise InputError(f"{name}: the depth must be floating-point {self.unit}, not {found}")
        return Frame(image, fill_depth(image, np.asarray(depth), name=name), intrinsics)

    sample_depth = Source.sample_depth  # of the repaired frame

    def describe(self) -> dict[str, Any]:
        entry = Source.describe(self)
        if not self.files:  # names alone would let a build resume with other pictures
            entry["ends"] = [self.frame_id(0), self.frame_id(len(self) - 1)]
        return entry
