"""`visor train` and `visor compare`."""

import os
import sys
from pathlib import Path
from typing import Any

import click

import visor
from visor.presets import PRESETS
from visor.registry import BACKBONES, METHODS, PAPER_METHODS

from .common import PATH, Result, command, note, progress_display, seed_option

device_option = click.option("--device", help="cpu, cuda, cuda:N or mps.  [default: cuda if there is one]")
fog_below_option = click.option(
    "--fog-below", type=float, default=1000, help="The metres of visibility under which an image is fog."
)
_graphs_option = click.option(
    "--cuda-graphs/--no-cuda-graphs", default=True, help="On one CUDA device, replay each step as a graph."
)
_epochs_option = click.option("--epochs", type=int, help="Passes over the training images.")


@command("train")
@click.argument("datasets", type=PATH, nargs=-1)
@click.option("--out", type=PATH, default="run", help="The run folder.")
@click.option("--preset", type=click.Choice(PRESETS), help="[default: camera for metres, else standard]")
@click.option("--method", type=click.Choice(METHODS), help="The head, loss and read-out.")
@click.option("--backbone", type=click.Choice(BACKBONES), help="The feature extractor.")
@click.option("--weights", help="A pretrained backbone's weights: a folder, or a name on huggingface.co.")
@click.option("--frozen/--tuned", default=None, help="Whether dinov2's weights learn.  [default: tuned on CUDA]")
@_epochs_option
@click.option("--batch-size", type=int, help="Images a step, over all processes.")
@click.option("--learning-rate", type=float, help="Adam's highest rate.")
@click.option("--lambda", "cluster_weight", type=float, help="Weight of VISOR-NET's clustering loss.")
@click.option("--neighbours", type=int, help="k of VISOR-NET's read-out.")
@click.option("--anchors", type=float, help="Share of the training images whose β fits the map to β.")
@click.option("--train-fraction", type=float, help="Share of the training images to use.")
@click.option("--fresh-fog", is_flag=True, help="Fog the clear frames anew at each step; needs a set with --truth.")
@click.option(
    "--remember-scenes/--no-remember-scenes", default=None, help="Measure a leak: look up views seen in training."
)
@click.option("--init", type=PATH, help="Fine-tune this run.")
@click.option("--compile", "compiled", is_flag=True, help="Use torch.compile: slow to start, then faster on a GPU.")
@_graphs_option
@device_option
@seed_option
def train(
    datasets: tuple[Path, ...],
    out: Path,
    preset: str | None,
    device: str | None,
    compiled: bool,
    cuda_graphs: bool,
    **changes: Any,
) -> Result:
    """Train on DATASETS (indf). The preset gives every setting that you leave out; the same command resumes."""
    from visor.inference.memory import RememberingModel

    datasets = datasets or (Path("indf"),)
    settings = visor.preset(preset, data=datasets, device=device, note=note, **changes)
    with progress_display() as progress:
        model = visor.train(
            datasets,
            out,
            settings,
            device=device,
            compiled=compiled,
            cuda_graphs=cuda_graphs,
            progress=progress,
            note=note,
        )
    if os.environ.get("RANK", "0") != "0":  # under torchrun, one process speaks for all
        sys.exit()
    outcome = model.outcome
    lines = [f"{out}: kept epoch {outcome.kept_epoch} of {outcome.epochs}, after {outcome.seconds:.0f} s of training"]
    if "log_mae" in (scores := outcome.validation):
        lines = [
            f"{out}: solved in {outcome.seconds:.0f} s",
            "Groups left out in turn: mean |log error| {log_mae:.3f}; a constant {constant_log_mae:.3f}".format(
                **scores
            ),
        ]
    elif scores:
        beta = f", β MAE {scores['beta_mae']:.3g} {model.beta_unit}" if "beta_mae" in scores else ""
        lines.append(f"Validation: accuracy {scores['accuracy']:.1%}, level MAE {scores['level_mae']:.3f}{beta}")
    if remembers := isinstance(model, RememberingModel):
        lines.append("Those are the network's scores. Views seen in training are read from their own images instead.")
    details = outcome.model_dump(exclude={"identities"})
    data = {"run": out, **settings.model_dump(), **details, "remembers_scenes": remembers}
    return Result(data, "\n".join(lines))


@command("compare")
@click.argument("dataset", type=PATH, default="indf")
@click.option("--out", type=PATH, default="comparison", help="The folder for runs, tables and pictures.")
@click.option("--preset", type=click.Choice(PRESETS), default="fast", help="Gives the settings that do not vary.")
@_epochs_option
@click.option("--backbone", "backbones", type=click.Choice(BACKBONES), multiple=True)
@click.option("--method", "methods", type=click.Choice(METHODS), multiple=True, default=PAPER_METHODS)
@click.option("--lambda", "cluster_weights", type=float, multiple=True, help="Weight of the clustering loss.")
@click.option("--neighbours", type=int, multiple=True, help="k of VISOR-NET's read-out.")
@click.option("--train-fraction", "train_fractions", type=float, multiple=True, help="Share of the training images.")
@click.option("--seed", "seeds", type=int, multiple=True, default=[0])
@fog_below_option
@_graphs_option
@device_option
def compare(
    dataset: Path,
    out: Path,
    preset: str,
    epochs: int | None,
    fog_below: float,
    device: str | None,
    cuda_graphs: bool,
    **axes: Any,
) -> Result:
    """Train and score every combination on DATASET (indf). Repeat an option to give it several values."""
    grid = visor.Grid(preset=preset, epochs=epochs, **{name: values for name, values in axes.items() if values})
    with progress_display() as progress:
        rows = visor.compare(
            dataset,
            out,
            grid,
            fog_below=fog_below,
            device=device,
            cuda_graphs=cuda_graphs,
            progress=progress,
            note=note,
        )
    overall = (out / "tables.md").read_text(encoding="utf-8").split("\n\n")[3]
    return Result({"out": out, "results": rows}, f"{overall}\n\nEvery table and picture: {out / 'tables.md'}")
