"""Hazy and clear images in pairs, for a `DataLoader`."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._io.files import StrPath
from ..dataset.layout import Row
from ..dataset.levels import PER_METRE, beta_for
from ..dataset.reader import Dataset
from ..errors import InputError
from ..fog.single import transmission_used
from ..recipes.depth import depth_for_fog
from ..recipes.loading import RecipeLike
from ..recipes.make import prepare
from ..recipes.plan import draw_row, plan_samples
from ..recipes.render import prepare_frame, render
from ..sources.base import Source
from .seeds import next_generator

_BOUNDS = {"<": -1, ">": 1}


class FogDataset(torch.utils.data.Dataset[dict[str, Any]]):
    """One split of a built dataset, or of a source that is fogged as it is read.

    An item holds `hazy` and `clear` (3×H×W), `transmission` (1×H×W), all float32 in 0–1, and `labels`. A dataset
    that was built without its truth gives only `hazy` and `labels`. The labels are `beta`, `visibility` in metres and
    `airlight`, each NaN if unknown; `level`, 0 if unknown; and `bound`, which is 1 if the visibility is over the
    one given, −1 if under, and otherwise 0. `rows` has each item's other columns.

    Args:
        data: A dataset or its folder; or, with a recipe, a source as for `make_dataset`.
        recipe: As for `make_dataset`. The train split then gets new fog at each reading, and the test split keeps its.
        split: "train" or "test".
        crop: A side, or (height, width), in pixels. All of an item's maps get one window: at random in the train
            split, and at the centre in the test split.
        settings: Overrides the recipe's keys.
        seed: Of a source's split and its test fog. What is drawn at each reading follows `torch.manual_seed`.

    >>> item = FogDataset("builtin:roads", "highway", crop=64)[0]
    >>> item["hazy"].shape, item["transmission"].shape
    (torch.Size([3, 64, 64]), torch.Size([1, 64, 64]))
    """

    def __init__(
        self,
        data: StrPath | Dataset | Source,
        recipe: RecipeLike | None = None,
        *,
        split: str = "train",
        crop: int | tuple[int, int] | None = None,
        settings: Mapping[str, Any] | None = None,
        seed: int | None = None,
    ) -> None:
        if crop is not None and (np.shape(crop) not in ((), (2,)) or np.min(crop) < 1 or np.any(np.mod(crop, 1))):
            raise InputError(f"crop must be a number of pixels, or a height and a width, not {crop!r}")
        self.split, self.crop = split, None if crop is None else np.broadcast_to(crop, 2).astype(int)
        self._samples: _Stored | _Rendered
        if recipe is not None and not isinstance(data, Dataset):
            self._samples = _Rendered(data, recipe, settings, seed)
        elif recipe is not None or settings or seed is not None:
            raise InputError("a built dataset has its fog already: recipe, settings and seed are for a source")
        elif isinstance(data, Source) or str(data).startswith("builtin:"):
            raise InputError('a source needs a recipe, such as "outdoor"')
        else:
            self._samples = _Stored(data if isinstance(data, Dataset) else Dataset(data))
        self.rows = [row for row in self._samples.rows if row["split"] == split]
        if not self.rows:
            splits = " and ".join(sorted({repr(row["split"]) for row in self._samples.rows}))
            raise InputError(f"there is no split {split!r}, only {splits}")

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> dict[str, Any]:
        maps, row = self._samples.read(self.rows[index])
        window = self._window(maps["hazy"].shape[:2], row)
        return {name: _as_tensor(pixels[window]) for name, pixels in maps.items()} | {"labels": self._labels(row)}

    def _window(self, size: tuple[int, ...], row: Row) -> tuple[slice, ...]:
        if self.crop is None:
            return ()
        spare = size - self.crop
        if spare.min() < 0:
            raise InputError(f"{row['name']}: is {size[0]} high and {size[1]} wide, too small for the crop")
        corner = next_generator().integers(spare, endpoint=True) if self.split == "train" else spare // 2
        return tuple(map(slice, corner, corner + self.crop))

    def _labels(self, row: Row) -> dict[str, Tensor]:
        numbers = {name: math.nan if row.get(name) is None else row[name] for name in ("beta", "airlight")}
        is_metric = self._samples.beta_unit == PER_METRE
        numbers["visibility"] = beta_for(numbers["beta"], self._samples.contrast) if is_metric else math.nan
        labels = {name: torch.tensor(value, dtype=torch.float32) for name, value in numbers.items()}
        bound = _BOUNDS.get(row.get("bound", ""), 0)
        return labels | {"level": torch.tensor(row.get("level") or 0), "bound": torch.tensor(bound)}


class _Stored:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.rows = dataset, dataset.samples
        self.beta_unit, self.contrast = dataset.beta_unit, dataset.contrast

    def read(self, row: Row) -> tuple[dict[str, np.ndarray], Row]:
        dataset, hazy = self.dataset, self.dataset.image(row)
        if not dataset.has_clear:
            return {"hazy": hazy}, row
        return _pair(hazy, dataset.clear(row), dataset.depth(row) if dataset.has_depth else None, row), row


class _Rendered:
    def __init__(
        self, source: StrPath | Source, recipe: RecipeLike, settings: Mapping[str, Any] | None, seed: int | None
    ) -> None:
        self.source, self.recipe = prepare(source, recipe, settings, str)
        plan = plan_samples(self.source, self.recipe, self.recipe.seed if seed is None else seed)
        self.rows, self.levels = plan.rows, plan.levels
        self.beta_unit, self.contrast = plan.beta_unit, self.recipe.fog.contrast

    def read(self, row: Row) -> tuple[dict[str, np.ndarray], Row]:
        recipe = self.recipe
        if row["split"] == "train":
            row = row | draw_row(recipe, self.levels, next_generator())
        frame, shared = prepare_frame(self.source.read(row["frame"]), recipe, row["seed"])
        hazy, row, _ = render(frame, row | shared, recipe)
        depth = frame.depth
        if recipe.depth.map == "random":
            depth = depth_for_fog(hazy.shape[:2], recipe, row["seed"])[0]
        return _pair(hazy, frame.image, depth, row), row


def _pair(hazy: np.ndarray, clear: np.ndarray, depth: np.ndarray | None, row: Row) -> dict[str, np.ndarray]:
    """A clear photo has no depth, and was given no fog."""
    transmission = np.ones(hazy.shape[:2], np.float32) if depth is None else transmission_used(row, depth, clear)
    return {"hazy": hazy, "clear": clear, "transmission": transmission[..., None]}


def _as_tensor(pixels: np.ndarray) -> Tensor:
    planes = torch.from_numpy(np.moveaxis(pixels, 2, 0).astype(np.float32, order="C"))
    return planes.div_(255) if pixels.dtype == np.uint8 else planes
