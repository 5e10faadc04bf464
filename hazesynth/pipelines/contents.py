"""What goes into a foggy copy of a source, and what stays out."""

import os
from dataclasses import dataclass
from pathlib import Path

from .._io.images import IMAGE_SUFFIXES, walk_folder
from .._runtime.parallel import Note, Workers
from ..errors import name_some
from ..sources.base import Source
from ..sources.layouts.tree import FOG_LEDGERS, foggy_copies
from .annotations import find_photos

_LISTS = (".csv", ".data", ".json", ".txt", ".yaml", ".yml")
_LIST_LEVELS = 2
_LIST_START = 2**16


@dataclass(frozen=True)
class Contents:
    """Every name is a path within the tree."""

    frames: list[str]  # for each of the source's frames
    originals: list[Path | None]  # their picture files, if they have any
    copies: dict[str, Path]
    empty_folders: list[str]
    without_depth: list[str]


def list_contents(source: Source, keep_clear: bool, workers: Workers, note: Note) -> Contents:
    """Sort a source's files. Photos without depth are among the copies only with `keep_clear`."""
    root = source.path.absolute()
    originals = [_picture_of(root, name) for name in source.names]
    frames = [name if path else f"{name}.png" for name, path in zip(source.names, originals, strict=True)]
    if not all(originals):
        note(f"The frames have no picture files of their own, so they are saved as {frames[0]} and so on.")
    if not root.is_dir():
        return Contents(frames, originals, {}, [], [])

    files, hidden = walk_folder(root)
    ours = [*foggy_copies(hidden), *(path for path in hidden if path.name == FOG_LEDGERS)]
    own_frames = {root / name for name in source.names}
    others = {
        path: path.relative_to(root).as_posix()
        for path in (*files, *hidden)
        if path not in own_frames and not any(map(path.is_relative_to, ours))
    }
    if skipped := {path: others.pop(path) for path in hidden if path in others and not path.is_file()}:
        note(f"Left out hidden folders and broken links: {name_some(list(skipped.values()))}.")

    read = {path.absolute() for path in source.files}
    unknown = {path: name for path, name in others.items() if path not in read and not path.name.startswith(".")}
    photos = find_photos(unknown, {root / name: name for name in source.names}, workers)
    without_depth = [others[path] for path in photos]
    if photos and keep_clear:
        note(f"Copied pictures that have no depth, so they are still clear: {name_some(without_depth)}.")
    elif photos:
        note(f"Left out pictures that have no depth, as they would be clear: {name_some(without_depth)}.")
    if drawn := [unknown[path] for path in sorted(unknown.keys() - photos) if path.suffix.lower() in IMAGE_SUFFIXES]:
        note(f"Copied pictures as annotations, without fog: {name_some(drawn, 3)}.")
    left_out = set() if keep_clear else set(photos)
    copies = {name: path for path, name in others.items() if path not in left_out}
    if lists := [name for name, path in copies.items() if _names_folder(name, path, root)]:
        note(f"Files give the source's full path, and so still lead to the clear images: {name_some(lists)}.")
    return Contents(frames, originals, copies, _empty_folders(root, [*ours, *skipped]), without_depth)


def _picture_of(root: Path, name: str) -> Path | None:
    path = root / name
    return path if path.suffix.lower() in IMAGE_SUFFIXES and path.is_file() else None


def _names_folder(name: str, path: Path, folder: Path) -> bool:
    if name.count("/") >= _LIST_LEVELS or not name.lower().endswith(_LISTS):
        return False
    with path.open("rb") as file:
        return os.fsencode(folder.resolve()) in file.read(_LIST_START)


def _empty_folders(root: Path, unwanted: list[Path]) -> list[str]:
    empty = [Path(parent) for parent, folders, files in os.walk(root) if not folders and not files]
    return [path.relative_to(root).as_posix() for path in empty if not any(map(path.is_relative_to, unwanted))]
