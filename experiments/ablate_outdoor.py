"""What each training set of `builtin:outdoor`, and each part of the recipe `outdoor`, is worth on real fog.

    python experiments/ablate_outdoor.py DATA WORK

WORK is that of build_outdoor.py. The held-back photos are not read. Each figure is a mean ± the standard deviation
over resamples of the training rows; all but the first line of a table are differences from that line.
"""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

import click
import numpy as np
import pandas as pd
import torch
from outdoor_real import FOG, encoded, features_of, ranking, real_photos
from outdoor_sets import PARTS, Views, make_part
from torch import Tensor

import visor
from hazesynth import beta_for
from hazesynth._io.images import decode_image
from hazesynth._runtime.parallel import map_in_order, silent
from hazesynth.dataset.layout import Row
from hazesynth.recipes.loading import load_recipe
from hazesynth.recipes.render import Renderer
from visor.data.sets import open_datasets
from visor.data.training_set import TrainingSet
from visor.methods.ordinal import OrdinalHead
from visor.methods.thresholds import Readings

WITHOUT_SETS = {
    "skies": ["skies"],
    "clear photos": ["photos", "photo-tops"],
    "woods": ["woods", "woods-behind-foreground"],
    "foregrounds": ["city-behind-foreground", "woods-behind-foreground"],
    "hills": ["foggy-hills", "low-cloud"],
    "night": ["city-by-night"],
    "streets": ["streets"],
    "city": ["city", "city-behind-foreground", "city-by-night"],
}
WITHOUT_PARTS = {
    "sky": ["sky_distance"],
    "overcast, relative airlight": ["overcast", "sun_path", "airlight_ratio"],
    "glow, flare, vignetting": ["glow", "flare", "vignetting"],
    "exposure, white balance": ["auto_exposure", "auto_contrast", "white_balance"],
    "dusk": ["dusk"],  # and so lamps
    "captions": ["caption"],
}
RESAMPLES, SHARE = 5, 0.7


class Trials:
    """Heads fitted as the model's was, and scored on the real photos that are not held back."""

    def __init__(self, data: Path, work: Path) -> None:
        model = visor.load(work / "run", device="cpu")
        self.data, self.network, self.settings = data, model.network, model.record.settings
        self.training = TrainingSet(open_datasets([make_part(name, data, work) for name in PARTS]), self.settings)
        self.training.load(self.network, silent)
        self.features = torch.cat(list(self.training.inputs(self.training.training)))
        self.spans = dict(zip(PARTS, self.training.spans, strict=True))
        sets = real_photos(data).query("not held_back").groupby("set", sort=False)
        self.real = {name: (photos, encoded(self.network, photos.file)[1]) for name, photos in sets}

    def scores(self, rows: list[int], features: Tensor | None = None) -> pd.DataFrame:
        """A line for each resample: a random `SHARE` of these training rows."""
        features = self.features[rows] if features is None else features
        readings, weights = Readings.of([self.training.rows[row] for row in rows]), self.training.weights[rows]
        groups, lines = self.network.backbone.feature_groups, []
        for seed in range(RESAMPLES):
            torch.manual_seed(seed)
            kept = torch.rand(len(self.features))[rows] < SHARE
            relative = weights[kept] / weights[kept].mean()
            head = OrdinalHead().extended(0, features[kept], groups, readings.at(kept), relative, self.settings.kernel)
            lines.append(self._scored(head))
        return pd.DataFrame(lines)

    def _scored(self, head: Callable[[Tensor], Tensor]) -> dict[str, float]:
        line = {}
        for name, (photos, features) in self.real.items():
            metres = beta_for(1) * head(features)[:, 0].exp().numpy()
            if name != "harbour":  # which has next to no fog
                line[f"{name} AUC"] = 100 * ranking(photos, metres)["AUC"]
                line[f"{name} found"] = 100 * (metres[photos.fog] < FOG).mean()
            line[f"{name} false"] = 100 * (metres[photos.clear] < FOG).mean()
        return line

    def rerendered(self, rows: list[int], columns: list[str]) -> Tensor:
        """The rows' features with these parts off, and every other draw as it was."""
        features, planned = self.features[rows], self.training.rows
        for name, part in PARTS.items():
            changed = [row for row in rows if row in self.spans[name] and any(map(planned[row].get, columns))]
            if changed:
                render = Renderer(Views(name, self.data), load_recipe(part.recipe).updated(part.settings))
                without = [planned[row] | dict.fromkeys(columns, 0) for row in changed]
                images = np.stack(list(map_in_order(partial(self._image, render), without)))
                features[np.isin(rows, changed)] = features_of(self.network, torch.from_numpy(images))
        return features

    def _image(self, render: Renderer, row: Row) -> np.ndarray:
        return self.network.backbone.pixels.shrink(decode_image(next(render([row])).files["hazy.png"]))


def show(whole: pd.DataFrame, others: dict[str, pd.DataFrame]) -> None:
    lines = {"all": whole} | {name: scores - whole for name, scores in others.items()}
    cells = {name: scores.apply(lambda x: f"{x.mean():.1f} ± {x.std():.1f}") for name, scores in lines.items()}
    click.echo(pd.DataFrame(cells).T.to_string())


def ablate_sets(trials: Trials) -> None:
    def without(names: Collection[str]) -> pd.DataFrame:
        return trials.scores([row for name, span in trials.spans.items() if name not in names for row in span])

    show(without(()), {f"no {label}": without(names) for label, names in WITHOUT_SETS.items()})


def ablate_parts(trials: Trials, count: int) -> None:
    """In the clear sets too, or a part that they kept would become a sign of clear air."""
    rng = np.random.default_rng(0)
    rows = sorted(int(row) for span in trials.spans.values() for row in rng.permutation(span)[:count])
    without = {
        f"no {name}": trials.scores(rows, trials.rerendered(rows, columns)) for name, columns in WITHOUT_PARTS.items()
    }
    show(trials.scores(rows), without)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("work", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--samples", default=80, show_default=True, help="Of each set, for the recipe's parts.")
def main(data: Path, work: Path, samples: int) -> None:
    trials = Trials(data, work)
    ablate_sets(trials)
    ablate_parts(trials, samples)


if __name__ == "__main__":
    main()
