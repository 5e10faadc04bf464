"""A frame as a coarse grid of cells, which is the same whatever size a backbone reads."""

import torch
from torch import Tensor

GRID = (56, 72)  # the smallest backbone's pixels
_LUMA = (0.299, 0.587, 0.114)


def colour_cells(images: Tensor) -> Tensor:
    """N×3×56×72 on the CPU, from 0 to 255, for shrunk images of N×H×W×C."""
    return resampled(images[..., :3].cpu().permute(0, 3, 1, 2).contiguous().float(), *GRID)


def luma(cells: Tensor) -> Tensor:
    """N×H×W. JPEG and video keep brightness in place, and smear colour."""
    return sum((weight * cells[:, channel] for channel, weight in enumerate(_LUMA)), torch.zeros(()))


def resampled(planes: Tensor, height: int, width: int) -> Tensor:
    """…×H×W at another size, by the mean over each new pixel's area. ONNX has this for whole factors only."""
    return _overlaps(height, planes.shape[-2]) @ (planes @ _overlaps(width, planes.shape[-1]).T)


def _overlaps(new: int, old: int) -> Tensor:
    edges = torch.arange(new + 1)[:, None] * (old / new)
    covered = (edges - torch.arange(old)).clamp(0, 1)
    return (covered[1:] - covered[:-1]) * (new / old)
