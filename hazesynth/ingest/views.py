"""Whether groups of photos show one view, judged from a few of the clearest of each."""

from collections.abc import Collection

from .._io.images import read_image
from .photo import Photo

_LOOKS_A_GROUP = 3
_MOST_LOOKS = 150  # a side


def same_view(first: Collection[list[Photo]], second: Collection[list[Photo]]) -> tuple[Photo, Photo] | None:
    """A photo from the `first` groups and one from the `second` that show the same view, if any are found."""
    from ..imaging.signatures import find_twins, signature_of  # one camera needs neither Numba nor OpenCV

    ours, theirs = _clearest(first), _clearest(second)
    twins = find_twins(*([signature_of(read_image(photo.path)) for photo in side] for side in (ours, theirs)))
    return next(((photo, theirs[twin]) for photo, twin in zip(ours, twins, strict=True) if twin >= 0), None)


def _clearest(groups: Collection[list[Photo]]) -> list[Photo]:
    """A few photos from the clearer half of each group, and at least one."""
    count = max(1, min(_LOOKS_A_GROUP, _MOST_LOOKS // len(groups)))
    picked = []
    for photos in groups:
        ranked = sorted(photos, key=lambda photo: -photo.label.value)
        picked += ranked[:: max(1, len(ranked) // (2 * count))][:count]
    return picked
