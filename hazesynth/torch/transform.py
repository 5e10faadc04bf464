"""Fog as a layer."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from ..errors import InputError
from ..fog.arrays import on_host
from ..fog.geometry import Intrinsics
from ..fog.light import as_pixels
from ..recipes.depth import depth_for_fog, scaled_depth
from ..recipes.loading import RecipeLike, load_recipe
from ..recipes.plan import beta_unit_of, draw_columns, levels_of
from ..recipes.render import NO_AIR, switches_of
from ..recipes.transform import refuse_codes
from ..sources.holes import HUGE, fill_depth
from .rendering import fog_tensors
from .seeds import next_generator

_EVEN_FOG = {"fog.visibility": {"range": [50, 1000], "scale": "log"}, "fog.airlight": {"range": [0.7, 0.95]}}
_FLOAT_RANGE = (-0.25, 1.5)  # leaves room for a resize's overshoot
_SAMPLED_SIDE = 16


class RandomFog(nn.Module):
    """Draws a recipe's fog afresh for each image of a batch, on the batch's device. It follows `torch.manual_seed`.

    Args:
        recipe: As for `make_dataset`. By default, even fog of 50–1000 m under an airlight of 0.7–0.95.
        settings: Overrides the recipe's keys, as in {"camera.jpeg": 0}.
        p: The chance that an image is fogged. The others pass unchanged.
        visibility: Metres, in place of the recipe's density: a number, or (low, high) to draw on a log scale.

    >>> images, metres = torch.zeros(2, 3, 48, 64), torch.full((2, 1, 48, 64), 100.0)
    >>> hazy, labels = RandomFog(settings={"fog.airlight": 1}, visibility=100)(images, metres)
    >>> round(hazy.mean().item(), 2), labels["visibility"].tolist()
    (0.95, [100.0, 100.0])
    """

    def __init__(
        self,
        recipe: RecipeLike | None = None,
        settings: Mapping[str, Any] | None = None,
        *,
        p: float = 1.0,
        visibility: float | Sequence[float] | None = None,
    ) -> None:
        super().__init__()
        if not 0 <= p <= 1:
            raise InputError(f"p must be from 0 to 1, not {p}")
        self.p = p
        self.recipe = load_recipe(_EVEN_FOG if recipe is None else recipe).updated(settings or {})
        if visibility is not None:
            ends = np.ravel(visibility).tolist()
            draw = ends[0] if len(set(ends)) == 1 else {"range": ends, "scale": "log"}
            self.recipe = self.recipe.updated({"fog.visibility": draw})
        self.levels = levels_of(self.recipe, beta_unit_of("metres", self.recipe))

    def extra_repr(self) -> str:
        return f"{self.recipe.name}, p={self.p}"

    def forward(
        self, images: Tensor, depth: Tensor, intrinsics: ArrayLike | Tensor | None = None
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """The images in fog, in their own dtype, and a tensor of N values for each label.

        The labels are `fogged`, `beta`, and whatever else the recipe draws. An image that is not fogged, by chance
        or because it has no depth at all, has infinite `visibility` and 0 for the rest.

        Args:
            images: RGB, N×3×H×W or 3×H×W: uint8, or floats in 0–1.
            depth: Metres as floats, N×1×H×W or N×H×W, infinite for sky. Holes are filled, on the CPU.
            intrinsics: fx, fy, cx and cy in pixels, for all images or N×4, for recipes that measure along the ray.
        """
        if isinstance(images, Tensor) and images.ndim == 3:
            hazy, labels = self.forward(images[None], torch.as_tensor(depth)[None], intrinsics)
            return hazy[0], {name: values[0] for name, values in labels.items()}
        depth = _checked_depth(images, torch.as_tensor(depth))
        rng = next_generator()
        columns = draw_columns(self.recipe, self.levels, len(images), rng)
        fogged = rng.random(len(images)) < self.p
        if self.recipe.needs_depth:
            depth, has_depth = _without_holes(images, depth, fogged)
            fogged &= has_depth

        parts: dict[str, Any] = columns | _camera_columns(intrinsics, len(images))
        parts = {name: column[fogged] for name, column in parts.items()}
        parts |= switches_of(self.recipe, intrinsics is not None) | (NO_AIR if self.recipe.fog.clear_beyond else {})
        if fogged.all() and fogged.size:
            hazy = self._fog(images, depth, parts)
        else:
            hazy, chosen = images.clone(), np.flatnonzero(fogged).tolist()
            if chosen:
                hazy[chosen] = self._fog(images[chosen], depth[chosen], parts)
        return hazy, self._labels(columns, fogged, images.device)

    def _fog(self, images: Tensor, depth: Tensor, parts: dict[str, Any]) -> Tensor:
        recipe = self.recipe
        if not (recipe.needs_depth and recipe.depth.map == "measured" and recipe.depth.scale == "metres"):
            maps = [
                scaled_depth(metres, recipe, seed)[0]
                if recipe.needs_depth
                else depth_for_fog(metres.shape, recipe, seed)[0]
                for metres, seed in zip(on_host(depth)[:, 0], parts["seed"].tolist(), strict=True)
            ]
            depth = torch.from_numpy(np.array(maps))[:, None].to(depth.device)
        return fog_tensors(images, depth, parts, recipe.fixed_airlight)

    def _labels(self, columns: dict[str, np.ndarray], fogged: np.ndarray, device: torch.device) -> dict[str, Tensor]:
        labels = {name: columns[name] * fogged for name in columns if name not in ("seed", "bound", "crop")}
        if "visibility" in labels:
            labels["visibility"][~fogged] = math.inf
        tensors = {name: torch.from_numpy(column) for name, column in (labels | {"fogged": fogged}).items()}
        return {name: (t.float() if t.is_floating_point() else t).to(device) for name, t in tensors.items()}


def _checked_depth(images: Tensor, depth: Tensor) -> Tensor:
    """Float32 N×1×H×W beside the images."""
    if not isinstance(images, Tensor) or images.ndim != 4 or images.shape[1] != 3 or 0 in images.shape[2:]:
        raise InputError(
            f"the images must be an RGB tensor, N×3×H×W, not {type(images).__name__} {tuple(np.shape(images))}"
        )
    if not (images.is_floating_point() or images.dtype == torch.uint8):
        raise InputError(f"the images must be uint8, or floats in 0–1, not {images.dtype}")
    count, _, height, width = images.shape
    if depth.shape not in ((count, 1, height, width), (count, height, width)):
        raise InputError(f"depth of shape {tuple(depth.shape)} does not fit images of shape {tuple(images.shape)}")
    if not depth.is_floating_point():
        raise InputError(
            f"depth of {depth.dtype} is a file's codes; give metres as floats, such as depth / 1000 for mm"
        )
    step = max(1, min(height, width) // _SAMPLED_SIDE)
    if images.is_floating_point() and count:
        low, high = torch.stack(images.detach()[..., ::step, ::step].aminmax()).tolist()
        if not _FLOAT_RANGE[0] <= low <= high <= _FLOAT_RANGE[1]:
            raise InputError(f"float images must run from 0 to 1, not {low:.3g} to {high:.3g}: fog before normalising")
    depth = depth.to(images.device, torch.float32).reshape(count, 1, height, width)
    refuse_codes(on_host(depth[..., ::step, ::step].flatten(0, 2)))
    return depth


def _without_holes(images: Tensor, depth: Tensor, wanted: np.ndarray) -> tuple[Tensor, np.ndarray]:
    """The depth with the `wanted` maps filled, and which maps hold any measurement."""
    least, greatest = on_host(torch.stack([depth.amin((1, 2, 3)), depth.amax((1, 2, 3))]))
    unready = np.flatnonzero(wanted & (~(least > 0) | ((greatest >= HUGE) & (greatest < math.inf))))
    has_depth = np.ones(len(depth), bool)
    if unready.size:
        depth = depth.detach().clone()
    for index in unready.tolist():
        image, metres = images[index, None], on_host(depth[index, 0])
        has_depth[index] = (metres > 0).any()
        if has_depth[index]:
            pixels = as_pixels(image.float() if image.is_floating_point() else image / 255)[0]
            depth[index, 0] = torch.from_numpy(fill_depth(pixels, metres))
    return depth, has_depth


def _camera_columns(intrinsics: ArrayLike | Tensor | None, count: int) -> dict[str, np.ndarray]:
    if intrinsics is None:
        return {}
    cameras = np.asarray(on_host(intrinsics) if isinstance(intrinsics, Tensor) else intrinsics, float)
    if cameras.shape not in ((4,), (count, 4)):
        raise InputError(f"intrinsics must be fx, fy, cx and cy, once or for each image, not of shape {cameras.shape}")
    return dict(zip(Intrinsics._fields, np.broadcast_to(cameras, (count, 4)).T, strict=True))
