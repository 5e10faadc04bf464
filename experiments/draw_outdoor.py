"""Draw a sheet of real fog above synthetic fog of the same visibility.

    python experiments/draw_outdoor.py DATA sheet.jpg

The real frames are the mountain road's and KNMI's, so the sheet may not be passed on.
"""

from pathlib import Path

import click
import cv2
import numpy as np
import pandas as pd
from outdoor_real import real_photos
from outdoor_sets import Views

from hazesynth import RandomFog, read_image
from hazesynth._io.pictures import save_sheet

VISIBILITIES = (120, 300, 600, 2000, 15_000)
SIZE = (288, 216)


def real_row(photos: pd.DataFrame) -> list[np.ndarray]:
    nearest = (np.log(photos.visibility_m / metres).abs().idxmin() for metres in VISIBILITIES)
    return [read_image(photos.file[index]) for index in nearest]


def synthetic_row(name: str, data: Path) -> list[np.ndarray]:
    image, depth, _ = Views(name, data).read(100)
    fogs = (RandomFog("outdoor", {"fog.visibility": metres, "light.dusk": 0}) for metres in VISIBILITIES)
    return [fog(image, depth, np.random.default_rng(seed))[0] for seed, fog in enumerate(fogs)]


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("sheet", type=click.Path(dir_okay=False, path_type=Path))
def main(data: Path, sheet: Path) -> None:
    knmi = pd.read_csv(data / "knmi-webcam" / "labels.csv").query("daylight == 1")
    knmi = knmi.assign(file=[data / "knmi-webcam" / file for file in knmi.file], visibility_m=knmi.mor_m)
    road = real_photos(data).query("set == 'road'")
    rows = [real_row(road), real_row(knmi), synthetic_row("city", data), synthetic_row("woods", data)]
    cells = [[cv2.resize(image, SIZE, interpolation=cv2.INTER_AREA) for image in row] for row in rows]
    save_sheet(sheet, [f"{metres} m" for metres in VISIBILITIES], cells)


if __name__ == "__main__":
    main()
