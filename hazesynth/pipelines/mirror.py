"""Foggy copies of a source's tree, one for each visibility."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from .._io.files import StrPath
from .._io.png import encode_png
from .._runtime.parallel import Note, Progress, map_in_order, silent
from ..errors import InputError, OutputError
from ..recipes.loading import RecipeLike, load_recipe
from ..recipes.plan import beta_unit_of, labels_of
from ..recipes.recipe import Recipe, dotted_keys
from ..recipes.survey import refuse_useless_fog, survey_depth
from ..sources import open_source
from ..sources.base import Source
from ..sources.layouts.tree import FOG_LEDGERS
from .contents import Contents, list_contents
from .formats import Original
from .ledger import Ledger, chunks_of, open_ledger, state_of
from .sequences import SequenceFog, draw_fogs, spread

_SURVEYED = 7
_MOST_VISIBILITIES = 100
_DATASET_KEYS = ("frames", "images", "per_frame", "truth", "split.", "fog.beta", "fog.visibility")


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
        workers: Threads; one a core by default.
        progress: Is called with a stage's name, the units done and the units in all.
        note: Is told how the source was read, and what was left out.

    A frame that cannot be read goes to `failures`, and the rest are still done.
    """
    visibilities, out = _checked(visibility), Path(out)
    recipe = _recipe_for(recipe, settings or {}, visibilities)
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
        writer = _Writer(frames, contents, fogs, trees, ledgers)
        indices = range(len(frames))
        outcomes = list(map_in_order(writer.fog, indices, workers=workers, stage="Fogging", progress=progress))
        list(map_in_order(writer.copy, list(contents.copies), workers=workers, stage="Copying", progress=progress))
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


@dataclass(frozen=True)
class _Writer:
    source: Source
    contents: Contents
    fogs: list[SequenceFog]
    trees: dict[float, str]
    ledgers: dict[float, Ledger]

    def fog(self, index: int) -> bool | str:
        """Whether anything had to be written, or else why the frame is unusable."""
        name, fog, path = self.contents.frames[index], self.fogs[index], self.contents.originals[index]
        try:
            files = self.source.frame_files(index)
            made_from = state_of(files) if files else self.source.frame_id(index)
            states = {metres: state_of((), made_from, fog.describe(metres)) for metres in self.trees}
            if not (due := self._due(name, states)):
                return False
            frame, original = self.source.read(index), path and Original(path)
        except InputError as error:
            return str(error)
        except OSError as error:
            return f"{error.filename}: {error.strerror}"
        deep = original.deep_pixels() if original else None
        if deep is not None and not any(fog.recipe.camera.model_dump().values()):  # a camera records 8 bits
            frame = frame._replace(image=deep)
        for metres, image in zip(due, fog.render(frame, name, due), strict=True):
            parts = original.encode(image) if original else [encode_png(image)]
            self.ledgers[metres].write(f"{self.trees[metres]}/{name}", parts, states[metres])
        return True

    def copy(self, name: str) -> None:
        """Never a link, through which an edit would reach the source."""
        path = self.contents.copies[name]
        state = state_of([path])
        for metres in self._due(name, dict.fromkeys(self.trees, state)):
            self.ledgers[metres].write(f"{self.trees[metres]}/{name}", chunks_of(path), state)

    def finish(self, job: dict[str, Any], failures: dict[str, str]) -> None:
        """Bring each tree in line with the source, and put its record beside it."""
        contents = self.contents
        names = {*contents.frames, *contents.copies} - failures.keys()
        sequences = {fog.name: fog for fog in self.fogs}
        for metres, tree in self.trees.items():
            ledger = self.ledgers[metres]
            ledger.keep_only({f"{tree}.json", *(f"{tree}/{name}" for name in names)})
            for folder in contents.empty_folders:
                (ledger.folder / tree / folder).mkdir(parents=True, exist_ok=True)
            record = {"visibility": metres, "unit": self.source.unit, **job}
            record["sequences"] = {name: fog.describe(metres) for name, fog in sequences.items()}
            ledger.write_record(
                f"{tree}.json", record | {"without_depth": contents.without_depth, "failures": failures}
            )

    def _due(self, name: str, states: dict[float, str]) -> list[float]:
        trees = self.trees.items()
        return [at for at, tree in trees if not self.ledgers[at].is_current(f"{tree}/{name}", states[at])]


def _checked(visibility: float | Iterable[float]) -> list[float]:
    given = list(visibility) if isinstance(visibility, Iterable) else [visibility]
    if not 0 < len(given) <= _MOST_VISIBILITIES or not all(isinstance(metres, Real) for metres in given):
        raise InputError(f"--visibility takes 1 to {_MOST_VISIBILITIES} numbers of metres, not {visibility!r}")
    return sorted(set(map(float, given)))


def _recipe_for(recipe: RecipeLike | None, settings: Mapping[str, Any], visibilities: list[float]) -> Recipe:
    if unused := [key for key in dotted_keys(settings) if key.startswith(_DATASET_KEYS)]:
        raise InputError(f"{unused[0]} does not apply here: every frame gets each --visibility once")
    return load_recipe(recipe or {}).updated(settings).updated({"fog.visibility": {"each": visibilities}})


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
