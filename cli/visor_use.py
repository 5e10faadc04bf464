"""`visor predict` and `visor export`."""

from dataclasses import asdict
from pathlib import Path

import click

import visor

from .common import PATH, Result, command, note, progress_display, table
from .visor_train import device_option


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
@click.argument("run", type=PATH, default="run")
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
