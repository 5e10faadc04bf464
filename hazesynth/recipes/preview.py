"""A ladder of a recipe's fog levels on a few frames, to look at before a long build."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .._io.files import StrPath
from .._io.outputs import check_output
from .._io.pictures import check_picture_name, save_sheet, thumbnail
from .._runtime.parallel import Note, map_in_order, silent
from ..sources.base import Source
from .loading import RecipeLike
from .make import prepare
from .plan import beta_unit_of, draw_row, levels_of
from .render import prepare_frame, render
from .survey import survey_depth

_FRAMES = 3
_MOST_RUNGS = 9
_RUNGS_OF_A_RANGE = 5


def save_preview(
    source: StrPath | Source,
    recipe: RecipeLike,
    out: StrPath,
    *,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    note: Note = str,
) -> list[str]:
    """Save a picture with a row a frame, from clear to the densest fog. Return the columns' titles.

    `out` is a .png or .jpg file, and the other parameters are those of `make_dataset`.
    """
    check_picture_name(Path(out))
    check_output(Path(out))
    frames, recipe = prepare(source, recipe, settings, note)
    levels = levels_of(recipe, beta_unit_of(frames.unit, recipe))
    draw = recipe.draws[recipe.density]
    rungs = min(draw.bins if draw.balanced else _RUNGS_OF_A_RANGE, _MOST_RUNGS)
    densities = draw.at((np.arange(rungs) + 0.5) / rungs).tolist()
    if recipe.density == "visibility":
        densities.reverse()

    def ladder(index: int) -> list[np.ndarray]:
        rng = np.random.default_rng([seed or 0, index])
        frame, shared = prepare_frame(frames.read(index), recipe, index)
        rows = [draw_row(recipe, levels, rng, density) | shared for density in densities]
        return [thumbnail(frame.image), *(thumbnail(render(frame, row, recipe)[0]) for row in rows)]

    chosen = np.random.default_rng(seed or 0).choice(len(frames), min(_FRAMES, len(frames)), replace=False)
    if summary := survey_depth(frames, recipe, chosen, workers=None, progress=silent).summary:
        note(f"Depth: {summary}.")
    titles = [f"beta {value:.3g}" if recipe.density == "beta" else f"{value:.0f} m" for value in densities]
    if levels:
        titles = [f"level {level}: {title}" for level, title in zip(levels.of(densities), titles, strict=True)]
    save_sheet(Path(out), ["clear", *titles], list(map_in_order(ladder, sorted(chosen.tolist()))))
    return ["clear", *titles]
