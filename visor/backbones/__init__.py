"""The feature extractors. Any backbone combines with any method."""

from .base import Backbone
from .classic import AlexNet, Scnn, VisNet
from .light import FogNet, Small, Tiny
from .resnet import ResNet18
from .vgg import Ferm, Vgg16

BACKBONES: dict[str, type[Backbone]] = {
    "ferm": Ferm,
    "vgg16": Vgg16,
    "alexnet": AlexNet,
    "scnn": Scnn,
    "visnet": VisNet,
    "tiny": Tiny,
    "small": Small,
    "fognet": FogNet,
    "resnet18": ResNet18,
}

__all__ = ["BACKBONES", "Backbone"]
