"""Depth for photos that have none."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import numpy as np

from .._io.files import StrPath, refuse_occupied
from .._io.images import IMAGE_SUFFIXES, read_image
from .._io.png import encode_png
from .._runtime.parallel import Note, Progress, map_in_order, silent
from ..dataset.identity import content_id
from ..errors import InputError, name_some
from ..sources.layouts.estimated import RECORD, DepthRecord, Estimate
from ..sources.layouts.tree import list_files
from ..sources.upsampling import same_view
from .annotations import find_photos, is_named_annotation
from .depth_maps import DepthMap, codes_of, depth_map, share_past_reach, still_scene
from .ledger import open_ledger, state_of
from .sequences import spread

if TYPE_CHECKING:
    from torch import Tensor

    from .network import DepthNetwork

DEFAULT_MODEL = "depth-anything/Depth-Anything-V2-Metric-Outdoor-Small-hf"
_LEDGER = ".hazesynth-depth/maps.jsonl"
_FRAMES_A_CAMERA = 9
_LONGEST_STRIP = 12  # a ratio of sides; the network's memory grows with its square


@dataclass(frozen=True)
class EstimatedDepth:
    folder: Path
    model: str
    reach: float | None  # the model's greatest depth in metres, or None if its depth has no scale
    photos: int  # that have depth
    maps: int
    resumed: int  # the maps that an earlier run had finished
    failures: list[str]  # why each unusable photo has none


def estimate_depth(
    photos: StrPath,
    out: StrPath,
    model: StrPath = DEFAULT_MODEL,
    *,
    fixed_camera: bool = False,
    batch_size: int = 4,
    device: str | None = None,
    workers: int | None = None,
    progress: Progress = silent,
    note: Note = str,
) -> EstimatedDepth:
    """Estimate the depth and sky of clear photos. `out` is then a source for `make_dataset` and `fog_tree`.

    Args:
        photos: A folder, which is searched with its subfolders, or one photo.
        out: A new or empty folder, or that of an earlier run, which is resumed.
        model: A name on huggingface.co or a folder, of a Depth Anything, DPT or GLPN model.
        fixed_camera: Each folder's photos show one view, and share one map.
        batch_size: Photos in each pass of the network.
        device: "cpu", "cuda", "cuda:1" or "mps"; by default a GPU if there is one.
        workers: Threads that read photos; one a core by default.
        progress: Is called with a stage's name, the units done and the units in all.
        note: Is told what was left out.

    A photo that cannot be read goes to `failures`, and the rest are still done.
    """
    if batch_size < 1:
        raise InputError(f"--batch-size must be at least 1, not {batch_size}")
    out = Path(out)
    if not (out / _LEDGER).parent.is_dir():
        refuse_occupied(out)
    root, names = _list_photos(Path(photos), workers, note)
    from .network import DepthNetwork

    network = DepthNetwork(str(model), device)
    failures: dict[str, str] = {}

    def identify(name: str) -> str | None:
        try:
            return content_id((root / name).read_bytes())
        except OSError as error:
            failures[name] = f"{root / name}: {error.strerror}"
            return None

    found = map_in_order(identify, names, workers=workers, stage="Reading", progress=progress)
    ids = {name: photo_id for name, photo_id in zip(names, found, strict=True) if photo_id}
    served = _cameras(list(ids)) if fixed_camera else _own_maps(list(ids))
    shown = {file: spread(group, _FRAMES_A_CAMERA) for file, group in served.items()}
    states = {file: state_of((), [ids[name] for name in group]) for file, group in shown.items()}
    places = [Path(os.path.relpath(root.resolve(), out.resolve())).as_posix(), str(root.resolve())]
    record = DepthRecord(model=network.name, reach=network.reach, photos=places)

    with open_ledger(
        out, out / _LEDGER, [os.path.relpath(Path(photos).resolve(), out.resolve()), network.version, fixed_camera]
    ) as ledger:
        ledger.claim(served, RECORD)
        due = [file for file in served if not ledger.is_current(file, states[file])]
        ledger.write_record(RECORD, record.model_dump())
        wanted = [name for file in due for name in shown[file]]
        maps = _predict(network, root, wanted, failures, batch_size, workers, progress)
        for file in due:
            views = [view for view in islice(maps, len(shown[file])) if view]
            if not all(same_view(view.sky.shape, views[0].sky.shape) for view in views):
                raise InputError(f"{(root / file).parent}: its photos differ in shape, so they are no --fixed-camera's")
            if views:
                scene = still_scene(views) if fixed_camera else views[0]
                past_reach = share_past_reach(scene) if network.reach else 0.0
                ledger.write(file, [encode_png(codes_of(scene))], states[file], past_reach)
        done = [file for file in served if ledger.is_current(file, states[file])]
        frames = {
            name: Estimate(depth=file, photo_id=ids[name], past_reach=ledger.receipts[file].fact)
            for file in done
            for name in served[file]
            if name not in failures
        }
        ledger.keep_only({RECORD, *done})
        ledger.write_record(RECORD, record.replace(frames=frames).model_dump())
    causes = [failures[name] for name in names if name in failures]
    return EstimatedDepth(out, network.name, network.reach, len(frames), len(done), len(served) - len(due), causes)


def _list_photos(photos: Path, workers: int | None, note: Note) -> tuple[Path, list[str]]:
    """Their folder, and their paths from there."""
    if photos.is_file():
        return photos.parent, [photos.name]
    files = list_files(photos)
    estimates = [path.parent for path in files if path.name == RECORD]
    pictures = {
        path: name
        for path, name in files.items()
        if path.suffix.lower() in IMAGE_SUFFIXES and not any(map(path.is_relative_to, estimates))
    }
    if not pictures:
        raise InputError(f"{photos}: holds no photos ({', '.join(sorted(IMAGE_SUFFIXES))})")
    # Annotations come with photos, so what looks like one among nothing else is a photo too.
    unnamed = {path: name for path, name in pictures.items() if not is_named_annotation(name)} or pictures
    plain = {path: pictures[path] for path in find_photos(unnamed, {}, workers)} or unnamed
    rest = {path: name for path, name in pictures.items() if path not in plain}
    chosen = {*plain, *find_photos(rest, plain, workers)}
    if left_out := [name for path, name in rest.items() if path not in chosen]:
        note(f"Left out pictures that look like annotations: {name_some(left_out)}.")
    return photos, [name for path, name in pictures.items() if path in chosen]


def _own_maps(names: list[str]) -> dict[str, list[str]]:
    """A map for each photo, of its name. Photos that differ only in their suffix keep it."""
    stems = {name: name.rpartition(".")[0] for name in names}
    counts = Counter(stem.casefold() for stem in stems.values())
    return {f"{stem if counts[stem.casefold()] == 1 else name}.png": [name] for name, stem in stems.items()}


def _cameras(names: list[str]) -> dict[str, list[str]]:
    """A map for each folder."""
    cameras = defaultdict(list)
    for name in names:
        cameras[str(PurePosixPath(name).with_name("depth.png"))].append(name)
    return cameras


def _predict(
    network: "DepthNetwork",
    root: Path,
    names: list[str],
    failures: dict[str, str],
    batch_size: int,
    workers: int | None,
    progress: Progress,
) -> Iterator[DepthMap | None]:
    """Each photo's map, or None once the cause is in `failures`. Threads read ahead while the network runs."""

    def load(name: str) -> "tuple[str, np.ndarray, Tensor] | None":
        try:
            image = read_image(root / name)
            if max(image.shape[:2]) > _LONGEST_STRIP * min(image.shape[:2]):
                raise InputError(f"{root / name}: over {_LONGEST_STRIP} times as long as it is wide; cut it up")
        except InputError as error:
            failures[name] = str(error)
            return None
        return name, image, network.prepare(image)

    loaded = map_in_order(load, names, workers=workers, stage="Estimating", progress=progress)
    while batch := list(islice(loaded, batch_size)):
        outputs = iter(network.predict([photo[2] for photo in batch if photo]))
        for photo in batch:
            if photo and not np.isfinite(output := next(outputs)).all():
                raise InputError(f"{network.name}: gives no numbers for {root / photo[0]}; its weights are damaged")
            yield photo and depth_map(photo[1], output, network.reach)
