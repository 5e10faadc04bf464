"""Fog on the fly, for a data loader of one's own."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._runtime.seeds import Rng
from ..dataset.layout import Row
from ..errors import InputError
from ..fog.geometry import Intrinsics
from ..sources.base import Frame, thinned
from ..sources.holes import fill_depth
from .loading import RecipeLike, load_recipe
from .plan import beta_unit_of, draw_row, levels_of
from .render import prepare_frame, render

_GREATEST_WHOLE_METRES = 255  # a scene of whole numbers that mostly lie beyond is in centimetres or millimetres


class RandomFog:
    """Draws a recipe's fog afresh at each call.

    `recipe` and `settings` are those of `make_dataset`.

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
        """The image in fog, and its labels.

        Args:
            image: RGB uint8, H×W×3.
            depth: Metres as floats, H×W, infinite for sky. Holes are filled. A file's integer codes are refused.
            rng: A generator or a seed. Without one each call seeds itself, so a loader's workers never repeat.
            intrinsics: fx, fy, cx and cy in pixels, for recipes that measure along the ray.
        """
        refuse_codes(np.asarray(depth))
        row = draw_row(self.recipe, self.levels, np.random.default_rng(rng))
        frame, shared = prepare_frame(Frame(image, fill_depth(image, depth), intrinsics), self.recipe, row["seed"])
        return render(frame, row | shared, self.recipe)[:2]


def refuse_codes(depth: np.ndarray) -> None:
    """Depth files hold narrow integers, which stay whole when they are merely cast to another type."""
    if depth.ndim != 2 or depth.dtype.kind not in "fiu":
        return  # what else is wrong with it is said further on
    sample = thinned(depth)
    measured = sample[np.isfinite(sample) & (sample > 0)]
    is_integer = depth.dtype.kind != "f"
    is_code = is_integer and depth.dtype != np.int64
    if measured.size and (measured == np.floor(measured)).all() and (is_integer or np.ptp(measured)):
        is_code |= np.median(measured) > _GREATEST_WHOLE_METRES
    if is_code:
        raise InputError(
            f"depth of whole numbers ({depth.dtype}, up to {measured.max(initial=0):g}) looks like a file's codes; "
            "give metres as floats, such as depth / 1000 for millimetres"
        )
