"""Measures of how well haze was removed, on arrays and on folders of images."""

from .edges import EdgeGain, visible_edge_gain, visible_edges
from .fidelity import mse, psnr, ssim
from .scores import Scores, score, score_arrays
from .tone_mapping import Tmqi, tmqi

__all__ = [
    "EdgeGain",
    "Scores",
    "Tmqi",
    "mse",
    "psnr",
    "score",
    "score_arrays",
    "ssim",
    "tmqi",
    "visible_edge_gain",
    "visible_edges",
]
