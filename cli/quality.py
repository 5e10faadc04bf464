"""The command that scores restored images."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from .common import PATH, Result, command, note, progress_display, table, workers_option

UNDEFINED = "undefined"


@command("score")
@click.argument("restored", type=PATH)
@click.option("--hazy", type=PATH, help="The hazy originals, for e, r and the newly saturated share.")
@click.option("--clear", type=PATH, help="The ground truths, for MSE, PSNR, SSIM, TMQI and CIEDE2000.")
@click.option("--measures", metavar="NAME,...", help="Only these, such as psnr,ssim.  [default: all]")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, a row an image.")
@workers_option
def score(restored: Path, measures: str | None, as_csv: bool, **options: Any) -> Result:
    """Score the image RESTORED, or each image in that folder.

    Folders are paired by name, as in FRIDA, RESIDE, NTIRE's sets and Foggy Cityscapes too. Nothing is ever resized.
    """
    from hazesynth import quality
    from hazesynth._io.tables import csv_text
    from hazesynth.errors import name_some
    from hazesynth.quality.border import BORDER

    chosen = measures.lower().replace(",", " ").split() if measures else None
    with progress_display() as progress:
        scores = quality.score(restored, measures=chosen, progress=progress, **options)
    if scores.cropped:
        note(f"Cropped a border of {BORDER} pixels from the ground truths of {name_some(scores.cropped)}.")
    report_failures(scores.failures)
    if as_csv:
        rows = [{key: UNDEFINED if _is_nan(value) else value for key, value in row.items()} for row in scores.images]
        text = csv_text(list(rows[0]), rows).replace("\r\n", "\n").removesuffix("\n")
    else:
        text = _score_table(scores.images, scores.mean)
    return Result(vars(scores), text, failed=bool(scores.failures))


def report_failures(failures: Sequence[str]) -> None:
    for failure in failures:
        note(f"Error: {failure}")


def number(value: float, decimals: int) -> str:
    return UNDEFINED if math.isnan(value) else f"{value:.{decimals}f}"


def _score_table(images: list[dict[str, Any]], mean: dict[str, float]) -> str:
    rows = images if len(images) == 1 else [*images, {"image": f"mean of {len(images)}", **mean}]
    lines = ([row["image"], *(number(row[key], 2 if key == "psnr" else 4) for key in mean)] for row in rows)
    return table(["image", *mean], lines)


def _is_nan(value: object) -> bool:
    return isinstance(value, float) and math.isnan(value)


COMMANDS = [score]
