"""The command that imports real photos."""

from pathlib import Path
from typing import Any

import click

from .common import (
    PATH,
    Result,
    choice,
    command,
    new_dataset_option,
    note,
    progress_display,
    seed_option,
    workers_option,
)
from .summary import dataset_result


def _edges(text: str) -> list[float]:
    return [float(word) for word in text.replace(",", " ").split()]


@command("import")
@click.argument("photos", type=PATH)
@new_dataset_option
@click.option("--labels", type=PATH, help="A CSV of file names and labels. Without one, folders' names are the labels.")
@click.option("--visibility-column", metavar="NAME", help="The column of visibility, if its name does not say.")
@click.option("--visibility-unit", type=choice("m", "km"), help="The unit, if the header or the folders do not say.")
@click.option("--level-column", metavar="NAME", help="A column of levels, 1 the densest, to use instead.")
@click.option("--group-column", metavar="NAME", help="The column of cameras or places, if its name does not say.")
@click.option("--edges", type=_edges, metavar="M,M,…", help="Metres between levels.  [default: 50,100,200,500,1000]")
@click.option("--split", type=choice("group", "image", "none"), default="group", help="What is kept out of training.")
@click.option("--test-fraction", type=float, default=0.2, help="The test split's share.")
@seed_option
@workers_option
def import_(photos: Path, out: Path, **options: Any) -> Result:
    """Make a dataset of real PHOTOS with their levels or visibility."""
    from hazesynth.ingest.importing import import_photos

    with progress_display() as progress:
        return dataset_result(import_photos(photos, out, progress=progress, note=note, **options))


COMMANDS = [import_]
