"""The table of docs/results-cameras.md: two real cameras, scored on days that no model trains on.

    python experiments/real_cameras.py REAL_FOG --work real-cameras

REAL_FOG holds the folders mountain-road and harbour, each with its frames and a labels.csv of file, time and
visibility_m. The same command resumes.
"""

import csv
import math
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import torch

import hazesynth
import visor
from hazesynth.dataset.layout import Row
from visor.data.training_set import TrainingSet
from visor.evaluation.metres import Visibilities
from visor.evaluation.scoring import cached_features

EDGES = (200, 500, 1000, 2000, 5000, 10_000, 15_000, 30_000)  # the ranking loss learns from levels, so they are fine
DRAWS = 5
RIDGE = 0.3
CLASS_TOKENS = 4 * 384


class Camera(NamedTuple):
    folder: str
    fog_below: float
    is_test_day: Callable[[str], bool]


CAMERAS = (
    # The road's fog ends on the 10th, so the last days of each half are held back.
    Camera("mountain-road", 1000, lambda day: day[-2:] in ("09", "10", "19", "20")),
    Camera("harbour", 5000, lambda day: day >= "2016-12-16"),
)


def import_camera(camera: Camera, source: Path, work: Path) -> hazesynth.Dataset:
    labels, photos = source / "labels.csv", work / "photos"
    if not photos.exists():
        for row in csv.DictReader(labels.read_text().splitlines()):
            side = photos / ("test" if camera.is_test_day(row["time"][:10]) else "train")
            side.mkdir(parents=True, exist_ok=True)
            shutil.copy(source / row["file"], side)
    return hazesynth.import_photos(photos, work / "all", labels=labels, edges=EDGES)


def spanning(rows: list[Row], count: int, seed: int) -> list[int]:
    """The indices of `count` frames whose labels are about evenly spaced in log visibility."""
    rng, values = np.random.default_rng(seed), np.log([row["visibility"] for row in rows])
    chosen: list[int] = []
    for wanted in np.linspace(values.min(), values.max(), count):
        distances = np.abs(values - wanted) + 0.3 * rng.random(len(rows))
        distances[chosen] = math.inf
        chosen.append(int(distances.argmin()))
    return chosen


def ridge(features: torch.Tensor, metres: torch.Tensor, test_features: torch.Tensor) -> np.ndarray:
    """A linear ridge from standardised class tokens to log visibility."""
    spread, mean = torch.std_mean(features, 0)
    known, new = ((values - mean) / spread / math.sqrt(features.shape[1]) for values in (features, test_features))
    targets = metres.log()
    dual = torch.linalg.solve(known @ known.T + RIDGE * torch.eye(len(known)), targets - targets.mean())
    return (new @ known.T @ dual + targets.mean()).exp().numpy()


def results(camera: Camera, dataset: hazesynth.Dataset, work: Path) -> Iterator[tuple[str, list[Visibilities]]]:
    """Each row's name, and its estimates for every draw."""

    def trained(name: str, data: Path, **changes: object) -> visor.Model:
        return visor.train(data, work / name, visor.preset("camera", **changes))

    def scored(model: visor.Model) -> Visibilities:
        return visor.evaluate(model, dataset.path, fog_below=camera.fog_below).metres

    model, rows = trained("default", dataset.path), dataset.split("train")
    default = scored(model)
    data = TrainingSet([dataset], model.record.settings)
    data.load(model.network, lambda *_: None)
    features = torch.cat(list(data.inputs(data.training)))[:, :CLASS_TOKENS].float()
    cached = cached_features(model, dataset, "test", lambda *_: None)
    test_features = cached[torch.arange(len(cached))][:, :CLASS_TOKENS].float()
    metres = torch.tensor([float(row["visibility"]) for row in rows])

    def ridge_on(chosen: list[int] | slice) -> Visibilities:
        return default._replace(estimate=ridge(features[chosen], metres[chosen], test_features))

    yield "The training median", [default._replace(estimate=np.full(len(cached), float(metres.median())))]
    yield "A ridge on frozen DINOv2", [ridge_on(slice(None))]
    ranking = {"method": "visor", "epochs": 60, "anchors": 1, "cluster_weight": 0}
    yield "VISOR-NET's ranking loss on the default's features", [scored(trained("ranking", dataset.path, **ranking))]
    yield "`visor train`", [default]

    yield "30 labels: the ridge", [ridge_on(spanning(rows, 30, seed)) for seed in range(DRAWS)]
    tens = []
    for seed in range(DRAWS):
        keys = ",".join(rows[index]["key"] for index in spanning(rows, 10, seed))
        tens.append(hazesynth.subset_dataset(dataset.path, work / f"ten-{seed}", where=[f"key={keys}"]).path)
    yield "10 labels: `visor train`", [scored(trained(f"{ten.name}-run", ten)) for ten in tens]
    adapted = (trained(f"{ten.name}-adapted", ten, init="builtin:outdoor") for ten in tens)
    yield "10 labels: `visor train --init builtin:outdoor`", [scored(model) for model in adapted]


@click.command(help=__doc__)
@click.argument("real_fog", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--work", type=click.Path(path_type=Path), default="real-cameras", help="For the sets and runs.")
def main(real_fog: Path, work: Path) -> None:
    for camera in CAMERAS:
        dataset = import_camera(camera, real_fog / camera.folder, work / camera.folder)
        click.echo(f"\n| {camera.folder} | Mean log error | CSI at {camera.fog_below:g} m |\n|---|---|---|")
        for name, draws in results(camera, dataset, work / camera.folder):
            scores = [draw.measures(camera.fog_below) for draw in draws]
            error, csi = (np.mean([score[measure] for score in scores]) for measure in ("log_mae", "csi"))
            click.echo(f"| {name} | {error:.3f} | {csi:.2f} |")


if __name__ == "__main__":
    main()
