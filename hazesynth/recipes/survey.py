"""A quick look at the frames' depth: to report it, to balance the levels, and to foresee useless images."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._runtime.parallel import Progress, Workers, map_in_order
from ..dataset.depth_png import farthest
from ..errors import InputError
from ..sources.base import Source
from .depth import NEAR_SHARE, depth_quantiles, scaled_depth
from .recipe import Recipe

_FRAMES_A_TASK = 25
_FAR_SHARE = 0.95
# Optical thickness β·d. At the first, a surface 150 grey levels from the airlight shows as less than 2;
# at the second it moves by 3; and at the third by 14, which for a scene within arm's reach means a wrong unit.
_BLANK_THICKNESS, _CLEAR_THICKNESS, _CLEAR_THICKNESS_IF_TINY = 4.4, 0.02, 0.1
_TINY_SCENE_METRES = 1.5


@dataclass(frozen=True)
class Survey:
    """Depth as the fog sees it, for each frame of the source; NaN where it was not surveyed, or is all sky."""

    near: np.ndarray  # how far the nearest twentieth of the picture reaches
    median: np.ndarray
    far: np.ndarray  # where the farthest twentieth short of the sky begins
    summary: str  # of the depth as it was read


def survey_depth(source: Source, recipe: Recipe, frames: np.ndarray, *, workers: Workers, progress: Progress) -> Survey:
    """Read a little of the depth of each of `frames`, which are indices into the source."""
    found = np.full((len(source), 6), np.nan)
    if recipe.depth.map == "random":
        found[:, :3] = NEAR_SHARE, 0.5, _FAR_SHARE
    elif recipe.needs_depth:
        measure = partial(_measure, source, recipe)
        how: dict[str, Any] = {"workers": workers, "batch": _FRAMES_A_TASK, "forkable": True}
        found[frames] = list(map_in_order(measure, frames.tolist(), stage="Planning", progress=progress, **how))
    near, median, far, *as_read = found.T
    return Survey(near, median, far, _summary(source, *as_read))


def _measure(source: Source, recipe: Recipe, frame: int) -> list[float]:
    depth = source.sample_depth(frame)
    near, median, far = depth_quantiles(scaled_depth(depth, recipe, frame)[0], 0.5, _FAR_SHARE)
    median_as_read = depth_quantiles(depth, 0.5)[1]
    return np.array([near, median, far, depth.min(), median_as_read, farthest(depth)], float).tolist()


def _summary(source: Source, nearest: np.ndarray, median: np.ndarray, greatest: np.ndarray) -> str:
    measured = ~np.isnan(median)
    if not measured.any():
        return ""
    unit = {"metres": " m", "assumed metres": " assumed m"}.get(str(source.unit), "")
    figures = np.median(median[measured]), nearest[measured].min(), greatest[measured].max()
    middle, low, high = (np.format_float_positional(figure, 3, fractional=False, trim="-") for figure in figures)
    return f"median {middle}{unit}, from {low} to {high}{unit}"


def refuse_useless_fog(survey: Survey, columns: dict[str, np.ndarray], source: Source, recipe: Recipe) -> None:
    """Refuse a plan in which some level would be mostly blank, or in which not even the densest would show fog.

    `columns` has each planned sample's frame, β and, if there are levels, level.
    """
    beta, frames = columns["beta"], columns["frame"]
    level = columns.get("level", np.zeros(len(beta), np.intp))
    depth = f" (depth: {survey.summary})" if survey.summary else ""

    near = survey.near[frames]
    surveyed = ~np.isnan(near)
    blank = beta[surveyed] * np.nan_to_num(near[surveyed], posinf=1e30) > _BLANK_THICKNESS
    shares = np.bincount(level[surveyed], blank) / np.bincount(level[surveyed]).clip(1)
    if shares[worst := int(shares.argmax())] > 0.5:
        raise InputError(
            f"{source.path}: about {shares[worst]:.0%} of {f'level {worst}' if worst else 'the set'} would be blank "
            f"images, since the fog hides even the nearest things{depth}; use thinner fog{_other_cure(recipe)}"
        )

    far = survey.far[~np.isnan(survey.far)]
    densest = beta[level == level.min()].max()
    if not far.size or not densest:  # a β of 0 asks for clear images
        return
    typical_far = np.median(far)
    tiny = recipe.depth.scale == "metres" and recipe.depth.map == "measured" and typical_far < _TINY_SCENE_METRES
    if densest * typical_far < (_CLEAR_THICKNESS_IF_TINY if tiny else _CLEAR_THICKNESS):
        raise InputError(
            f"{source.path}: even the densest images would show no fog, since the scenes are too shallow for "
            f"it{depth}; check --depth-unit, or use thicker fog"
        )


def _other_cure(recipe: Recipe) -> str:
    if recipe.density == "visibility":
        return ", or check --depth-unit"
    if recipe.depth.scale != "frame-max":
        return ", check --depth-unit, or divide the depth with --depth-scale frame-max or --depth-scale 10"
    return ""
