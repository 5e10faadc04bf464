"""VISOR-NET and its rivals: train on a hazesynth dataset, then tell the fog in an image."""

import lazy_loader

# The names are listed in __init__.pyi, and load on first use so that commands start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
