"""The networks that the paper only cites. The manual lists what is assumed about each."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..data.pixels import PixelFormat
from .base import PAPER_RATE, Backbone, Features, centred, convolution, flattened, fully_connected

_LOW_FREQUENCIES = 8  # cycles across the image, below which VisNet's FFT stream is empty


def _plain(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return convolution(inputs, outputs, size, stride, normalised=False)


class Stack(Backbone):
    """Convolutions one after another on RGB."""

    pixels = PixelFormat(224, 224, samples=3)
    highest_rate = PAPER_RATE
    layers: nn.Module

    def forward(self, images: Tensor) -> Features:
        return Features(flattened(self.layers(centred(images))))


class AlexNet(Stack):
    width = 4096

    def __init__(self) -> None:
        super().__init__()
        pool = nn.MaxPool2d(3, 2)
        first = [_plain(3, 96, 11, 4), pool, _plain(96, 256, 5), pool]
        self.layers = nn.Sequential(*first, _plain(256, 384), _plain(384, 384), _plain(384, 256), pool)
        self.regressor = fully_connected(256 * 6 * 6, 4096, self.width, dropout=0.5)


class Scnn(Stack):
    width = 256

    def __init__(self) -> None:
        super().__init__()
        pool = nn.MaxPool2d(2)
        self.layers = nn.Sequential(_plain(3, 32, 5, 2), pool, _plain(32, 64), pool, _plain(64, 64), pool)
        self.regressor = fully_connected(64 * 14 * 14, self.width, dropout=0.5)


class VisNet(Backbone):
    """Three streams: the image, its FFT-filtered copy and its high-pass copy, summed after the first two blocks."""

    pixels = Stack.pixels
    width = 4096
    highest_rate = PAPER_RATE
    kept_frequencies: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(
            nn.Sequential(_plain(inputs, outputs, 1), _plain(outputs, outputs, 3, stride), nn.MaxPool2d(2))
            for inputs, outputs, stride in [(3, 64, 1), (64, 128, 2), (128, 256, 2)]
            for _ in range(3)
        )
        self.regressor = fully_connected(2 * 256 * 7 * 7, 3072, self.width, dropout=0.4)
        side = self.pixels.height
        cycles = torch.minimum(torch.arange(side), side - torch.arange(side)).float()
        kept = torch.hypot(cycles[:, None], cycles[: side // 2 + 1]) >= _LOW_FREQUENCIES
        self.register_buffer("kept_frequencies", kept.float(), persistent=False)

    def streams(self, image: Tensor) -> list[Tensor]:
        filtered = torch.fft.irfft2(torch.fft.rfft2(image) * self.kept_frequencies, s=image.shape[2:])
        high_pass = image - functional.avg_pool2d(image, 5, 1, 2, count_include_pad=False)
        return [image, filtered.contiguous(memory_format=torch.channels_last), high_pass]

    def forward(self, images: Tensor) -> Features:
        image, filtered, high_pass = self.streams(centred(images))
        for first in (0, 3, 6):
            if first:
                image = image + filtered + high_pass
            image = self.blocks[first](image)
            filtered, high_pass = self.blocks[first + 1](filtered), self.blocks[first + 2](high_pass)
        return Features(torch.cat([flattened(image), flattened(filtered + high_pass)], 1))
