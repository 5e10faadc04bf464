"""Every measure at once: for one image, for a batch, or for folders paired by name."""

import math
import os
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._io.files import StrPath
from .._io.images import find_images, read_image
from .._runtime.parallel import Progress, map_in_order, silent
from ..errors import InputError
from .border import has_border, without_border
from .edges import visible_edge_gain
from .fidelity import SSIM_LEAST_SIDE, ciede2000, mse, psnr, ssim
from .images import ImageLike, as_array, checked_pair
from .names import DEPTH_ENDING, TRANSMISSION_ENDING
from .pairing import failure_line, partner_finder
from .tone_mapping import TMQI_LEAST_SIDE, tmqi

_EDGE_MEASURES = ("e", "r", "saturated")
_FIDELITY_MEASURES: dict[str, tuple[Callable[..., float], int]] = {  # each with the least side that it needs
    "mse": (mse, 1),
    "psnr": (psnr, 1),
    "ssim": (ssim, SSIM_LEAST_SIDE),
    "tmqi": (lambda *images, **options: tmqi(*images, **options).q, TMQI_LEAST_SIDE),
    "ciede2000": (ciede2000, 1),
}
MEASURES = (*_EDGE_MEASURES, *_FIDELITY_MEASURES)


@dataclass(frozen=True)
class Scores:
    images: list[dict[str, Any]]  # a row an image: its name or index, its partners' paths and its measures
    mean: dict[str, float]  # each measure over the images where it is defined
    failures: list[str] = field(default_factory=list)  # why each image that has no row could not be scored
    cropped: list[str] = field(default_factory=list)  # the images whose ground truth lost its border


def score_arrays(
    restored: ImageLike,
    hazy: ImageLike | None = None,
    clear: ImageLike | None = None,
    *,
    measures: Collection[str] | None = None,
    data_range: float | None = None,
) -> dict[str, float]:
    """The measures of one image, by name. NaN is undefined.

    Args:
        restored: An array or tensor, grey or RGB, with its channels first or last.
        hazy: The original, for `e`, `r` and `saturated`.
        clear: The ground truth, for `mse`, `psnr`, `ssim`, `tmqi` and `ciede2000`.
        measures: The ones to compute; by default, all that the given images allow.
        data_range: The value of white in images that are not uint8; 1 by default for floats.
    """
    chosen = _chosen(measures, hazy, clear)
    scores: dict[str, float] = {}
    if not set(chosen).isdisjoint(_EDGE_MEASURES):
        scores |= visible_edge_gain(hazy, restored, data_range=data_range)._asdict()
    if clear is not None:
        clear, restored = checked_pair(clear, restored, data_range)
        for name, (measure, least_side) in _FIDELITY_MEASURES.items():
            if name in chosen:
                is_defined = min(clear.shape[:2]) >= least_side
                scores[name] = measure(clear, restored, data_range=255) if is_defined else math.nan
    return {name: scores[name] for name in chosen}


def score(
    restored: StrPath | ImageLike,
    hazy: StrPath | ImageLike | None = None,
    clear: StrPath | ImageLike | None = None,
    *,
    measures: Collection[str] | None = None,
    data_range: float | None = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> Scores:
    """Score restored images against their hazy originals, their ground truths or both.

    Args:
        restored: An image file or a folder; or an array or tensor of one image, or of a batch along a fourth axis.
        hazy: The originals, in the same form. Folders are paired by name, and batches by position.
        clear: The ground truths, likewise.
        measures: As for `score_arrays`.
        data_range: As for `score_arrays`.
        workers: How many work side by side; one a core by default.
        progress: Called with a stage's name, the images done and their total.

    A file that is damaged, has no partner or differs from it in size goes to `failures`, and the rest are scored.
    If none can be, the first cause is raised.
    """
    chosen = _chosen(measures, hazy, clear)
    partners = {role: images for role, images in (("hazy", hazy), ("clear", clear)) if images is not None}
    are_paths = [isinstance(images, str | os.PathLike) for images in (restored, *partners.values())]
    if all(are_paths):
        paths = {role: Path(path) for role, path in partners.items()}
        return _score_files(Path(restored), paths, chosen, workers, progress)
    if any(are_paths):
        raise InputError("give paths for all the images, or arrays for all")
    batches = {role: _batch(images) for role, images in {"restored": restored, **partners}.items()}
    counts = {role: len(batch) for role, batch in batches.items()}
    if len(set(counts.values())) > 1 or not counts["restored"]:
        raise InputError(f"the batches must hold equally many images, and at least one, not {counts}")

    def score_item(index: int) -> dict[str, Any]:
        images = {role: batch[index] for role, batch in batches.items()}
        return {"image": index, **score_arrays(**images, measures=chosen, data_range=data_range)}

    indices = range(counts["restored"])
    rows = list(map_in_order(score_item, indices, workers=workers, stage="Scoring", progress=progress))
    return Scores(rows, _means(rows, chosen))


def defined_mean(values: Iterable[float]) -> float:
    """The mean of the values that are not NaN, or NaN if there are none."""
    defined = [value for value in values if not math.isnan(value)]
    return math.fsum(defined) / len(defined) if defined else math.nan


def _chosen(measures: Collection[str] | None, hazy: object, clear: object) -> list[str]:
    if hazy is None and clear is None:
        raise InputError("nothing to score against: give the hazy original, the clear ground truth or both")
    possible = [name for name in MEASURES if (hazy if name in _EDGE_MEASURES else clear) is not None]
    if measures is None:
        return possible
    if not measures or not set(measures) <= set(possible):
        raise InputError(f"with these images the measures are {', '.join(possible)}, not {measures!r}")
    return [name for name in possible if name in measures]


def _means(rows: list[dict[str, Any]], measures: list[str]) -> dict[str, float]:
    return {name: defined_mean(row[name] for row in rows) for name in measures}


def _batch(images: ImageLike) -> ImageLike:
    return images if as_array(images).ndim == 4 else [images]


def _score_files(
    restored: Path, given: dict[str, Path], measures: list[str], workers: int | None, progress: Progress
) -> Scores:
    root = restored if restored.is_dir() else restored.parent
    paths = find_images([restored])
    if restored.is_dir():
        paths = [path for path in paths if not path.name.endswith((DEPTH_ENDING, TRANSMISSION_ENDING))]
    find_partners = partner_finder(restored, paths, given)

    def score_file(path: Path) -> tuple[dict[str, Any], bool] | str:
        """The row, and whether the ground truth was cropped; or else why there is no row."""
        name = path.relative_to(root).as_posix()
        try:
            partners = find_partners(path)
            image = read_image(path)
            images = {role: read_image(partner) for role, partner in partners.items()}
            if cropped := "clear" in images and has_border(images["clear"], image):
                images["clear"] = without_border(images["clear"], image)
            scores = score_arrays(image, images.get("hazy"), images.get("clear"), measures=measures)
        except (InputError, OSError) as error:
            return failure_line(path, error)
        return {"image": name, **{role: str(partner) for role, partner in partners.items()}, **scores}, cropped

    results = list(map_in_order(score_file, paths, workers=workers, stage="Scoring", progress=progress, forkable=True))
    scored = [result for result in results if isinstance(result, tuple)]
    rows = [row for row, _ in scored]
    failures = [result for result in results if isinstance(result, str)]
    if not rows:
        raise InputError(failures[0] if failures else f"{restored}: holds only depth and transmission maps")
    return Scores(rows, _means(rows, measures), failures, [row["image"] for row, cropped in scored if cropped])
