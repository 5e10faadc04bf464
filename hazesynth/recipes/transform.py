"""Fog on the fly, for a data loader of one's own."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._runtime.seeds import Rng
from ..dataset.layout import Row
from ..fog.geometry import Intrinsics
from ..sources.base import Frame
from ..sources.holes import fill_depth
from .plan import beta_unit_of, draw_row, levels_of
from .recipe import RecipeLike, load_recipe
from .render import prepare_frame, render


class RandomFog:
    """Draws a recipe's fog afresh at each call.

    >>> fog = RandomFog("highway")
    >>> image, metres = np.zeros((48, 64, 3), np.uint8), np.full((48, 64), 30.0)
    >>> hazy, labels = fog(image, metres, rng=0)
    >>> hazy.shape, 1 <= labels["level"] <= 6
    ((48, 64, 3), True)
    """

    def __init__(self, recipe: RecipeLike, settings: Mapping[str, Any] | None = None) -> None:
        self.recipe = load_recipe(recipe).updated(settings or {})
        self.levels = levels_of(self.recipe, beta_unit_of("metres", self.recipe))

    def __call__(
        self, image: np.ndarray, depth: np.ndarray, rng: Rng = None, *, intrinsics: Intrinsics | None = None
    ) -> tuple[np.ndarray, Row]:
        """The RGB uint8 image in fog, and its labels, from depth in metres. Holes in the depth are filled.

        Without `rng` each call seeds itself, so a loader's workers never repeat each other's fog.
        """
        row = draw_row(self.recipe, self.levels, np.random.default_rng(rng))
        frame, shared = prepare_frame(Frame(image, fill_depth(image, depth), intrinsics), self.recipe, row["seed"])
        return render(frame, row | shared, self.recipe)[:2]
