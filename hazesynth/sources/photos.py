"""A folder of clear photos, for recipes that draw their own depth."""

from pathlib import Path

from .._io.images import find_images, read_image, sound_images
from ..dataset.identity import content_id
from .base import Frame, Source
from .grouping import arrange, views_of


class PhotoSource(Source):
    """Each photo is a group, together with its stereo partner and its variants."""

    kind = "photos"
    unit = None

    def __init__(self, folder: Path) -> None:
        notes: list[str] = []
        photos = sound_images(find_images([folder]), notes.append)
        self.path, self.notes = folder, notes
        names = [path.relative_to(folder).as_posix() for path in photos]
        order = arrange(self, names, views_of(names))
        self.files = [photos[index].absolute() for index in order]
        first_names: dict[int, str] = {}
        self.groups = [first_names.setdefault(*frame) for frame in zip(self.moments, self.names, strict=True)]
        self.in_blocks = False

    def read(self, index: int) -> Frame:
        return Frame(read_image(self.files[index]), None)

    def frame_id(self, index: int) -> str:
        return content_id(self.files[index].read_bytes())

    def frame_files(self, index: int) -> list[Path]:
        return [self.files[index]]
