"""What a sample's image is called in its shard."""

from pathlib import PurePath

from .._io.images import JPEG_SUFFIXES

# Hugging Face's loader needs one name for a whole set. Readers of WebDataset tell a format by the bytes.
USUAL_NAME = "hazy.png"


def name_by_format(photo: str) -> str:
    """The name that suits the photo with this file name."""
    suffix = PurePath(photo).suffix.lower()
    return "hazy" + (".jpg" if suffix in JPEG_SUFFIXES else suffix)
