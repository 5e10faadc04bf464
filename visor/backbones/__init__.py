"""The feature extractors, named in `visor.registry`. Any backbone combines with any method."""

from .base import Backbone, Features

__all__ = ["Backbone", "Features"]
