"""KITTI's laser scans with their calibration: the object, tracking and odometry benchmarks, and the raw drives."""

import re
from functools import cache
from pathlib import Path

import numpy as np

from ..._io.images import opened_image
from ...errors import InputError
from ...fog.geometry import Intrinsics
from ..base import Source
from ..calibration import Calibration
from ..encoding import DepthEncoding
from ..grouping import views_of
from ..pairs import Pair, PairedSource
from ..scans import project_scan, read_scan, without_occluded
from .kitti import DRIVE
from .tree import Tree

_FRAME = r"(?:data/|(?P<sequence>\d{4})/)?(?P<number>\d+)"
_DOWNLOAD = re.compile(r"/(data_(object|odometry|tracking)_\w+|\w+_(sync|calib)(?=/\d{4}_\d\d_\d\d\b))")
_RAW_FILES = ("calib_cam_to_cam.txt", "calib_velo_to_cam.txt")


class ScanSource(PairedSource):
    projections: dict[Path, np.ndarray]  # from the scanner's points to each image's pixels

    def measured_depth(self, pair: Pair) -> np.ndarray:
        with opened_image(pair.image, pair.image) as picture:
            width, height = picture.size
        depth = project_scan(read_scan(pair.depth), self.projections[pair.image], width, height)
        if not depth.any():
            raise InputError(f"{pair.depth}: no point falls on {pair.image.name}; is {pair.calibration[-1]} its own?")
        assert pair.intrinsics
        return without_occluded(depth, pair.intrinsics.fy)


def scans(tree: Tree) -> Source | None:
    """Each rectified camera gets depth from the scan of its moment. The downloads may be unpacked side by side."""
    clouds = tree.find(rf"velodyne(?:_points)?/{_FRAME}\.bin") or tree.find(rf"velodyne_reduced/{_FRAME}\.bin")
    if not clouds or tree.options.depth_unit:
        return None
    images = tree.find(rf"image_0?(?P<camera>[0-3])/{_FRAME}\.(?:png|jpe?g)")
    if not images:
        return None
    tree.options.allow_only("KITTI's scans")
    cloud_of = {_moment(match): path for path, match in clouds.items()}
    partners = {
        image: cloud_of[moment]
        for image, match in images.items()
        if (moment := _moment(match)) in cloud_of and not moment[0].endswith("_extract")  # those are not rectified
    }
    texts = {_merged(match.string): path for path, match in tree.find(r"[^/]+\.txt").items()}
    projection_of = cache(_projection)
    pairs, projections = [], {}
    views = views_of([_merged(f"/{tree.names[image]}")[1:] for image in partners])
    for pair, view in zip(tree.pairs(partners, images, clouds), views, strict=True):
        match = images[pair.image]
        files = _calibration_files(match, texts)
        intrinsics, projections[pair.image.absolute()] = projection_of(files, match["camera"])
        if drive := re.search(rf"{DRIVE}[^/]*$", _moment(match)[0]):
            view = view._replace(scene=(drive["drive"],))
        pairs.append(pair._replace(intrinsics=intrinsics, calibration=files, view=view))
    notes = [*tree.notes, "Read the depth from velodyne scans, with their calibration."]
    source = ScanSource("kitti", tree.folder, pairs, DepthEncoding("m"), notes)
    source.projections = projections
    return source


def _merged(path: str) -> str:
    """A path as it would be if all downloads were unpacked into one folder."""
    return _DOWNLOAD.sub("", path)


def _moment(match: re.Match[str]) -> tuple[str, str | None, int]:
    return _merged(match.string[: match.start()]), match["sequence"], int(match["number"])


def _calibration_files(image: re.Match[str], texts: dict[str, Path]) -> tuple[Path, ...]:
    folder = Path(image.string[: image.start()])
    choices = [
        [folder / "calib" / f"{image['sequence'] or image['number']}.txt"],
        [folder / "calib.txt"],
        *([place / name for name in _RAW_FILES] for place in (folder, folder.parent)),
    ]
    for choice in choices:
        files = tuple(texts.get(_merged(path.as_posix()), path).absolute() for path in choice)
        if all(map(Path.is_file, files)):
            return files
    raise InputError(
        f"{image.string}: its scan needs a calibration: {choices[0][0]}, {choices[1][0]}, "
        f"or {' and '.join(_RAW_FILES)} beside the drive"
    )


def _projection(files: tuple[Path, ...], camera: str) -> tuple[Intrinsics, np.ndarray]:
    """The camera, and the product of its projection, the rectifying rotation and the scanner's pose."""
    cameras, scanner = Calibration(files[0]), Calibration(files[-1])
    rectify, pose = np.eye(4), np.eye(4)
    if len(files) == len(_RAW_FILES):
        pose[:3] = np.c_[np.reshape(scanner.numbers(9, "R"), (3, 3)), scanner.numbers(3, "T")]
    else:
        pose[:3] = np.reshape(scanner.numbers(12, "Tr_velo_to_cam", "Tr_velo_cam", "Tr"), (3, 4))
    if not cameras.has("Tr"):  # odometry's pose is rectified already
        rectify[:3, :3] = np.reshape(cameras.numbers(9, "R0_rect", "R_rect_00", "R_rect"), (3, 3))
    labels = f"P{camera}", f"P_rect_0{camera}"
    return cameras.intrinsics(4, *labels), np.reshape(cameras.numbers(12, *labels), (3, 4)) @ rectify @ pose
