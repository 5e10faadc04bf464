"""What the names of hazy, restored and clear images say. Names here are stems in lower case."""

import re
from pathlib import Path

DEPTH_ENDING, TRANSMISSION_ENDING = ".depth.tif", ".transmission.png"  # maps beside a restored image
FRIDA_TYPES = {"u": "homogeneous", "k": "heterogeneous", "l": "cloudy homogeneous", "m": "cloudy heterogeneous"}

HAZY_WORDS = frozenset({"hazy", "haze", "hazed", "foggy", "fog", "input"})
RESTORED_WORDS = frozenset({"dehazed", "dehaze", "defogged", "restored", "result", "output", "out", "pred"})
CERTAIN_TRUTH_WORDS = frozenset({"gt", "groundtruth", "lima"})  # these never describe a photo, as "clear" may
TRUTH_WORDS = CERTAIN_TRUTH_WORDS | {"clear", "clean", "truth", "target", "ref", "reference"}
ROLE_WORDS = HAZY_WORDS | RESTORED_WORDS | TRUTH_WORDS

_FRIDA_FOG = re.compile(r"([uklm])[0-9]{3}-([0-9]+)")
_CITYSCAPES_FOG = re.compile(r"_foggy_beta_[0-9.]+")
_RESIDE_FOG = re.compile(r"(.+)_([0-9]+(\.[0-9]+)?)")  # 1400_3, 0001_0.8_0.2 and 1_1_0.90179 each end in numbers
_SEPARATOR = re.compile(r"[-_ ]")


def frida_name(path: Path) -> tuple[str, int] | None:
    """The kind of fog and the scene's number, if the file is named as FRIDA's foggy images are."""
    match = _FRIDA_FOG.fullmatch(path.stem.casefold())
    return (FRIDA_TYPES[match[1]], int(match[2])) if match else None


def published_truth(name: str) -> str | None:
    """The name of the ground truth, if `name` is that of a foggy image of FRIDA or Foggy Cityscapes."""
    if frida := _FRIDA_FOG.fullmatch(without(name, RESTORED_WORDS).replace("_", "-")):
        return f"lima-{frida[2]}"
    cityscapes = _CITYSCAPES_FOG.search(name)
    return name[: cityscapes.start()] if cityscapes else None


def has_word(name: str, words: frozenset[str]) -> bool:
    return not words.isdisjoint(_SEPARATOR.split(name))


def without(name: str, words: frozenset[str]) -> str:
    """`name` less any of `words`, with _ between the rest: 01_outdoor for 01-outdoor-hazy."""
    return "_".join(word for word in _SEPARATOR.split(name) if word not in words)


def reside_scenes(name: str) -> list[str]:
    """The name without its last number and, if that is a fraction such as β, without its last two."""
    last = _RESIDE_FOG.fullmatch(name)
    if not last:
        return []
    before_last = _RESIDE_FOG.fullmatch(last[1]) if "." in last[2] else None
    return [last[1], before_last[1]] if before_last else [last[1]]
