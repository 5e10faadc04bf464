"""FRIDA (Tarel and others, 2010 and 2012) and Virtual KITTI (Gaidon and others, 2016; Cabon and others, 2020)."""

from ..._io.images import read_image
from ..._runtime.parallel import map_in_order
from ...errors import InputError
from ...fog.geometry import Intrinsics
from ...imaging.signatures import scene_numbers, signature_of
from ..base import Source
from ..encoding import TOP_CODE, DepthEncoding
from ..grouping import View, split_of
from ..pairing import pair_by_key
from ..pairs import PairedSource
from .tree import Tree

_FRIDA2_CAMERA = Intrinsics(700, 700, 319.5, 239.5)  # a 7 mm lens on a sensor 6.4 mm wide
_VARIATION = r"(?P<variation>clone|fog|rain|morning|overcast|sunset|\d\d-deg-left|\d\d-deg-right)"
_VIRTUAL_KITTI = (
    rf"Scene(?P<scene>\d\d)/{_VARIATION}/frames/(?P<role>rgb|depth)/Camera_(?P<camera>\d)/\w+_(?P<frame>\d+)\.\w+",
    rf"vkitti_[\d.]+_(?P<role>rgb|depthgt)/\d\d(?P<scene>\d\d)/{_VARIATION}/(?P<camera>)(?P<frame>\d+)\.png",
)


def frida(tree: Tree) -> Source | None:
    depths = tree.find(r"(ldep|dmap)-(?P<number>\d+)\.fdd(\.gz)?")
    if not depths:
        return None
    tree.options.allow_only("FRIDA")
    versions = {match[1].lower() for match in depths.values()}
    if len(versions) > 1:
        raise InputError(f"{tree.folder}: holds both FRIDA and FRIDA2; give the folder of one")
    second = versions == {"ldep"}
    images = tree.find(r"lima-(?P<number>\d+)\.\w+")
    files = images | depths
    partners = pair_by_key(images, depths, lambda path: (path.parent, files[path]["number"]))
    camera = _FRIDA2_CAMERA if second else None
    pairs = [pair._replace(intrinsics=camera) for pair in tree.pairs(partners, images, depths)]
    encoding = DepthEncoding("mm", sky_from=499.9 if second else 999.9)
    source = PairedSource("frida2" if second else "frida", tree.folder, pairs, encoding, tree.notes)
    # Some numbers repeat a view with other traffic, as FRIDA2's 61 and 62 do. They must not be split up.
    signatures = list(map_in_order(lambda pair: signature_of(read_image(pair.image)), source.pairs))
    source.groups = [f"scene-{source.pairs[first].image.stem[5:]}" for first in scene_numbers(signatures)]
    source.in_blocks, source.public_groups = False, True
    return source


def virtual_kitti(tree: Tree) -> Source | None:
    """Either version. A scene's variations and cameras repeat its views."""
    files = tree.find(_VIRTUAL_KITTI[0]) or tree.find(_VIRTUAL_KITTI[1])
    if not files:
        return None
    images = [path for path, match in files.items() if match["role"].lower() == "rgb"]
    depths = [path for path, match in files.items() if match["role"].lower() != "rgb"]
    partners = pair_by_key(images, depths, lambda path: files[path].group("scene", "variation", "camera", "frame"))
    pairs = []
    for pair in tree.pairs(partners, images, depths):
        match = files[pair.image]
        view = View((f"scene_{match['scene']}",), match["frame"], split_of(tree.names[pair.image]))
        pairs.append(pair._replace(view=view))
    return tree.source("vkitti", pairs, DepthEncoding("cm", sky=TOP_CODE))
