"""What a backbone is, and the layers that several share."""

from itertools import pairwise
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from ..pixels import PixelFormat


class Seen(NamedTuple):
    features: Tensor  # the paper's Φ(x), a row an image
    optical_depth: Tensor | None = None  # a coarse map of β·d, from backbones that estimate one


class Backbone(nn.Module):
    """`forward` takes cells as uint8, N×H×W×C, and gives `Seen`; `regressor` takes features to `width` values."""

    pixels: ClassVar[PixelFormat]
    width: int
    regressor: nn.Module

    def start(self) -> str:
        """Load whatever weights a new run should start from, and say what they are."""
        return "random weights"


def centred(cells: Tensor) -> Tensor:
    """RGB in −1 to 1, as N×3×H×W, channels-last."""
    return cells.permute(0, 3, 1, 2).contiguous(memory_format=torch.channels_last).float() / 127.5 - 1


def planar(cells: Tensor) -> Tensor:
    """A float copy, N×C×H×W, plane after plane: with a few channels last, a CPU cannot vectorise arithmetic."""
    return cells.permute(0, 3, 1, 2).contiguous().float()


def convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1, *, normalised: bool = True) -> nn.Sequential:
    """A padded convolution, batch normalisation if wanted, and ReLU."""
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=not normalised)
    if normalised:
        return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
    # With PyTorch's own initialisation the signal fades out in a deep stack that nothing normalises.
    nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
    return nn.Sequential(layer, nn.ReLU(inplace=True))


def fully_connected(*widths: int, dropout: float = 0.0) -> nn.Sequential:
    """Layers from the first width to the last, each with ReLU and dropout."""
    layers = [(nn.Linear(a, b), nn.ReLU(inplace=True), nn.Dropout(dropout)) for a, b in pairwise(widths)]
    return nn.Sequential(*(part for layer in layers for part in layer))


def flattened(maps: Tensor) -> Tensor:
    """A row an image, in the order that channels-last maps already have."""
    return maps.permute(0, 2, 3, 1).flatten(1)
