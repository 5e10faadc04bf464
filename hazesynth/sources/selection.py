"""Some of a source's frames, in the groups that the user asks for."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np

from .._io.tables import words_in
from ..errors import InputError, name_some
from .base import Frame, Source
from .grouping import blocks_of, groups_at, views_of
from .names import NamePattern
from .options import SourceOptions


class Selection(Source):
    """The frames of `source` at `indices`."""

    def __init__(self, source: Source, indices: list[int]) -> None:
        self._source, self._indices = source, indices
        for name in ("kind", "path", "files", "unit", "in_blocks", "notes", "public_groups"):
            setattr(self, name, getattr(source, name))
        for name in ("names", "groups", "given_splits", "moments"):
            values = getattr(source, name)
            setattr(self, name, [values[index] for index in indices] if len(values) else [])

    def read(self, index: int) -> Frame:
        return self._source.read(self._indices[index])

    def frame_id(self, index: int) -> str:
        return self._source.frame_id(self._indices[index])

    def sample_depth(self, index: int) -> np.ndarray:
        return self._source.sample_depth(self._indices[index])

    def image_files(self, index: int) -> list[Path]:
        return self._source.image_files(self._indices[index])

    def frame_files(self, index: int) -> list[Path]:
        return self._source.frame_files(self._indices[index])

    def describe(self) -> dict[str, Any]:
        return self._source.describe() | {"frames": len(self)}


def select(source: Source, options: SourceOptions) -> Source:
    """The source, grouped by `options.group_by` and without what `options.exclude` names."""
    if options.group_by:
        source = Selection(source, list(range(len(source))))
        source.in_blocks = options.group_by.casefold() == "blocks"
        source.groups = blocks_of(source) if source.in_blocks else _groups_by(options.group_by, source)
        source.public_groups = False
    if options.exclude:
        excluded = set().union(*(_frames_in(pattern, source) for pattern in options.exclude))
        if len(excluded) == len(source):
            raise InputError(f"{source.path}: --exclude leaves no frame")
        note = f"Excluded frames: {name_some([source.names[index] for index in sorted(excluded)])}."
        source = Selection(source, [index for index in range(len(source)) if index not in excluded])
        source.notes = [*source.notes, note]
    return source


def _groups_by(rule: str, source: Source) -> list[str]:
    if rule.casefold() == "frame":
        groups = list(source.names)
    elif rule.casefold() == "folder":
        groups = groups_at(views_of(source.names), None)
    elif rule.isdecimal() and len(rule) < 4:
        groups = groups_at(views_of(source.names), int(rule))
    elif "{" in rule:
        pattern = NamePattern(rule, "--group-by")
        groups = [_fields_in(name, pattern, rule) for name in source.names]
    else:
        raise InputError(f"--group-by takes folder, frame, blocks, a number of levels or '{{group}}_*', not {rule!r}")
    first_groups: dict[int, str] = {}  # no rule parts stereo partners
    return [first_groups.setdefault(*frame) for frame in zip(source.moments, groups, strict=True)]


def _fields_in(name: str, pattern: NamePattern, rule: str) -> str:
    found = pattern.match(name)
    if not found:
        raise InputError(f"--group-by {rule} does not match the frame {name}")
    return "/".join(text for wildcard, text in found[1] if wildcard in pattern.fields) or "."


def _frames_in(pattern: str, source: Source) -> set[int]:
    """The frames whose group, or some folder or run of folders above them, matches."""
    wanted = pattern.casefold().strip("/")
    groups = source.groups or source.names
    chosen = {g for g in set(groups) if fnmatchcase(g.casefold(), wanted) or words_in(g) == words_in(pattern)}
    frames = {index for index, group in enumerate(groups) if group in chosen}
    frames |= {index for index, name in enumerate(source.names) if fnmatchcase(f"/{name.casefold()}", f"*/{wanted}/*")}
    if not frames:
        found = name_some(list(dict.fromkeys(groups)), 12)
        raise InputError(f"{source.path}: --exclude {pattern} names no group or folder; the groups are {found}")
    return frames
