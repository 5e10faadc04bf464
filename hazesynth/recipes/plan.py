"""The plan: a row for each sample that holds every random choice, settled before anything is rendered."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .._runtime.parallel import Progress, Workers, silent
from ..dataset.layout import MAX_SAMPLES, Row
from ..dataset.levels import PER_METRE, Levels, beta_for
from ..dataset.splits import DEFAULT_TEST_FRACTION, pick, repeat_to, split_evenly, split_samples
from ..dataset.timeline import Timeline
from ..errors import InputError
from ..sources.base import Source
from .recipe import Recipe
from .survey import refuse_blank_levels, survey_depth

_SEEDS = 10**15  # spreadsheets keep 15 digits
_BLOCK_A_LEVEL = 10
_SURVEYED_AT_LEAST = 32


@dataclass(frozen=True)
class Plan:
    rows: list[Row]
    levels: Levels | None
    beta_unit: str


def plan_samples(
    source: Source, recipe: Recipe, seed: int, *, workers: Workers = None, progress: Progress = silent
) -> Plan:
    """Settle each sample's frame, split, fog and seed. Of the pixels, only a little depth is read."""
    rng = np.random.default_rng(seed)
    beta_unit = beta_unit_of(source.unit, recipe)
    levels = levels_of(recipe, beta_unit)
    frames, is_test, columns = _lay_out(source, recipe, levels, rng)

    density = recipe.draws[recipe.density]
    balance_depth = levels is not None and not density.each and recipe["depth.map"] == "measured"
    used = np.unique(frames)
    surveyed = used if balance_depth else used[:: math.ceil(len(used) / _SURVEYED_AT_LEAST)]
    near, median = survey_depth(source, recipe, surveyed, workers=workers, progress=progress)

    for name, draw in recipe.draws.items():
        if draw.each:
            continue
        columns[name] = np.empty(len(frames))
        for members in (np.flatnonzero(~is_test), np.flatnonzero(is_test)):
            block = None
            if draw is density and balance_depth:  # flat levels among frames of like depth: no level is nearer
                members = members[np.argsort(median[frames[members]], kind="stable")]
                block = draw.bins * int(np.clip(len(members) // draw.bins // _BLOCK_A_LEVEL, 1, _BLOCK_A_LEVEL))
            columns[name][members] = draw.sample(len(members), rng, block)
    columns |= labels_of(columns[recipe.density], recipe, levels)
    refuse_blank_levels(columns["beta"] * near[frames], columns.get("level"), source, recipe)

    columns |= {"frame": frames, "seed": rng.integers(_SEEDS, size=len(frames))}
    columns["split"] = np.where(is_test, "test", "train")
    groups = source.groups or source.names
    rows = [
        dict(zip(columns, cells, strict=True)) for cells in zip(*(c.tolist() for c in columns.values()), strict=True)
    ]
    for row in rows:
        row |= {"group": groups[row["frame"]], "name": source.names[row["frame"]]}
    return Plan(rows, levels, beta_unit)


def draw_row(recipe: Recipe, levels: Levels | None, rng: np.random.Generator, density: float | None = None) -> Row:
    """One row on its own, outside any plan, with the given density or a random one."""
    columns = {name: draw.at(rng.random(1)) for name, draw in recipe.draws.items()}
    if density is not None:
        columns[recipe.density] = np.array([density])
    columns |= labels_of(columns[recipe.density], recipe, levels) | {"seed": rng.integers(_SEEDS, size=1)}
    return {name: column.item() for name, column in columns.items()}


def labels_of(density: np.ndarray, recipe: Recipe, levels: Levels | None) -> dict[str, np.ndarray]:
    """The columns that follow from the drawn density."""
    beta = density if recipe.density == "beta" else beta_for(1, recipe["fog.contrast"]) / density
    return {"beta": beta} | ({"level": levels.of(density)} if levels else {})


def beta_unit_of(depth_unit: str | None, recipe: Recipe) -> str:
    """What β is per, given the source's depth and the recipe's scale."""
    scale = recipe["depth.scale"]
    if recipe["depth.map"] == "random":
        unit = "per unit of random depth"
    elif depth_unit == "relative" and scale != "frame-max":
        raise InputError("relative depth has no metres; use --depth-scale frame-max, with β")
    elif recipe["depth.map"] == "equidistributed":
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
    edges = recipe.draws[recipe.density].level_edges()
    if edges is None:
        return None
    if recipe.density == "beta":
        return Levels(len(edges) - 1, "beta", edges, beta_unit, recipe["fog.contrast"])
    unit = "m" if beta_unit == PER_METRE else "assumed m"
    return Levels(len(edges) - 1, "visibility", edges, unit, recipe["fog.contrast"])


def _lay_out(
    source: Source, recipe: Recipe, levels: Levels | None, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
    """Each sample's frame, whether it is a test sample, and the quantities that every frame gets each value of."""
    grid = {name: draw.values for name, draw in recipe.draws.items() if draw.each}
    variants = math.prod(map(len, grid.values()))
    if recipe["images"] and grid:
        raise InputError("with `each`, every frame gets every value: set frames or per_frame, not images")
    frame_count = min(recipe["frames"] or len(source), recipe["images"] or len(source), len(source))
    per_frame = (recipe["per_frame"] or 1) * variants
    total = recipe["images"] or frame_count * per_frame
    if total > MAX_SAMPLES:
        raise InputError(f"{total:,} samples are past the limit of {MAX_SAMPLES:,}")
    test_count = _test_count(recipe, levels, total)

    by_frame = test_count and recipe["split.by"] != "image"
    if by_frame:
        train, test = _split_frames(source, recipe, frame_count, test_count / total, rng)
        if not recipe["images"]:
            total, test_count = per_frame * (len(train) + len(test)), per_frame * len(test)
        frames = np.concatenate([repeat_to(train, total - test_count, rng), repeat_to(test, test_count, rng)])
    else:
        frames = repeat_to(pick(np.arange(len(source)), frame_count, rng), total, rng)
    cells = np.unravel_index(np.arange(total) % variants, [*map(len, grid.values()), 1])
    columns = {name: np.array(values)[cell] for (name, values), cell in zip(grid.items(), cells, strict=False)}
    if by_frame:
        return frames, np.arange(total) >= total - test_count, columns
    return frames, split_evenly(columns.get(recipe.density, np.zeros(total)), test_count, rng), columns


def _test_count(recipe: Recipe, levels: Levels | None, total: int) -> int:
    per_level = recipe["split.test_per_level"]
    if bool(recipe["split.file"]) != (recipe["split.by"] == "official"):
        raise InputError("--split official and --splits FILE, NYU's splits.mat, go together")
    if recipe["split.by"] == "none":
        return 0
    if per_level is None:
        count = max(1, round(total * (recipe["split.test_fraction"] or DEFAULT_TEST_FRACTION)))
    elif levels is None:
        raise InputError("split.test_per_level needs levels: give the density bins, or use split.test_fraction")
    else:
        count = per_level * levels.count
    if count >= total:
        raise InputError(f"{count} test images leave none of the {total} for training: ask for fewer, or --split none")
    return count


def _split_frames(
    source: Source, recipe: Recipe, count: int, test_share: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """`count` frames in all, for training and for test, with no group on both sides."""
    if recipe["split.by"] == "official":
        from ..sources.nyu import read_official_split

        train, test = read_official_split(Path(recipe["split.file"]), len(source))
    elif not source.groups:
        raise InputError(f"{source.path}: has no `scenes`, so rooms cannot be kept apart; use --split image")
    else:
        timeline = Timeline(range(len(source))) if source.in_blocks else None
        sides = split_samples("group", source.groups, test_share, rng, timeline=timeline).sides
        train, test = np.flatnonzero(sides == "train"), np.flatnonzero(sides == "test")
    if count < 2:
        raise InputError("one frame cannot be in both training and test: use more frames, or --split none")
    test = pick(test, max(min(max(1, round(count * test_share)), count - 1), count - len(train)), rng)
    return pick(train, count - len(test), rng), test
