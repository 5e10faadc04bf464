"""A source folder's files, and the steps that all layouts share."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from ..._io.images import walk_folder
from ...errors import InputError, name_some
from ...fog.geometry import Intrinsics
from ..encoding import DepthEncoding
from ..inspection import settle_encoding
from ..options import SourceOptions
from ..pairing import Partners
from ..pairs import Pair, PairedSource

FOG_LEDGERS = ".hazesynth-fog"  # beside the trees that `fog` wrote, with a file named after each


def list_files(folder: Path) -> dict[Path, str]:
    """Every file in and below a folder, with its path from there. Foggy copies that lie within it do not count."""
    files, passed_over = walk_folder(folder)
    start, copies = len(folder.parts), foggy_copies(passed_over)
    return {path: "/".join(path.parts[start:]) for path in files if not any(map(path.is_relative_to, copies))}


def foggy_copies(hidden: Iterable[Path]) -> list[Path]:
    """The trees that `fog` wrote, and their records, from the hidden names in a folder."""
    ledgers = [ledger for path in hidden if path.name == FOG_LEDGERS for ledger in path.glob("*.jsonl")]
    return [ledger.parents[1] / f"{ledger.stem}{ending}" for ledger in ledgers for ending in ("", ".json")]


class Tree:
    """The files of a folder that is being opened, the user's options, and the notes gathered so far."""

    def __init__(self, folder: Path, options: SourceOptions) -> None:
        self.folder, self.options = folder, options
        self.names = list_files(folder)
        self.notes: list[str] = []
        self._root = folder.resolve().as_posix()

    def find(self, pattern: str) -> dict[Path, re.Match[str]]:
        """The files whose whole path ends in a match. Folders above the source count, so that a part can be opened."""
        regex = re.compile(f"/(?:{pattern})$", re.IGNORECASE)
        matches = {path: regex.search(f"{self._root}/{name}") for path, name in self.names.items()}
        return {path: match for path, match in matches.items() if match}

    def pairs(self, partners: Partners, images: Collection[Path], depths: Collection[Path]) -> list[Pair]:
        """The partners as pairs. Files that found none are noted, and a tree without a pair is refused."""
        if not partners:
            raise self.nothing_pairs(images, depths)
        taken = set(partners.values())
        left_out = {
            "images without depth": [path.name for path in images if path not in partners],
            "depth files without an image": [path.name for path in depths if path not in taken],
        }
        self.notes += [f"Left out {what}: {name_some(names)}." for what, names in left_out.items() if names]
        return [Pair(image, depth) for image, depth in partners.items()]

    def source(
        self,
        kind: str,
        pairs: Sequence[Pair],
        usual: DepthEncoding | None = None,
        source_type: type[PairedSource] = PairedSource,
    ) -> PairedSource:
        """The source of these pairs. The options overrule their cameras, and the layout's `usual` encoding."""
        pairs = self.with_cameras(pairs)
        encoding, notes = settle_encoding(self.folder, pairs, self.options, usual)
        return source_type(kind, self.folder, pairs, encoding, self.notes + notes)

    def with_cameras(self, pairs: Sequence[Pair]) -> list[Pair]:
        """The pairs, with what the options say of their cameras."""
        options = self.options
        given = {
            "intrinsics": options.intrinsics and Intrinsics(*options.intrinsics),
            "baseline": options.baseline,
            "disparity_offset": options.disparity_offset,
        }
        changes: dict = {name: value for name, value in given.items() if value is not None}
        return [pair._replace(**changes) for pair in pairs]

    def nothing_pairs(self, images: Collection[Path], depths: Collection[Path]) -> InputError:
        """The refusal of a tree without a pair, which names what it does hold."""

        def some(paths: Collection[Path]) -> str:
            return name_some([self.names.get(path, path) for path in paths], 2) if paths else "none"

        others = Counter(path.suffix.lower() or path.name for path in self.names.keys() - {*images, *depths})
        rest = ", ".join(f"{count} {suffix}" for suffix, count in sorted(others.most_common(5)))
        estimate = ". If there is no depth, `hazesynth depth` estimates it; the recipe outdoor-clear needs none"
        return InputError(
            f"{self.folder}: no image has a depth file of its name. Images: {some(images)}. "
            f"Depth files: {some(depths)}. {f'Other files: {rest}. ' if rest else ''}"
            "Lay them out as rgb/NAME.jpg and depth/NAME.png, or give --depth-folder, "
            f"or --image-pattern and --depth-pattern{estimate if images and not depths else ''}"
        )
