"""A fog, put together from optional parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from .._runtime.seeds import Rng
from ..errors import InputError
from .geometry import Intrinsics, path_length, smooth_noise, snapped_to_edges
from .holes import fill_holes
from .light import estimate_airlight, tinted, to_linear, to_srgb, to_srgb_uint8
from .limits import check_limit, check_limits
from .scattering import blend, transmission_of

Airlight = float | Sequence[float] | np.ndarray | Literal["estimated", "sky"]

_BRIGHTEST_FLOAT = 8  # leaves room for highlights, and still catches floats in 0–255


@dataclass(frozen=True, kw_only=True)
class Fog:
    """Homogeneous fog of extinction `beta`, per unit of depth, and the parts that make it less ideal.

    `layer_height` is in the unit of depth; the other numbers have none.
    """

    beta: float
    airlight: Airlight = 1.0  # grey or RGB in 0–1, as the image shows it; or found in the image
    tint: float = 0.0  # above 0 turns the airlight blue, and below 0 yellow
    linear_light: bool = False  # mix light, not sRGB values
    patchiness: float = 0.0  # density strays from β by up to this share
    cloudiness: float = 0.0  # airlight dims by up to this share
    along_ray: bool = False  # measure distance along each pixel's ray; needs intrinsics
    layer_height: float = 0.0  # ground fog: the rise that thins it by a factor e; needs intrinsics
    edge_aware: bool = False  # snap the transmission to the image's edges

    def __post_init__(self) -> None:
        check_limits(self)

    def apply(
        self,
        image: np.ndarray,
        depth: ArrayLike,
        rng: Rng = None,
        *,
        intrinsics: Intrinsics | None = None,
        clouds: np.ndarray | None = None,
    ) -> np.ndarray:
        """The image in this fog, in its own dtype.

        Args:
            image: RGB, H×W×3: uint8, uint16, or float in 0–1.
            depth: H×W, in the unit of `beta`. Sky is infinite. Zeros are holes, and are filled.
            rng: A seed or generator, for patchiness and cloudiness.
            intrinsics: The camera in pixels, for `along_ray` and `layer_height`.
            clouds: Your own pattern for `cloudiness`, H×W, from 0 where the airlight is whole to 1 where it is dimmest.
        """
        dtype = np.asarray(image).dtype
        image, depth = _checked(image, depth)
        if dtype.kind == "f" and image[::4, ::4].max() > _BRIGHTEST_FLOAT:
            raise InputError("a float image must run from 0 to 1: divide it by 255")
        generator = np.random.default_rng(rng) if self.patchiness or self.cloudiness else None
        transmission, depth = self._transmission(image, depth, generator, intrinsics)
        airlight = self.airlight_in(image, depth)
        white = _white(image)
        brightness = None
        if clouds is not None:
            if np.shape(clouds) != depth.shape or not 0 <= clouds.min() <= clouds.max() <= 1 + 1e-6:
                raise InputError(f"clouds must be a map of shape {depth.shape}, from 0 to 1")
            brightness = np.ascontiguousarray(1 - self.cloudiness * clouds, np.float32)
        elif generator and self.cloudiness:
            brightness = smooth_noise(depth.shape, generator, 1 - self.cloudiness / 2, self.cloudiness / 2)
        if not self.linear_light:
            return blend(image, transmission, airlight * white, brightness).astype(dtype, copy=False)
        radiance = to_linear(image if dtype == np.uint8 else image / white)
        radiance = blend(radiance, transmission, to_linear(airlight), brightness)
        if dtype == np.uint8:
            return to_srgb_uint8(radiance)
        hazy = to_srgb(radiance) * white
        return (np.rint(hazy) if dtype.kind == "u" else hazy).astype(dtype)

    def transmission(
        self, image: np.ndarray, depth: ArrayLike, rng: Rng = None, *, intrinsics: Intrinsics | None = None
    ) -> np.ndarray:
        """The share of each pixel's light that reaches the camera: the map that `apply` uses for these arguments."""
        image, depth = _checked(image, depth)
        return self._transmission(image, depth, rng, intrinsics)[0]

    def _transmission(
        self, image: np.ndarray, depth: np.ndarray, rng: Rng, intrinsics: Intrinsics | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The transmission, and the depth with its holes filled."""
        density = None
        if self.patchiness:
            density = smooth_noise(depth.shape, np.random.default_rng(rng), 1, self.patchiness)
        # The kernel reports holes as it goes: a pass to look for them first would cost a quarter more.
        transmission, complete = transmission_of(self._path(depth, density, intrinsics), self.beta)
        if not complete:
            depth = _without_holes(image, depth)
            transmission, _ = transmission_of(self._path(depth, density, intrinsics), self.beta)
        if self.edge_aware:
            transmission = snapped_to_edges(_as_uint8(image), transmission)
        return transmission.astype(depth.dtype, copy=False), depth

    def _path(self, depth: np.ndarray, density: np.ndarray | None, intrinsics: Intrinsics | None) -> np.ndarray:
        """The distance through fog of extinction `beta` that dims each ray as much as this fog does."""
        path = depth
        if self.along_ray or self.layer_height:
            path = path.astype(np.float32, copy=False)
            path = path_length(path, intrinsics, along_ray=self.along_ray, layer_height=self.layer_height)
        if density is not None:
            path = (density * path).astype(np.float32, copy=False)
        return path

    def airlight_in(self, image: np.ndarray, depth: np.ndarray) -> np.ndarray:
        """The airlight as RGB in 0–1."""
        if isinstance(self.airlight, str):
            if self.airlight not in ("estimated", "sky"):
                raise InputError(f'airlight must be a grey, a colour, "estimated" or "sky", not {self.airlight!r}')
            colour = estimate_airlight(image, np.isinf(depth) if self.airlight == "sky" else None) / _white(image)
        else:
            colour = np.asarray(self.airlight, np.float64)
            if colour.shape not in ((), (3,)):
                raise InputError(f"airlight must be one number or three, not {self.airlight}")
            for channel in colour.flat:
                check_limit("airlight", channel)
        return tinted(colour, self.tint)


def add_fog(image: np.ndarray, depth: ArrayLike, beta: float, airlight: Airlight = 1.0) -> np.ndarray:
    """Return the hazy image H = J·e^(−β·d) + A·(1 − e^(−β·d)). See `Fog` for more realistic fog.

    Args:
        image: The clear RGB image J, H×W×3: uint8, uint16, or float in 0–1. The result has the same dtype.
        depth: d, H×W. Sky is infinite. Zeros are holes, and are filled from their surroundings.
        beta: The extinction coefficient β per unit of depth, so per metre for metres.
        airlight: A, as a grey or an RGB colour in 0–1, or "estimated" or "sky" to find it in the image.

    >>> black = np.zeros((1, 1, 3), np.uint8)
    >>> add_fog(black, [[10.0]], beta=0.1).tolist()
    [[[161, 161, 161]]]
    """
    return Fog(beta=beta, airlight=airlight).apply(image, depth)


def _checked(image: np.ndarray, depth: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Contiguous arrays of the types that the kernels take."""
    image, depth = np.asarray(image), np.asarray(depth)
    if image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise InputError(f"the image must be RGB, H×W×3, not of shape {image.shape}")
    if depth.shape != image.shape[:2]:
        raise InputError(f"depth of shape {depth.shape} does not fit an image of shape {image.shape}")
    if image.dtype not in (np.uint8, np.uint16, np.float16, np.float32, np.float64):
        raise InputError(f"the image must be uint8, uint16 or float, not {image.dtype}")
    if depth.dtype.kind not in "fiu":
        raise InputError(f"depth must hold real numbers, not {depth.dtype}")
    image = np.ascontiguousarray(image, np.float32 if image.dtype == np.float16 else None)
    return image, np.ascontiguousarray(depth, np.float64 if image.dtype == np.float64 else np.float32)


def _white(image: np.ndarray) -> int:
    return int(np.iinfo(image.dtype).max) if image.dtype.kind == "u" else 1


def _as_uint8(image: np.ndarray) -> np.ndarray:
    if image.dtype == np.uint8:
        return image
    return np.rint(image * (255 / _white(image))).clip(0, 255).astype(np.uint8)


def _without_holes(image: np.ndarray, depth: np.ndarray) -> np.ndarray:
    if not (depth >= 0).all():
        raise InputError("depth holds NaN or negative values: fill them first, with hazesynth.fill_depth")
    if not depth.any():  # nothing to fill from: no distance, so no fog
        return depth
    return np.where(depth > 0, depth, fill_holes(_as_uint8(image), depth))
