"""A look at a few depth files before they are trusted: how they are coded, and whether they can be depth at all."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..fog.holes import INDOORS_M
from .base import thinned
from .depth_files import read_depth_file
from .encoding import TOP_CODE, UNITS_A_METRE, DepthEncoding, large_regions
from .names import DISPARITY_WORDS, has_word
from .options import SourceOptions
from .pairs import Pair, decode_pair, read_frame_image

_SAMPLES = 7
_UNIT_HELP = (
    "say what they hold with --depth-unit: m, cm or mm (and --depth-divisor N if stored times N); "
    "kitti (metres × 256); sunrgbd; carla; disparity (with --baseline and --intrinsics); "
    "inverse (a depth network's output, with --depth-range NEAR FAR); or relative"
)
_ANY_UNIT = "depth_folder image_pattern depth_pattern depth_unit depth_divisor intrinsics sky missing trust_depth"
_ONE_UNIT = {"disparity": ("baseline", "disparity_offset"), "inverse": ("depth_range",)}
# Rank correlations of depth with the row, which is negative wherever the floor or the ground shows.
_INVERTED, _INVERTED_IN_MANY, _PLANE = 0.45, 0.15, 0.99
_MANY = 5
_FEWEST_ROWS = 8


class Sample(NamedTuple):
    pair: Pair
    stored: np.ndarray


def settle_encoding(
    folder: Path, pairs: Sequence[Pair], options: SourceOptions, usual: DepthEncoding | None = None
) -> tuple[DepthEncoding, list[str]]:
    """The encoding that the options, the layout's `usual` one and the files agree on, and notes on what was found."""
    samples = _read_samples(pairs)
    encoding = _declared(folder, samples, options, usual)
    notes = []
    if encoding.unit == "m" and all(_is_packed(sample.stored) for sample in samples):
        encoding = replace(encoding, unit="carla")
    if encoding.divisor * UNITS_A_METRE.get(encoding.unit, 0) == 8000 and _is_rotated(samples):
        encoding = replace(encoding, unit="sunrgbd", divisor=1.0)
    if encoding.unit == "disparity":
        if not all(pair.baseline and pair.intrinsics for pair in pairs):
            raise InputError(f"{folder}: disparity needs --baseline METRES and --intrinsics FX FY CX CY")
        if encoding.divisor == 1 and not options.depth_divisor:
            encoding = replace(encoding, divisor=_disparity_divisor(samples))
    if encoding.unit != options.depth_unit or encoding.divisor != (options.depth_divisor or 1):
        scale = f" --depth-divisor {encoding.divisor:g}" if encoding.divisor != 1 else ""
        notes.append(f"Read the depth as --depth-unit {encoding.unit}{scale} would.")
    depths = [decode_pair(*sample, encoding) for sample in samples]
    notes += _top_code_notes(samples, depths, encoding)
    if not options.trust_depth:
        _refuse_inverted(samples[0].pair.depth, depths, encoding.unit)
    return encoding, notes


def _read_samples(pairs: Sequence[Pair]) -> list[Sample]:
    """A few depth files, spread over the source. A damaged one is reported when its frame is used."""
    samples = []
    for index in np.unique(np.linspace(0, len(pairs) - 1, _SAMPLES).round().astype(int)):
        with suppress(InputError):
            samples.append(Sample(pairs[index], read_depth_file(pairs[index].depth)))
    return samples or [Sample(pairs[0], read_depth_file(pairs[0].depth))]


def _declared(
    folder: Path, samples: list[Sample], options: SourceOptions, usual: DepthEncoding | None
) -> DepthEncoding:
    pair, stored = samples[0]
    if usual and options.depth_unit in (None, usual.unit):
        encoding = usual
    elif options.depth_unit:
        encoding = DepthEncoding(options.depth_unit)
    elif all(_is_packed(sample.stored) for sample in samples):
        encoding = DepthEncoding("carla")
    else:
        values = stored[np.isfinite(stored)]
        held = f"{stored.dtype} from {values.min():g} to {values.max():g}" if values.size else "no number"
        held = "colours" if stored.ndim == 3 else held
        raise InputError(f"{folder}: the unit of depth files such as {pair.depth} ({held}) is not known; {_UNIT_HELP}")
    options.allow_only(f"depth in the unit {encoding.unit}", *_ANY_UNIT.split(), *_ONE_UNIT.get(encoding.unit, ()))
    near_far = tuple(options.depth_range or ())
    if encoding.unit == "inverse" and not (near_far and 0 < near_far[0] < near_far[1]):
        raise InputError("inverse depth has no scale: give the scene's nearest and farthest metres, --depth-range")
    divisor = options.depth_divisor or encoding.divisor
    sky = encoding.sky if options.sky is None else options.sky
    return replace(encoding, divisor=divisor, near_far=near_far, sky=sky, missing=options.missing)


def _is_packed(stored: np.ndarray) -> bool:
    """Whether R, G and B are the bytes of one number: red then jumps about where blue hardly changes."""
    if stored.ndim != 3:
        return False
    steps = np.abs(np.diff(stored[:, :: max(1, stored.shape[1] // 64)].astype(np.int16), axis=0))
    steps = steps[steps.any(axis=2)]
    if not len(steps):
        return False
    red, _, blue = np.median(steps, axis=0)
    return bool(red >= 24 and blue <= 1)


def _is_rotated(samples: list[Sample]) -> bool:
    """Whether the lowest three bits are really the highest: they then stay the same where the others change."""
    if any(sample.stored.dtype != np.uint16 for sample in samples):
        return False
    changes = np.concatenate([(stored[1:] ^ stored[:-1]).ravel() for _, stored in samples])
    return bool(2 * np.count_nonzero(changes & 7) < np.count_nonzero(changes))


def _disparity_divisor(samples: list[Sample]) -> float:
    """1 for pixels, and 256 for KITTI's fixed point. No true disparity is wider than its picture."""
    pair, stored = samples[0]
    height, width = read_frame_image(pair.image).shape[:2]
    if stored.shape[1] != width and stored.ndim == 2:
        raise InputError(
            f"{pair.depth}: disparity of {stored.shape[1]}×{len(stored)} for an image of {width}×{height}; give "
            f"--depth-divisor {stored.shape[1] / width:g} if it counts its own pixels, or 1 if the image's"
        )
    largest = max(float(np.percentile(sample.stored, 99)) for sample in samples) if stored.dtype.kind in "iu" else 0
    if largest <= width:
        return 1.0
    if largest / 16 > width / 2:  # too wide for OpenCV's fixed point as well
        return 256.0
    raise InputError(
        f"{pair.depth}: disparities of {largest:g} pixels do not fit a picture {width} wide; "
        "give --depth-divisor: 256 for KITTI's coding, or 16 for OpenCV's"
    )


def _top_code_notes(samples: list[Sample], depths: list[np.ndarray], encoding: DepthEncoding) -> list[str]:
    """Outdoors, regions of the top code are the sky. Indoors they may as well be what a sensor missed."""
    if TOP_CODE in (encoding.sky, encoding.missing) or encoding.unit in ("disparity", "inverse"):
        return []
    codes = [
        (pair, stored == TOP_CODE) for pair, stored in samples if stored.dtype.kind in "iu" and stored.itemsize > 1
    ]
    path = next((pair.depth for pair, top in codes if top.any() and large_regions(top).any()), None)
    if path is None:
        return []
    farthest = max(depth.max(where=depth < np.inf, initial=0) for depth in depths)
    cure = f"give --sky {TOP_CODE} if it is sky, or --missing {TOP_CODE} if it is no measurement"
    if farthest <= INDOORS_M and encoding.unit != "relative":
        raise InputError(f"{path}: a large region holds {TOP_CODE}, in a scene {farthest:.3g} m deep; {cure}")
    return [f"Took large regions of {TOP_CODE} for sky, and specks of it for holes; to treat all alike, {cure}."]


def _refuse_inverted(path: Path, depths: list[np.ndarray], unit: str) -> None:
    """Refuse depth that grows toward the bottom of the picture, as disparity does."""
    called_disparity = has_word(f"{path.parent.name}/{path.name}", DISPARITY_WORDS)
    read_as_disparity = unit in ("disparity", "inverse")
    if (called_disparity and read_as_disparity) or len(depths[0]) < _FEWEST_ROWS:
        return
    correlation = np.median([row_correlation(thinned(depth)) for depth in depths])
    least = _INVERTED_IN_MANY if called_disparity or len(depths) >= _MANY else _INVERTED
    # One bare plane is honest at any tilt: a wall seen from above recedes toward the bottom.
    if correlation < least or (correlation > _PLANE and not called_disparity):
        return
    cure = "inverse with --depth-range NEAR FAR, or disparity with --baseline and --intrinsics"
    raise InputError(
        f"{path}: read as {unit}, the bottom of the picture is farther than the top, so fog would be thickest at the "
        f"camera. If it holds {'depth' if read_as_disparity else 'disparity'}, give --depth-unit "
        f"{'relative or m' if read_as_disparity else cure}; if the scenes are really so, give --trust-depth"
    )


def row_correlation(depth: np.ndarray) -> float:
    """Spearman's correlation of the measurements with their rows; 0 if either is constant."""
    measured = depth > 0
    rows, values = _ranks(np.nonzero(measured)[0]), _ranks(depth[measured])
    return float(rows @ values / (np.linalg.norm(rows) * np.linalg.norm(values) or 1))


def _ranks(values: np.ndarray) -> np.ndarray:
    """Centred on 0; equal values share their mean rank."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2 - len(values) / 2)[which]
