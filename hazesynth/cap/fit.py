"""Fitting θ and σ by maximum likelihood, which for Gaussian errors is least squares."""

import math

import numpy as np

from .._io.files import StrPath
from .._runtime.jit import kernel
from .._runtime.parallel import Progress, map_in_order, silent
from ..dataset.layout import Row
from ..dataset.reader import Dataset
from ..errors import DatasetError, InputError
from ..imaging.filters import flat_rows
from .models import LinearModel
from .prior import level_and_saturation

_SCALES = np.array([1, 1 / 255, 1, 1])  # the kernel sums value on 0–255
_RANK_TOLERANCE = 1e-12  # a feature that is constant but for round-off must not count as a direction


def fit_cap(
    dataset: Dataset | StrPath, *, split: str = "train", workers: int | None = None, progress: Progress = silent
) -> LinearModel:
    """Regress a dataset's stored depth on each foggy pixel's value and saturation, in one pass.

    Args:
        dataset: A dataset that stores its depth, or its folder. Sky has no depth, and is left out.
        split: "train" or "all".
        workers: Threads; one a core by default.
        progress: Called with a stage's name, the samples done and their total.

    Returns:
        θ and σ in the unit of the stored depth, and the pixels' mean β, so that `dehaze` reads that unit rightly.
    """
    data = dataset if isinstance(dataset, Dataset) else Dataset(dataset)
    if split not in ("train", "all"):
        raise InputError(f"split must be train or all, not {split!r}")
    if not data.has_depth:
        raise InputError(f"{data.path}: stores no depth; build it with make-cap, or with --truth")

    def sample_products(row: Row) -> np.ndarray:
        image, depth = data.image(row), data.depth(row)
        if image.shape[:2] != depth.shape:
            raise DatasetError(f"{data.path}: the image and depth of sample {row['key']} differ in size")
        return _products(flat_rows(image).ravel(), depth.ravel())

    rows = data.samples if split == "all" else data.split(split)
    products, beta_sum = np.zeros((4, 4)), 0.0
    results = map_in_order(sample_products, rows, workers=workers, stage="Fitting", progress=progress)
    for row, sample in zip(rows, results, strict=True):
        products += sample
        beta_sum += row["beta"] * sample[0, 0]
    count = products[0, 0]
    if not count:
        raise InputError(f"{data.path}: no pixel of the {split} split has a depth")
    means = products * np.outer(_SCALES, _SCALES) / count
    theta = np.linalg.lstsq(means[:3, :3], means[:3, 3], rcond=_RANK_TOLERANCE)[0]
    variance = means[3, 3] - theta @ means[:3, 3]
    return LinearModel(tuple(theta.tolist()), math.sqrt(max(variance, 0)), float(beta_sum / count))


@kernel(fastmath={"reassoc", "contract"})
def _products(colours: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """The sums of all products of 1, value, saturation and depth, over the pixels that are not sky."""
    n = v = s = d = vv = vs = vd = ss = sd = dd = 0.0
    for x in range(len(depth)):
        value, saturation = level_and_saturation(colours[3 * x], colours[3 * x + 1], colours[3 * x + 2])
        known = depth[x] < np.inf
        value, saturation, far = value * known, saturation * known, np.float64(depth[x]) if known else 0.0
        n, v, s, d = n + known, v + value, s + saturation, d + far
        vv, vs, vd = vv + value * value, vs + value * saturation, vd + value * far
        ss, sd, dd = ss + saturation * saturation, sd + saturation * far, dd + far * far
    return np.array(((n, v, s, d), (v, vv, vs, vd), (s, vs, ss, sd), (d, vd, sd, dd)))
