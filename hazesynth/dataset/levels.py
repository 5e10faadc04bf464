"""Fog levels, and the link between visibility and β."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError

DEFAULT_CONTRAST = 0.05
FHVI_EDGES = (50, 100, 200, 500, 1000)  # metres, between the VISOR-NET paper's six highway levels
MAX_LEVELS = 1000
PER_METRE = "per metre"
_PAST_A_BOUND = {"<": 1.0001, ">": 0.9999}  # factors of β


def beta_for(visibility: float, contrast: float = DEFAULT_CONTRAST) -> float:
    """β for a visibility: the distance at which a black object's contrast falls to `contrast`.

    The formula is its own inverse, so this also gives the visibility for a β.
    """
    return -math.log(contrast) / visibility if visibility else math.inf


@dataclass(frozen=True)
class Levels:
    """Levels 1 to `count`, from the densest fog to the clearest air.

    `edges` ascend in `quantity`, and a value on an edge belongs to the interval above it. A set that was
    labelled with levels alone has neither.
    """

    count: int
    quantity: Literal["beta", "visibility"] | None = None
    edges: tuple[float, ...] | None = None
    unit: str | None = None
    contrast: float = DEFAULT_CONTRAST

    def __post_init__(self) -> None:
        if not 1 <= self.count <= MAX_LEVELS:
            raise InputError(f"there must be 1 to {MAX_LEVELS} levels, not {self.count}")
        if self.edges is not None:
            ascending = all(0 <= low < high for low, high in pairwise(self.edges))
            if not ascending or len(self.edges) != self.count + 1:
                raise InputError(f"level edges must ascend from 0 or more, not {list(self.edges)}")

    def of(self, values: ArrayLike) -> np.ndarray:
        """The level of each value of the quantity."""
        assert self.edges is not None
        below = np.searchsorted(self.edges[1:-1], values, side="right")
        return self.count - below if self.quantity == "beta" else below + 1

    def of_rows(self, rows: Sequence[Mapping[str, Any]]) -> list[int]:
        """The level of each sample's β per metre; for a bound, the level on its true side."""
        betas = np.array([row["beta"] * _PAST_A_BOUND.get(row.get("bound") or "", 1) for row in rows])
        # Rounding keeps a reading such as 1000 m on its edge after the trip through β.
        values = betas if self.quantity == "beta" else np.round([beta_for(beta, self.contrast) for beta in betas], 6)
        return self.of(values).tolist()

    def open_ended(self) -> Self:
        """The same levels with both ends opened, so that they hold any value."""
        assert self.edges is not None
        return replace(self, edges=(0.0, *self.edges[1:-1], math.inf))

    def bounds(self) -> list[tuple[float, float]] | None:
        """Each level's lowest and highest value of the quantity, from level 1 up."""
        if self.edges is None:
            return None
        return list(pairwise(self.edges))[:: -1 if self.quantity == "beta" else 1]

    def beta_bounds(self) -> list[tuple[float, float]] | None:
        """Each level's lowest and highest β, from level 1 up. The highest may be infinite."""
        bounds = self.bounds()
        if bounds is None or self.quantity == "beta":
            return bounds
        return [(beta_for(far, self.contrast), beta_for(near, self.contrast)) for near, far in bounds]

    def to_json(self) -> dict[str, Any]:
        edges = self.edges and [edge if math.isfinite(edge) else None for edge in self.edges]
        return {"count": self.count, "quantity": self.quantity, "edges": edges, "unit": self.unit}

    @classmethod
    def from_json(cls, stored: dict[str, Any], contrast: float) -> Self:
        edges = stored["edges"] and tuple(math.inf if edge is None else float(edge) for edge in stored["edges"])
        return cls(stored["count"], stored["quantity"], edges, stored["unit"], contrast)
