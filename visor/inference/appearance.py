"""What a frame looks like, as a vector that no training changes: a run can then pass on what it knows."""

import torch
from torch import Tensor
from torch.nn import functional

from ..backbones import Backbone
from ..backbones.dinov2 import Dinov2
from ..backbones.pooled import PooledDinov2
from .cells import luma, resampled

_REGIONS = (4, 6)
# Each kind is scaled so that one camera's frames, in any weather, lie within about 1 of each other.
_CLASS_TOKEN_SCALE, _PATCH_TOKEN_SCALE, _LAYOUT_SCALE = 1.3, 2.5, 0.3


def has_tokens(backbone: Backbone) -> bool:
    """Whether a frozen DINOv2 describes its frames. For any other backbone their layout does."""
    return isinstance(backbone, PooledDinov2 | Dinov2) and backbone.trunk.frozen


def appearance(backbone: Backbone, inputs: Tensor, cells: Tensor) -> Tensor:
    """N×D on the CPU, from a batch's `Network.encode` and its `colour_cells`."""
    if isinstance(backbone, PooledDinov2):
        last_class_token = inputs[:, backbone.trunk.width - backbone.token_width : backbone.trunk.width]
        return _CLASS_TOKEN_SCALE * functional.normalize(last_class_token.float()).cpu()
    if isinstance(backbone, Dinov2) and backbone.trunk.frozen:
        mean_patch = inputs[..., backbone.cue_count :].float().mean((1, 2))
        return _PATCH_TOKEN_SCALE * functional.normalize(mean_patch).cpu()
    return _LAYOUT_SCALE * _layout(cells)


def _layout(cells: Tensor) -> Tensor:
    """Each region's directions of edges, contrast, tint and brightness: as ratios, which fog changes little."""
    grey = luma(cells)[:, None]
    edges = torch.cat([_edges(grey), _edges(functional.avg_pool2d(grey, 2))], 1)
    colours = (resampled(cells, *_REGIONS) + 8).log()
    contrast, brightness = edges.mean(1, keepdim=True), colours.mean(1, keepdim=True)
    regions = torch.cat([edges - contrast, 2 * (colours - brightness), contrast / 2, brightness / 2], 1)
    whole = regions.mean((2, 3), keepdim=True)
    return torch.cat([(regions - whole).flatten(1), 10 * whole[:, :-2].flatten(1), 2 * whole[:, -2:].flatten(1)], 1)


def _edges(grey: Tensor) -> Tensor:
    """The logarithm of each region's strength of edges in four directions, and of its grain."""
    a, b, c, d = grey[..., :-1, :-1], grey[..., :-1, 1:], grey[..., 1:, :-1], grey[..., 1:, 1:]
    steps = torch.cat([(a + b - c - d) / 2, (a + c - b - d) / 2, 0.7 * (a - d), 0.7 * (b - c), a + d - b - c], 1)
    return 2 * resampled((steps.abs() + 0.1).sqrt(), *_REGIONS).log()
