import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageOps

from hazesynth import InputError
from hazesynth._io.images import damage_in, decode_image, find_files, read_image, walk_folder
from hazesynth._io.png import decode_plain_png, encode_png

SIDE = st.integers(1, 20)
PICTURES = arrays(np.uint8, st.tuples(SIDE, SIDE, st.just(3))) | arrays(
    st.sampled_from([np.uint8, np.uint16]), st.tuples(SIDE, SIDE)
)
NOISE = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


@given(PICTURES)
def test_png_is_lossless_for_pillow_and_for_us(pixels):
    data = encode_png(pixels)
    assert np.array_equal(Image.open(io.BytesIO(data)), pixels)
    if pixels.ndim == 3 or pixels.dtype == np.uint16:
        assert np.array_equal(decode_plain_png(data, pixels.dtype.type), pixels)


@given(st.integers(0, 10**6), st.booleans())
def test_a_damaged_png_is_refused_or_still_right(place, cut):
    data = bytearray(encode_png(NOISE))
    place %= len(data)
    data[place] ^= 4
    try:
        assert np.array_equal(decode_image(bytes(data[:place] if cut else data), "x.png"), NOISE)
    except InputError as error:
        assert "x.png" in str(error)


@pytest.mark.parametrize(
    ("mode", "kind"), [("L", "PNG"), ("RGBA", "PNG"), ("P", "PNG"), ("CMYK", "JPEG"), ("LA", "PNG")]
)
def test_every_mode_becomes_rgb(mode, kind):
    pixels = decode_image(saved(Image.new("RGB", (8, 6), (102, 102, 102)).convert(mode), kind))
    assert pixels.shape == (6, 8, 3) and np.abs(pixels.astype(int) - 102).max() <= 1


def test_16_bit_grey_is_scaled_not_clipped():
    assert decode_image(encode_png(np.full((2, 2), 100 * 257, np.uint16))).tolist() == [[[100] * 3] * 2] * 2


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("shape", [(4, 4), (4, 4, 3)])
def test_12_bits_stored_in_16_are_not_black(tmp_path, shape, suffix):
    cv2.imwrite(path := tmp_path / f"a{suffix}", np.full(shape, 2048, np.uint16))
    assert read_image(path).tolist() == [[[128] * 3] * 4] * 4
    cv2.imwrite(path, np.full(shape, 200, np.uint16))
    assert "reach only 200" in damage_in(path)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "WEBP", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied(kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = saved(Image.fromarray(NOISE), kind, exif=exif)
    assert np.array_equal(decode_image(data, strict=True), ImageOps.exif_transpose(Image.open(io.BytesIO(data))))


def test_an_odd_exif_tag_does_not_stop_a_rotated_photo():
    orientation = struct.pack("<HHIHH", 0x0112, 3, 1, 6, 0)
    resolution_as_text = struct.pack("<HHI4s", 0x011A, 2, 4, b"abc\0")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + orientation + resolution_as_text + bytes(4)
    assert decode_image(saved(Image.fromarray(NOISE), "JPEG", exif=exif)).shape == (30, 20, 3)


@pytest.mark.parametrize(
    ("edit", "sound"),
    [
        (lambda data: data[: len(data) // 2] + data[-2:], False),
        (lambda data: data[:900] + data[1500:], False),
        (lambda data: data[:1100] + data[900:], False),
        (lambda data: data[:900] + bytes(300) + data[1200:], False),
        (lambda data: data[:-2] + bytes(100) + data[-2:], True),
        (lambda data: data[:20] + bytes(2) + data[20:], True),
        (lambda data: data + b"trailer", True),
    ],
)
def test_a_jpeg_that_would_decode_wrongly_is_damaged_and_a_padded_one_is_not(tmp_path, edit, sound):
    data = saved(Image.fromarray(np.tile(NOISE, (3, 2, 1))), "JPEG")
    (path := tmp_path / "a.jpg").write_bytes(edit(data))
    assert (damage_in(path) is None) == sound
    if sound:
        assert np.array_equal(read_image(path), decode_image(data))
    else:
        with pytest.raises(InputError, match="damaged"):
            read_image(path)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [9_500, 60_000])
def test_a_huge_image_is_refused_from_its_header(side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    data = encode_png(NOISE)
    with pytest.raises(InputError, match="past the limit"):
        decode_image(data[:12] + header + zlib.crc32(header).to_bytes(4) + data[33:])


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP"])
def test_a_cut_file_is_found_without_trusting_its_header(tmp_path, kind):
    path, data = tmp_path / "photo", saved(Image.fromarray(NOISE), kind)
    path.write_bytes(data)
    assert damage_in(path) is None
    path.write_bytes(data[:-100])
    assert "damaged" in damage_in(path)


def test_files_are_found_in_natural_order_without_hidden_ones_or_loops(tmp_path):
    for name in ["b/10.JPG", "b/2.png", "._2.png", ".git/x.png", "notes.txt", "a.jpeg"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "b" / "up").symlink_to(tmp_path)
    assert [path.relative_to(tmp_path).as_posix() for path in find_files(tmp_path)] == ["a.jpeg", "b/2.png", "b/10.JPG"]


def test_thumbnails_and_broken_links_are_passed_over(tmp_path):
    (tmp_path / "@eaDir" / "a.jfif").mkdir(parents=True)
    (tmp_path / "@eaDir" / "a.jfif" / "THUMB.jpg").touch()
    (tmp_path / "a.jfif").touch()
    (tmp_path / "b.jpg").symlink_to(tmp_path / "gone.jpg")
    assert find_files(tmp_path) == [tmp_path / "a.jfif"]
    assert walk_folder(tmp_path)[1] == [tmp_path / "@eaDir", tmp_path / "b.jpg"]
