"""Quantities that a recipe draws for each sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from .._runtime.validation import Model, Number, Whole, checked, one_of
from ..dataset.levels import MAX_LEVELS
from ..equidist.arrays import equidistribute
from ..errors import InputError
from ..fog.limits import check_limit

_FORMS = ("range", "edges", "choose", "each")
_ALWAYS_ON = ("beta", "visibility", "airlight")
_Points = Annotated[list[Number], Field(min_length=1, max_length=MAX_LEVELS)]


class _DrawTable(Model):
    """A drawn quantity as a recipe writes it."""

    range: list[Number] | None = None
    edges: _Points | None = None
    choose: _Points | None = None
    each: _Points | None = None
    bins: Annotated[Whole, Field(ge=1, le=MAX_LEVELS)] = 1
    scale: Annotated[str, one_of("linear", "log")] = "linear"
    chance: Annotated[Number, Field(gt=0, le=1)] = 1


def parse_colour(channels: Sequence[Any]) -> list[float]:
    """An airlight's red, green and blue, each in 0–1."""
    if len(channels) != 3:
        raise InputError(f"expected a list of 3 numbers, not {channels!r}")
    return [_number("airlight", channel) for channel in channels]


def _number(name: str, value: Any) -> float:
    number = checked(Number, value)
    check_limit(name, number)
    return number


@dataclass(frozen=True)
class Draw:
    """Either `edges` that values fall between, or a list of `values`."""

    edges: tuple[float, ...] = ()
    values: tuple[float, ...] = ()
    log: bool = False
    balanced: bool = True  # every interval or value gets an equal share of each split
    each: bool = False  # every frame gets every value
    chance: float = 1  # the share of samples that get a value; the others get 0, which turns a part off
    spec: Any = field(default=None, compare=False)  # as the recipe wrote it, for the manifest

    @classmethod
    def parse(cls, name: str, spec: Any) -> Self:
        """The quantity `name`, from a number or a table with `range` (and `bins`), `edges`, `choose` or `each`."""
        if not isinstance(spec, Mapping):
            value = _number(name, spec)
            return cls(values=(value,), spec=value)
        table = _DrawTable(**{str(key): value for key, value in spec.items()})
        spec = table.model_dump(exclude_unset=True, exclude_none=True)
        forms = [form for form in _FORMS if form in spec]
        if len(forms) != 1 or ("bins" in spec and forms != ["range"]):
            raise InputError("give one of range (with or without bins), edges, choose and each")
        (form,) = forms
        if "chance" in spec and (form == "each" or name in _ALWAYS_ON):
            raise InputError("chance is for parts that can be off, and does not go with each")
        points, log = spec[form], table.scale == "log"
        if form == "range" and len(points) != 2:
            raise InputError(f"range takes a list of 2 numbers, not {points}")
        for point in points:
            check_limit(name, point)
        if len(set(points)) < len(points):
            raise InputError(f"the numbers in {form} must all differ")
        if log and min(points) <= 0:
            raise InputError("a log scale needs numbers above 0")
        if form in ("choose", "each"):
            return cls(values=tuple(sorted(points)), log=log, each=form == "each", chance=table.chance, spec=spec)
        if len(points) < 2 or any(low >= high for low, high in pairwise(points)):
            raise InputError(f"{form} must ascend, as in [0.5, 2]")
        if form == "range":
            spaced = (np.geomspace if log else np.linspace)(points[0], points[1], table.bins + 1)
            points = [float(f"{edge:.12g}") for edge in spaced]
        return cls(edges=tuple(points), log=log, balanced=len(points) > 2, chance=table.chance, spec=spec)

    @property
    def bins(self) -> int:
        return len(self.values) or len(self.edges) - 1

    def level_edges(self) -> tuple[float, ...] | None:
        """Edges that give each bin or value a level of its own; values get the halfway points."""
        if self.bins == 1:
            return None
        if self.edges:
            return self.edges
        log = self.log and self.values[0] > 0
        points = np.log(self.values) if log else np.array(self.values)
        padded = np.r_[2 * points[0] - points[1], points, 2 * points[-1] - points[-2]]
        halfway = (padded[1:] + padded[:-1]) / 2
        return tuple(float(f"{edge:.12g}") for edge in (np.exp(halfway) if log else halfway.clip(0)))

    def at(self, shares: np.ndarray) -> np.ndarray:
        """The value at each share, in 0–1, of the way through the bins."""
        if self.chance == 1:
            return self._within_bins(shares)
        return np.where(shares <= self.chance, self._within_bins(np.minimum(shares / self.chance, 1)), 0)

    def _within_bins(self, shares: np.ndarray) -> np.ndarray:
        position = shares * self.bins
        index = np.minimum(position.astype(np.intp), self.bins - 1)
        if self.values:
            return np.array(self.values)[index]
        edges, within = np.array(self.edges), position - index
        low, high = edges[index], edges[index + 1]
        values = low * (high / low) ** within if self.log else low + within * (high - low)
        return values.clip(low, np.nextafter(high, low))

    def sample(self, count: int, rng: np.random.Generator, block: int | None = None) -> np.ndarray:
        """`count` values, flat over the bins within each run of `block`, which must be a multiple of their number."""
        shares = rng.random(count)
        if self.balanced and self.bins > 1:
            for start in range(0, count, block or max(count, 1)):
                run = shares[start : start + (block or count)]
                run[:] = equidistribute(run, self.bins, rng=rng)
        return self.at(shares)
