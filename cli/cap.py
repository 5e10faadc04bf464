"""The commands of the colour attenuation prior: fitting, dehazing and the paper's experiment."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .common import PATH, Result, choice, command, note, progress_display, seed_option, table, workers_option
from .quality import number, report_failures

if TYPE_CHECKING:
    from hazesynth.cap.experiment import Figure


def variant_option(default: str) -> Callable[[Any], Any]:
    meanings = "repo is the authors' program, paper their article, and robust is repo with no airlight from lamps."
    return click.option("--variant", type=choice("robust", "repo", "paper"), default=default, help=meanings)


@command("fit-cap")
@click.argument("dataset", type=PATH, default="cap")
@click.option("--out", type=PATH, default="theta.json", help="The theta file to write.")
@click.option("--split", type=choice("train", "all"), default="train", help="The samples to fit on.")
@workers_option
def fit_cap(dataset: Path, out: Path, split: str, workers: int | None) -> Result:
    """Fit θ and σ on DATASET (cap by default), which may be any set that stores its depth."""
    from hazesynth.cap import fit, models

    models.check_destination(out)
    with progress_display() as progress:
        model = fit.fit_cap(dataset, split=split, workers=workers, progress=progress)
    models.save_model(model, out)
    theta = ", ".join(f"{value:.6f}" for value in model.theta)
    return Result(asdict(model), f"θ = ({theta}), σ = {model.sigma:.6f}, β = {model.beta:g}\nWrote {out}")


@command("dehaze")
@click.argument("images", type=PATH, nargs=-1, required=True)
@click.option("--out", type=PATH, required=True, help="The folder to write PNG files to.")
@click.option("--theta", default="zhu", metavar="NAME|FILE", help="zhu, ngo, context (the best), or a theta file.")
@variant_option("robust")
@click.option("--maps", is_flag=True, help="Also write NAME.depth.tif and NAME.transmission.png.")
@click.option("--overwrite", is_flag=True, help="Replace files in the output folder that differ. Never inputs.")
@workers_option
def dehaze(images: tuple[Path, ...], out: Path, theta: str, variant: str, **options: Any) -> Result:
    """Remove haze from IMAGES, which are files or folders."""
    from hazesynth.cap import dehaze_files

    with progress_display() as progress:
        batch = dehaze_files(images, out, theta, variant, progress=progress, **options)
    report_failures(batch.failures)
    total = len(batch.outputs) + len(batch.failures)
    return Result(vars(batch), f"Dehazed {len(batch.outputs)} of {total} into {out}", failed=bool(batch.failures))


@command("reproduce-cap")
@click.option("--photos", type=PATH, required=True, help="A folder of clear photos.")
@click.option("--hazy", type=PATH, required=True, help="A folder of real hazy photos.")
@click.option("--frida2", type=PATH, required=True, help="The FRIDA2 folder.")
@click.option("--seeds", type=click.IntRange(1, 100), default=5, help="Sets to build with each sampler.")
@seed_option
@variant_option("repo")
@workers_option
def reproduce_cap(photos: Path, hazy: Path, frida2: Path, seeds: int, seed: int, **options: Any) -> Result:
    """Redo Ngo and Kang's experiment, and print their Tables 1 and 2 beside what is measured."""
    from hazesynth import cap

    with progress_display() as progress:
        draws = range(seed, seed + seeds)
        found = cap.reproduce_cap(photos, hazy, frida2, seeds=draws, progress=progress, note=note, **options)
    by_fog = {f"{method}, {fog}": row for method, rows in found.frida2.items() for fog, row in rows.items()}
    sections = (
        f"Fitted θ and σ: mean ± sd over {seeds} seeds\n{_figure_table(found.fits)}",
        f"Table 1: {found.photo_count} real photos (the paper's are IVC's 25)\n{_figure_table(found.photos)}",
        f"Table 2: {found.frida2_count} FRIDA2 images (the paper has all 264)\n{_figure_table(by_fog)}",
    )
    return Result(_named(vars(found)), "\n\n".join(sections))


def _figure_table(rows: Mapping[str, Mapping[str, "Figure"]]) -> str:
    """A column a measure, each followed by the paper's value if it has any."""
    columns: list[tuple[str, list[str]]] = []
    for measure in next(iter(rows.values())):
        figures = [row[measure] for row in rows.values()]
        columns.append((measure, [number(f.mean, 4) + ("" if f.sd is None else f" ± {f.sd:.4f}") for f in figures]))
        if any(f.paper for f in figures):
            columns.append(("paper", ["" if f.paper is None else f"{f.paper:.2f}" for f in figures]))
    titles, cells = zip(*columns, strict=True)
    return table(["method", *titles], zip(rows, *cells, strict=True))


def _named(value: Any) -> Any:
    """Figures as JSON objects, which say more than lists of three numbers."""
    if isinstance(value, dict):
        return {key: _named(item) for key, item in value.items()}
    return value._asdict() if isinstance(value, tuple) and hasattr(value, "_asdict") else value


COMMANDS = [fit_cap, dehaze, reproduce_cap]
