"""KITTI's depth benchmark (Uhrig and others, 2017) and stereo benchmarks (Geiger and others, 2012; Menze, 2015)."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ...fog.geometry import Intrinsics
from ..base import Source
from ..calibration import Calibration
from ..encoding import DepthEncoding
from ..grouping import View, split_of
from ..pairing import pair_by_key
from ..pairs import Pair, PairedSource
from .tree import Tree

DRIVE = r"(?P<drive>\d{4}_\d\d_\d\d_drive_\d{4})(?!_extract)"
_CALIBRATION = "calib_cam_to_cam.txt"


class _Shot(NamedTuple):
    drive: str
    camera: str
    number: str
    cropped: bool  # from the selection, whose file names hold all of this


def depth_benchmark(tree: Tree) -> Source | None:
    """The ground truth with the raw drives, its cropped selection, or both in one folder."""
    if tree.options.depth_unit not in (None, "kitti"):
        return None
    # Only what follows the drive's name says what a file is: folders above it may be called anything.
    found = tree.find(rf"[^/]*?{DRIVE}(?P<rest>(?:(?!_drive_).)*)\.(?:png|jpg)")
    shots = {path: shot for path, match in found.items() if (shot := _shot(match)) and "velodyne" not in match["rest"]}
    depths = [path for path in shots if "groundtruth" in found[path]["rest"]]
    depths = depths or [path for path in shots if "groundtruth" in tree.names[path]]
    if len(depths) in (0, len(shots)) and not any("proj_depth" in found[path]["rest"] for path in depths):
        return None
    tree.options.allow_only("KITTI", "depth_unit", "intrinsics")
    taken = set(depths)
    images = list({shot: path for path, shot in shots.items() if path not in taken}.values())  # copies count once
    pairs = tree.pairs(pair_by_key(images, depths, shots.__getitem__), images, depths)
    whole = {shots[pair.image] for pair in pairs if not shots[pair.image].cropped}
    pairs = [p for p in pairs if not (shots[p.image].cropped and shots[p.image]._replace(cropped=False) in whole)]
    calibrations = {path.parent.name: path for path in tree.names if path.name == _CALIBRATION}

    @cache
    def drive_camera(folder: Path, date: str, camera: str) -> Intrinsics | None:
        above = [parent / _CALIBRATION for parent in folder.absolute().parents[:4]]
        path = calibrations.get(date) or next(filter(Path.is_file, above), None)
        return Calibration(path).intrinsics(4, f"P_rect_{camera}") if path else None

    def described(pair: Pair) -> Pair:
        shot = shots[pair.image]
        if tree.options.intrinsics:
            intrinsics: Intrinsics | None = Intrinsics(*tree.options.intrinsics)
        elif shot.cropped:
            own = pair.image.parent.parent / "intrinsics" / f"{pair.image.stem}.txt"
            intrinsics = Calibration(own).intrinsics(3) if own.is_file() else None
        else:
            intrinsics = drive_camera(pair.image.parent, shot.drive[:10], shot.camera)
        split = "val" if shot.cropped else split_of(tree.names[pair.depth])
        return pair._replace(intrinsics=intrinsics, view=View((shot.drive,), shot.number, split))

    pairs = sorted(map(described, pairs), key=lambda pair: shots[pair.image][:3])
    return PairedSource("kitti", tree.folder, pairs, DepthEncoding("kitti"), tree.notes)


def _shot(match: re.Match[str]) -> _Shot | None:
    camera, number = re.search(r"image_(0[23])(?!\d)", match["rest"]), re.search(r"\d{10}", match["rest"])
    return _Shot(match["drive"], camera[1], number[0], "/" not in match["rest"]) if camera and number else None


def stereo_benchmark(tree: Tree) -> Source | None:
    """The sets of 2012 and 2015. Only the left image of a scene's first moment has a disparity."""
    depths = tree.find(r"disp_occ(_0)?/\d+_10\.png") or tree.find(r"disp_noc(_0)?/\d+_10\.png")
    images = tree.find(r"(image_2|colored_0)/\d+_10\.png")
    if not (depths and images):
        return None
    partners = pair_by_key(images, depths, lambda path: (path.parent.parent, path.name))
    pairs = tree.pairs(partners, images, depths)
    options = tree.options
    if options.depth_unit in (None, "disparity") and not (options.baseline and options.intrinsics):
        pairs = list(map(_calibrated, pairs))
    return tree.source("kitti-stereo", pairs, DepthEncoding("disparity", 256))


def _calibrated(pair: Pair) -> Pair:
    name = f"{pair.image.stem.partition('_')[0]}.txt"
    paths = [pair.image.parent.parent / folder / name for folder in ("calib_cam_to_cam", "calib")]
    path = next(filter(Path.is_file, paths), None)
    if path is None:
        raise InputError(f"{pair.depth}: disparity needs {paths[0]}, or --baseline and --intrinsics, or a --depth-unit")
    calibration = Calibration(path)
    intrinsics = calibration.intrinsics(4, "P_rect_02", "P2")
    # A projection's last column starts with −fx times the camera's place along the baseline.
    left, right = (calibration.numbers(12, f"P_rect_0{camera}", f"P{camera}")[3] for camera in (2, 3))
    return pair._replace(intrinsics=intrinsics, baseline=(left - right) / intrinsics.fx)
