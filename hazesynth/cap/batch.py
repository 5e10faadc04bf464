"""Dehazing files and folders, without ever destroying one."""

import io
import os
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from .._io.files import StrPath, write_file
from .._io.images import find_images, read_image
from .._io.png import encode_png
from .._runtime.parallel import Progress, map_in_order, silent
from ..errors import HazesynthError, OutputError
from ..quality.names import DEPTH_ENDING, TRANSMISSION_ENDING
from ..quality.pairing import failure_line
from .models import ModelLike
from .restore import Dehazed, dehaze_with_maps, model_for


@dataclass(frozen=True)
class Batch:
    outputs: dict[Path, Path]  # each restored image's file, by its input
    failures: list[str]  # why each other input has none


def dehaze_files(
    images: Iterable[StrPath] | StrPath,
    out: StrPath,
    theta: ModelLike = "zhu",
    variant: str = "robust",
    *,
    maps: bool = False,
    overwrite: bool = False,
    workers: int | None = None,
    progress: Progress = silent,
) -> Batch:
    """Dehaze image files, and the images in and below folders, into PNG files of the same names in `out`.

    Args:
        images: Files and folders.
        out: The folder to write to. No input is ever replaced.
        theta: The depth model, as for `dehaze`.
        variant: The steps, as for `dehaze`.
        maps: Also write each image's depth and transmission.
        overwrite: Replace files in `out` that differ from the result.
        workers: How many work side by side; one a core by default.
        progress: Called with a stage's name, the images done and their total.

    An image that fails goes to `failures`, and the rest are still done.
    """
    model, out = model_for(theta, variant), Path(out)
    given = [Path(images)] if isinstance(images, str | os.PathLike) else list(map(Path, images))
    if out.exists() and not out.is_dir():
        raise OutputError(f"{out}: is a file, and the output must be a folder")
    stems = _distinct(_input_names(given, out))
    endings = (".png", DEPTH_ENDING, TRANSMISSION_ENDING) if maps else (".png",)
    targets = {source: [out / f"{stem}{ending}" for ending in endings] for source, stem in stems.items()}
    _check_targets(targets)

    def restore(source: Path) -> str | None:
        try:
            result = dehaze_with_maps(read_image(source), model, variant)
            _write(targets[source], _encode(result, maps), overwrite)
        except HazesynthError as error:
            return failure_line(source, error)
        except OSError as error:
            if error.filename != str(source):  # a full disk would fail every other image too
                raise
            return failure_line(source, error)
        return None

    sources = list(targets)
    causes = list(map_in_order(restore, sources, workers=workers, stage="Dehazing", progress=progress, forkable=True))
    outputs = {source: paths[0] for (source, paths), cause in zip(targets.items(), causes, strict=True) if not cause}
    return Batch(outputs, [cause for cause in causes if cause])


def _input_names(given: list[Path], out: Path) -> dict[Path, Path]:
    """Each input, once, with its path within the folder that was given and without its suffix."""
    names: dict[str, tuple[Path, Path]] = {}
    for root in given:
        sources, folder = find_images([root]), root if root.is_dir() else root.parent
        if root.is_dir() and root.resolve() in out.resolve().parents:  # an earlier run's results are no inputs
            results = root / out.resolve().relative_to(root.resolve())
            sources = [source for source in sources if results not in source.parents]
            if not sources:
                raise OutputError(f"{out}: holds every input; choose another folder")
        for source in sources:
            names.setdefault(str(_absolute(source)), (source, source.relative_to(folder).with_suffix("")))
    return dict(names.values())


def _distinct(stems: dict[Path, Path]) -> dict[Path, Path]:
    """Stems that clash gain the folders that tell them apart, and then, if need be, their old suffix."""
    if clashing := _clashing(stems):
        common = os.path.commonpath([_absolute(source).parent for source in clashing])
        stems |= {source: _absolute(source).relative_to(common).with_suffix("") for source in clashing}
    return stems | {source: Path(f"{stems[source]}{source.suffix}") for source in _clashing(stems)}


def _clashing(stems: dict[Path, Path]) -> list[Path]:
    counts = Counter(map(_folded, stems.values()))
    return [source for source, stem in stems.items() if counts[_folded(stem)] > 1]


def _folded(path: Path) -> str:
    """A name as the file systems of macOS and Windows compare it."""
    return unicodedata.normalize("NFC", str(path)).casefold()


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


def _check_targets(targets: dict[Path, list[Path]]) -> None:
    """Refuse the whole job, before anything is written, if an output is an input, another output or no file."""
    inputs = {_identity(source): source for source in targets if source.exists()}
    writers: dict[str, Path] = {}
    for source, paths in targets.items():
        for path in paths:
            if path.exists() and _identity(path) in inputs:
                raise OutputError(f"{path}: would overwrite the input {inputs[_identity(path)]}; choose another folder")
            if os.path.lexists(path) and not path.is_file():
                raise OutputError(f"{path}: is a folder or a broken link, and is kept; choose another folder")
            if (other := writers.setdefault(_folded(path), source)) != source:
                raise OutputError(f"{path}: both {other} and {source} would be written there; rename one")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _encode(result: Dehazed, maps: bool) -> list[bytes]:
    if not maps:
        return [encode_png(result.image)]
    depth = io.BytesIO()
    Image.fromarray(result.depth).save(depth, "TIFF")
    transmission = encode_png((result.transmission * 65535 + 0.5).astype(np.uint16))
    return [encode_png(result.image), depth.getvalue(), transmission]


def _write(paths: list[Path], contents: list[bytes], overwrite: bool) -> None:
    """A file that already holds the same bytes is no conflict, so an interrupted run can simply be repeated."""
    for path, content in zip(paths, contents, strict=True):
        if not overwrite and path.exists() and path.read_bytes() != content:
            raise OutputError(f"{path} exists and differs; --overwrite replaces it")
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    for path, content in zip(paths, contents, strict=True):
        write_file(path, content)
