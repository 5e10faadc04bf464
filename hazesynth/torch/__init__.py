"""Fog for PyTorch: a dataset of paired images, and an augmentation for batches on any device."""

from .dataset import FogDataset
from .transform import RandomFog

__all__ = ["FogDataset", "RandomFog"]
