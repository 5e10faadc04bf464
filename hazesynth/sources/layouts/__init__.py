"""The ways in which a folder of images and depth can be laid out."""

from collections.abc import Callable
from pathlib import Path

from ..base import Source
from ..options import SourceOptions
from . import estimated, indoor, kitti, own, rendered, stereo, velodyne
from .tree import Tree

# Each entry returns the source if the tree is of its layout, and None if not. The first that knows the tree reads it,
# and a tree that none knows is paired by name.
LAYOUTS: tuple[Callable[[Tree], Source | None], ...] = (
    own.by_patterns,
    estimated.network_depth,
    rendered.frida,
    rendered.virtual_kitti,
    stereo.cityscapes,
    stereo.middlebury,
    kitti.depth_benchmark,
    kitti.stereo_benchmark,
    velodyne.scans,
    indoor.sun_rgbd,
    own.frame_archives,
)


def open_folder(folder: Path, options: SourceOptions) -> Source:
    tree = Tree(folder, options)
    # A published layout says where its depth is, so depth from elsewhere makes a tree of one's own.
    for layout in (own.by_patterns, estimated.network_depth) if options.depth_folder else LAYOUTS:
        if (source := layout(tree)) is not None:
            return source
    return own.by_name(tree)
