"""ResNet-18, starting from ImageNet weights."""

import re
from pathlib import Path
from typing import Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from transformers import ResNetConfig, ResNetModel

from ..config import Settings
from ..data.pixels import PixelFormat
from ..errors import WeightsError
from .base import Backbone, Features, fully_connected, optical_density
from .pretrained import WEIGHTS_FILE

_LAYERS = {"conv": "convolution", "bn": "normalization"}


def from_timm(name: str) -> str:
    """What transformers calls a weight that timm and torchvision call `name`."""
    name = re.sub(r"^(conv|bn)1", lambda found: f"embedder.embedder.{_LAYERS[found[1]]}", name)
    name = re.sub(r"^layer(\d)", lambda found: f"encoder.stages.{int(found[1]) - 1}.layers", name)
    name = re.sub(r"(conv|bn)(\d)", lambda found: f"layer.{int(found[2]) - 1}.{_LAYERS[found[1]]}", name)
    return name.replace("downsample.0", "shortcut.convolution").replace("downsample.1", "shortcut.normalization")


class ResNet18(Backbone):
    """It sees the optical density less each image's mean, much as a clear photo; the regressor gets the mean back."""

    pixels = PixelFormat(128, 160, samples=4)
    width = 256
    highest_rate = 1e-3  # a higher one loses what the weights knew
    pretrained = "timm/resnet18.a1_in1k"

    def __init__(self) -> None:
        super().__init__()
        self.trunk = ResNetModel(ResNetConfig(layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512]))
        self.regressor = fully_connected(512 + 3, self.width)

    @classmethod
    def build(cls, settings: Settings, pretrained: Path | None) -> Self:
        backbone = cls()
        if pretrained is None:
            return backbone
        try:
            published = load_file(pretrained / WEIGHTS_FILE)
            weights = {from_timm(name): value for name, value in published.items() if not name.startswith("fc.")}
            backbone.trunk.load_state_dict(weights)
        except (RuntimeError, SafetensorError) as error:
            raise WeightsError(f"{pretrained}: not the weights of timm's ResNet-18, or damaged") from error
        return backbone

    def forward(self, images: Tensor) -> Features:
        density = optical_density(images).permute(0, 3, 1, 2)
        values = density.flatten(1)
        summary = torch.stack([values.mean(1), values.amin(1), values.std(1)], 1)
        maps = self.trunk(1.5 * (density - summary[:, 0, None, None, None])).last_hidden_state
        return Features(torch.cat([maps.mean((2, 3)), summary], 1))
