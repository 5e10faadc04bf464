"""Cameras from the text files that come with stereo and depth sets."""

import math
import re
from pathlib import Path

from .._io.tables import read_text
from ..errors import InputError
from ..fog.geometry import Intrinsics

_LONGEST_FILE = 100_000


class Calibration:
    """A file of lines such as `P_rect_02: 721.5 0 …` or `cam0=[3997.6 0 …; …]`, or of one bare matrix."""

    def __init__(self, path: Path) -> None:
        if path.stat().st_size > _LONGEST_FILE:
            raise InputError(f"{path}: too long for a calibration")
        self.path, self._text = path, read_text(path)

    def has(self, *labels: str) -> bool:
        return bool(self._lines(labels))

    def _lines(self, labels: tuple[str, ...]) -> set[str]:
        pattern = rf"^[ \t]*(?:{'|'.join(labels)})(?:[ \t]*[:=]|[ \t])(.*)"
        return {line.strip() for line in re.findall(pattern, self._text, re.IGNORECASE | re.MULTILINE)}

    def numbers(self, count: int, *labels: str) -> list[float]:
        """The `count` numbers on the line with one of `labels`, or without labels, in the whole file."""
        what, text = "the file", self._text
        if labels:
            what = f"the line `{labels[0]}`"
            lines = self._lines(labels)
            if len(lines) != 1:
                raise InputError(f"{self.path}: {what} is {'given twice' if lines else 'missing'}")
            text = lines.pop()
        try:
            numbers = [float(word) for word in re.findall(r"[^\s\[\];,]+", re.sub("#.*", "", text))]
        except ValueError:
            numbers = []
        if len(numbers) != count or not all(map(math.isfinite, numbers)):
            found = " ".join(text.split())[:80]
            raise InputError(f"{self.path}: {what} must hold {count} numbers with decimal points, not {found!r}")
        return numbers

    def intrinsics(self, columns: int, *labels: str) -> Intrinsics:
        """From a camera matrix of 3 columns, or a projection matrix of 4."""
        matrix = self.numbers(3 * columns, *labels)
        camera = Intrinsics(matrix[0], matrix[columns + 1], matrix[2], matrix[columns + 2])
        if min(camera.fx, camera.fy) <= 0:
            raise InputError(f"{self.path}: the focal lengths must be positive, not {camera.fx:g} and {camera.fy:g}")
        return camera
