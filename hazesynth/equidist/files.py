"""Equidistributing the values in a file: a .npy array, a column of text, or a depth PNG."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .._io.files import refuse_overwriting
from .._io.outputs import check_output, writing_output
from ..errors import InputError
from .arrays import equidistribute
from .bins import MAX_VALUES
from .column import read_column


@dataclass(frozen=True)
class Rebalanced:
    edges: np.ndarray
    before: np.ndarray  # counts
    after: np.ndarray
    moved: int  # values that changed


@dataclass(frozen=True)
class _Values:
    array: np.ndarray
    save: Callable[[Path, np.ndarray], object]  # writes new values in the form that these came in
    ordered: bool = False


def rebalance(
    file: Path | None,
    bins: int,
    limits: tuple[float, float] | None = None,
    *,
    count: int = 1000,
    keep_order: bool = False,
    out: Path | None = None,
    plot: Path | None = None,
    seed: int = 0,
) -> Rebalanced:
    """Equidistribute a file's values, or else uniform random ones.

    Args:
        file: A .npy array, a grey depth PNG, or a table with one column of numbers.
        bins: How many equal bins to fill.
        limits: The lowest and highest value; by default the file's own, or 0 and 1.
        count: How many values to draw when there is no file.
        keep_order: As for `equidistribute`. A depth PNG always keeps its order.
        out: Where to save the new values.
        plot: Where to save both histograms, in the format that the suffix names.
        seed: Seed of every random draw.
    """
    _check_outputs(file, out, plot)
    rng = np.random.default_rng(seed)
    if file is None:
        limits = limits or (0.0, 1.0)
        if not 1 <= count <= MAX_VALUES:
            raise InputError(f"the count must be 1 to {MAX_VALUES:,}, not {count}")
        values = _Values(limits[0] + (limits[1] - limits[0]) * rng.random(count), _save_array)
    else:
        values = {".npy": _read_array, ".png": _read_depth}.get(file.suffix.lower(), _read_column)(file)
    try:
        limits = limits or _own_range(values.array)
        flat = equidistribute(values.array, bins, limits, keep_order=keep_order or values.ordered, rng=rng)
    except InputError as error:
        raise InputError(f"{file}: {error}" if file else error) from None
    if out:
        with writing_output(out) as partial:
            (_save_array if out.suffix.lower() == ".npy" else values.save)(partial, flat)
    before, edges = np.histogram(values.array, bins, limits)
    after, _ = np.histogram(flat, bins, limits)
    result = Rebalanced(edges, before, after, int(np.count_nonzero(flat != values.array)))
    if plot:
        _save_plot(result, plot)
    return result


def _check_outputs(file: Path | None, out: Path | None, plot: Path | None) -> None:
    for path in filter(None, (out, plot)):
        refuse_overwriting(path, [file] if file else [])
        check_output(path)
    if out and plot and out.resolve() == plot.resolve():
        raise InputError("--plot and --out name the same file")
    if out and _is_png(file) != _is_png(out):
        raise InputError(f"{out}: a depth PNG is saved as .png, and other values as .npy or as text")
    if plot:
        from matplotlib.backend_bases import FigureCanvasBase

        if plot.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
            raise InputError(f"{plot}: a plot's name must end in .png, .svg or .pdf")


def _is_png(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() == ".png"


def _save_plot(result: Rebalanced, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.2), layout="constrained")
    for axes, title in zip(figure.subplots(1, 2, sharey=True), ("before", "after"), strict=True):
        axes.stairs(getattr(result, title), result.edges, fill=True)
        axes.set(title=title.capitalize(), xlabel="value", ylabel="count")
    with writing_output(path) as partial:
        figure.savefig(partial)


def _own_range(values: np.ndarray) -> tuple[float, float]:
    if values.dtype.kind not in "fiu" or not values.size:
        raise InputError("holds no real numbers")
    low, high = float(values.min()), float(values.max())
    if not np.isfinite(high - low):
        raise InputError("holds NaN or infinite values")
    if low == high:
        raise InputError(f"every value is {low:g}, so there is no range to fill; give --range LOW HIGH")
    return low, high


def _read_array(path: Path) -> _Values:
    try:
        return _Values(np.lib.format.open_memmap(path, mode="r"), _save_array)
    except ValueError as error:
        raise InputError(f"{path}: not a .npy array of numbers, or a damaged one ({error})") from error


def _save_array(path: Path, values: np.ndarray) -> None:
    with path.open("wb") as file:
        if path.suffix.lower() == ".npy":
            np.save(file, values)
        else:
            np.savetxt(file, values.reshape(-1), "%s")


def _read_depth(path: Path) -> _Values:
    from .._io.images import opened_image
    from .._io.png import encode_png

    with opened_image(path, path) as picture:
        if picture.mode not in ("L", "I;16"):
            raise InputError(f"{path}: a colour picture, not depth; give a grey PNG")
        depth = np.array(picture)
    measured = depth > 0

    def save(out: Path, values: np.ndarray) -> None:
        depth[measured] = values.clip(1)  # zero means missing
        out.write_bytes(encode_png(depth))

    return _Values(depth[measured], save, ordered=True)


def _read_column(path: Path) -> _Values:
    column = read_column(path)
    return _Values(column.values, column.save)
