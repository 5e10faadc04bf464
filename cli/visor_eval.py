"""`visor eval`."""

from pathlib import Path

import click

import visor

from .common import PATH, Result, command, note, progress_display
from .visor_eval_text import cautions, report
from .visor_train import device_option, fog_below_option


@command("eval")
@click.argument("run", type=PATH, default="run")
@click.option("--data", type=PATH, multiple=True, help="A dataset; repeat it for more.  [default: the run's own]")
@click.option("--split", type=click.Choice(["test", "train"]), default="test", help="The images to score.")
@fog_below_option
@click.option("--plot", type=PATH, help="Draw the estimates against the truth in this .png, .pdf or .svg.")
@device_option
def evaluate(
    run: Path, data: tuple[Path, ...], split: str, fog_below: float, plot: Path | None, device: str | None
) -> Result:
    """Score RUN (run) beside the best constant answer: in metres where the labels allow, and by level."""
    from visor.evaluation.results import check_picture

    if plot:
        check_picture(plot)
    model = visor.load(run, device=device)
    with progress_display() as progress:
        evaluation = visor.evaluate(model, data or None, split=split, fog_below=fog_below, progress=progress, note=note)
    if plot:
        evaluation.plot(plot)
    summary = evaluation.summary()
    for caution in cautions(summary):
        note(caution)
    return Result({"split": split, **summary}, report(summary))
