"""The commands that build datasets."""

import tomllib
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from .common import PATH, Result, choice, command, note, progress_display, seed_option, stacked, workers_option
from .source_options import raw_depth_option, source_options, source_settings
from .summary import dataset_result

# Options that set a recipe's key. They default to None, so that the recipe's own value stands.
_KEYS = {
    "split": "split.by",
    "splits": "split.file",
    "test_per_level": "split.test_per_level",
    "test_fraction": "split.test_fraction",
    "depth_scale": "depth.scale",
    "depth_map": "depth.map",
    "sampler": "depth.sampler",
    "bins": "depth.bins",
    **{name: name for name in ("frames", "images", "per_frame", "truth")},
}


def _toml_value(text: str) -> Any:
    """A number, list or table as TOML writes it; anything else is a word."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


_running = stacked(
    click.option("--truth", is_flag=True, default=None, help="Also store each frame's clear image and depth."),
    workers_option,
    click.option("--scheduler", metavar="ADDRESS", help="Build on this Dask cluster, over a shared file system."),
)
_splits = click.option("--splits", metavar="FILE", help="NYU's splits.mat, for --split official.")


@command("make-indf")
@click.option("--nyu", type=PATH, required=True, help="nyu_depth_v2_labeled.mat.")
@click.option("--out", type=PATH, default="indf", help="The dataset's folder.")
@click.option("--frames", type=int, help="Frames to use.  [default: 1000]")
@click.option("--images", type=int, help="Foggy images in all.  [default: 4934]")
@click.option("--test-per-level", type=int, help="Test images of each level.  [default: 100]")
@click.option("--split", type=choice("room", "image", "official"), default="room", help="What is kept out of training.")
@_splits
@click.option(
    "--depth-scale",
    type=_toml_value,
    metavar="frame-max|metres|METRES",
    default="frame-max",
    help="What depth is divided by.",
)
@click.option(
    "--depth-map",
    type=choice("measured", "equidistributed"),
    default="measured",
    help="Whether to flatten each frame's depth histogram.",
)
@raw_depth_option
@seed_option
@_running
def make_indf(nyu: Path, **options: Any) -> Result:
    """Build INDF, nine levels of indoor fog, from NYU-Depth."""
    return _build(nyu, "indf", **options)


@command("make-cap")
@click.argument("photos", type=PATH)
@click.option("--out", type=PATH, default="cap", help="The dataset's folder.")
@click.option("--sampler", type=choice("enhanced", "plain", "uniform"), default="enhanced", help="How depth is drawn.")
@click.option("--bins", type=int, default=254, help="Bins of the depth histogram.")
@seed_option
@_running
def make_cap(photos: Path, **options: Any) -> Result:
    """Build a training set for the colour attenuation prior from clear PHOTOS."""
    return _build(photos, "cap", **options)


@command("make")
@click.argument("source", type=PATH)
@click.option(
    "--recipe",
    required=True,
    metavar="NAME|FILE",
    help="outdoor, outdoor-clear, indf, cap, exfrida, frosi, highway, dcpdn, reside-ots, hazerd, a .toml or manifest.",
)
@click.option("--out", type=PATH, help="The dataset's folder.")
@click.option(
    "--preview",
    type=PATH,
    is_flag=False,
    flag_value="preview.png",
    metavar="[FILE]",
    help="Build nothing, but draw a ladder of fog levels into FILE, or preview.png.",
)
@source_options
@click.option("--depth-scale", type=_toml_value, metavar="metres|frame-max|METRES", help="What depth is divided by.")
@click.option("--frames", type=int, help="Frames to use.")
@click.option("--images", type=int, help="Foggy images in all.")
@click.option("--per-frame", type=int, help="Foggy images a frame.")
@click.option(
    "--split", type=choice("group", "room", "image", "official", "none"), help="What is kept out of training."
)
@click.option("--test-fraction", type=float, help="The test split's share.")
@click.option("--test-per-level", type=int, help="Test images of each level.")
@_splits
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Set any recipe key: fog.airlight=0.9.")
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), help="Seed of every random draw.  [default: 0]")
@_running
def make(source: Path, recipe: str, preview: Path | None, **options: Any) -> Result:
    """Build a dataset from any SOURCE by a recipe.

    SOURCE is the NYU .mat, a folder of images with depth (FRIDA, KITTI, Cityscapes, or paired by name),
    builtin:rooms, builtin:roads or builtin:landscapes. The recipe outdoor-clear takes clear photos with no depth.
    """
    if preview:
        from hazesynth.recipes.preview import save_preview

        labels = save_preview(
            source, recipe, preview, settings=recipe_settings(options), seed=options["seed"], note=note
        )
        return Result({"preview": preview, "columns": labels}, f"{preview}: {', '.join(labels)}")
    if options["out"] is None:
        raise click.UsageError("Give --out DIR, or --preview.")
    return _build(source, recipe, **options)


@command("fetch")
@click.argument("name", type=choice("nyu"))
@click.option("--out", type=PATH, default="nyu.mat", help="Where the file goes.")
@click.option("--url", help="A mirror to use instead of NYU's server.")
@click.option("--sha256", help="The checksum to expect instead of the official file's.")
def fetch(name: str, out: Path, url: str | None, sha256: str | None) -> Result:
    """Download NYU-Depth V2 (3 GB), resuming if interrupted, and check its SHA-256."""
    from hazesynth.sources.fetch import NYU_SHA256, NYU_URL, download

    with progress_display() as progress:
        download(url or NYU_URL, sha256 or NYU_SHA256, out, progress=progress)
    return Result({"path": out, "sha256": sha256 or NYU_SHA256}, f"{out}: complete, and its SHA-256 is right")


def recipe_settings(options: dict[str, Any]) -> dict[str, Any]:
    settings = {key: options[name] for name, key in _KEYS.items() if options.get(name) is not None}
    settings |= source_settings(options)
    if settings.get("split.by") == "room":
        settings["split.by"] = "group"
    for assignment in options.get("assignments", ()):
        key, equals, value = assignment.partition("=")
        if not equals:
            raise click.UsageError(f"--set takes KEY=VALUE, not {assignment!r}.")
        settings[key] = _toml_value(value)
    return settings


def _build(source: Path, recipe: str, **options: Any) -> Result:
    from hazesynth._runtime.cluster import dask_executor
    from hazesynth.recipes.make import make_dataset

    pool = dask_executor(options["scheduler"]) if options["scheduler"] else nullcontext(options["workers"])
    with pool as workers, progress_display() as progress:
        dataset = make_dataset(
            source,
            recipe,
            options["out"],
            settings=recipe_settings(options),
            seed=options["seed"],
            workers=workers,
            progress=progress,
            note=note,
        )
    return dataset_result(dataset)


COMMANDS = [make_indf, make_cap, make, fetch]
