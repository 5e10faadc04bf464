"""Where clear frames and their depth come from."""

from pathlib import Path
from typing import TYPE_CHECKING

from .._io.files import StrPath
from ..errors import InputError
from .base import Source

if TYPE_CHECKING:
    from .options import SourceOptions

_BUILTIN = "builtin:"


def open_source(path: StrPath | Source, options: "SourceOptions | None" = None, *, need_depth: bool = True) -> Source:
    """Open a source of clear frames.

    Args:
        path: An NYU .mat, a folder of images with depth, "builtin:rooms", "builtin:roads", or your own `Source`.
        options: What the files do not say about themselves, and how to group the frames.
        need_depth: If false, a folder is a folder of photos.
    """
    from .options import SourceOptions
    from .selection import select

    options = options or SourceOptions()
    return select(_open(path, options, need_depth), options)


def _open(path: StrPath | Source, options: "SourceOptions", need_depth: bool) -> Source:
    if isinstance(path, Source):
        from .custom import CustomSource

        options.allow_only("a Source")
        if need_depth and path.unit is None:
            raise InputError(f"{path.path}: has no depth")
        is_ours = type(path).__module__.startswith(f"{__name__}.")
        return path if is_ours else CustomSource(path)
    if str(path).startswith(_BUILTIN):
        from .builtin import BuiltinSource

        options.allow_only("built-in scenes")
        return BuiltinSource(str(path).removeprefix(_BUILTIN))
    path = Path(path)
    if path.is_file():
        from .nyu import NyuSource

        options.allow_only("an NYU file", "raw_depth")
        return NyuSource(path, raw_depth=options.raw_depth)
    if not path.is_dir():
        raise InputError(f"{path}: no such file or folder")
    if not need_depth:
        from .photos import PhotoSource

        return PhotoSource(path)
    from .layouts import open_folder

    return open_folder(path, options)
