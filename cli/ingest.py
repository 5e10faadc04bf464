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


def _column(name: str, text: str) -> Any:
    return click.option(f"--{name}-column", metavar="NAME", help=text)


@command("import")
@click.argument("photos", type=PATH)
@new_dataset_option
@click.option(
    "--labels",
    type=PATH,
    help="A CSV file or workbook that names the photos, or a sensor's log. Without one, folders are the labels.",
)
@click.option("--sheet", metavar="NAME", help="The workbook's sheet, if several hold labels.")
@_column("file", "The column that names the photos; none to join by time.")
@_column("visibility", "The column of visibility.")
@click.option("--visibility-unit", metavar="UNIT", help="m, km, mi, ft, or a multiple such as 100m.")
@_column("level", "A column of levels, 1 the densest, to use instead.")
@_column("group", "The column of cameras or places, or none.")
@_column("time", "The column of times; DATE,TIME for two; or none.")
@click.option("--date-order", type=choice("dmy", "mdy", "ymd"), help="How to read a date such as 09/10/2015.")
@click.option("--decimal-mark", type=choice(".", ","), help="How to read a number such as 1.200.")
@click.option("--missing", metavar="CODE,…", default="", help="Values that mean no reading, such as 99999; or none.")
@click.option(
    "--cap", metavar="METRES", help="The top of the sensor's range, or none.  [default: where readings pile up]"
)
@click.option("--max-gap", metavar="TIME", default="10min", help="The longest time from a photo to its reading.")
@click.option(
    "--clock-offset", metavar="TIME", default="0", help="Added to the photos' times: -1h if they are 1 h ahead."
)
@click.option("--time-zone", metavar="NAME", help="The zone of times that name none, such as Europe/Oslo.")
@click.option("--edges", type=_edges, metavar="M,M,…", help="Metres between levels.  [default: 50,100,200,500,1000]")
@click.option(
    "--split",
    type=choice("group", "camera", "folder", "day", "blocks", "image", "none"),
    default="group",
    help="What is kept out of training. group is your own test folder, or else the first of the next four there is.",
)
@click.option("--test-fraction", type=float, default=0.2, help="The test split's share.")
@seed_option
@workers_option
def import_(photos: Path, out: Path, **options: Any) -> Result:
    """Make a dataset of real PHOTOS with their levels or visibility."""
    from hazesynth.ingest.importing import import_photos

    with progress_display() as progress:
        return dataset_result(import_photos(photos, out, progress=progress, note=note, **options))


COMMANDS = [import_]
