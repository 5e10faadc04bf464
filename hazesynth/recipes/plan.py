"""The plan: a row for each sample that holds every random choice, settled before anything is rendered."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from .._runtime.parallel import Note, Progress, Workers, map_in_order, silent
from ..dataset.layout import Row
from ..dataset.levels import PER_METRE, Levels, beta_for
from ..dataset.splits import Split, without_copies
from ..errors import InputError
from ..sources.base import Source
from .draws import Draw
from .recipe import Recipe
from .sampling import sample_frames
from .survey import refuse_useless_fog, survey_depth

_SEEDS = 10**15  # spreadsheets keep 15 digits
_BLOCK_A_LEVEL = 10
_SURVEYED_AT_LEAST = 32
_FRAMES_A_TASK = 50


@dataclass(frozen=True)
class Plan:
    rows: list[Row]
    levels: Levels | None
    beta_unit: str
    split_by: str


def plan_samples(
    source: Source,
    recipe: Recipe,
    seed: int,
    *,
    workers: Workers = None,
    progress: Progress = silent,
    note: Note = str,
) -> Plan:
    """Settle each sample's frame, split, fog and seed. No image is decoded, and only a little depth."""
    rng = np.random.default_rng(seed)
    beta_unit = beta_unit_of(source.unit, recipe)
    levels = levels_of(recipe, beta_unit)
    sampling = sample_frames(source, recipe, levels, rng, note)
    frames, is_test = sampling.frames, sampling.split.sides == "test"

    density = recipe.draws[recipe.density]
    balance_depth = levels is not None and not density.each and recipe.depth.map == "measured"
    used = np.unique(frames)
    surveyed = used if balance_depth else used[:: math.ceil(len(used) / _SURVEYED_AT_LEAST)]
    survey = survey_depth(source, recipe, surveyed, workers=workers, progress=progress)

    columns = dict(sampling.grid)
    for name, draw in recipe.draws.items():
        if not draw.each:
            depth = survey.median[frames] if name == recipe.density and balance_depth else None
            columns[name] = _draw_column(draw, is_test, depth, rng)
    columns |= labels_of(columns[recipe.density], recipe, levels)
    columns |= {"frame": frames, "seed": rng.integers(_SEEDS, size=len(frames))}
    if not recipe.fog.clear_beyond:
        refuse_useless_fog(survey, columns, source, recipe)
    if survey.summary:
        note(f"Depth: {survey.summary}.")

    split = sampling.split
    about = _describe_frames(source, used.tolist(), split, workers)
    if split.by not in ("image", "none") and is_test.any():
        split = without_copies(split, [about[frame]["frame_id"] for frame in frames.tolist()], note)
    cells = {name: column.tolist() for name, column in columns.items()}
    rows = []
    for index in split.kept:
        row = {name: column[index] for name, column in cells.items()}
        rows.append(row | split.columns(index) | about[row["frame"]])
    return Plan(rows, levels, beta_unit, split.by)


def _draw_column(draw: Draw, is_test: np.ndarray, depth: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """A value for each sample, flat in each split. Given `depth`, also among frames of like depth."""
    column = np.empty(len(is_test))
    for members in (np.flatnonzero(~is_test), np.flatnonzero(is_test)):
        block = None
        if depth is not None:
            members = members[np.argsort(depth[members], kind="stable")]
            samples_a_level = len(members) // draw.bins
            block = draw.bins * int(np.clip(samples_a_level // _BLOCK_A_LEVEL, 1, _BLOCK_A_LEVEL))
        column[members] = draw.sample(len(members), rng, block)
    return column


def _describe_frames(source: Source, frames: list[int], split: Split, workers: Workers) -> dict[int, Row]:
    """The columns that say where each of these frames is from."""
    batches = [frames[start : start + _FRAMES_A_TASK] for start in range(0, len(frames), _FRAMES_A_TASK)]
    results = map_in_order(partial(_identify, source), batches, workers=workers)
    identities = [identity for batch in results for identity in batch]
    about = {}
    for frame, identity in zip(frames, identities, strict=True):
        group = (source.groups or source.names)[frame]
        if split.by == "given" and source.in_blocks:  # a block that crosses two folders is no shared place
            group = f"{source.given_splits[frame] or 'train'}/{group}"
        about[frame] = {"group": group, "name": source.names[frame], "moment": source.moments[frame]} | identity
    return about


def _identify(source: Source, frames: list[int]) -> list[Row]:
    return [{"frame_id": source.frame_id(frame), "origin": source.origin(frame)} for frame in frames]


def draw_columns(
    recipe: Recipe,
    levels: Levels | None,
    count: int,
    rng: np.random.Generator,
    density: float | np.ndarray | None = None,
) -> dict[str, np.ndarray]:
    """The parameters and labels of `count` samples outside any plan, with the given density or random ones."""
    columns = {name: draw.at(rng.random(count)) for name, draw in recipe.draws.items()}
    if density is not None:
        columns[recipe.density] = np.full(count, density)
    return columns | labels_of(columns[recipe.density], recipe, levels) | {"seed": rng.integers(_SEEDS, size=count)}


def draw_row(recipe: Recipe, levels: Levels | None, rng: np.random.Generator, density: float | None = None) -> Row:
    """One row of `draw_columns`."""
    return {name: column.item() for name, column in draw_columns(recipe, levels, 1, rng, density).items()}


def labels_of(density: np.ndarray, recipe: Recipe, levels: Levels | None) -> dict[str, np.ndarray]:
    """The columns that follow from the drawn density."""
    beta = density if recipe.density == "beta" else beta_for(1, recipe.fog.contrast) / density
    labels = {"beta": beta} | ({"level": levels.of(density)} if levels else {})
    return labels | {"bound": np.full(len(beta), ">")} if recipe.fog.clear_beyond else labels


def beta_unit_of(depth_unit: str | None, recipe: Recipe) -> str:
    """What β is per, given the source's depth and the recipe's scale."""
    scale = recipe.depth.scale
    if recipe.fog.clear_beyond:
        unit = PER_METRE
    elif recipe.depth.map == "random":
        unit = "per unit of random depth"
    elif depth_unit == "relative" and scale != "frame-max":
        raise InputError("relative depth has no metres; use --depth-scale frame-max, with β")
    elif recipe.depth.map == "equidistributed":
        unit = "per unit of equidistributed depth"
    elif scale == "frame-max":
        unit = "per frame's greatest depth"
    else:
        unit = PER_METRE if scale == "metres" else f"per {scale:g} metres"
        unit = unit.replace("metre", "assumed metre") if depth_unit == "assumed metres" else unit
    if recipe.density == "visibility" and unit not in (PER_METRE, "per assumed metre"):
        raise InputError(f"a visibility needs measured depth in metres, but β here is {unit}; set fog.beta instead")
    return unit


def levels_of(recipe: Recipe, beta_unit: str) -> Levels | None:
    draw = getattr(recipe.fog, recipe.density)  # clear photos keep the levels of the fog that they go with
    edges = draw and draw.level_edges()
    if edges is None:
        return None
    if recipe.density == "beta":
        return Levels(len(edges) - 1, "beta", edges, beta_unit, recipe.fog.contrast)
    unit = "m" if beta_unit == PER_METRE else "assumed m"
    return Levels(len(edges) - 1, "visibility", edges, unit, recipe.fog.contrast)
