"""Foggy copies of a source's tree, one for each visibility."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from .._io.files import StrPath
from .._runtime.parallel import Note, Progress, map_in_order, silent
from ..errors import InputError, OutputError
from ..recipes.loading import RecipeLike
from ..recipes.plan import beta_unit_of, labels_of
from ..recipes.recipe import Recipe
from ..recipes.survey import refuse_useless_fog, survey_depth
from ..sources import open_source
from ..sources.base import Source
from ..sources.layouts.tree import FOG_LEDGERS
from .contents import list_contents
from .ledger import open_ledger
from .sequences import draw_fogs, spread, steady_recipe
from .trees import TreeWriter

_SURVEYED = 7
_FRAMES_A_TASK, _COPIES_A_TASK = 4, 64
_MOST_VISIBILITIES = 100


@dataclass(frozen=True)
class FoggyTrees:
    """The counts are for each tree."""

    folders: dict[float, Path]  # by visibility
    unit: str  # of the visibilities: "metres" or "assumed metres"
    images: int  # in fog
    resumed: int  # of those, the ones that an earlier run had finished
    copied: int  # other files
    without_depth: list[str]  # the photos that got no fog
    failures: list[str]  # why each unusable frame is missing


def fog_tree(
    source: StrPath | Source,
    visibility: float | Iterable[float],
    out: StrPath,
    *,
    recipe: RecipeLike | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    keep_clear: bool = False,
    workers: int | None = None,
    progress: Progress = silent,
    note: Note = str,
) -> FoggyTrees:
    """Copy a source's tree to `out/50m`, `out/150m` and so on, with its images in fog. A rerun resumes.

    Args:
        source: Images with depth, as for `make_dataset`.
        visibility: Metres; one number or several.
        out: The folder for the trees. Nothing in it is replaced that this function did not write.
        recipe: Gives all of the fog but its density. By default the fog is homogeneous and white.
        settings: Overrides the recipe's keys, as in {"fog.airlight": 0.8, "source.depth_unit": "mm"}.
        seed: Of the recipe's draws, which are made once for each sequence: 0 by default, or a manifest's own.
        keep_clear: Copy the photos that have no depth, instead of leaving them out.
        workers: How many work side by side; one a core by default.
        progress: Is called with a stage's name, the units done and the units in all.
        note: Is told how the source was read, and what was left out.

    A frame that cannot be read goes to `failures`, and the rest are still done.
    """
    visibilities, out = _checked(visibility), Path(out)
    recipe = steady_recipe(recipe, settings or {}, visibilities, note)
    seed = recipe.seed if seed is None else seed
    frames = open_source(source, recipe.source)
    for line in frames.notes:
        note(line)
    trees = {metres: f"{np.format_float_positional(metres, trim='-')}m" for metres in visibilities}
    _refuse_overlap(frames.path, out, trees.values())
    _check_depth(frames, recipe, visibilities, workers, note)
    contents = list_contents(frames, keep_clear, workers, note)
    fogs = draw_fogs(frames, recipe, visibilities, seed, workers)
    location = frames.path.resolve() if frames.path.exists() else frames.path
    sections = recipe.updated({"fog.visibility": None}).sections()
    job = {"source": str(location), "recipe": sections, "seed": seed}

    with ExitStack() as stack:
        ledgers = {}
        for metres, tree in trees.items():
            ledger = stack.enter_context(open_ledger(out, out / FOG_LEDGERS / f"{tree}.jsonl", job))
            ledger.claim([f"{tree}/{name}" for name in (*contents.frames, *contents.copies)], f"{tree}.json")
            ledgers[metres] = ledger
        writer = TreeWriter(frames, contents, fogs, trees, ledgers)
        how: dict[str, Any] = {"workers": workers, "progress": progress, "forkable": True}
        outcomes = list(map_in_order(writer.fog, range(len(frames)), stage="Fogging", batch=_FRAMES_A_TASK, **how))
        list(map_in_order(writer.copy, list(contents.copies), stage="Copying", batch=_COPIES_A_TASK, **how))
        failures = {name: cause for name, cause in zip(contents.frames, outcomes, strict=True) if type(cause) is str}
        writer.finish(job, failures)
    return FoggyTrees(
        folders={metres: out / tree for metres, tree in trees.items()},
        unit=str(frames.unit),
        images=len(frames) - len(failures),
        resumed=outcomes.count(False),
        copied=len(contents.copies),
        without_depth=contents.without_depth,
        failures=list(failures.values()),
    )


def _checked(visibility: float | Iterable[float]) -> list[float]:
    given = list(visibility) if isinstance(visibility, Iterable) else [visibility]
    if not 0 < len(given) <= _MOST_VISIBILITIES or not all(isinstance(metres, Real) for metres in given):
        raise InputError(f"--visibility takes 1 to {_MOST_VISIBILITIES} numbers of metres, not {visibility!r}")
    return sorted(set(map(float, given)))


def _refuse_overlap(source: Path, out: Path, trees: Iterable[str]) -> None:
    root = source.resolve()
    if root == out.resolve() or any(root.is_relative_to((out / tree).resolve()) for tree in trees):
        raise OutputError(f"{out}: the foggy trees would mix with the source; choose another --out")


def _check_depth(source: Source, recipe: Recipe, visibilities: list[float], workers: int | None, note: Note) -> None:
    """Refuse depth without metres, or in the wrong unit, before anything is written."""
    if source.unit == "relative":
        cure = "give its unit, or --depth-unit inverse with --depth-range NEAR FAR for a network's"
        raise InputError(f"{source.path}: a visibility needs metres, and relative depth has none; {cure}")
    beta_unit_of(source.unit, recipe)
    chosen = np.array(spread(range(len(source)), _SURVEYED))
    survey = survey_depth(source, recipe, chosen, workers=workers, progress=silent)
    columns = labels_of(np.repeat(visibilities, len(chosen)), recipe, None)
    refuse_useless_fog(survey, columns | {"frame": np.tile(chosen, len(visibilities))}, source, recipe)
    if survey.summary:
        note(f"Depth: {survey.summary}.")
