"""A folder of clear photos, for recipes that draw their own depth."""

from pathlib import Path

from ..errors import InputError, name_some
from ..images import find_images, opened_image, read_image
from .base import Frame, Source


class PhotoSource(Source):
    kind = "photos"
    unit = None

    def __init__(self, folder: Path) -> None:
        self.path, self.files, self.names, unusable = folder, [], [], []
        for path in find_images([folder]):
            try:
                with opened_image(path, path):
                    self.files.append(path.absolute())
                    self.names.append(path.relative_to(folder).as_posix())
            except InputError as error:
                unusable.append(str(error))
        if not self.files:
            raise InputError(unusable[0])
        self.groups = self.names
        self.notes = [f"Left out unusable files: {name_some(unusable)}."] if unusable else []

    def read(self, index: int) -> Frame:
        return Frame(read_image(self.files[index]), None)
