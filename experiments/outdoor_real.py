"""The real photos that `builtin:outdoor` is scored on, and the scores. No model trains on them."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from hazesynth import read_image
from visor.data.cache import cached_records
from visor.network import Network

FOG, CLEAR = 1000, 10_000  # metres: fog is under the first, and a camera's clear frames are over the second
_BATCH = 16
_HELD_BACK_ROAD_DAYS = ("2020-02-09", "2020-02-10", "2020-02-19", "2020-02-20")
_FIRST_HELD_BACK_HARBOUR_DAY = "2016-12-16"


def real_photos(data: Path) -> pd.DataFrame:
    """A row a photo: its file, its set, its visibility if measured, `fog`, `clear`, and whether it is `held_back`.

    Designs are chosen on the photos that are not held back.
    """
    folder, tables = data / "real-fog", []
    for kind in ("clear", "fog"):
        files = sorted((folder / "web" / kind).iterdir())
        labels = {"fog": kind == "fog", "clear": kind == "clear", "held_back": np.arange(len(files)) % 2 == 1}
        tables.append(pd.DataFrame({"file": files, "set": "web", **labels}))
    for name, camera in (("road", "mountain-road"), ("harbour", "harbour")):
        table = pd.read_csv(folder / camera / "labels.csv")
        day, metres = table.time.str[:10], table.visibility_m
        held_back = day.isin(_HELD_BACK_ROAD_DAYS) if name == "road" else day >= _FIRST_HELD_BACK_HARBOUR_DAY
        files = [folder / camera / file for file in table.file]
        tables.append(table.assign(file=files, set=name, fog=metres < FOG, clear=metres > CLEAR, held_back=held_back))
    return pd.concat(tables, ignore_index=True)[["file", "set", "visibility_m", "fog", "clear", "held_back"]]


def ranking(photos: pd.DataFrame, clearness: np.ndarray) -> dict[str, float]:
    """AUC, the chance that a clear photo is ranked clearer than a foggy one, and Spearman's ρ with the sensor."""
    clear, foggy = clearness[photos.clear], clearness[photos.fog]
    return {
        "AUC": (np.sign(clear[:, None] - foggy).mean() + 1) / 2 if len(foggy) else np.nan,
        "Spearman": photos.visibility_m.corr(pd.Series(clearness, photos.index), method="spearman"),
    }


def encoded(network: Network, files: Iterable[Path]) -> tuple[Tensor, Tensor]:
    """The photos as the network reads them, and their features, which go in visor's cache."""
    images = torch.from_numpy(np.stack([network.backbone.pixels.shrink(read_image(file)) for file in files]))
    return images, features_of(network, images)


def features_of(network: Network, images: Tensor) -> Tensor:
    def batches() -> Iterator[np.ndarray]:
        return (network.encode(batch).numpy() for batch in images.split(_BATCH))

    key = f"{network.backbone.frozen_identity} {hashlib.sha256(images.numpy().data).hexdigest()}"
    records = cached_records(key, (len(images), network.backbone.width), torch.float16, network.device, batches)
    return records[torch.arange(len(images))]
