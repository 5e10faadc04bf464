"""Photos with the depth that `hazesynth depth` estimated for them."""

from pathlib import Path
from typing import Any

from ..._io.files import read_json
from ..._runtime.validation import Model, Number, Positive, Whole
from ...dataset.identity import content_id
from ...errors import InputError, name_some
from ..base import Frame, Source
from ..encoding import TOP_CODE, DepthEncoding
from ..pairs import Pair, PairedSource
from .tree import Tree, list_files

RECORD = "hazesynth-depth.json"
_USUAL_RANGE_M = (3.0, 200.0)
_MOST_PAST_REACH = 0.05  # of what is not sky; a street's vanishing point takes less


class Estimate(Model):
    """One photo's depth map."""

    depth: str  # its path from the record
    photo_id: str
    past_reach: Number  # the share of what is not sky that lies at the model's greatest depth


class DepthRecord(Model):
    """What stands beside the depth maps. They are 16-bit PNGs, in which 65535 is sky."""

    format: Whole = 1
    model: str
    reach: Positive | None = None  # the model's greatest depth in metres; without one, maps hold inverse depth
    photos: list[str]  # their folder: from the record, and in full
    frames: dict[str, Estimate] | None = None  # by each photo's path; None until the job is finished

    @property
    def divisor(self) -> float:
        return (TOP_CODE - 1) / self.reach if self.reach else 1.0


class EstimatedSource(PairedSource):
    model: str
    photo_ids: dict[Path, str]

    def read(self, index: int) -> Frame:
        photo = self.pairs[index].image
        if content_id(photo.read_bytes()) != self.photo_ids[photo]:
            raise InputError(f"{photo}: has changed since its depth was estimated; run `hazesynth depth` again")
        return super().read(index)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"depth_model": self.model}


def network_depth(tree: Tree) -> Source | None:
    """The depth's folder, one that holds it, or the photos with the depth's folder as `depth_folder`."""
    options = tree.options
    names = list_files(Path(options.depth_folder)) if options.depth_folder else tree.names
    paths = [path for path in names if path.name == RECORD]
    if not paths:
        return None
    if len(paths) > 1:
        raise InputError(f"{tree.folder}: holds the depth of several jobs, {name_some(paths)}; give the folder of one")
    (path,) = paths
    record = _read_record(path)
    what = f"the depth of {record.model}"
    options.allow_only(what, "depth_folder", "intrinsics", "trust_depth" if record.reach else "depth_range")
    photos = tree.folder if options.depth_folder else _find_photos(path, record)
    frames = {photos / name: frame for name, frame in (record.frames or {}).items()}
    if gone := [photo.name for photo in frames if not photo.is_file()]:
        tree.notes.append(f"Left out depth files without an image: {name_some(gone)}.")
    frames = {photo: frame for photo, frame in frames.items() if photo.is_file()}
    if not frames:
        raise InputError(f"{photos}: holds none of the photos of {path}; give their folder, and --depth-folder")
    pairs = tree.with_cameras([Pair(photo, path.parent / frame.depth) for photo, frame in frames.items()])
    source = EstimatedSource("estimated", photos, pairs, _encoding(record, tree), tree.notes)
    source.model = record.model
    source.photo_ids = {photo.absolute(): frame.photo_id for photo, frame in frames.items()}
    if past := [photo.name for photo, frame in frames.items() if frame.past_reach > _MOST_PAST_REACH]:
        labels = "Labels stay in metres, as --trust-depth asks"
        if not options.trust_depth:
            source.unit, labels = "assumed metres", "So labels are in assumed metres, unless you give --trust-depth"
        cause = f"The model sees only to {record.reach:g} m, and frames reach farther: {name_some(past)}"
        source.notes = [*source.notes, f"{cause}. Fog is too thin there if visibility is greater. {labels}."]
    return source


def _read_record(path: Path) -> DepthRecord:
    content = read_json(path)
    if content.get("format") != 1:
        raise InputError(f"{path}: damaged, or from a newer release")
    try:
        record = DepthRecord(**content)
    except InputError as error:
        raise InputError(f"{path}: damaged ({error})") from error
    if record.frames is None:
        raise InputError(f"{path.parent}: unfinished; run the same `hazesynth depth` command again")
    return record


def _find_photos(path: Path, record: DepthRecord) -> Path:
    """The two folders may have moved together, or the depth's alone."""
    places = [(path.parent / place).resolve() for place in record.photos]
    for place in places:
        if any((place / name).is_file() for name in record.frames or ()):
            return place
    cure = f"give their folder as the source, with --depth-folder {path.parent}"
    raise InputError(f"{path}: its photos are no longer where they were; {cure}")


def _encoding(record: DepthRecord, tree: Tree) -> DepthEncoding:
    if record.reach:
        tree.notes.append(f"The depth is an estimate by {record.model}, which sees to {record.reach:g} m.")
        return DepthEncoding("m", record.divisor, sky=TOP_CODE)
    near, far = tree.options.depth_range or _USUAL_RANGE_M
    if not 0 < near < far:
        raise InputError(f"--depth-range takes the nearest and then the farthest metres, not {near:g} {far:g}")
    tree.notes.append(
        f"The depth of {record.model} has no scale. Each frame is taken to span {near:g} to {far:g} m "
        "(--depth-range), so labels are in assumed metres."
    )
    return DepthEncoding("inverse", near_far=(near, far), sky=TOP_CODE)
