"""The ways to learn from fog labels. Any method combines with any backbone."""

from .base import Labels, Method
from .classes import Classification, Cnnpor, Mocnn
from .pairwise import VisorNet
from .regression import Interval, Regression

METHODS: dict[str, type[Method]] = {
    "visor": VisorNet,
    "classification": Classification,
    "mocnn": Mocnn,
    "cnnpor": Cnnpor,
    "regression": Regression,
    "interval": Interval,
}

__all__ = ["METHODS", "Labels", "Method"]
