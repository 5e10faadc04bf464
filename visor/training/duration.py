"""How long training will take on a CPU, where the answer can be days."""

import time

import torch

from ..data.batches import Batches
from ..network import Network

_STEP_IN_FORWARD_PASSES = 3  # the backward pass takes about two
_LONG_ENOUGH_S = 0.05
_UNITS = (("days", 86400), ("hours", 3600), ("minutes", 60))


def expected_duration(network: Network, batches: Batches, epochs_done: int) -> str:
    """A sentence to follow another, from timing the network on blank images. Empty on a GPU, or with a frozen part."""
    if batches.device.type != "cpu" or network.backbone.frozen_identity:
        return ""
    size = batches.size // batches.world.size
    _seconds_an_image(network, 1)  # the first call sets up kernels
    seconds = _seconds_an_image(network, 1)
    if seconds < _LONG_ENOUGH_S:  # a small network's time for one image is mostly overhead
        seconds = _seconds_an_image(network, min(size, 1 + int(_LONG_ENOUGH_S / seconds)))
    steps = batches.step_count - epochs_done * len(batches)
    return f" Training will take {in_words(_STEP_IN_FORWARD_PASSES * seconds * size * steps)}."


def in_words(seconds: float) -> str:
    for unit, length in _UNITS:
        if seconds >= 1.5 * length:
            return f"roughly {round(seconds / length)} {unit}"
    return "a minute or less"


def _seconds_an_image(network: Network, count: int) -> float:
    began = time.perf_counter()
    network.infer([torch.zeros(count, *network.backbone.pixels.shape, dtype=torch.uint8)])
    return (time.perf_counter() - began) / count
