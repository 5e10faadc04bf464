"""Trees of one's own: paired by patterns, by name, or held in one file a frame."""

from pathlib import Path

from ..._io.images import IMAGE_SUFFIXES, opened_image
from ..._io.tables import words_in
from ...errors import InputError
from ..array_files import ARCHIVE_SUFFIXES, holds_image
from ..base import Source
from ..depth_files import ARRAY_SUFFIXES, TIFF_SUFFIXES, read_depth_file
from ..encoding import DepthEncoding
from ..names import DEPTH_WORDS, DISPARITY_WORDS, MASK_WORDS, NamePattern, has_word, shared_start
from ..pairing import Names, name_key, pair_by_name, pair_by_patterns, pair_fixed_cameras
from ..pairs import Pair
from .tree import Tree, list_files

_METRES = DepthEncoding("m")


def by_patterns(tree: Tree) -> Source | None:
    options = tree.options
    if not (options.image_pattern or options.depth_pattern):
        return None
    if not (options.image_pattern and options.depth_pattern):
        raise InputError("give --image-pattern and --depth-pattern together")
    image_pattern = NamePattern(options.image_pattern, "--image-pattern")
    depth_pattern = NamePattern(options.depth_pattern, "--depth-pattern")
    candidates = list_files(Path(options.depth_folder)) if options.depth_folder else tree.names
    depths = {path: name for path, name in candidates.items() if depth_pattern.match(name)}
    images = {path: name for path, name in tree.names.items() if image_pattern.match(name) and path not in depths}
    partners = pair_by_patterns(images, depths, image_pattern, depth_pattern)
    return tree.source("folder", tree.pairs(partners, images, depths))


def frame_archives(tree: Tree) -> Source | None:
    """A .h5, .mat or .npz for each frame, which holds its image too."""
    archives = list(_with_suffix(tree.names, ARCHIVE_SUFFIXES))
    pictures = _with_suffix(tree.names, tuple(IMAGE_SUFFIXES))
    if len(archives) <= len(pictures) or not holds_image(archives[0]):
        return None
    # NYU's and KITTI's frames circulate as float metres in .h5 files. Other archives follow no convention.
    is_metres = archives[0].suffix.lower() == ".h5" and read_depth_file(archives[0]).dtype.kind == "f"
    return tree.source("folder", [Pair(path, path) for path in archives], _METRES if is_metres else None)


def by_name(tree: Tree) -> Source:
    """Images and depth files of like names, with any masks of valid depth."""
    images, depths = _images_and_depths(tree)
    masks = {path: name for path, name in depths.items() if _is_mask(name)}
    depths = _preferred({path: name for path, name in depths.items() if path not in masks}, tree)
    if not (images and depths):
        raise tree.nothing_pairs(images, depths)
    if shared := pair_fixed_cameras(images, depths):
        tree.notes.append(f"Took each depth file, such as {next(iter(depths.values()))}, for a fixed camera's.")
    partners, same_names = (shared, True) if shared else pair_by_name(images, depths)
    mask_of = {_unmasked_key(name): path for path, name in masks.items()}
    pairs = tree.pairs(partners, images, depths)
    if masks:
        pairs = [pair._replace(mask=mask_of.get(_unmasked_key(depths[pair.depth]))) for pair in pairs]
    image, depth = images[pairs[0].image], depths[pairs[0].depth]
    if not same_names:
        tree.notes.append(f"Paired files as {image} with {depth}.")
    is_diode = depth.endswith("_depth.npy") and pairs[0].mask is not None
    is_reside = pairs[0].image.parent.name == "clear" and depth.endswith(f"depth/{pairs[0].image.stem}.mat")
    return tree.source("folder", pairs, _METRES if is_diode or is_reside else None)


def _images_and_depths(tree: Tree) -> tuple[Names, Names]:
    suffixes = (*IMAGE_SUFFIXES, *ARRAY_SUFFIXES)
    files = _with_suffix(tree.names, suffixes)
    if tree.options.depth_folder:
        depths = _with_suffix(list_files(Path(tree.options.depth_folder)), suffixes)
        taken = {path.resolve() for path in depths}
        files = {path: name for path, name in files.items() if path.resolve() not in taken}
    else:
        start = shared_start(name.split("/")[:-1] for name in files.values())  # folders above all tell nothing apart
        depths = {path: name for path, name in files.items() if _is_depth(name.split("/", start)[-1])}
        depths = depths or {path: name for path, name in files.items() if _is_deep_grey(path)}
    images = {path: name for path, name in files.items() if path not in depths}
    return _with_suffix(images, tuple(IMAGE_SUFFIXES)), depths


def _preferred(depths: Names, tree: Tree) -> Names:
    """Of one frame's files: those called as the unit suggests, and then arrays rather than their previews."""
    wants_disparity = tree.options.depth_unit in ("disparity", "inverse")
    keys = {path: name_key(name) for path, name in depths.items()}
    if len(set(keys.values())) == len(keys):
        return depths
    ranks = {
        path: (has_word(name, DISPARITY_WORDS) == wants_disparity, name.lower().endswith(ARRAY_SUFFIXES))
        for path, name in depths.items()
    }
    best = {keys[path]: ranks[path] for path in sorted(depths, key=ranks.__getitem__)}
    chosen = {path: name for path, name in depths.items() if ranks[path] == best[keys[path]]}
    tree.notes.append(f"Frames have several depth files; took those like {next(iter(chosen.values()))}.")
    return chosen


def _with_suffix(names: Names, suffixes: tuple[str, ...]) -> Names:
    return {path: name for path, name in names.items() if name.lower().endswith(suffixes)}


def _is_depth(name: str) -> bool:
    return name.lower().endswith(ARRAY_SUFFIXES) or has_word(name, DEPTH_WORDS)


def _is_mask(name: str) -> bool:
    """Whether one name in the path says both "depth" and "mask". Other masks may mark anything."""
    return any(has_word(part, MASK_WORDS) and has_word(part, DEPTH_WORDS) for part in name.split("/"))


def _unmasked_key(name: str) -> tuple[str, ...]:
    return tuple(word for part in name_key(name) for word in words_in(part) if word not in MASK_WORDS)


def _is_deep_grey(path: Path) -> bool:
    """Whether a picture has one channel of more than 8 bits."""
    if path.suffix.lower() in TIFF_SUFFIXES:
        values = read_depth_file(path)
        return values.ndim == 2 and values.itemsize > 1
    if path.suffix.lower() not in (".png", ".pgm"):
        return False
    with opened_image(path, path) as picture:
        return picture.mode.startswith("I")
