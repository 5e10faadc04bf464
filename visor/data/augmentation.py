"""Mirroring, for a batch on any device."""

from collections.abc import Mapping

import torch
from torch import Tensor


def augment(batch: Mapping[str, Tensor]) -> tuple[Tensor, Tensor | None]:
    """The batch's `inputs`, and their true `optical_depth` β·d if it is known, flipped where `mirrored` is set."""
    inputs, optical_depth = batch["inputs"], batch.get("optical_depth")
    if "mirrored" not in batch:
        return inputs, optical_depth
    chosen = batch["mirrored"]
    return mirror(inputs, chosen), None if optical_depth is None else mirror(optical_depth, chosen)


def mirror(maps: Tensor, chosen: Tensor) -> Tensor:
    """Flip the `chosen` ones of N×H×W or N×H×W×C maps left to right."""
    return torch.where(chosen.view(-1, *[1] * (maps.ndim - 1)), maps.flip(2), maps)
