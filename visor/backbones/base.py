"""What a backbone is, and the layers that several share."""

from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from hazesynth._runtime.validation import Model

from ..config import Settings
from ..data.pixels import PixelFormat

FARTHEST_VISIBLE = 6.0  # beyond this optical depth, 8 bits keep nothing of the scene
PAPER_RATE = 1e-4  # the paper's large networks diverge at the small networks' rate


class Features(NamedTuple):
    """What a backbone finds in a batch."""

    vector: Tensor  # the paper's Φ(x), a row an image
    optical_depth: Tensor | None = None  # a coarse map of β·d, N×1×h×w, from backbones that estimate one
    score: Tensor | None = None  # a first estimate of the position on the fog scale, which the head then corrects


class FeatureGroup(NamedTuple):
    """A run of like values in a fixed feature vector."""

    width: int
    importance: float  # its weight in a distance between images, whatever its width


class Backbone(nn.Module):
    """A feature extractor. `forward` takes uint8 images of N×H×W×C, as `pixels` describes, and gives `Features`.

    `regressor` takes the features' vector to the `width` values that a method's head reads; `nn.Identity()` will do.
    """

    pixels: PixelFormat
    width: int
    regressor: nn.Module

    feature_groups: tuple[FeatureGroup, ...] = ()  # set if `frozen_part` gives the features' vector itself

    highest_rate: ClassVar[float] = 1.0  # caps a preset's learning rate
    map_weight: ClassVar[float] = 16.0  # of the optical depth's error, beside the method's loss
    pretrained: ClassVar[str | None] = None  # the name of its usual weights on huggingface.co
    Options: ClassVar[type[Model]] = Model  # what a run's `backbone_options` may hold
    can_freeze: ClassVar[bool] = False  # whether it heeds the setting `frozen`
    frozen_identity: str | None = None  # set if there is a `frozen_part`: it changes whenever that part's results do

    @classmethod
    def defaults(cls, asked: Mapping[str, Any], device: str) -> dict[str, Any]:
        """The settings that it prefers to a preset's.

        `asked` holds the preset's values with the user's changes, and `device` is "cpu", "cuda" or "mps".
        """
        return {}

    @classmethod
    def build(cls, settings: Settings, pretrained: Path | None) -> Self:
        """The backbone for a run. `pretrained` is a folder of weights, or None if the run's own will be loaded."""
        return cls(**settings.backbone_options)

    def frozen_part(self, images: Tensor) -> Tensor:
        """What `forward` takes in place of the images. Training computes it once for each, and caches it."""
        return images

    def rate_factor(self, name: str) -> float:
        """The share of the learning rate at which the parameter of this name learns."""
        return 1.0

    def extra_loss(self, features: Features, true_optical_depth: Tensor | None) -> Tensor | None:
        """Each image's loss beside the method's, if any. The true β·d, N×H×W, is known under fresh fog."""
        if features.optical_depth is None or true_optical_depth is None:
            return None
        visible = true_optical_depth[:, None].clamp(max=FARTHEST_VISIBLE)
        height, width = features.optical_depth.shape[2:]
        target = functional.adaptive_avg_pool2d(visible, (height, width))
        return self.map_weight * (features.optical_depth - target).abs().mean((1, 2, 3))


def optical_density(images: Tensor) -> Tensor:
    """−log(1 − H/256). Under white airlight, fog adds exactly β·d to it, whatever the surface behind."""
    return -torch.log1p(images.float() / -256)


def soft_maximum(values: Tensor) -> Tensor:
    """Each row's softmax-weighted mean, at a temperature of 1/4."""
    return (values * (4 * values).softmax(1)).sum(1)


def centred(images: Tensor) -> Tensor:
    """RGB in −1 to 1, as N×3×H×W, channels-last."""
    return images.permute(0, 3, 1, 2).contiguous(memory_format=torch.channels_last).float() / 127.5 - 1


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
