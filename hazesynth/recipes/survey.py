"""A quick look at the frames' depth, to balance the levels and to foresee blank images."""

from functools import partial

import numpy as np

from .._runtime.parallel import Progress, Workers, map_in_order
from ..errors import InputError
from ..sources.base import Source
from .depth import NEAR_SHARE, depth_quantiles, scaled_depth
from .recipe import Recipe

_FRAMES_A_TASK = 25
# At this β·d, a surface 150 grey levels from the airlight shows as less than 2.
_BLANK_THICKNESS = 4.4


def survey_depth(
    source: Source, recipe: Recipe, frames: np.ndarray, *, workers: Workers, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """The scaled depth of each frame's nearest twentieth, and its median; NaN for frames not surveyed."""
    found = np.full((len(source), 2), np.nan)
    if recipe["depth.map"] == "random":
        found[:] = NEAR_SHARE, 0.5
    else:
        batches = [frames[start : start + _FRAMES_A_TASK].tolist() for start in range(0, len(frames), _FRAMES_A_TASK)]
        survey = partial(_survey, source, recipe)
        results = map_in_order(survey, batches, workers=workers, stage="Planning", progress=progress)
        found[frames] = [pair for batch in results for pair in batch]
    return found[:, 0], found[:, 1]


def _survey(source: Source, recipe: Recipe, frames: list[int]) -> list[tuple[float, float | None]]:
    return [depth_quantiles(scaled_depth(source.sample_depth(frame), recipe, frame)[0]) for frame in frames]


def refuse_blank_levels(near_thickness: np.ndarray, levels: np.ndarray | None, source: Source, recipe: Recipe) -> None:
    """Refuse a plan in which most images of some level would show next to nothing but airlight."""
    surveyed = ~np.isnan(near_thickness)
    level_of = np.zeros(surveyed.sum(), np.intp) if levels is None else levels[surveyed]
    shares = np.bincount(level_of, near_thickness[surveyed] > _BLANK_THICKNESS) / np.bincount(level_of).clip(1)
    worst = int(shares.argmax())
    if shares[worst] <= 0.5:
        return
    cure = "use thinner fog"
    if recipe.density == "visibility":
        cure += ", or check --depth-unit"
    elif recipe["depth.scale"] != "frame-max":
        cure += ", or divide the depth with --depth-scale frame-max or --depth-scale 10"
    scale = recipe["depth.scale"]
    depth = {"metres": "in metres", "frame-max": "divided by its maximum"}.get(scale) or f"divided by {scale:g} m"
    raise InputError(
        f"{source.path}: about {shares[worst]:.0%} of {f'level {worst}' if worst else 'the set'} would be blank "
        f"images, since with depth {depth} the fog hides even the nearest things; {cure}"
    )
