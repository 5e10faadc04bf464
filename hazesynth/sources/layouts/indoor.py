"""SUN RGB-D (Song, Lichtenberg and Xiao, 2015)."""

from ..base import Source
from ..calibration import Calibration
from ..encoding import DepthEncoding
from ..grouping import views_of
from ..pairing import pair_by_key
from .tree import Tree


def sun_rgbd(tree: Tree) -> Source | None:
    """A folder for each frame, with image/, depth/, the in-painted depth_bfx/, intrinsics.txt and scene.txt."""
    depths = tree.find(r"depth_bfx/[^/]+\.png")
    if not depths and (labelled := {path.parent for path in tree.find(r"scene\.txt")}):
        depths = {path: match for path, match in tree.find(r"depth/[^/]+\.png").items() if path.parents[1] in labelled}
    images = tree.find(r"image/[^/]+\.(jpg|png)") if depths else {}
    if not images:
        return None
    pairs = tree.pairs(pair_by_key(images, depths, lambda path: path.parents[1]), images, depths)
    views = views_of([tree.names[pair.image] for pair in pairs])
    described = []
    for pair, view in zip(pairs, views, strict=True):
        path = pair.image.parents[1] / "intrinsics.txt"
        intrinsics = Calibration(path).intrinsics(3) if path.is_file() else None
        # Frames of one room have a folder each, so only the folders above those can be groups.
        view = view._replace(scene=("/".join(view.scene[:-1][:3]),), moment="_".join(view.scene))
        described.append(pair._replace(intrinsics=intrinsics, view=view))
    return tree.source("sunrgbd", described, DepthEncoding("sunrgbd"))
