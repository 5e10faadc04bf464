"""Every measure at once, for one image or for folders paired by name."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from .._io.files import StrPath
from .._io.images import find_images, read_image
from .._runtime.parallel import Progress, map_in_order, silent
from ..errors import InputError
from .edges import visible_edge_gain
from .fidelity import SSIM_LEAST_SIDE, mse, psnr, ssim
from .pairing import DEPTH_ENDING, TRANSMISSION_ENDING, Partners, failure_line
from .tone_mapping import TMQI_LEAST_SIDE, tmqi

MEASURES = ("e", "r", "saturated", "mse", "psnr", "ssim", "tmqi")


@dataclass(frozen=True)
class Scores:
    images: list[dict[str, Any]]  # a row an image: its name, its partners' paths and its measures
    mean: dict[str, float]  # each measure over the images where it is defined
    failures: list[str]  # why each image that has no row could not be scored


def score_arrays(
    restored: np.ndarray, hazy: np.ndarray | None = None, clear: np.ndarray | None = None
) -> dict[str, float]:
    """`e`, `r` and `saturated` against `hazy`; `mse`, `psnr`, `ssim` and `tmqi` against `clear`. NaN is undefined."""
    _need_partner(hazy, clear)
    scores: dict[str, float] = {}
    if hazy is not None:
        gain = visible_edge_gain(hazy, restored)
        scores |= {"e": gain.e, "r": gain.r, "saturated": gain.saturated}
    if clear is not None:
        scores |= {"mse": mse(clear, restored), "psnr": psnr(clear, restored)}
        side = min(np.shape(clear)[:2])
        scores["ssim"] = ssim(clear, restored) if side >= SSIM_LEAST_SIDE else math.nan
        scores["tmqi"] = tmqi(clear, restored).q if side >= TMQI_LEAST_SIDE else math.nan
    return scores


def score(
    restored: StrPath,
    hazy: StrPath | None = None,
    clear: StrPath | None = None,
    *,
    workers: int | None = None,
    progress: Progress = silent,
) -> Scores:
    """Score an image file, or each image in a folder, against its hazy original, its ground truth or both.

    An image that is damaged, has no partner or differs from it in size goes to `failures`, and the rest are
    scored. If none can be, the first cause is raised.
    """
    _need_partner(hazy, clear)
    restored = Path(restored)
    paths, root = find_images([restored]), restored.parent
    if restored.is_dir():
        paths, root = [p for p in paths if not p.name.endswith((DEPTH_ENDING, TRANSMISSION_ENDING))], restored
    find_partners = _partner_finder(hazy, clear)

    def score_file(path: Path) -> dict[str, Any] | str:
        name = PurePosixPath(path.relative_to(root).as_posix())
        try:
            partners = find_partners(path, name)
            scores = score_arrays(read_image(path), **{role: read_image(p) for role, p in partners.items()})
        except (InputError, OSError) as error:
            return failure_line(path, error)
        return {"image": str(name), **{role: str(p) for role, p in partners.items()}, **scores}

    results = list(map_in_order(score_file, paths, workers=workers, stage="Scoring", progress=progress))
    rows, failures = [r for r in results if isinstance(r, dict)], [r for r in results if isinstance(r, str)]
    if not rows:
        raise InputError(failures[0] if failures else f"{restored}: holds only depth and transmission maps")
    return Scores(rows, {key: defined_mean(row[key] for row in rows) for key in MEASURES if key in rows[0]}, failures)


def defined_mean(values: Iterable[float]) -> float:
    """The mean of the values that are not NaN, or NaN if there are none."""
    defined = [value for value in values if not math.isnan(value)]
    return math.fsum(defined) / len(defined) if defined else math.nan


def _need_partner(hazy: object, clear: object) -> None:
    if hazy is None and clear is None:
        raise InputError("nothing to score against: give the hazy original, the clear ground truth or both")


def _partner_finder(hazy: StrPath | None, clear: StrPath | None) -> Callable[[Path, PurePosixPath], dict[str, Path]]:
    """A function from a restored image to its partners. A partner given as a file serves whatever its name."""
    given = {role: Partners(Path(path)) for role, path in (("hazy", hazy), ("clear", clear)) if path is not None}

    def find(path: Path, name: PurePosixPath) -> dict[str, Path]:
        found: dict[str, Path] = {}
        for role, partners in given.items():
            if not partners.path.is_dir():
                found[role] = partners.path
            elif role == "hazy":
                found[role] = partners.namesake(name)
            else:
                found[role] = partners.clear(name, frozenset(p.resolve() for p in (path, *found.values())))
        return found

    return find
