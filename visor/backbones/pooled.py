"""Fixed features for outdoor cameras: a frozen DINOv2's pooled tokens, beside maps of local contrast."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from hazesynth.errors import InputError

from ..config import Settings
from ..data.pixels import PixelFormat, planar
from .base import Backbone, FeatureGroup, Features
from .dinov2 import Dinov2
from .trunk import Trunk

_BLOCKS = (2, 4, 8, 12)  # early ones measure contrast, and late ones know the weather
_REGION = 4  # the first block's tokens are averaged over squares of this many patches a side
_SCALES = (1, 2, 4)  # of the contrast, as the Gaussians' standard deviations in pixels
_CELL = 7  # the pixels a side over which contrast is averaged
_IMAGENET_MEAN, _IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def imagenet_normalised(images: Tensor) -> Tensor:
    planes = planar(images) / 255
    mean, spread = (planes.new_tensor(values)[:, None, None] for values in (_IMAGENET_MEAN, _IMAGENET_SPREAD))
    return (planes - mean) / spread


def log_contrast(images: Tensor) -> Tensor:
    """N×3×h×w: the logarithm of each cell's contrast in three bands. Fog takes β·d from it, whatever the exposure."""
    finer = (planar(images).mean(1, keepdim=True) + 4).log()  # the 4 keeps noise in the shadows from counting
    luminance, bands = finer, []
    for sigma in _SCALES:
        coarser = _blurred(luminance, sigma)
        bands.append((finer - coarser).abs())
        finer = coarser
    return (functional.avg_pool2d(torch.cat(bands, 1), _CELL) + 1e-3).log()


def _blurred(planes: Tensor, sigma: float) -> Tensor:
    radius = math.ceil(3 * sigma)
    offsets = torch.arange(-radius, radius + 1, device=planes.device)
    taps = (-0.5 * (offsets / sigma) ** 2).softmax(0)
    padded = functional.pad(planes, (radius,) * 4, mode="reflect")
    return functional.conv2d(functional.conv2d(padded, taps.view(1, 1, 1, -1)), taps.view(1, 1, -1, 1))


class PooledDinov2(Backbone):
    """Nothing in it learns. A fixed camera's landmarks keep their places, so some features keep theirs too."""

    pretrained = Dinov2.pretrained
    pixels = PixelFormat(168, 224, samples=3)
    highest_rate = 1e-4
    can_freeze = True

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.trunk = Trunk(folder, self.pixels, imagenet_normalised, _BLOCKS)
        self.frozen_identity = self.trunk.identity
        self.token_width = self.trunk.width // len(_BLOCKS)
        regions = math.prod(side // _REGION for side in self.trunk.grid)
        cells = (self.pixels.height // _CELL) * (self.pixels.width // _CELL)
        self.feature_groups = (
            *[FeatureGroup(self.token_width, importance=1)] * len(_BLOCKS),
            FeatureGroup(self.token_width * regions, importance=1),
            FeatureGroup(len(_SCALES) * cells, importance=3),
        )
        self.width = sum(group.width for group in self.feature_groups)
        self.regressor = nn.Identity()

    @classmethod
    def defaults(cls, asked: Mapping[str, Any], device: str) -> dict[str, Any]:
        return {"frozen": True}

    @classmethod
    def build(cls, settings: Settings, pretrained: Path | None) -> Self:
        if pretrained is None or not settings.frozen:
            raise InputError(f"{settings.backbone} is always pretrained and frozen; --preset standard can be tuned")
        return cls(pretrained)

    def frozen_part(self, images: Tensor) -> Tensor:
        tokens = self.trunk(images)
        first_block = tokens.patches[..., : self.token_width].permute(0, 3, 1, 2)
        regions = functional.avg_pool2d(first_block, _REGION)
        contrast = log_contrast(images) + 5  # about centred, for heads that learn by gradient
        return torch.cat([tokens.summary, regions.flatten(1), contrast.flatten(1)], 1).half()

    def forward(self, inputs: Tensor) -> Features:
        return Features(inputs.float())
