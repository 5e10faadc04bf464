import io

import cv2
import numpy as np
import pytest
from PIL import Image

from hazesynth._io.png import decode_plain_png

FILTERS = [getattr(cv2, f"IMWRITE_PNG_FILTER_{name}") for name in ("NONE", "SUB", "UP", "AVG", "PAETH")]


@pytest.mark.parametrize("method", [*FILTERS, sum(FILTERS)])
@pytest.mark.parametrize("size", [(1, 1), (7, 2), (90, 61)])
def test_every_filter_gives_the_pixels_back(method, size):
    rng = np.random.default_rng(0)
    colour, grey = rng.integers(0, 256, (*size, 3), np.uint8), rng.integers(0, 2**16, size, np.uint16)
    for pixels, stored in ((colour, colour[..., ::-1]), (colour // 64, colour[..., ::-1] // 64), (grey, grey)):
        data = cv2.imencode(".png", stored, [cv2.IMWRITE_PNG_FILTER, method])[1].tobytes()
        assert np.array_equal(decode_plain_png(data, pixels.dtype.type), pixels)


def test_damaged_turned_and_other_files_are_left_to_pillow():
    def saved(picture, **options):
        picture.save(file := io.BytesIO(), "PNG", **options)
        return file.getvalue()

    picture, exif = Image.fromarray(np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)), Image.Exif()
    exif[274] = 6
    sound = saved(picture)
    damaged = [sound[:length] for length in (0, 20, 33, 500)]
    damaged += [sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :] for at in (19, 500)]
    for data in (*damaged, saved(picture, exif=exif), saved(picture.convert("P"))):
        assert decode_plain_png(data, np.uint8) is None
