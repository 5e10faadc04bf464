"""The ways to learn from fog labels, named in `visor.registry`. Any method combines with any backbone."""

from .base import Method

__all__ = ["Method"]
