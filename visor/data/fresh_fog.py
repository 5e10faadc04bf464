"""A set's own fog, drawn anew on its clear frames at their full size, and only then shrunk."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hazesynth._runtime.parallel import Progress, map_in_order
from hazesynth.dataset.layout import Row
from hazesynth.dataset.reader import Dataset
from hazesynth.errors import InputError
from hazesynth.fog.geometry import Intrinsics
from hazesynth.fog.single import fog_image
from hazesynth.recipes.loading import load_recipe
from hazesynth.recipes.plan import draw_row
from hazesynth.recipes.recipe import Recipe
from hazesynth.recipes.render import SWITCHES
from hazesynth.torch.rendering import fog_on_device

from .cache import Records, cached_records
from .pixels import PixelFormat

_PIXELS_A_PASS = 1 << 24  # bounds the device's memory


class FreshFog:
    """Gives any image of a set the density, and so the labels, of any other. The recipe draws all the rest.

    Images are indices into `rows`, and `frames` numbers their frames from 0.
    """

    def __init__(self, dataset: Dataset, rows: Sequence[Row], frames: Tensor) -> None:
        if not (dataset.has_clear and dataset.has_depth):
            raise InputError(f"{dataset.path}: fresh fog needs clear images and depth; build the set with --truth")
        self._dataset, self._rows, self._frames = dataset, rows, frames
        self._recipe = None if dataset.plain_fog else _recipe_of(dataset)
        self._airlight = self._recipe.fixed_airlight if self._recipe else None

    def load(self, pixels: PixelFormat, device: torch.device, progress: Progress) -> None:
        """Cache the frames. Each is flat and padded to the largest, since a cache's records are equal."""
        dataset, self._pixels, self._device = self._dataset, pixels, device
        rows = [row for _, row in sorted(dict(zip(self._frames.tolist(), self._rows, strict=True)).items())]

        def cached(name: str, shape: tuple[int, ...], dtype: torch.dtype, read: Callable[[Row], np.ndarray]) -> Records:
            def decode() -> Iterator[np.ndarray]:
                return map_in_order(read, rows, stage=f"Decoding {name}", progress=progress)

            return cached_records(f"{dataset.fingerprint} {name}", (len(rows), *shape), dtype, device, decode)

        sizes = cached("sizes", (2,), torch.int64, lambda row: _png_size(dataset.truth_file(row, "clear.png")))
        self._sizes = sizes[torch.arange(len(rows))].tolist()
        area = max(height * width for height, width in self._sizes)
        self._clear = cached("frames", (3 * area,), torch.uint8, lambda row: np.resize(dataset.clear(row), 3 * area))
        self._depth = cached("depth", (area,), torch.float32, lambda row: np.resize(dataset.depth(row), area))
        self._shrunk_depth = cached(
            f"depth at {pixels.height}×{pixels.width}×{pixels.samples}",
            pixels.shape[:2],
            torch.float32,
            lambda row: pixels.shrink_depth(dataset.depth(row)),
        )

    def inputs(self, images: Tensor, fogs: Tensor, seeds: Tensor) -> Tensor:
        """The frames of `images` in fog as dense as that of `fogs`, as the network reads them."""
        return self.render(images, list(map(self.draw, images.tolist(), fogs.tolist(), seeds.tolist())))

    def optical_depth(self, images: Tensor, beta: Tensor) -> Tensor:
        """β·d at the network's size."""
        return (beta[:, None, None] * self._shrunk_depth[self._frames[images]]).nan_to_num(0, 1e6)  # sky is 0 × ∞

    def draw(self, image: int, fog: int, seed: int) -> Row:
        """The parameters of one image's fog."""
        own, other = self._rows[image], self._rows[fog]
        if self._recipe is None:
            return {"beta": other["beta"], "airlight": other["airlight"], "seed": seed}
        drawn = draw_row(self._recipe, None, np.random.default_rng(seed))
        return drawn | {"beta": other["beta"]} | {name: own.get(name) or 0 for name in SWITCHES + Intrinsics._fields}

    def render(self, images: Tensor, rows: Sequence[Row]) -> Tensor:
        """The frames of `images` under these parameters, shrunk."""
        frames = self._frames[images]
        return (self._fused if self._device.type == "cpu" else self._batched)(frames, rows)

    def _fused(self, frames: Tensor, rows: Sequence[Row]) -> Tensor:
        def fog_and_shrink(job: tuple[tuple[Tensor, Tensor], Row]) -> np.ndarray:
            (clear, depth), row = job
            return self._pixels.shrink(fog_image(clear[0].numpy(), depth[0].numpy(), row, self._airlight)[0])

        jobs = list(zip(map(self._read, frames.split(1)), rows, strict=True))  # the cache is read by one thread
        return torch.from_numpy(np.array(list(map_in_order(fog_and_shrink, jobs, workers=torch.get_num_threads()))))

    def _batched(self, frames: Tensor, rows: Sequence[Row]) -> Tensor:
        alike: dict[tuple[Any, ...], list[int]] = defaultdict(list)
        for place, (frame, row) in enumerate(zip(frames.tolist(), rows, strict=True)):
            alike[*self._sizes[frame], *map(row.get, SWITCHES)].append(place)
        shrunk = torch.empty((len(rows), *self._pixels.shape), dtype=torch.uint8, device=self._device)
        for (height, width, *_), places in alike.items():
            for part in torch.tensor(places).split(_PIXELS_A_PASS // (height * width) + 1):
                clear, depth = self._read(frames[part])
                columns = {name: [rows[place][name] for place in part.tolist()] for name in rows[0]}
                hazy = fog_on_device(clear.permute(0, 3, 1, 2), depth[:, None], columns, self._airlight)
                shrunk[part] = torch.vmap(self._pixels.shrink_tensor)(hazy.permute(0, 2, 3, 1))
        return shrunk

    def _read(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """Frames of one size, N×H×W×3, and their depth, N×H×W."""
        height, width = self._sizes[frames[0]]
        clear, depth = self._clear[frames][:, : 3 * height * width], self._depth[frames][:, : height * width]
        return clear.reshape(-1, height, width, 3), depth.reshape(-1, height, width)


def _png_size(png: bytes) -> np.ndarray:
    """Height and width, from the header."""
    return np.frombuffer(png, ">u4", 2, offset=16)[::-1].astype(np.int64)


def _recipe_of(dataset: Dataset) -> Recipe:
    """The set's recipe, or the one of the sets that it was cut from."""
    first, *others = map(load_recipe, _recipes_behind(dataset.provenance))
    if any((other.fog, other.light, other.camera) != (first.fog, first.light, first.camera) for other in others):
        raise InputError(f"{dataset.path}: fresh fog follows one recipe, but this set joins several")
    return first


def _recipes_behind(provenance: dict[str, Any]) -> list[dict[str, Any]]:
    found = [recipe for parent in provenance.get("parents", ()) for recipe in _recipes_behind(parent)]
    return found or [provenance["recipe"]]
