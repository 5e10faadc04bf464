"""Disparity with a calibration: Cityscapes (Cordts and others, 2016) and Middlebury (Scharstein and others, 2014)."""

from pathlib import Path

import numpy as np

from ..._io.files import read_json
from ...errors import InputError
from ...fog.geometry import Intrinsics
from ..base import Source
from ..calibration import Calibration
from ..encoding import DepthEncoding
from ..grouping import View, split_of, views_of
from ..pairing import pair_by_key
from ..pairs import Pair, PairedSource
from .tree import Tree

_UNMATCHED_COLUMNS = 128 / 2048  # the right camera does not see these
_BONNET_FROM = 900 / 1024


class CityscapesSource(PairedSource):
    def measured_depth(self, pair: Pair) -> np.ndarray:
        """Without the far matches on the bonnet and the left edge, which can be too many to count as isolated."""
        depth = super().measured_depth(pair)
        edge = round(_UNMATCHED_COLUMNS * depth.shape[1])
        bonnet = round(_BONNET_FROM * len(depth))
        road = depth[2 * bonnet - len(depth) : bonnet]
        if (road > 0).any():
            _drop_beyond(depth[bonnet:], 2 * np.percentile(road[road > 0], 90, method="lower"))
        beside = depth[:, edge : 2 * edge].max(axis=1, keepdims=True, initial=0)
        _drop_beyond(depth[:, :edge], np.where(beside > 0, 2 * beside, np.inf))
        return depth


def _drop_beyond(depth: np.ndarray, limit: np.ndarray | np.floating) -> None:
    depth[depth > limit] = 0


def cityscapes(tree: Tree) -> Source | None:
    files = tree.find(r"(?P<frame>[^/]+)_(?P<role>leftImg8bit\.png|disparity\.png|camera\.json)")
    images, depths, cameras = (
        [path for path, match in files.items() if match["role"].lower().startswith(role)]
        for role in ("left", "disparity", "camera")
    )
    if not images or tree.options.depth_unit:
        return None
    tree.options.allow_only("Cityscapes", "sky", "missing")
    camera_of = {files[path]["frame"]: path for path in cameras}
    pairs = []
    for pair in tree.pairs(pair_by_key(images, depths, lambda path: files[path]["frame"]), images, depths):
        frame = files[pair.image]["frame"]
        if frame not in camera_of:
            raise InputError(f"{pair.depth}: disparity needs {frame}_camera.json, from the camera package")
        intrinsics, baseline = _read_camera(camera_of[frame])
        view = View((frame.partition("_")[0],), frame, split_of(tree.names[pair.image]))
        pairs.append(pair._replace(intrinsics=intrinsics, baseline=baseline, view=view))
    encoding = DepthEncoding("disparity", 256, offset=1, sky=tree.options.sky, missing=tree.options.missing)
    return CityscapesSource("cityscapes", tree.folder, pairs, encoding, tree.notes)


def _read_camera(path: Path) -> tuple[Intrinsics, float]:
    camera = read_json(path)
    try:
        intrinsics = Intrinsics(*(float(camera["intrinsic"][name]) for name in ("fx", "fy", "u0", "v0")))
        return intrinsics, float(camera["extrinsic"]["baseline"])
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a Cityscapes camera file ({error!r})") from error


def middlebury(tree: Tree) -> Source | None:
    """A folder for each scene, with im0.png, disp0.pfm and calib.txt; im1.png joins if it has a disparity."""
    depths = tree.find(r"disp(?P<camera>[01])(GT)?\.pfm")
    images = tree.find(r"im(?P<camera>[01])\.png")
    if not (depths and images):
        return None
    files = images | depths
    partners = pair_by_key(images, depths, lambda path: (path.parent, files[path]["camera"]))
    pairs = tree.pairs(partners, images, depths)
    views = views_of([tree.names[pair.image] for pair in pairs])
    pairs = [pair._replace(view=view._replace(moment="")) for pair, view in zip(pairs, views, strict=True)]
    if tree.options.depth_unit in (None, "disparity"):
        pairs = [_calibrated(pair, files[pair.image]["camera"], tree) for pair in pairs]
    source = tree.source("middlebury", pairs, DepthEncoding("disparity"))
    source.public_groups = False  # other sets borrow the layout, with scenes called scene0
    return source


def _calibrated(pair: Pair, camera: str, tree: Tree) -> Pair:
    path = pair.image.with_name("calib.txt")
    if not path.is_file():
        if tree.options.baseline and tree.options.intrinsics:
            return pair
        raise InputError(f"{pair.depth}: disparity needs {path}, or --baseline and --intrinsics, or a --depth-unit")
    calibration = Calibration(path)
    (millimetres,) = calibration.numbers(1, "baseline")
    (offset,) = calibration.numbers(1, "doffs")
    intrinsics = calibration.intrinsics(3, f"cam{camera}")
    return pair._replace(intrinsics=intrinsics, baseline=millimetres / 1000, disparity_offset=offset)
