"""How restored images are named, and finding their hazy originals and ground truths by name."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from .._io.images import find_images
from ..errors import InputError

DEPTH_ENDING, TRANSMISSION_ENDING = ".depth.tif", ".transmission.png"  # maps beside a restored image
FRIDA_TYPES = {"u": "homogeneous", "k": "heterogeneous", "l": "cloudy homogeneous", "m": "cloudy heterogeneous"}
_FRIDA_NAME = re.compile(r"([uklm])[0-9]{3}-([0-9]+)")
_RESIDE_FOG = re.compile(r"(.+)_[0-9]+(\.[0-9]+)?")  # 1400_3, 0001_0.8_0.2 and 1_1_0.90179 each end in numbers


def frida_name(path: Path) -> tuple[str, int] | None:
    """The kind of fog and the scene's number, if the file is named as FRIDA's foggy images are."""
    match = _FRIDA_NAME.fullmatch(path.stem.casefold())
    return (FRIDA_TYPES[match[1]], int(match[2])) if match else None


def failure_line(path: Path, error: Exception) -> str:
    """Why an image was passed over, starting with its name."""
    cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else str(error)
    return f"{path}: {cause.removeprefix(f'{path}: ')}"


class Partners:
    """The images of a folder, looked up by the name of another, whatever the suffix and letter case."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        self._by_place: dict[tuple[Path, str], list[Path]] = defaultdict(list)
        for image in find_images([path]):
            for name in {image.stem.casefold(), image.name.casefold()}:  # `dehaze` may write a.jpg as a.jpg.png
                self._by_name[name].append(image)
                self._by_place[image.parent, name].append(image)
        self._holds_frida_truths = any(name.startswith("lima-") for name in self._by_name)

    def namesake(self, name: PurePosixPath) -> Path:
        """The image of the same name. `name` is a restored image's path within its folder."""
        return self._only(self._namesakes(name))

    def clear(self, name: PurePosixPath, foggy: frozenset[Path]) -> Path:
        """The ground truth by FRIDA's naming, the same name, or RESIDE's naming.

        Foggy and clear images may share a folder, so the resolved paths in `foggy` are a last resort.
        """
        stem = name.stem.casefold()
        if self._holds_frida_truths and (frida := _FRIDA_NAME.fullmatch(stem)):
            return self._only(self._nearest(name, f"lima-{frida[2]}"))
        namesakes = self._namesakes(name)
        scenes = next(filter(None, (self._nearest(name, scene) for scene in _reside_scenes(stem))), [])
        if unfogged := [path for path in namesakes if path.resolve() not in foggy]:
            # With RESIDE's hazy/ and gt/ both below the folder, nothing tells which was meant.
            return self._only(unfogged + [path for path in scenes if path.parent != unfogged[0].parent])
        return self._only(scenes or namesakes)

    def _namesakes(self, name: PurePosixPath) -> list[Path]:
        """Where the folders mirror each other, frame 1 of one subfolder must not stand in for another's."""
        found, twin = self._nearest(name, name.stem.casefold()), self.path / name.parent
        return [path for path in found if twin in path.parents] if twin.is_dir() else found

    def _nearest(self, name: PurePosixPath, stem: str) -> list[Path]:
        """The images called `stem` in the same subfolder as `name`, or else anywhere."""
        return self._by_place.get((self.path / name.parent, stem)) or self._by_name.get(stem, [])

    def _only(self, candidates: list[Path]) -> Path:
        if not candidates:
            raise InputError(f"no image of a matching name in {self.path}")
        if len(candidates) > 1:
            raise InputError(f"its name matches both {candidates[0]} and {candidates[1]}")
        return candidates[0]


def _reside_scenes(stem: str) -> Iterator[str]:
    """The name without its last number, and then without its last two."""
    for _ in range(2):
        if reside := _RESIDE_FOG.fullmatch(stem):
            stem = reside[1]
            yield stem
