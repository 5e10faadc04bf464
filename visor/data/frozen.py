"""Caching whatever a backbone's frozen part gives, so that an epoch costs only the rest of the network."""

import hashlib
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor

from hazesynth._runtime.parallel import Progress

from ..network import Network
from .augmentation import augment
from .cache import Chain, cached_records

if TYPE_CHECKING:
    from .training_set import TrainingSet


class Copy(NamedTuple):
    """One version of every image, after the frozen part. Features cannot be augmented, so each version is cached."""

    features: Chain
    fogs: Tensor  # for each image, the index of the one whose fog it is under
    mirrored: bool


def cached_copy(number: int, data: "TrainingSet", network: Network, progress: Progress) -> Copy:
    """Copy 0 is the images as they are. Later ones get fresh fog, and odd ones are mirrored, as the settings allow."""
    settings, count, device = data.settings, len(data.rows), network.device
    fresh_fog, mirrored = settings.fresh_fog and number > 0, settings.mirror and number % 2 == 1
    fogs = torch.arange(count)
    if fresh_fog:
        rng = np.random.default_rng([settings.seed, 2, number])
        fogs[data.training] = data.training[rng.permutation(len(data.training))]
        seeds = torch.from_numpy(rng.integers(2**62, size=count))

    def features(span: range) -> Iterator[np.ndarray]:
        stage = "Computing features" + (f", copy {number + 1}" if number else "")
        for indices in torch.arange(span.start, span.stop).split(data.pixels.inference_batch_size):
            batch = {"mirrored": torch.full((len(indices),), mirrored, device=device)}
            if fresh_fog:
                batch["inputs"] = data.fresh_fog.inputs(indices, fogs[indices], seeds[indices])
            else:
                batch["inputs"] = data.images[indices]
            yield network.encode(augment(batch)[0]).contiguous().cpu().numpy()
            progress(stage, int(indices[-1]) + 1, count)

    example = network.encode(data.images[torch.tensor([0])])
    fog = hashlib.sha256(torch.cat([fogs, seeds]).numpy().data).hexdigest() if fresh_fog else "own fog"
    key = f"{settings.backbone} {network.backbone.frozen_identity} {fog} {mirrored}"
    parts = [
        cached_records(
            f"{dataset.fingerprint} {key}",
            (len(span), *example.shape[1:]),
            example.dtype,
            device,
            partial(features, span),
        )
        for dataset, span in data.sets()
    ]
    return Copy(Chain(parts), fogs, mirrored)
