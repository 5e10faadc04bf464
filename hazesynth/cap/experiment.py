"""Ngo and Kang's (2018) experiment: does an equidistributed training depth give a better θ?"""

import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._io.files import StrPath
from .._io.images import find_files, find_images, read_image
from .._runtime.parallel import Progress, map_in_order, silent
from ..errors import InputError
from ..quality import mse, tmqi, visible_edge_gain
from ..quality.names import FRIDA_TYPES, frida_name
from ..quality.pairing import Truths, failure_line
from ..quality.scores import defined_mean
from ..recipes.make import make_dataset
from .fit import fit_cap
from .models import PUBLISHED, ContextModel, LinearModel, Model, load_model
from .restore import dehaze, model_for

SAMPLERS = ("uniform", "plain", "enhanced")
OVERALL = "overall"
MAX_SEEDS = 100

# The paper's Tables 1 and 2. Its "Zhu" row stands beside both Zhu's published θ and Zhu's uniform sampler.
_ZHU = (0.78, 1.18), ((0.81, 0.26), (0.79, 0.26), (0.76, 0.20), (0.74, 0.21), (0.77, 0.23))
_FLATTENED = ((0.77, 0.10), (0.79, 0.11), (0.80, 0.11), (0.76, 0.10), (0.78, 0.11))
_PAPER = {"zhu": _ZHU, "uniform": _ZHU, "plain": ((0.80, 1.21), _FLATTENED), "enhanced": ((0.85, 1.21), _FLATTENED)}


class Figure(NamedTuple):
    mean: float
    sd: float | None  # over the seeds; None for a single model
    paper: float | None = None


@dataclass(frozen=True)
class Findings:
    """Each table maps a method, then for FRIDA2 a fog type, then a column's name, to a figure."""

    fits: dict[str, dict[str, Figure]]
    photos: dict[str, dict[str, Figure]]
    frida2: dict[str, dict[str, dict[str, Figure]]]
    photo_count: int
    frida2_count: int


Methods = dict[str, list[Model | None]]  # a model a seed; None leaves the image untouched


def reproduce_cap(
    clear_photos: StrPath,
    hazy_photos: StrPath,
    frida2: StrPath,
    *,
    seeds: Iterable[int] = range(5),
    variant: str = "repo",
    workers: int | None = None,
    progress: Progress = silent,
    note: Callable[[str], object] = str,
) -> Findings:
    """Build a training set with each sampler and seed, fit θ on it, and score that θ on both test sets.

    Args:
        clear_photos: A folder of clear photos, from which the training sets are built.
        hazy_photos: A folder of real hazy photos, for the paper's Table 1.
        frida2: FRIDA2's folder, for its Table 2.
        seeds: One training set is built for each seed and sampler.
        variant: The steps of dehazing, as for `dehaze`; by default those of the authors' program.
        workers: Threads; one a core by default.
        progress: Called with a stage's name, the items done and their total.
        note: Told of anything that is left out.
    """
    model_for("zhu", variant)
    seeds = list(seeds)
    if not 1 <= len(seeds) <= MAX_SEEDS:
        raise InputError(f"the experiment takes 1 to {MAX_SEEDS} seeds, not {len(seeds)}")
    photos, pairs = find_images([hazy_photos]), _frida_pairs(Path(frida2))
    fits = _fit_samplers(clear_photos, seeds, workers, progress, note)
    methods: Methods = {"hazy": [None], **{name: [model] for name, model in PUBLISHED.items()}}
    methods |= {name: [*models] for name, models in fits.items()}
    context = load_model("context")
    assert isinstance(context, ContextModel)
    if any(pair.scene in context.frida2_scenes for pair in pairs):
        note("The context model is left out: it was fitted on some of these FRIDA2 scenes.")
    elif variant != "paper":
        methods["context"] = [context]

    def restorations(hazy: np.ndarray, name: str) -> Iterable[np.ndarray]:
        return (hazy if model is None else dehaze(hazy, model, variant) for model in methods[name])

    def score_photo(path: Path) -> dict[str, list[tuple[float, ...]]]:
        hazy = read_image(path)
        return {name: [visible_edge_gain(hazy, image)[:3] for image in restorations(hazy, name)] for name in methods}

    def score_pair(pair: _Pair) -> dict[str, list[tuple[float, ...]]]:
        hazy, clear = read_image(pair.hazy), read_image(pair.clear)
        try:
            return {name: [(tmqi(clear, i).q, mse(clear, i)) for i in restorations(hazy, name)] for name in methods}
        except InputError as error:
            raise InputError(failure_line(pair.hazy, error)) from error

    on_photos = list(map_in_order(score_photo, photos, workers=workers, stage="Scoring photos", progress=progress))
    on_pairs = list(map_in_order(score_pair, pairs, workers=workers, stage="Scoring FRIDA2", progress=progress))
    fogs = np.array([pair.fog for pair in pairs])
    return Findings(
        {name: _fit_row(models) for name, models in fits.items()},
        {name: _photo_row(name, np.array([scores[name] for scores in on_photos])) for name in methods},
        {name: _frida_rows(name, np.array([scores[name] for scores in on_pairs]), fogs) for name in methods},
        len(photos),
        len(pairs),
    )


class _Pair(NamedTuple):
    hazy: Path
    clear: Path
    fog: str
    scene: int


def _frida_pairs(folder: Path) -> list[_Pair]:
    named = {path: name for path in find_files(folder) if (name := frida_name(path))}
    if not named:
        raise InputError(f"{folder}: holds no foggy images named as FRIDA2's are, such as U080-000001.png")
    if not any(path.stem.casefold().startswith("lima-") for path in find_files(folder)):
        raise InputError(f"{folder}: holds none of FRIDA2's clear scenes, such as LIma-000001.png")
    truths = Truths(folder, list(named), folder, foggy=named)
    pairs = []
    for path, name in named.items():
        try:
            clear = truths.find(path)
        except InputError as error:
            raise InputError(f"{path}: needs its clear scene, LIma-{name[1]:06}; {error}") from error
        pairs.append(_Pair(path, clear, *name))
    return pairs


def _fit_samplers(
    photos: StrPath, seeds: list[int], workers: int | None, progress: Progress, note: Callable[[str], object]
) -> dict[str, list[LinearModel]]:
    fits: dict[str, list[LinearModel]] = {sampler: [] for sampler in SAMPLERS}
    jobs = [(sampler, seed) for sampler in SAMPLERS for seed in seeds]
    for done, (sampler, seed) in enumerate(jobs):
        progress("Building and fitting", done, len(jobs))
        with tempfile.TemporaryDirectory(prefix="hazesynth-") as scratch:
            settings = {"depth.sampler": sampler}
            notes = str if done else note  # each build has the same notes
            dataset = make_dataset(photos, "cap", scratch, settings=settings, seed=seed, workers=workers, note=notes)
            fits[sampler].append(fit_cap(dataset, workers=workers))
    progress("Building and fitting", len(jobs), len(jobs))
    return fits


def _fit_row(models: list[LinearModel]) -> dict[str, Figure]:
    columns = np.array([(*model.theta, model.sigma) for model in models]).T
    return dict(zip(("theta0", "theta1", "theta2", "sigma"), map(_figure, columns), strict=True))


def _photo_row(method: str, scores: np.ndarray) -> dict[str, Figure]:
    """`scores` is photo × seed × measure. One nearly blank photo can rule the mean of e, so its median is given too."""
    e, r, saturated = np.apply_along_axis(defined_mean, 0, scores).T
    paper_e, paper_r = _PAPER[method][0] if method in _PAPER else (None, None)
    median_e = np.ma.median(np.ma.masked_invalid(scores[..., 0]), axis=0).filled(np.nan)
    return {
        "e": _figure(e, paper_e),
        "r": _figure(r, paper_r),
        "median_e": _figure(median_e),
        "saturated": _figure(saturated),
    }


def _frida_rows(method: str, scores: np.ndarray, fogs: np.ndarray) -> dict[str, dict[str, Figure]]:
    rows = {}
    for index, fog in enumerate([*FRIDA_TYPES.values(), OVERALL]):
        chosen = scores if fog == OVERALL else scores[fogs == fog]
        paper = _PAPER[method][1][index] if method in _PAPER else (None, None)
        if len(chosen):
            rows[fog] = dict(zip(("tmqi", "mse"), map(_figure, chosen.mean(axis=0).T, paper), strict=True))
    return rows


def _figure(by_seed: np.ndarray, paper: float | None = None) -> Figure:
    return Figure(float(by_seed.mean()), float(by_seed.std(ddof=1)) if len(by_seed) > 1 else None, paper)
