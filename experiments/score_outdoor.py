"""Score a model on real fog, and FADE beside it: the table of docs/outdoor.md.

    python experiments/score_outdoor.py DATA [--fade]

--fade needs `pip install fade-python`.
"""

from pathlib import Path

import click
import numpy as np
import pandas as pd
from outdoor_real import FOG, encoded, ranking, real_photos

import visor
from hazesynth import beta_for, read_image


def scores(model: visor.Model, photos: pd.DataFrame) -> dict[str, float]:
    """Withholding never flatters: such fog counts as not found, and such clear photos are left out."""
    estimates = model.estimate(*encoded(model.network, photos.file))
    metres = (beta_for(1, model.record.levels.contrast) / model.readout.scale.beta(estimates.position)).numpy()
    withheld = estimates.withheld().numpy()
    called_fog = pd.Series((metres < FOG) & ~withheld, photos.index)
    return ranking(photos, metres) | {
        "fog found": called_fog[photos.fog].mean(),
        "clear called fog": called_fog[photos.clear & ~withheld].mean(),
        "withheld": withheld.mean(),
        "median ratio in fog": (metres / photos.visibility_m)[photos.fog].median(),
    }


def fade_scores(photos: pd.DataFrame) -> dict[str, float]:
    from pyfade import fade

    clearness = -np.array([fade(read_image(file)) for file in photos.file])
    return {f"FADE's {name}": value for name, value in ranking(photos, clearness).items()}


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--run", default="builtin:outdoor", show_default=True)
@click.option("--fade", is_flag=True)
def main(data: Path, run: str, fade: bool) -> None:
    model, table = visor.load(run, device="cpu"), {}
    for (name, held_back), photos in real_photos(data).groupby(["set", "held_back"], sort=False):
        counts = {"photos": len(photos), "fog": photos.fog.sum(), "clear": photos.clear.sum()}
        peer = fade_scores(photos) if fade else {}
        table[name, "held back" if held_back else "chosen on"] = counts | scores(model, photos) | peer
    click.echo(pd.DataFrame(table).round(3).to_string())


if __name__ == "__main__":
    main()
