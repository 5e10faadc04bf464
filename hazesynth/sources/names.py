"""The words by which paths tell images from depth, and patterns for paths that use others."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import takewhile

from .._io.tables import words_in
from ..errors import InputError

DISPARITY_WORDS = frozenset({"disp", "disps", "disparity", "disparities", "inv", "inverse", "invdepth"})
DEPTH_WORDS = DISPARITY_WORDS - {"inv", "inverse"} | {"depth", "depths", "depthmap", "depthmaps", "depthgt"}
IMAGE_WORDS = frozenset({"rgb", "image", "images", "img", "imgs", "color", "colour", "clear", "photo", "photos"})
MASK_WORDS = frozenset({"mask", "masks"})
ANNOTATION_WORDS = MASK_WORDS | {"seg", "segmentation", "semantic", "instance", "label", "labels", "flow", "normals"}
ANNOTATION_WORDS |= {"normal", "conf", "confidence", "vis", "preview"}
_MOST_WILDCARDS = 8
_WILDCARD = re.compile(r"(\*\*/|\*+|\{\w+\})")


def has_word(text: str, words: Collection[str]) -> bool:
    return any(word in words for word in words_in(text))


@lru_cache(maxsize=4096)  # every file of a folder asks about that folder
def neutral_name(name: str) -> str:
    """A file's or folder's name without the words that only say whether it holds images or depth."""
    return "_".join(word for word in words_in(name) if word not in DEPTH_WORDS and word not in IMAGE_WORDS)


def neutral_folders(folders: str) -> tuple[str, ...]:
    return tuple(filter(None, map(neutral_name, folders.split("/"))))


def shared_start(names: Iterable[Sequence[str]]) -> int:
    """How many words or folders all of `names` begin with."""
    columns = zip(*names, strict=False)
    return sum(1 for _ in takewhile(lambda column: len(set(column)) == 1, columns))


class NamePattern:
    """A pattern for the end of a path, in any letter case: `*` and `{name}` match within a name, `**/` folders."""

    def __init__(self, text: str, option: str) -> None:
        pieces = _WILDCARD.split(text.replace("\\", "/").removeprefix("./"))
        self.wildcards = [piece for piece in pieces[1::2] if piece != "**/"]
        if not 0 < len(self.wildcards) <= _MOST_WILDCARDS:
            raise InputError(f"{option} {text}: needs 1 to {_MOST_WILDCARDS} wildcards, each a * or a {{name}}")
        expression = "".join(_expression(piece, wildcard=index % 2 == 1) for index, piece in enumerate(pieces))
        self._regex = re.compile(f"((?:[^/]+/)*?){expression}", re.IGNORECASE)
        self.fields = {wildcard for wildcard in self.wildcards if wildcard.startswith("{")}

    def match(self, name: str) -> tuple[str, list[tuple[str, str]]] | None:
        """The folders before the match, and each wildcard with its text."""
        found = self._regex.fullmatch(name)
        return found and (found[1], list(zip(self.wildcards, found.groups()[1:], strict=True)))


def _expression(piece: str, *, wildcard: bool) -> str:
    if not wildcard:
        return re.escape(piece)
    return "(?:[^/]+/)*" if piece == "**/" else "([^/]*?)"
