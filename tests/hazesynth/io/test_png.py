import io

import numpy as np
import pytest
from imagecodecs import PNG, png_encode
from PIL import Image

from hazesynth._io.png import decode_plain_png


@pytest.mark.parametrize("method", ["NONE", "SUB", "UP", "AVG", "PAETH", "ALL"])
@pytest.mark.parametrize("size", [(1, 1), (7, 2), (90, 61)])
def test_every_filter_gives_the_pixels_back(method, size):
    rng = np.random.default_rng(0)
    colour, grey = rng.integers(0, 256, (*size, 3), np.uint8), rng.integers(0, 2**16, size, np.uint16)
    for pixels in colour, colour // 64, grey:
        data = png_encode(pixels, filter=PNG.FILTER[method])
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
