"""FERM, the paper's network (section 3.2), and the VGG16 that it grew from."""

from torch import nn

from ..data.pixels import PixelFormat
from .base import convolution, fully_connected
from .classic import Stack

_STAGES = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))
_FEATURES = 512 * 7 * 7


def _stages(*, normalised: bool) -> list[nn.Module]:
    layers: list[nn.Module] = []
    inputs = 3
    for stage in _STAGES:
        for outputs in stage:
            layers.append(convolution(inputs, outputs, normalised=normalised))
            inputs = outputs
        layers.append(nn.MaxPool2d(2))
    return layers


class Vgg16(Stack):
    width = 4096

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(*_stages(normalised=False))
        self.regressor = fully_connected(_FEATURES, 4096, self.width, dropout=0.5)


class Ferm(Stack):
    """A convolution and a pooling take 448×448 to VGG16's 224×224×3. The method's head is the last of four layers."""

    pixels = PixelFormat(448, 448, samples=2)
    width = 1000

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(convolution(3, 3), nn.MaxPool2d(2), *_stages(normalised=True))
        self.regressor = fully_connected(_FEATURES, 4096, 4096, self.width, dropout=0.1)
