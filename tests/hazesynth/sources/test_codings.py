import cv2
import h5py
import numpy as np
import pytest
import tifffile

from hazesynth import InputError, make_dataset

STEREO = {"depth_unit": "disparity", "baseline": 0.5, "intrinsics": (100, 100, 32, 24)}


@pytest.fixture
def read(open_tree, street):
    def read_depth(name, stored, **options):
        files = {"rgb/a.png": street.image} | ({} if stored is None else {f"depth/{name}": stored})
        return open_tree(files, **options).read(0).depth

    return read_depth


def close(depth, expected):
    return np.allclose(depth, expected, rtol=3e-3)


def codes(values):
    return np.rint(values).clip(0, 65535).astype(np.uint16)


@pytest.mark.parametrize("unit", ["m", "relative"])
@pytest.mark.parametrize(
    ("sky", "dtype"), [(1e10, "f4"), (1e300, "f8"), (3.4e38, "f4"), (65504, "f2"), (65535, "f4"), (1e4, "f4")]
)
def test_huge_values_are_sky(read, street, sky, dtype, unit):
    stored = np.minimum(street.metres.astype(float), sky).astype(dtype)
    assert close(read("a.npy", stored, depth_unit=unit), street.metres)


def test_far_mountains_are_not_sky(read, street):
    mountains = np.minimum(street.metres, np.linspace(3000, 20000, 64, dtype=np.float32))
    assert close(read("a.npy", mountains, depth_unit="m"), mountains)


@pytest.mark.parametrize("code", [0, 1000, -1, 655.35])
def test_the_sky_code(read, street, code):
    stored = np.where(np.isinf(street.metres), np.float32(code), street.metres)
    assert close(read("a.npy", stored, depth_unit="m", sky=code), street.metres)


def test_a_region_of_the_top_code_is_never_near(read, street):
    stored = codes(street.metres * 100)
    stored[40, 9] = 65535
    assert close(read("a.png", stored, depth_unit="cm"), street.metres)
    assert np.isinf(read("a.png", stored, depth_unit="cm", sky=65535)[40, 9])
    with pytest.raises(InputError, match=r"3 m deep.*--sky 65535.*--missing 65535"):
        read("a.png", stored, depth_unit="mm")
    assert close(read("a.png", stored, depth_unit="mm", missing=65535), street.solid / 10)


def test_sun_rgbds_rotated_bits(read, street):
    rotated = street.mm << 3 | street.mm >> 13
    for options in {"depth_unit": "sunrgbd"}, {"depth_unit": "mm", "depth_divisor": 8}:
        assert close(read("a.png", rotated, **options), street.solid)
    assert close(read("a.png", codes(street.solid * 2000), depth_unit="mm", depth_divisor=8), street.solid / 4)


@pytest.mark.parametrize("options", [{}, {"depth_unit": "m"}, {"depth_unit": "carla"}])
def test_carlas_packed_colours(read, street, options):
    packed = np.rint(np.minimum(street.metres.astype(float), 1000) / 1000 * (2**24 - 1)).astype("<u4")
    rgba = (packed | 0xFF000000).view(np.uint8).reshape(48, 64, 4)
    assert close(read("a.png", rgba, **options), street.metres)


@pytest.mark.parametrize("colours", [cv2.COLORMAP_JET, cv2.COLORMAP_TURBO, cv2.COLORMAP_HOT, cv2.COLORMAP_INFERNO])
def test_a_colour_map_is_not_taken_for_carla(read, street, colours):
    picture = cv2.applyColorMap(np.rint(1000 / street.solid).astype(np.uint8), colours)[..., ::-1]
    with pytest.raises(InputError, match="colour-mapped"):
        read("a.png", picture, depth_unit="m")


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "u4"])
def test_tiffs(tmp_path, read, street, dtype, order):
    (tmp_path / "depth").mkdir()
    tifffile.imwrite(tmp_path / "depth/a.tif", street.mm.astype(dtype), byteorder=order, compression="zlib")
    assert close(read("a.tif", None, depth_unit="mm"), street.solid)
    make_dataset(tmp_path, "frosi", tmp_path / "set", settings={"source.depth_unit": "mm", "split.by": "none"})


@pytest.mark.parametrize("top", [65535, 30000])
def test_pgm_keeps_its_codes(tmp_path, read, street, top):
    stored = street.mm.copy()
    stored[5, 5] = top
    (tmp_path / "depth").mkdir()
    (tmp_path / "depth/a.pgm").write_bytes(f"P5 64 48 {top}\n".encode() + stored.astype(">u2").tobytes())
    assert close(read("a.pgm", None, depth_unit="mm"), street.solid)


def test_16_bit_grey_saved_as_colour(tmp_path, read, street):
    (tmp_path / "depth").mkdir()
    cv2.imwrite(str(tmp_path / "depth/a.png"), np.dstack([street.mm] * 3))
    assert close(read("a.png", None, depth_unit="mm"), street.solid)


@pytest.mark.parametrize("suffix", [".h5", ".mat", ".npz"])
def test_files_of_arrays(tmp_path, read, street, suffix):
    arrays = {"K": np.eye(3), "depth_map": street.solid, "confidence": street.solid * 0}
    assert close(read(f"a{suffix}", arrays, depth_unit="m"), street.solid)
    with pytest.raises(InputError, match="found `first` float32"):
        read(f"a{suffix}", {"first": street.solid, "second": street.solid}, depth_unit="m")
    (tmp_path / f"depth/a{suffix}").write_bytes(b"no arrays")
    with pytest.raises(InputError, match="damaged"):
        read("", None, depth_unit="m")


def test_matlabs_hdf5_is_transposed(tmp_path, read, street):
    (tmp_path / "depth").mkdir()
    with h5py.File(tmp_path / "depth/a.mat", "w", userblock_size=512) as file:
        file["depth"] = street.solid.T
    assert close(read("a.mat", None, depth_unit="m"), street.solid)


def test_one_archive_holds_a_whole_frame(open_tree, street):
    frame = {"rgb": street.image.transpose(2, 0, 1), "depth": street.solid}
    image, depth, _ = open_tree({"0.h5": frame, "1.h5": frame}).read(1)
    assert np.array_equal(image, street.image) and close(depth, street.solid)


def test_eight_bits_only_without_metres(read, street):
    grey = np.rint(255 * (1 / street.solid - 1 / 30) / (1 / 4 - 1 / 30)).astype(np.uint8)
    depth = read("a.png", np.dstack([grey] * 3), depth_unit="inverse", depth_range=(4, 30))
    assert np.allclose(depth, street.solid, rtol=0.02)
    with pytest.raises(InputError, match="8-bit depth, from 0 to 255"):
        read("a.png", grey, depth_unit="m")


def test_disparity(read, street):
    assert close(read("a.pfm", 50 / street.solid - 1, disparity_offset=1, **STEREO), street.solid)
    with pytest.raises(InputError, match=r"--depth-divisor 0\.5 if"):
        read("a.pfm", 25 / street.solid[::2, ::2], **STEREO)


def test_fixed_point_disparity(read, street):
    assert close(read("a.png", codes(256 * 50 / street.solid), **STEREO), street.solid)
    with pytest.raises(InputError, match="--depth-divisor: 256"):
        read("a.png", codes(16 * 50 / street.solid), **STEREO)


@pytest.mark.parametrize("unit", ["relative", "m"])
def test_disparity_given_as_depth_is_refused(read, street, unit):
    disparity = 10 / np.minimum(street.metres, 500)
    with pytest.raises(InputError, match="--depth-unit inverse"):
        read("a.npy", disparity, depth_unit=unit)
    assert close(read("a.npy", disparity, depth_unit=unit, trust_depth=True), disparity)


def test_depth_given_as_inverse_is_refused(read, street):
    with pytest.raises(InputError, match="--depth-unit relative"):
        read("a.npy", street.solid, depth_unit="inverse", depth_range=(4, 30))


@pytest.mark.parametrize("shape", [(24, 32), (24, 24)])
def test_a_networks_small_output(read, street, shape):
    small = cv2.resize(1 / street.solid, shape[::-1], interpolation=cv2.INTER_AREA)[None, None]
    assert np.allclose(read("a.npy", small, depth_unit="inverse", depth_range=(4.1, 30)), street.solid, rtol=0.3)


def test_false_matches_do_not_set_the_depths_range(open_tree, street):
    disparity = 50 / street.solid
    disparity[44:], disparity[42:44, 20:22] = 0, 0.1
    source = open_tree({"a.png": street.image, "a.pfm": disparity}, **STEREO)
    assert source.sample_depth(0).max() == pytest.approx(30)
