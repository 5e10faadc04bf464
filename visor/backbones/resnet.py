"""ResNet-18, starting from ImageNet weights where they can be had."""

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from ..pixels import PixelFormat
from .base import Backbone, Seen, fully_connected
from .light import veil

PRETRAINED = "timm/resnet18.a1_in1k"


class _Block(nn.Module):
    """The attributes' names are those of the published weights."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)
        shortcut = [nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)] if stride > 1 else []
        self.downsample = nn.Sequential(*shortcut)

    def forward(self, maps: Tensor) -> Tensor:
        change = self.bn2(self.conv2(functional.relu(self.bn1(self.conv1(maps)))))
        return functional.relu(self.downsample(maps) + change)


class ResNet18(Backbone):
    """It sees the veil with each image's mean taken out, much as a clear photo; the regressor gets the mean back."""

    pixels = PixelFormat(128, 160, samples=4)
    width = 256

    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential()
        self.trunk.conv1, self.trunk.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.trunk.pool = nn.Sequential(nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1))
        for number, (inputs, outputs) in enumerate([(64, 64), (64, 128), (128, 256), (256, 512)], 1):
            self.trunk.add_module(f"layer{number}", nn.Sequential(_Block(inputs, outputs), _Block(outputs, outputs)))
        self.regressor = fully_connected(512 + 3, self.width)

    def start(self) -> str:
        from huggingface_hub import hf_hub_download

        try:
            weights = load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
        except OSError as error:
            return f"{super().start()}, since {PRETRAINED} could not be fetched ({type(error).__name__})"
        self.trunk.load_state_dict({name: value for name, value in weights.items() if not name.startswith("fc.")})
        return f"the ImageNet weights {PRETRAINED}"

    def forward(self, cells: Tensor) -> Seen:
        veils = veil(cells).permute(0, 3, 1, 2)
        values = veils.flatten(1)
        summary = torch.stack([values.mean(1), values.amin(1), values.std(1)], 1)
        features = self.trunk(1.5 * (veils - summary[:, 0, None, None, None])).mean((2, 3))
        return Seen(torch.cat([features, summary], 1))
