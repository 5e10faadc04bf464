"""From a source and a recipe to a dataset."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from .._io.files import StrPath
from .._runtime.parallel import Note, Progress, Workers, silent
from ..dataset.inputs import Inputs
from ..dataset.reader import Dataset
from ..dataset.writer import write_dataset
from ..errors import OutputError
from ..sources import open_source
from ..sources.base import Source
from .checking import refuse_damaged_files
from .loading import RecipeLike, load_recipe
from .plan import plan_samples
from .recipe import Recipe, dotted_keys
from .render import Renderer, is_plain

_LOCAL_PATHS = {"split.file": None, "source.depth_folder": None}  # they would make the bytes differ by machine


def make_dataset(
    source: StrPath | Source,
    recipe: RecipeLike,
    out: StrPath,
    *,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    workers: Workers = None,
    progress: Progress = silent,
    note: Note = str,
) -> Dataset:
    """Build a dataset, or finish an interrupted build of the same one.

    Args:
        source: NYU's .mat, a folder of images with depth, "builtin:" and rooms, roads or landscapes, or a `Source`.
        recipe: A built-in name, a .toml file, a manifest.json or a table.
        out: A new or empty folder.
        settings: Overrides the recipe's keys, as in {"frames": 50, "split.by": "image"}.
        seed: Of every random draw: 0 by default, or a manifest's own.
        workers: A number of threads, or an executor. The bytes do not depend on it.
        progress: Is called with a stage's name, the units done and the units in all.
        note: Is told the depth's median and range, what was left out, and what the split could not do.
    """
    frames, recipe = prepare(source, recipe, settings, note)
    seed = recipe.seed if seed is None else seed
    if frames.path.is_dir() and Path(out).resolve() == frames.path.resolve():
        raise OutputError(f"{out}: is the source itself; choose another --out")
    inputs = Inputs(frames.path, [frames.frame_files(index) for index in range(len(frames))], frames.files)
    plan = plan_samples(frames, recipe, seed, workers=workers, progress=progress, note=note)
    used = dict.fromkeys(row["frame"] for row in plan.rows)
    refuse_damaged_files([path for frame in used for path in frames.image_files(frame)], progress)
    depth_for_each = "frame" if recipe.truth and recipe.needs_depth else None
    description = {
        "recipe": recipe.updated(_LOCAL_PATHS).sections(),
        "seed": seed,
        "source": frames.describe(),
        "split": plan.split_by,
        "levels": plan.levels and plan.levels.to_json(),
        "beta_unit": plan.beta_unit,
        "contrast": recipe.fog.contrast,
        "plain_fog": is_plain(recipe),
        "depth": "sample" if recipe.depth.map == "random" else depth_for_each,
    }
    return write_dataset(
        Path(out),
        description,
        plan.rows,
        Renderer(frames, recipe),
        truth=recipe.truth,
        inputs=inputs,
        workers=workers,
        progress=progress,
    )


def prepare(
    source: StrPath | Source, recipe: RecipeLike, settings: Mapping[str, Any] | None, note: Note
) -> tuple[Source, Recipe]:
    """The opened source, and the recipe with its overrides and with counts that fit the source."""
    base = load_recipe(recipe)
    recipe = base.updated(settings or {})
    frames = open_source(source, recipe.source, need_depth=recipe.needs_depth)
    for line in frames.notes:
        note(line)
    if recipe.truth and "crop" in recipe.draws:
        note("The images are not cropped, so that they line up with their truth.")
        recipe = recipe.updated({"camera.crop": None})
    given = [key for key, value in dotted_keys(settings or {}).items() if value is not None]
    return frames, recipe.updated(_scaled_counts(base, recipe, given, frames, note))


def _scaled_counts(base: Recipe, recipe: Recipe, given: Collection[str], source: Source, note: Note) -> dict[str, int]:
    """Shrink a recipe's counts for a small job. Images and test images that the caller asked for stay."""
    counts = {}
    if recipe.frames and len(source) < recipe.frames:
        counts["frames"] = len(source)
        if recipe.images and "images" not in given and base.frames and len(source) < base.frames:
            counts["images"] = max(1, round(recipe.images * len(source) / base.frames))
    images = counts.get("images", recipe.images)
    per_level = recipe.split.test_per_level
    if per_level and images and base.images and "split.test_per_level" not in given:
        test_count = per_level * recipe.draws[recipe.density].bins
        if images < base.images and (counts or 2 * test_count > images):
            counts["split.test_per_level"] = max(1, round(per_level * images / base.images))
    if counts:
        words = {"frames": "frames", "images": "images", "split.test_per_level": "test images a level"}
        cause = f"{source.path} has only {len(source)} frames" if "frames" in counts else f"For {images} images"
        note(f"{cause}: the counts are scaled down to {', '.join(f'{n} {words[key]}' for key, n in counts.items())}.")
    return counts
