"""The depth that a recipe's fog sees: measured and scaled, equidistributed, or random."""

import numpy as np

from ..dataset.depth_png import TOP_CODE, farthest
from ..equidist.arrays import equidistribute, equidistribute_plain
from .recipe import Recipe

NEAR_SHARE = 0.05
_PHOTO_DEPTH = 60  # metres; all that it settles in a clear photo is the size of its lamps


def scaled_depth(depth: np.ndarray, recipe: Recipe, seed: int) -> tuple[np.ndarray, float]:
    """Measured depth as the fog sees it, and what it was divided by."""
    if recipe.depth.scale == "frame-max":
        divisor = farthest(depth) or 1.0
    else:
        divisor = 1.0 if recipe.depth.scale == "metres" else float(recipe.depth.scale)
    if divisor != 1:
        depth = depth / np.float32(divisor)
    if recipe.depth.map == "equidistributed" and (top := farthest(depth)):
        depth, solid = depth.copy(), np.isfinite(depth)
        depth[solid] = equidistribute(depth[solid], recipe.depth.bins, (0, top), keep_order=True, rng=seed)
    return depth, divisor


def random_depth_codes(shape: tuple[int, ...], recipe: Recipe, seed: int) -> np.ndarray:
    """16-bit codes of a depth in (0, 1) for each pixel. They are balanced as codes, so the stored map is flat."""
    rng = np.random.default_rng([seed, 1])
    codes = rng.integers(0, TOP_CODE, shape, np.uint16, endpoint=True)
    if recipe.depth.sampler != "uniform":
        rebalance = equidistribute_plain if recipe.depth.sampler == "plain" else equidistribute
        codes = rebalance(codes, recipe.depth.bins, (0, TOP_CODE), rng=rng)
    return codes.clip(1, TOP_CODE - 1, out=codes)


def depth_for_fog(shape: tuple[int, ...], recipe: Recipe, seed: int) -> tuple[np.ndarray, np.ndarray | None]:
    """The depth of a sample whose recipe reads none, and its codes if it is random."""
    if recipe.fog.clear_beyond:
        return np.full(shape, _PHOTO_DEPTH, np.float32), None
    codes = random_depth_codes(shape, recipe, seed)
    return codes * np.float32(1 / TOP_CODE), codes


def depth_quantiles(depth: np.ndarray, *shares: float) -> tuple[float | None, ...]:
    """How far the nearest twentieth of the picture reaches, then the depth at each share of all but the sky."""
    ordered = np.sort(depth, axis=None)
    solid = int(np.searchsorted(ordered, np.float32(np.inf)))
    near = float(ordered[int(NEAR_SHARE * len(ordered))])
    return near, *(float(ordered[int(share * solid)]) if solid else None for share in shares)
