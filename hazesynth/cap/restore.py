"""Removing haze from one image: estimate depth and airlight, then invert I = J·t + A·(1 − t)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._runtime.jit import kernel
from ..errors import InputError
from ..imaging.filters import apply_windows, fast_guided_filter, fit_windows, flat_rows
from .airlight import estimate_airlight, patch_minimum
from .models import PUBLISHED, ContextModel, LinearModel, Model, ModelLike, load_model
from .network import MAX_DEPTH, downsample, network_depth
from .prior import linear_depth

_EPS = 1e-3
_CONTEXT_RADIUS = 3  # in cells of the network's grid


@dataclass(frozen=True, kw_only=True)
class _Variant:
    """A choice of steps. The defaults are those of the authors' program."""

    skips_highlights: bool = False
    smooths_minimum: bool = False
    radius: int = 15
    subsample: float = 3.75
    transmission: tuple[float, float] = (0.05, 1.0)


_VARIANTS = {
    "robust": _Variant(skips_highlights=True),
    "repo": _Variant(),
    "paper": _Variant(smooths_minimum=True, radius=30, subsample=1, transmission=(0.1, 0.9)),
}


class Dehazed(NamedTuple):
    image: np.ndarray  # RGB uint8, H×W×3
    depth: np.ndarray  # float32, H×W: the model's estimate after smoothing
    transmission: np.ndarray  # float32, H×W: as applied, so within the variant's limits
    airlight: np.ndarray  # RGB on 0–1


def dehaze(image: np.ndarray, theta: ModelLike = "zhu", variant: str = "robust") -> np.ndarray:
    """Remove haze by the colour attenuation prior (Zhu, Mai and Shao, 2015).

    Args:
        image: RGB uint8, H×W×3.
        theta: The depth model: "zhu", "ngo", "context" (the best), a theta file, a fitted model or θ0, θ1, θ2.
        variant: "repo" is the authors' program, and "paper" the steps in their article. "robust" is "repo" with
            an airlight that ignores blown highlights.

    Returns:
        The restored image, RGB uint8, H×W×3.

    >>> hazy = np.full((40, 40, 3), 230, np.uint8)
    >>> hazy[20:] = 180
    >>> dehaze(hazy)[[0, -1], 0, 0].tolist()
    [230, 119]
    """
    return dehaze_with_maps(image, theta, variant).image


def dehaze_with_maps(image: np.ndarray, theta: ModelLike = "zhu", variant: str = "robust") -> Dehazed:
    """As `dehaze`, with the depth, transmission and airlight that it used."""
    model = model_for(theta, variant)
    image = np.asarray(image)
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise InputError(f"the image must be RGB uint8, H×W×3, not {image.dtype} of shape {image.shape}")
    image = np.ascontiguousarray(image)
    if isinstance(model, ContextModel):
        depth, airlight = _context_estimate(image, model, _VARIANTS[variant])
        transmission = _transmission(depth, 1.0, (np.exp(-MAX_DEPTH), 1.0))
    else:
        depth, airlight = _linear_estimate(image, model, _VARIANTS[variant])
        transmission = _transmission(depth, model.beta, _VARIANTS[variant].transmission)
    restored = _invert_haze(flat_rows(image), transmission, *airlight).reshape(image.shape)
    return Dehazed(restored, depth, transmission, airlight.astype(np.float64) / 255)


def model_for(theta: ModelLike, variant: str) -> Model:
    """The model that `theta` stands for, if `variant` suits it."""
    if variant not in _VARIANTS:
        raise InputError(f"variant must be one of {', '.join(_VARIANTS)}, not {variant!r}")
    model = load_model(theta)
    if isinstance(model, ContextModel) and variant == "paper":
        raise InputError(f"a context model has steps of its own, so the {variant} variant does not apply to it")
    return model


def context_airlight(image: np.ndarray, *, skip_highlights: bool) -> np.ndarray:
    """The airlight that a context model works from, on 0–255: the one that Zhu's θ finds."""
    depth = linear_depth(image, PUBLISHED["zhu"].theta)
    return estimate_airlight(image, patch_minimum(depth), skip_highlights=skip_highlights)


def _linear_estimate(image: np.ndarray, model: LinearModel, variant: _Variant) -> tuple[np.ndarray, np.ndarray]:
    rough = linear_depth(image, model.theta)
    minimum = patch_minimum(rough)
    airlight = estimate_airlight(image, minimum, skip_highlights=variant.skips_highlights)
    if variant.smooths_minimum:
        rough = minimum
    return fast_guided_filter(image, rough, variant.radius, _EPS, variant.subsample), airlight


def _context_estimate(image: np.ndarray, model: ContextModel, variant: _Variant) -> tuple[np.ndarray, np.ndarray]:
    airlight = context_airlight(image, skip_highlights=variant.skips_highlights)
    view = downsample(image)
    rough = network_depth(model.networks, view, airlight)
    coefficients = fit_windows(view, rough, _CONTEXT_RADIUS, _EPS)
    return apply_windows(coefficients, image), airlight


def _transmission(depth: np.ndarray, beta: float, limits: tuple[float, float]) -> np.ndarray:
    exponent = depth * np.float32(-beta)
    exponent.clip(*np.log(limits).astype(np.float32), out=exponent)
    return np.exp(exponent, out=exponent)


@kernel
def _invert_haze(rows: np.ndarray, transmission: np.ndarray, red: float, green: float, blue: float) -> np.ndarray:
    restored = np.empty_like(rows)
    for y in range(len(rows)):
        hazy, out, shares = rows[y], restored[y], transmission[y]
        for x in range(len(shares)):
            gain = np.float32(1) / shares[x]
            out[3 * x] = _amplified(hazy[3 * x], red, gain)
            out[3 * x + 1] = _amplified(hazy[3 * x + 1], green, gain)
            out[3 * x + 2] = _amplified(hazy[3 * x + 2], blue, gain)
    return restored


@kernel
def _amplified(level: int, airlight: float, gain: float) -> np.int32:
    rounded = (np.float32(level) - airlight) * gain + airlight + np.float32(0.5)
    return np.int32(min(max(rounded, np.float32(0)), np.float32(255)))
