"""Where clear frames and their depth come from."""

from pathlib import Path

from .._io.files import StrPath
from ..errors import InputError
from .base import Source, SourceOptions

_BUILTIN = "builtin:"


def open_source(path: StrPath, options: SourceOptions | None = None, *, need_depth: bool = True) -> Source:
    """Open an NYU .mat, a folder of images with depth, "builtin:rooms" or "builtin:roads".

    Without `need_depth`, a folder is a folder of photos.
    """
    options = options or SourceOptions()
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
