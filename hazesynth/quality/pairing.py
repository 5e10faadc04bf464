"""How restored images are named, and finding their hazy originals and ground truths by name."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from ..errors import InputError
from ..images import find_images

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
        for image in find_images([path]):
            # `dehaze` writes a.jpg.png when a.png is taken, so the whole name counts too.
            self._by_name[image.stem.casefold()].append(image)
            self._by_name[image.name.casefold()].append(image)

    def hazy(self, name: PurePosixPath) -> Path:
        """The image of the same name. `name` is a restored image's path within its folder."""
        return self._first(name, [name.stem.casefold()], frozenset())

    def clear(self, name: PurePosixPath, foggy: frozenset[Path]) -> Path:
        """The ground truth by FRIDA's naming, the same name, or RESIDE's naming.

        Foggy and clear images often share a folder, so the resolved paths in `foggy` are a last resort.
        """
        return self._first(name, list(_truth_stems(name.stem.casefold())), foggy)

    def _first(self, name: PurePosixPath, stems: list[str], last_resort: frozenset[Path]) -> Path:
        found = [self._nearest(name, self._by_name[stem]) for stem in stems if stem in self._by_name]
        if not found:
            raise InputError(f"no image of a matching name in {self.path}")
        candidates = min(found, key=lambda paths: paths[0].resolve() in last_resort)
        if len(candidates) > 1:
            raise InputError(f"its name matches both {candidates[0]} and {candidates[1]}")
        return candidates[0]

    def _nearest(self, name: PurePosixPath, paths: list[Path]) -> list[Path]:
        """Those in the same subfolder as `name`, or else all."""
        return [path for path in paths if path.parent == self.path / name.parent] or paths


def _truth_stems(stem: str) -> Iterator[str]:
    if frida := _FRIDA_NAME.fullmatch(stem):
        yield f"lima-{frida[2]}"
    yield stem
    for _ in range(2):
        if reside := _RESIDE_FOG.fullmatch(stem):
            stem = reside[1]
            yield stem
