"""Frames that show no scene. These rules need no training, so every model has them.

The densest fog has less contrast than a test card, but it has shading: gentle slopes, away from any sharp edge and
above the sensor's noise. A dead camera or a drawn card is flat wherever it is not sharp.
"""

from collections.abc import Callable
from functools import reduce

import torch
from torch import Tensor
from torch.nn import functional

from .cells import luma

REASONS = ("dark", "blank", "graphic", "noise")

# In grey levels, of 255.
_EVEN, _SHARP, _BLACK, _DIM = 2, 24, 20, 32
_FAINTEST, _FAINTEST_WHERE_DIM = 0.3, 0.6
# In shares of the frame.
_LEAST_SHADING, _TRACE_OF_SHADING, _LEAST_RAMP = 0.008, 0.001, 0.03
_LEAST_CALM, _LEAST_EVEN, _LEAST_MARKS, _LEAST_LIT = 0.3, 0.68, 0.01, 0.003

_BLOCK = 8
_LEAST_COHERENCE = 0.33  # independent cells give 1 / _BLOCK, and photos over 0.4


def no_scene(cells: Tensor) -> Tensor:
    """N×len(REASONS), bool, from `colour_cells`. A frame has one reason at most."""
    grey = luma(cells)
    calm = _squares(grey, 5, torch.maximum) - _squares(grey, 5, torch.minimum) < _SHARP
    flat, marked = _is_flat(grey, calm), _share(~calm) > _LEAST_MARKS
    noisy = (_coherence(grey) < _LEAST_COHERENCE) & (marked | ~flat)
    dark = (_share(grey > _BLACK) < _LEAST_LIT) | ((flat | noisy) & (cells.mean((2, 3)).amax(1) < _DIM))
    lit_and_flat = flat & ~dark & ~noisy
    return torch.stack([dark, lit_and_flat & ~marked, lit_and_flat & marked, noisy & ~dark], 1)


def _is_flat(grey: Tensor, calm: Tensor) -> Tensor:
    """Whether most cells are like their neighbours, and hardly any are shaded."""
    smooth = _squares(grey, 3, torch.add) / 9
    middle = smooth[:, 1:-1, 1:-1]
    noise = _share(calm * (grey[:, 2:-2, 2:-2] - middle).abs()) / _share(calm).clamp(min=1e-3)
    faintest = torch.where(middle < _DIM, _FAINTEST_WHERE_DIM, _FAINTEST) + noise[:, None, None]
    down = calm & ((smooth[:, 2:, 1:-1] - smooth[:, :-2, 1:-1]).abs() > faintest)
    across = calm & ((smooth[:, 1:-1, 2:] - smooth[:, 1:-1, :-2]).abs() > faintest)
    shading = _share(down & across)  # bars, boxes and a card's gradient change along one axis only
    ramps = _share(_squares((down | across).float(), 5, torch.minimum))  # as on a rendered road, which has no texture
    shaded = (shading > _LEAST_SHADING) | ((shading > _TRACE_OF_SHADING) & (ramps > _LEAST_RAMP))
    even = (grey[:, :, 1:] - grey[:, :, :-1]).abs() < _EVEN + 4 * noise[:, None, None]
    return (_share(even) > _LEAST_EVEN) & (_share(calm) > _LEAST_CALM) & ~shaded


def _coherence(grey: Tensor) -> Tensor:
    """How much neighbouring blocks differ, beside cells that are as far apart. Noise averages out; a scene does not."""

    def differences(values: Tensor, step: int) -> Tensor:
        down, across = values[:, step:] - values[:, :-step], values[:, :, step:] - values[:, :, :-step]
        return _share(down.abs().sqrt()) + _share(across.abs().sqrt())  # the root mutes a caption

    blocks = functional.avg_pool2d(grey[:, None], _BLOCK)[:, 0]
    return (differences(blocks, 1) / differences(grey, _BLOCK).clamp(min=1e-3)).square()


def _squares(values: Tensor, size: int, combine: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """The cells of each whole square, combined. On a CPU this is several times quicker than pooling."""
    for axis in (1, 2):
        length = values.shape[axis] - size + 1
        values = reduce(combine, [values.narrow(axis, start, length) for start in range(size)])
    return values


def _share(values: Tensor) -> Tensor:
    return values.float().mean((1, 2))
