"""`visor eval`."""

from pathlib import Path
from typing import Any

import click

import visor

from .common import PATH, Result, command, note, progress_display, table
from .visor_train import device_option


@command("eval")
@click.argument("run", type=PATH, default="run")
@click.option("--data", type=PATH, help="The dataset.  [default: the one that the run was trained on]")
@click.option("--split", type=click.Choice(["test", "train"]), default="test", help="The images to score.")
@click.option("--plot", type=PATH, help="Draw the estimates against the truth in this .png, .pdf or .svg.")
@device_option
def evaluate(run: Path, data: Path | None, split: str, plot: Path | None, device: str | None) -> Result:
    """Score RUN (run): accuracy, level MAE, β MAE and CA(c), overall and by level."""
    from visor.evaluation.scoring import check_picture

    if plot:
        check_picture(plot)
    with progress_display() as progress:
        evaluation = visor.evaluate(visor.load(run, device=device), data, split=split, progress=progress)
    if plot:
        evaluation.plot(plot)
    summary = evaluation.summary()
    images = summary["images"]
    if seen := summary["images_of_seen_groups"]:
        frames = summary["images_of_seen_frames"]
        same = f", and {frames} the very same frame" if frames else ""
        note(
            f"{seen} of {images} images show a room or camera that is also in training{same}: expect less on new ones."
        )
    if remembered := summary["images_remembered"]:
        note(f"{remembered} of {images} images were read from training images of the same view, not by the network.")

    parts = {str(level["level"]): level for level in summary["by_level"]} | {"all": summary}
    cells = {name: _measures(part) for name, part in parts.items()}
    rows = [[name, *(row.get(column, "") for column in cells["all"])] for name, row in cells.items()]
    lines = [table(["level", *cells["all"]], rows)]
    if summary["beta_unit"]:
        lines.append(f"β is {summary['beta_unit']}.")
    if summary["interval_coverage"] is not None:
        lines.append(f"The 90% intervals cover {summary['interval_coverage']:.1%} of the images.")
    return Result({"split": split, **summary}, "\n".join(lines))


def _measures(part: dict[str, Any]) -> dict[str, str]:
    cells = {"images": part["images"], "accuracy": f"{part['accuracy']:.1%}", "level MAE": f"{part['level_mae']:.3f}"}
    cells["±1 level"] = f"{part['within_one_level']:.1%}"
    if part["beta_mae"] is not None:
        cells["β MAE"] = f"{part['beta_mae']:#.3g}"
        cells |= {f"CA({c})": f"{share:.1%}" for c, share in part["cumulative_accuracy"].items()}
    return cells
