"""Telling how a folder of images and depth is laid out: FRIDA, Cityscapes, KITTI, or pairs of one name."""

import re
from functools import cache
from pathlib import Path

from .._io.files import read_json
from .._io.images import IMAGE_SUFFIXES, find_files, opened_image, read_image
from .._io.tables import read_text, words_in
from .._runtime.parallel import map_in_order
from ..errors import InputError
from ..fog.geometry import Intrinsics
from ..imaging.signatures import look_at, scene_numbers
from .base import Source, SourceOptions
from .depth_files import ARRAY_SUFFIXES, DepthEncoding
from .pairs import Pair, PairedSource, pair_by_key

_DEPTH_WORDS = {"depth", "depths", "depthmap", "depthmaps", "disp", "disparity", "disparities"}
_IMAGE_WORDS = {"rgb", "image", "images", "img", "imgs", "color", "colour", "clear", "photo", "photos"}
_SPLIT_WORDS = {"train", "val", "validation", "test"}
_FRIDA_DEPTH = re.compile(r"(ldep|dmap)-\d+\.fdd(\.gz)?", re.IGNORECASE)
_FRIDA2_CAMERA = Intrinsics(700, 700, 319.5, 239.5)  # a 7 mm lens on a sensor 6.4 mm wide
_KITTI_DRIVE = re.compile(r"\d{4}_\d\d_\d\d_drive_\d{4}")


def open_folder(folder: Path, options: SourceOptions) -> Source:
    files = find_files(folder, [*IMAGE_SUFFIXES, *ARRAY_SUFFIXES])
    if any(_FRIDA_DEPTH.fullmatch(path.name) for path in files):
        return _frida(folder, files, options)
    if not options.depth_unit and any(path.name.endswith("_leftImg8bit.png") for path in files):
        return _cityscapes(folder, files, options)
    drives = [path for path in files if _KITTI_DRIVE.search(str(path.absolute()))]
    if options.depth_unit in (None, "kitti") and any("groundtruth" in str(path) for path in drives):
        return _kitti(folder, drives, options)
    return _paired_by_name(folder, files, options)


def _frida(folder: Path, files: list[Path], options: SourceOptions) -> Source:
    options.allow_only("FRIDA")
    depths = [path for path in files if _FRIDA_DEPTH.fullmatch(path.name)]
    images = [path for path in files if path.name.lower().startswith("lima-")]
    pairs, notes = pair_by_key(folder, images, depths, lambda path: (path.parent, path.name[5:].split(".")[0]))
    versions = {path.name[:4].lower() for path in depths}
    if len(versions) > 1:
        raise InputError(f"{folder}: holds both FRIDA and FRIDA2; give the folder of one")
    second = versions == {"ldep"}
    pairs = [pair._replace(intrinsics=_FRIDA2_CAMERA if second else None) for pair in pairs]
    encoding = DepthEncoding("mm", sky_from=499.9 if second else 999.9)
    source = PairedSource("frida2" if second else "frida", folder, pairs, encoding, notes)
    # Some numbers repeat a view with other traffic, as FRIDA2's 61 and 62 do. They must not be split up.
    looks = list(map_in_order(lambda pair: look_at(read_image(pair.image)), pairs))
    source.groups = [f"scene-{pairs[first].image.stem[5:]}" for first in scene_numbers(looks)]
    return source


def _cityscapes(folder: Path, files: list[Path], options: SourceOptions) -> Source:
    options.allow_only("Cityscapes")

    def frame(path: Path) -> str:
        return path.name.rpartition("_")[0]

    images, depths = ([p for p in files if p.name.endswith(f"_{part}.png")] for part in ("leftImg8bit", "disparity"))
    pairs, notes = pair_by_key(folder, images, depths, frame)
    cameras = {frame(path): path for path in find_files(folder, ["_camera.json"])}
    for index, pair in enumerate(pairs):
        if frame(pair.image) not in cameras:
            raise InputError(f"{pair.depth}: disparity needs {frame(pair.image)}_camera.json, from the camera package")
        path = cameras[frame(pair.image)]
        camera = read_json(path)
        try:
            intrinsics = Intrinsics(*(float(camera["intrinsic"][name]) for name in ("fx", "fy", "u0", "v0")))
            pairs[index] = pair._replace(intrinsics=intrinsics, baseline=float(camera["extrinsic"]["baseline"]))
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}: not a Cityscapes camera file ({error!r})") from error
    source = PairedSource("cityscapes", folder, pairs, DepthEncoding("disparity", 256, offset=1), notes)
    source.group_by_folder([[pair.image.name.partition("_")[0]] for pair in pairs])
    return source


def _kitti(folder: Path, files: list[Path], options: SourceOptions) -> Source:
    """The depth benchmark's ground truth with the raw drives, or its cropped selection."""
    options.allow_only("KITTI", "depth_unit", "intrinsics")

    def frame(path: Path) -> tuple[str, ...]:
        text = str(path.absolute())
        found = (re.findall(part, text) for part in (_KITTI_DRIVE.pattern, r"image_0\d", r"\d{10}"))
        return tuple(matches[-1] if matches else "" for matches in found)

    @cache
    def camera_in(calibration: Path, label: str, columns: int) -> Intrinsics | None:
        if not calibration.is_file():
            return None
        try:
            text = read_text(calibration)
            matrix = [float(word) for word in text[text.index(label) + len(label) :].split()[:9]]
            return Intrinsics(matrix[0], matrix[columns + 1], matrix[2], matrix[columns + 2])
        except (ValueError, IndexError) as error:
            raise InputError(f"{calibration}: not a KITTI calibration ({error})") from error

    def camera(image: Path) -> Intrinsics | None:
        if options.intrinsics:
            return Intrinsics(*options.intrinsics)
        day = (image.absolute() / "../../../..").resolve()
        projection = f"P_rect_{frame(image)[1][-2:]}:"
        own = image.parent.parent / "intrinsics" / f"{image.stem}.txt"
        return camera_in(own, "", 3) or camera_in(day / "calib_cam_to_cam.txt", projection, 4)

    colour = [path for path in files if frame(path)[1] in ("image_02", "image_03") and "velodyne" not in str(path)]
    depths = [path for path in colour if "groundtruth" in str(path)]
    pairs, notes = pair_by_key(folder, [path for path in colour if "groundtruth" not in str(path)], depths, frame)
    pairs = [pair._replace(intrinsics=camera(pair.image)) for pair in pairs]
    # Both cameras see one moment, so they must stay together in the order of frames.
    pairs.sort(key=lambda pair: frame(pair.image)[::2])
    source = PairedSource("kitti", folder, pairs, DepthEncoding("kitti"), notes)
    source.group_by_folder([frame(pair.image)[:1] for pair in pairs])
    return source


def _paired_by_name(folder: Path, files: list[Path], options: SourceOptions) -> Source:
    depth_folder = Path(options.depth_folder) if options.depth_folder else None
    if depth_folder:
        depths = find_files(depth_folder, [*IMAGE_SUFFIXES, *ARRAY_SUFFIXES])
    else:
        depths = [path for path in files if _is_depth(path.relative_to(folder))]
        depths = depths or [path for path in files if _is_16_bit_grey(path)]
    taken = {path.resolve() for path in depths}
    images = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES and path.resolve() not in taken]
    roots = dict.fromkeys(images, folder) | dict.fromkeys(depths, depth_folder or folder)

    def key(path: Path) -> tuple[str, ...]:
        """The path without the words that only say whether a file is the image or the depth."""
        parts = path.relative_to(roots[path]).with_suffix("").parts
        *folders, name = ("_".join(w for w in words_in(part) if w not in _DEPTH_WORDS | _IMAGE_WORDS) for part in parts)
        return (*filter(None, folders), name)

    pairs, notes = pair_by_key(folder, images, depths, key)
    encoding = DepthEncoding.declared(options, folder)
    intrinsics = Intrinsics(*options.intrinsics) if options.intrinsics else None
    pairs = [Pair(pair.image, pair.depth, intrinsics, options.baseline or 0.0) for pair in pairs]
    source = PairedSource("folder", folder, pairs, encoding, notes)
    source.group_by_folder([[part for part in key(pair.image)[:-1] if part not in _SPLIT_WORDS] for pair in pairs])
    return source


def _is_depth(path: Path) -> bool:
    return path.suffix.lower() in ARRAY_SUFFIXES or not _DEPTH_WORDS.isdisjoint(words_in(str(path)))


def _is_16_bit_grey(path: Path) -> bool:
    if path.suffix.lower() != ".png":
        return False
    with opened_image(path, path) as picture:
        return picture.mode.startswith("I")
