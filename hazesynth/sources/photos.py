"""A folder of clear photos, for recipes that draw their own depth."""

from pathlib import Path

from .._io.images import find_images, read_image, sound_images
from .base import Frame, Source, content_id


class PhotoSource(Source):
    kind = "photos"
    unit = None

    def __init__(self, folder: Path) -> None:
        notes: list[str] = []
        photos = sound_images(find_images([folder]), notes.append)
        self.path, self.notes, self.files = folder, notes, [path.absolute() for path in photos]
        self.names = self.groups = [path.relative_to(folder).as_posix() for path in photos]

    def read(self, index: int) -> Frame:
        return Frame(read_image(self.files[index]), None)

    def frame_id(self, index: int) -> str:
        return content_id(self.files[index].read_bytes())
