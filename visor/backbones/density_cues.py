"""What the pixels themselves say of the optical depth, on the grid of a trunk's patches.

Each function gives N×C×h×w. The first channels are least densities, which bound the optical depth from above.
"""

import torch
from torch import Tensor
from torch.nn import functional

from ..data.pixels import BRIGHTEST, DARKEST, planar
from .base import optical_density

COARSE_CUES, FINE_CUES = 4, 38


def coarse_cues(images: Tensor, patch_size: int) -> Tensor:
    """Each patch's least and mean density, and the image's least density and its spread."""
    density = optical_density(planar(images))
    least = -functional.max_pool2d(-density[:, DARKEST, None], patch_size)
    mean = functional.avg_pool2d(density[:, :DARKEST].mean(1, keepdim=True), patch_size)
    return _with_whole_image(torch.cat([least, mean], 1), least, density[:, :DARKEST])


def fine_cues(images: Tensor, patch_size: int) -> Tensor:
    """Nine cues for each quarter of a patch, since the farthest point of a scene is often smaller than one."""
    density, size = optical_density(planar(images)), patch_size // 2
    darkest, brightest = density[:, DARKEST, None], density[:, BRIGHTEST, None]
    least = -functional.max_pool2d(-darkest, size)
    beyond_nearest = least - least.amin((2, 3), keepdim=True)
    others = torch.cat([functional.avg_pool2d(density, size), functional.max_pool2d(brightest, size)], 1)
    texture = functional.avg_pool2d((brightest - darkest + 0.005).log(), size)
    # The factors and offsets bring each cue to about the tokens' range.
    quarters = torch.cat([least, beyond_nearest, 1.5 * (others - least) - 0.5, 0.7 * texture + 1.5], 1)
    return _with_whole_image(_by_patch(quarters), least, density[:, :DARKEST])


def _by_patch(quarters: Tensor) -> Tensor:
    """`pixel_unshuffle` by 2, which torch 2.7 exports to ONNX with its channels in the wrong order."""
    blocks = quarters.unflatten(3, (-1, 2)).unflatten(2, (-1, 2))
    return blocks.permute(0, 1, 3, 5, 2, 4).flatten(1, 3)


def _with_whole_image(cues: Tensor, least: Tensor, density: Tensor) -> Tensor:
    whole = [least.amin((1, 2, 3), keepdim=True), density.std((1, 2, 3), keepdim=True)]
    return torch.cat([cues, *(value.expand_as(cues[:, :1]) for value in whole)], 1)
