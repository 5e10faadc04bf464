"""Finding each image's depth file by its name."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import median

from .._io.tables import words_in
from ..errors import InputError
from .names import ANNOTATION_WORDS, NamePattern, has_word, neutral_folders, neutral_name, shared_start

Names = Mapping[Path, str]  # each file's path within its tree
Partners = dict[Path, Path]  # each image's depth file

_TIMESTAMP = re.compile(r"\d+\.\d+|\d{13,19}")
_LONGEST_LAG_S = 0.05
_FEWEST_FRAMES = 3  # two may be a stereo pair


def pair_by_key(images: Iterable[Path], depths: Iterable[Path], key: Callable[[Path], Hashable]) -> Partners:
    """Pair the files that have the same key."""
    return _join(_by_key(images, key), _by_key(depths, key))


def pair_by_patterns(images: Names, depths: Names, image_pattern: NamePattern, depth_pattern: NamePattern) -> Partners:
    """Pair files by the {fields} that both patterns have, or else by what their stars match, in order."""
    fields = image_pattern.fields & depth_pattern.fields
    if not fields and len(image_pattern.wildcards) != len(depth_pattern.wildcards):
        raise InputError("--image-pattern and --depth-pattern need as many stars each, or a {name} in both")

    def key(path: Path) -> Hashable:
        found = depth_pattern.match(depths[path]) if path in depths else image_pattern.match(images[path])
        assert found
        folders, texts = found
        shared = sorted(item for item in texts if item[0] in fields) if fields else texts
        return neutral_folders(folders), *(text.casefold() for _, text in shared)

    return pair_by_key(images, depths, key)


def pair_by_name(images: Names, depths: Names) -> tuple[Partners, bool]:
    """The pairs, and whether their names are the same but for words such as `rgb` and `depth`.

    If files are left over on both sides, looser rules get a turn, and the one that pairs most wins.
    """
    names = {**images, **depths}
    same = pair_by_key(images, depths, lambda path: name_key(names[path]))
    if len(same) == min(len(images), len(depths)):
        return same, True
    # Depth that names no side is the left camera's.
    unwanted = (
        ANNOTATION_WORDS if any(has_word(name, ["right"]) for name in depths.values()) else {*ANNOTATION_WORDS, "right"}
    )
    photos = {path: name for path, name in images.items() if not has_word(name, unwanted)} or images
    best = max(same, _pair_by_time(photos, depths), _pair_by_varying_part(photos, depths), key=len)
    return best, best is same


def pair_fixed_cameras(images: Names, depths: Names) -> Partners:
    """Pair numbered frames with the one depth file of their folder, as `cam/depth.png` or `depth/cam.png` is.

    Nothing pairs unless every depth file is of that kind.
    """
    frames = defaultdict(list)
    for path, name in images.items():
        *folders, stem = name_key(name)
        if re.search(r"\d", stem) and not has_word(stem, ANNOTATION_WORDS):
            frames[tuple(folders)].append(path)
    cameras = {tuple(filter(None, name_key(name))): path for path, name in depths.items()}
    if len(cameras) < len(depths) or any(len(frames[camera]) < _FEWEST_FRAMES for camera in cameras):
        return {}
    return {image: depth for camera, depth in cameras.items() for image in frames[camera]}


def name_key(name: str) -> tuple[str, ...]:
    """A path without its suffix and the words that only say whether the file is the image or the depth."""
    folders, stem = _folders_and_stem(name)
    return (*neutral_folders(folders), neutral_name(stem))


def _pair_by_varying_part(images: Names, depths: Names) -> Partners:
    """Ignore what all names of a side share: `sync_depth_7` goes with `rgb_007`, and `7-some_model` with `7`."""
    try:
        partners = _join(*(_by_key(side, _varying_parts(side).__getitem__) for side in (images, depths)))
    except InputError:  # with so little left of the names, two files claim one frame
        return {}
    return {
        image: depth
        for image, depth in partners.items()
        if _may_match(images[image], depths[depth], alone=len(partners) == 1)
    }


def _varying_parts(names: Names) -> dict[Path, Hashable]:
    keys = [name_key(name) for name in names.values()]
    shared_folders = set.intersection(*(set(key[:-1]) for key in keys))
    words = [_plain_words(key[-1]) for key in keys]
    start = shared_start(words)
    end = shared_start(name[start:][::-1] for name in words)
    return {
        path: (*(folder for folder in key[:-1] if folder not in shared_folders), tuple(name[start : len(name) - end]))
        for path, key, name in zip(names, keys, words, strict=True)
    }


def _may_match(image: str, depth: str, *, alone: bool) -> bool:
    """Whether nothing says that the depth is of another frame or camera."""
    if any(
        has_word(image, [one]) and has_word(depth, [other]) for one, other in (("left", "right"), ("right", "left"))
    ):
        return False
    image_words, depth_words = (set(_plain_words(name_key(name)[-1])) for name in (image, depth))
    numbers = {word for word in image_words if word.isdecimal()}
    if not numbers:
        return image_words <= depth_words or not alone
    return numbers <= depth_words or not any(word.isdecimal() for word in depth_words)


def _plain_words(name: str) -> list[str]:
    return [word.lstrip("0") or "0" for word in words_in(name)]


def _pair_by_time(images: Names, depths: Names) -> Partners:
    """Pair files named by their time, if they are each other's nearest, and under half a frame and 50 ms apart."""
    partners = {}
    depth_times = _times_by_folder(depths)
    for folders, image_times in _times_by_folder(images).items():
        if folders not in depth_times:
            continue
        intervals = [later[0] - earlier[0] for earlier, later in pairwise(image_times)]
        longest = min(_LONGEST_LAG_S, median(intervals or [1]) / 2)
        for time, image in image_times:
            depth_time, depth = _nearest(depth_times[folders], time)
            if abs(depth_time - time) < longest and _nearest(image_times, depth_time)[1] == image:
                partners[image] = depth
    return partners


def _times_by_folder(names: Names) -> dict[tuple[str, ...], list[tuple[float, Path]]]:
    times = defaultdict(list)
    for path, name in names.items():
        folders, stem = _folders_and_stem(name)
        if found := _TIMESTAMP.search(stem):
            stamp = found[0] if "." in found[0] else f"{found[0][:10]}.{found[0][10:]}"  # ms, µs or ns since 1970
            times[neutral_folders(folders)].append((float(stamp), path))
    return {folders: sorted(files) for folders, files in times.items()}


def _nearest(files: Sequence[tuple[float, Path]], time: float) -> tuple[float, Path]:
    after = bisect(files, time, key=lambda file: file[0])
    return min(files[max(after - 1, 0) : after + 1], key=lambda file: abs(file[0] - time))


def _folders_and_stem(name: str) -> tuple[str, str]:
    folders, _, file = name.rpartition("/")
    return folders, file.removesuffix(".gz").rpartition(".")[0]


def _by_key(paths: Iterable[Path], key: Callable[[Path], Hashable]) -> dict[Hashable, Path]:
    found: dict[Hashable, Path] = {}
    for path in paths:
        if (first := found.setdefault(key(path), path)) != path:
            cure = "remove one, or say which to take with --image-pattern and --depth-pattern"
            raise InputError(f"{first} and {path} both claim one frame; {cure}")
    return found


def _join(images: dict[Hashable, Path], depths: dict[Hashable, Path]) -> Partners:
    return {image: depths[key] for key, image in images.items() if key in depths}
