"""Measures of how well haze was removed, on arrays, tensors and folders of images.

An image is grey (H×W) or RGB, with its channels first or last. uint8 runs from 0 to 255, and floats from 0 to 1.
For any other scale, a measure's `data_range` gives the value of white in the images that are not uint8.
"""

from .edges import EdgeGain, visible_edge_gain, visible_edges
from .fidelity import ciede2000, mse, psnr, ssim
from .scores import Scores, score, score_arrays
from .tone_mapping import Tmqi, tmqi

__all__ = [
    "EdgeGain",
    "Scores",
    "Tmqi",
    "ciede2000",
    "mse",
    "psnr",
    "score",
    "score_arrays",
    "ssim",
    "tmqi",
    "visible_edge_gain",
    "visible_edges",
]
