"""`visor predict` and `visor export`."""

import os
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any

import click

import visor

from .common import PATH, Result, command, note, progress_display, table
from .visor_train import device_option

_keep_option = click.option("--keep-unfamiliar", is_flag=True, help="Give numbers for frames unlike those trained on.")


@command("predict")
@click.argument("run", type=PATH)
@click.argument("images", type=PATH, nargs=-1, required=True)
@click.option("--csv", type=PATH, help="Write a row for each frame to this file.")
@click.option("--every", type=float, default=1.0, metavar="SECONDS", help="Between a video's frames; 0 takes all.")
@click.option("--smooth", metavar="TIME", help="The width of a running median over each camera, such as 10min.")
@_keep_option
@device_option
def predict(run: Path, images: tuple[Path, ...], csv: Path | None, device: str | None, **options: Any) -> Result:
    """Give the level, and β and visibility where RUN has them, of IMAGES: photos, videos or folders.

    RUN is a run folder, or builtin:outdoor. A frame that shows no scene, or is unlike those trained on, gets a
    reason and no number.
    """
    from hazesynth._io.outputs import check_output

    if csv:
        check_output(csv)
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # a damaged video gets one line of ours, not many of theirs
    os.environ.setdefault("OPENCV_LOG_LEVEL", "ERROR")
    model, errors = visor.load(run, device=device), list[Exception]()
    with progress_display() as progress:
        predictions = model.predict(images, on_error=errors.append, progress=progress, **options)
    failures = sorted(map(str, errors))
    for failure in failures:
        note(f"Error: {failure}")
    _note_limits(model, predictions, smoothed=bool(options["smooth"]))
    if csv and predictions:
        visor.write_predictions(predictions, csv)
    text = "" if not predictions else f"{csv}: {len(predictions)} rows" if csv else _table(model, predictions)
    rows = [vars(prediction) | {"time": prediction.time and prediction.time.isoformat()} for prediction in predictions]
    data = {"levels": model.record.levels.count, "beta_unit": model.beta_unit, "predictions": rows, "errors": failures}
    return Result(data, text, failed=bool(failures))


def _note_limits(model: "visor.Model", predictions: list["visor.Prediction"], *, smoothed: bool) -> None:
    if withheld := Counter(flag for each in predictions if each.level is None for flag in each.flags):
        reasons = ", ".join(f"{count} {flag}" for flag, count in withheld.most_common())
        cure = " --keep-unfamiliar gives numbers for the unfamiliar ones." if "unfamiliar" in withheld else ""
        note(f"No number for {withheld.total()} of {len(predictions)} frames: {reasons}.{cure}")
    if not model.familiarity:
        note("This run is from an earlier release, and cannot tell unfamiliar frames; one trained now can.")
    untimed = sum(each.seconds is None and not isinstance(each.time, datetime) for each in predictions)
    if smoothed and untimed:
        note(f"{untimed} of the photos have no time of day in their name or EXIF, and are not smoothed.")


def _table(model: "visor.Model", predictions: list["visor.Prediction"]) -> str:
    cells = [_cells(prediction) for prediction in predictions]
    columns = [name for name in cells[0] if any(row[name] for row in cells)]
    legend = f"Level 1 is the densest fog and {model.record.levels.count} the clearest air."
    if model.beta_unit:
        legend += f" β is {model.beta_unit}."
    if any(prediction.at_cap for prediction in predictions):
        legend += " ≥: the model's labels reach no farther, so the air may be far clearer."
    return f"{table(columns, [[row[name] for name in columns] for row in cells])}\n{legend}"


def _cells(prediction: "visor.Prediction") -> dict[str, str]:
    def shown(pattern: str, value: float | tuple[float, float] | None) -> str:
        return "" if value is None else pattern.format(*(value if isinstance(value, tuple) else [value]))

    return {
        "image": str(prediction.file),
        "seconds": shown("{:.2f}", prediction.seconds),
        "level": shown("{}", prediction.level),
        "β": shown("{:#.3g}", prediction.beta),
        "90% interval": shown("{:#.3g} to {:#.3g}", prediction.beta_interval),
        "visibility": shown("≥ " * prediction.at_cap + "{:.0f} m", prediction.visibility_m),
        "90% in metres": shown("{:.0f} to {:.0f}", prediction.visibility_interval_m),
        "view": "known" * prediction.remembered,
        "flags": " ".join(prediction.flags),
    }


@command("export")
@click.argument("run", type=PATH, default="run")
@click.option("--out", type=PATH, help="The .onnx file.  [default: RUN/model.onnx, or NAME.onnx for builtin:NAME]")
@_keep_option
def export(run: Path, out: Path | None, keep_unfamiliar: bool) -> Result:
    """Write RUN (run) as ONNX, with its preprocessing, read-out and flags inside."""
    from visor.inference.memory import RememberingModel
    from visor.runs.folder import RunFolder

    model, folder = visor.load(run, device="cpu"), RunFolder(run)
    out = out or (Path(f"{folder.path.name}.onnx") if folder.is_builtin else run / "model.onnx")
    outputs = visor.export_onnx(model, out, keep_unfamiliar=keep_unfamiliar)
    if isinstance(model, RememberingModel):
        note("The memory of scenes is left out: the file answers as the network alone does.")
    text = f"{out}: takes image (RGB uint8, H×W×3) and gives {', '.join(outputs)}; checked with onnxruntime"
    return Result({"file": out, "input": "image", "outputs": outputs, "beta_unit": model.beta_unit}, text)
