"""A depth model that adds a pixel's surroundings to its brightness and saturation: small perceptrons."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from .models import FEATURE_COUNT, Layers

MAX_DEPTH = 3.5  # a transmission of 3%, below which 8 bits hold nothing to restore
_GRID_CELLS = 160 * 120  # whatever the photo's size, so that it is treated alike at any resolution
_WINDOW_SIDES = (5, 15, 45)  # in cells


def downsample(image: np.ndarray) -> np.ndarray:
    """The image averaged onto the grid that the network sees."""
    height, width = image.shape[:2]
    scale = min(1.0, math.sqrt(_GRID_CELLS / (height * width)))
    return cv2.resize(
        image, (max(1, round(width * scale)), max(1, round(height * scale))), interpolation=cv2.INTER_AREA
    )


def haze_features(view: np.ndarray, airlight: np.ndarray) -> np.ndarray:
    """The signs of haze in each cell, in three surroundings of it and in the whole view: 25×H×W float32.

    Colours are divided by the airlight, so that haze is white whatever its tint and the exposure. Saved
    networks depend on these features: changing one needs a new format version.
    """
    red, green, blue = (np.minimum(view[..., c] / np.float32(max(airlight[c], 1)), 1.5) for c in range(3))
    value = np.maximum(np.maximum(red, green), blue)
    dark = np.minimum(np.minimum(red, green), blue)
    saturation = (value - dark) / np.maximum(value, 0.05)
    detail = np.sqrt(cv2.morphologyEx(value + dark, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)))
    features = [value, saturation, dark, detail]
    for side in _WINDOW_SIDES:
        patch = np.ones((side, side), np.uint8)
        features += [cv2.blur(plane, patch.shape) for plane in (saturation, dark, detail)]
        features += [cv2.blur(extreme, patch.shape) for extreme in (cv2.erode(dark, patch), cv2.dilate(detail, patch))]
    overall = [saturation.mean(), dark.mean(), detail.mean(), dark.std(), dark.min(), airlight.mean() / 255]
    return np.stack(np.broadcast_arrays(*features, *overall), dtype=np.float32)


def forward(layers: Layers, features: np.ndarray) -> np.ndarray:
    """A perceptron's output for `features`, which has a column a cell."""
    hidden = features
    for index, layer in enumerate(layers):
        weights, biases = layer[:-1], layer[-1]
        hidden = weights.T @ hidden
        hidden += biases[:, None]
        if index < len(layers) - 1:
            np.maximum(hidden, 0, out=hidden)
    return hidden


def network_depth(networks: Sequence[Layers], view: np.ndarray, airlight: np.ndarray) -> np.ndarray:
    """The depth of each cell of `view`. One network alone leaves blotches where it is unsure, so they are averaged."""
    features = haze_features(view, airlight).reshape(FEATURE_COUNT, -1)
    depths = [forward(layers, features) for layers in networks]
    return np.mean(depths, axis=0).reshape(view.shape[:2]).clip(0, MAX_DEPTH)
