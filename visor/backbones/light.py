"""Networks made for fog, and light enough to train on two cores."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..data.pixels import BRIGHTEST, DARKEST, PixelFormat, planar
from .base import Backbone, Features, convolution, fully_connected, optical_density, soft_maximum

_CUES, _SUMMARY = 7, 4


def fog_cues(images: Tensor) -> Tensor:
    """N×7×H×W, channels-last: tint, the darkest pixel's density, the same above the image's least, texture, height.

    Together they keep all that the input holds, so other airlight and real photos lose nothing by them.
    """
    planes = planar(images)
    darkest = optical_density(planes[:, DARKEST, None])
    texture = (planes[:, BRIGHTEST, None] - planes[:, DARKEST, None]).add_(0.5).log_()
    height = torch.linspace(-1, 1, images.shape[1], device=images.device)[:, None].expand_as(darkest)
    tint = optical_density(planes[:, :DARKEST]) - darkest
    beyond_nearest = darkest - darkest.amin((2, 3), keepdim=True)
    cues = torch.cat([2 * tint, darkest - 1.5, beyond_nearest, 0.7 * texture - 1, height], 1)
    return cues.contiguous(memory_format=torch.channels_last)


def pooled(maps: Tensor) -> Tensor:
    return torch.cat([maps.mean((2, 3)), maps.amax((2, 3))], 1)


class Small(Backbone):
    """Five convolutions."""

    pixels = PixelFormat(112, 144, samples=4, extremes=True)
    width = 128
    channels, strides = (16, 32, 48, 64, 64), (2, 2, 2, 2, 1)

    def __init__(self) -> None:
        super().__init__()
        shapes = zip(pairwise((_CUES, *self.channels)), self.strides, strict=True)
        self.layers = nn.Sequential(*(convolution(*channels, stride=stride) for channels, stride in shapes))
        self.regressor = fully_connected(2 * self.channels[-1], self.width)

    def forward(self, images: Tensor) -> Features:
        return Features(pooled(self.layers(fog_cues(images))))


class Tiny(Small):
    """A quarter of the pixels, for grids of many runs and for large sets."""

    pixels = PixelFormat(56, 72, samples=8, extremes=True)
    channels, strides = (24, 48, 48, 96, 96), (2, 2, 1, 2, 1)


class _Stage(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.halve, self.refine = convolution(inputs, outputs, stride=2), convolution(outputs, outputs)

    def forward(self, maps: Tensor) -> Tensor:
        maps = self.halve(maps)
        return maps + self.refine(maps)


class _Merge(nn.Module):
    def __init__(self, coarse: int, fine: int) -> None:
        super().__init__()
        self.narrow, self.refine = nn.Conv2d(coarse, fine, 1), convolution(fine, fine)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        return self.refine(fine + functional.interpolate(self.narrow(coarse), size=fine.shape[2:]))


class _Regressor(nn.Module):
    """A hidden layer, with the map's summary passed around it: the farthest optical depth is often β itself."""

    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.hidden = fully_connected(features, width - _SUMMARY)

    def forward(self, features: Tensor) -> Tensor:
        return torch.cat([self.hidden(features), 4 * (features[:, -_SUMMARY:] - 1.5)], 1)


class FogNet(Backbone):
    """A small U-Net that estimates the optical depth β·d everywhere, and reads the fog from that map."""

    pixels = Small.pixels
    width = 128

    def __init__(self) -> None:
        super().__init__()
        self.stem = convolution(_CUES, 16, stride=2)
        self.fine, self.middle, self.coarse = _Stage(16, 32), _Stage(32, 64), _Stage(64, 128)
        self.context = nn.Linear(2 * 128, 128)
        self.up_middle, self.up_fine = _Merge(128, 64), _Merge(64, 32)
        self.correction = nn.Conv2d(32, 1, 1)
        self.regressor = _Regressor(2 * 128 + _SUMMARY, self.width)

    def forward(self, images: Tensor) -> Features:
        fine = self.fine(self.stem(fog_cues(images)))
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        whole = pooled(coarse)
        maps = self.up_fine(self.up_middle(coarse + self.context(whole)[..., None, None], middle), fine)
        # A patch's darkest pixel bounds its optical depth from above; the network learns by how much.
        bound = optical_density(-functional.max_pool2d(-images[:, None, ..., DARKEST].float(), 4))
        optical_depth = bound + self.correction(maps)
        values = optical_depth.flatten(1)
        summary = torch.stack([bound.amin((1, 2, 3)), values.mean(1), values.std(1), soft_maximum(values)], 1)
        return Features(torch.cat([whole, summary], 1), optical_depth)
