"""The parameters of a batch's fog: a column for each, with a value for each image."""

import zlib
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from .arrays import Array, beside


def rows_of(columns: Mapping[str, Any], count: int) -> list[dict[str, Any]]:
    """Each image's own values, from columns of `count` values or of one for all."""
    cells = [np.broadcast_to(column, count).tolist() for column in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]


class Parameters:
    """Columns as the effects read them. A part whose column is missing, or all zeros, is off.

    What is random within an image, such as where its clouds lie, follows from its `seed` and is drawn on the host,
    so an image gets the same fog in any batch and on any device.
    """

    def __init__(self, columns: Mapping[str, Any], images: Array) -> None:
        self._columns, self._images = columns, images

    def __contains__(self, name: str) -> bool:
        return bool(np.any(self._columns.get(name)))

    def __getitem__(self, name: str) -> Array:
        """The column beside the images, N×1×1×1."""
        return beside(self._images, self.column(name))[:, None, None, None]

    def column(self, name: str) -> np.ndarray:
        """The column on the host."""
        return np.broadcast_to(self._columns[name] if name in self else 0, len(self._images))

    @cached_property
    def generators(self) -> list[np.random.Generator]:
        """Each image's generator, which patchiness, cloudiness and sensor noise draw from in turn."""
        return [np.random.default_rng(seed) for seed in self.column("seed").tolist()]

    def generators_for(self, name: str) -> list[np.random.Generator]:
        """Generators for one part alone, so that switching it off leaves the others as they were."""
        return [np.random.default_rng([seed, zlib.crc32(name.encode())]) for seed in self.column("seed").tolist()]

    def uniform(self, name: str, *shape: int) -> Array:
        """Random numbers in 0–1 for the part `name`, beside the images: N×`shape`."""
        return beside(self._images, [rng.random(shape) for rng in self.generators_for(name)])
