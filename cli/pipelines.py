"""The commands that write a folder for other programs."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from .common import PATH, Result, command, note, progress_display, workers_option
from .make import recipe_settings
from .source_options import source_options

_DISTANCE = re.compile(r"([1-9]\d*(?:\.\d+)?|0\.\d+)(k?)m?", re.IGNORECASE)


def _distances(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> list[float]:
    words = re.findall(r"[^\s,;]+(?: k?m\b)?", " ".join(texts))
    matches = [_DISTANCE.fullmatch(word.replace(" ", "")) for word in words]
    if not matches or not all(matches):
        raise click.BadParameter(f"expected metres above 0, such as 50,150,400 or 1.5km, not {' '.join(texts)!r}.")
    return [float(f"{match[1]}e3" if match[2] else match[1]) for match in matches if match]


@command("depth")
@click.argument("photos", type=PATH)
@click.option("--out", type=PATH, required=True, help="The depth's folder: a source for make and fog.")
@click.option(
    "--model",
    metavar="NAME|FOLDER",
    help="A depth network.  [default: depth-anything/Depth-Anything-V2-Metric-Outdoor-Small-hf]",
)
@click.option("--fixed-camera", is_flag=True, help="Each folder's photos show one view, and share one map.")
@click.option("--batch-size", type=int, default=4, help="Photos in each pass of the network.")
@click.option("--device", help="cpu, cuda, cuda:N or mps.  [default: a GPU if there is one]")
@workers_option
def depth(photos: Path, out: Path, model: str | None, **options: Any) -> Result:
    """Estimate the depth and sky of clear PHOTOS with a depth network."""
    from hazesynth.pipelines.estimation import DEFAULT_MODEL, estimate_depth

    with progress_display() as progress:
        done = estimate_depth(photos, out, model or DEFAULT_MODEL, progress=progress, note=note, **options)
    scale = f"in metres up to {done.reach:g}" if done.reach else "without a scale"
    summary = f"{out}: depth for {done.photos} photos by {done.model}, {scale}"
    return _result(asdict(done), summary)


@command("fog")
@click.argument("source", type=PATH)
@click.option(
    "--visibility",
    required=True,
    multiple=True,
    callback=_distances,
    metavar="METRES,…",
    help="A tree is written for each, as in 50,150,400.",
)
@click.option("--out", type=PATH, required=True, help="The folder for the trees: OUT/50m, OUT/150m and so on.")
@click.option("--recipe", metavar="NAME|FILE", help="All of the fog but its density.  [default: plain white fog]")
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Set a recipe key: fog.airlight=0.8.")
@click.option("--keep-clear", is_flag=True, help="Copy photos that have no depth, instead of leaving them out.")
@source_options
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), help="Seed of the recipe's draws.  [default: 0]")
@workers_option
def fog(source: Path, visibility: list[float], out: Path, **options: Any) -> Result:
    """Copy the tree of SOURCE with its images in fog, keeping names, formats and annotations."""
    from hazesynth.pipelines.mirror import fog_tree

    given = {name: options[name] for name in ("recipe", "seed", "keep_clear", "workers")}
    with progress_display() as progress:
        done = fog_tree(
            source, visibility, out, settings=recipe_settings(options), progress=progress, note=note, **given
        )
    summary = f"{', '.join(map(str, done.folders.values()))}: {done.images} foggy images and {done.copied} other files"
    if done.without_depth:
        summary += f"; {len(done.without_depth)} without depth {'still clear' if given['keep_clear'] else 'left out'}"
    if done.unit != "metres":
        summary += f"; visibility is in {done.unit}"
    return _result(asdict(done), summary)


def _result(data: dict[str, Any], summary: str) -> Result:
    for failure in data["failures"]:
        note(f"Left out {failure}")
    resumed = f" ({data['resumed']} from an earlier run)" if data["resumed"] else ""
    return Result(data, summary + resumed, failed=bool(data["failures"]))


COMMANDS = [depth, fog]
