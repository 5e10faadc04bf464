"""`visor eval`, `visor predict` and `visor export`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import visor

from .common import PATH, Result, command, note, progress_display, table
from .visor_train import device_option

_run_argument = click.argument("run", type=PATH, default="run")


@command("eval")
@_run_argument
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


@command("predict")
@click.argument("run", type=PATH)
@click.argument("images", type=PATH, nargs=-1, required=True)
@device_option
def predict(run: Path, images: tuple[Path, ...], device: str | None) -> Result:
    """Give the level, and β where RUN has it, of IMAGES: files or folders."""
    model, errors = visor.load(run, device=device), list[Exception]()
    with progress_display() as progress:
        predictions = model.predict(images, on_error=errors.append, progress=progress)
    failures = sorted(map(str, errors))
    for failure in failures:
        note(f"Error: {failure}")
    level_count, unit = model.record.levels.count, model.beta_unit
    cells = [_cells(prediction) for prediction in predictions]
    columns = list(dict.fromkeys(name for row in cells for name in row))
    legend = f"Level 1 is the densest fog and {level_count} the clearest air." + (f" β is {unit}." if unit else "")
    text = f"{table(columns, [[row.get(name, '') for name in columns] for row in cells])}\n{legend}" if cells else ""
    data = {"levels": level_count, "beta_unit": unit, "predictions": list(map(asdict, predictions)), "errors": failures}
    return Result(data, text, failed=bool(failures))


def _cells(prediction: "visor.Prediction") -> dict[str, str]:
    cells = {"image": str(prediction.file), "level": str(prediction.level)}
    if prediction.beta is not None:
        cells["β"] = f"{prediction.beta:#.3g}"
    if prediction.beta_interval:
        cells["90% interval"] = "{:#.3g} to {:#.3g}".format(*prediction.beta_interval)
    if prediction.visibility_m is not None:
        cells["visibility"] = f"{prediction.visibility_m:.0f} m"
    if prediction.visibility_interval_m:
        cells["90% in metres"] = "{:.0f} to {:.0f}".format(*prediction.visibility_interval_m)
    return cells | ({"view": "known"} if prediction.remembered else {})


@command("export")
@_run_argument
@click.option("--out", type=PATH, help="The .onnx file.  [default: RUN/model.onnx]")
def export(run: Path, out: Path | None) -> Result:
    """Write RUN (run) as ONNX, with its preprocessing and read-out inside."""
    from visor.inference.memory import RememberingModel

    model, out = visor.load(run, device="cpu"), out or run / "model.onnx"
    outputs = visor.export_onnx(model, out)
    if isinstance(model, RememberingModel):
        note("The memory of scenes is left out: the file answers as the network alone does.")
    text = f"{out}: takes image (RGB uint8, H×W×3) and gives {', '.join(outputs)}; checked with onnxruntime"
    return Result({"file": out, "input": "image", "outputs": outputs, "beta_unit": model.beta_unit}, text)
