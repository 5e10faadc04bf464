"""Mirroring and fresh fog, for a batch on any device."""

from collections.abc import Mapping

import torch
from torch import Tensor

from .pixels import planar


def augment(batch: Mapping[str, Tensor]) -> tuple[Tensor, Tensor | None]:
    """The inputs to train on, and their true optical depth β·d if it is known.

    The batch's `inputs` are flipped where `mirrored` is set. With a `depth` they are clear frames, and get the fog
    of `beta` and `airlight` (0 to 255). Cached features come as they are, with any `optical_depth` ready.
    """
    inputs, depth = batch["inputs"], batch.get("depth")
    if "mirrored" in batch:
        inputs = mirror(inputs, batch["mirrored"])
        depth = None if depth is None else mirror(depth, batch["mirrored"])
    if depth is None:
        return inputs, batch.get("optical_depth")
    optical_depth = optical_depth_of(depth, batch["beta"])
    return add_fog(inputs, optical_depth, batch["airlight"]), optical_depth


def optical_depth_of(depth: Tensor, beta: Tensor) -> Tensor:
    return (beta[:, None, None] * depth).nan_to_num(0, 1e6)  # no fog over sky is 0 × ∞


def mirror(maps: Tensor, chosen: Tensor) -> Tensor:
    """Flip the `chosen` ones of N×H×W or N×H×W×C maps left to right."""
    return torch.where(chosen.view(-1, *[1] * (maps.ndim - 1)), maps.flip(2), maps)


def add_fog(images: Tensor, optical_depth: Tensor, airlight: Tensor) -> Tensor:
    """Koschmieder's law on uint8 images of N×H×W×C."""
    airlight = airlight[:, None, None, None]
    transmission = torch.exp(-optical_depth)[:, None]
    foggy = planar(images).sub_(airlight).mul_(transmission).add_(airlight)
    return foggy.round_().to(torch.uint8).permute(0, 2, 3, 1)
