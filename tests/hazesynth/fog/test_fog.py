import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hazesynth
from hazesynth import Camera, Fog, InputError, Intrinsics, add_fog
from hazesynth.fog.light import to_linear, to_srgb

RNG = np.random.default_rng(0)
IMAGE = RNG.integers(0, 256, (48, 64, 3), np.uint8)
DEPTH = RNG.uniform(0, 60, (48, 64)).astype(np.float32)
CAMERA = Intrinsics(50, 40, 32, 24)


def koschmieder(image, depth, beta, airlight):
    t = np.exp(-beta * depth.astype(float))[..., None]
    return image * t + np.asarray(airlight) * (1 - t)


@given(st.floats(0, 5), st.floats(0, 1) | st.tuples(*[st.floats(0, 1)] * 3), st.integers(1, 48), st.integers(1, 64))
def test_uint8_is_the_rounded_float64_result(beta, airlight, height, width):
    image, depth = IMAGE[:height, :width], DEPTH[:height, :width]
    hazy = add_fog(image, depth, beta, airlight)
    assert hazy.dtype == np.uint8
    assert np.abs(hazy - koschmieder(image, depth, beta, 255 * np.asarray(airlight))).max() < 0.501


@pytest.mark.parametrize(("dtype", "error"), [(np.float16, 1e-3), (np.float32, 1e-6), (np.float64, 1e-14)])
def test_floats_give_floats(dtype, error):
    image = (IMAGE / 255).astype(dtype)
    hazy = add_fog(image, DEPTH, 0.05, 0.8)
    assert hazy.dtype == dtype and np.abs(hazy - koschmieder(image, DEPTH, 0.05, 0.8)).max() < error


@pytest.mark.parametrize("parts", [{}, {"linear_light": True}, {"along_ray": True, "patchiness": 0.5}])
def test_sky_is_airlight_in_any_fog_and_no_fog_changes_nothing(parts):
    sky = np.full(DEPTH.shape, np.inf)
    assert (Fog(beta=1e-4, airlight=0.8, **parts).apply(IMAGE, sky, intrinsics=CAMERA) == 204).all()
    assert np.array_equal(Fog(beta=0, **parts).apply(IMAGE, sky, intrinsics=CAMERA), IMAGE)


@pytest.mark.parametrize(("dtype", "white"), [(np.uint8, 255), (np.uint16, 65535), (np.float32, 1)])
def test_linear_light(dtype, white):
    expected = to_srgb(koschmieder(to_linear(IMAGE / 255), DEPTH, 0.03, to_linear(np.array(0.9))))
    hazy = Fog(beta=0.03, airlight=0.9, linear_light=True).apply((IMAGE * (white / 255)).astype(dtype), DEPTH)
    assert hazy.dtype == dtype and np.abs(hazy / white - expected).max() < 0.62 / 255
    assert to_linear(np.array(0.5)) == pytest.approx(0.214041)


def test_distance_along_the_ray():
    y, x = np.mgrid[:48, :64]
    distance = DEPTH * np.sqrt(1 + ((x - 32) / 50) ** 2 + ((y - 24) / 40) ** 2)
    transmission = Fog(beta=0.02, along_ray=True).transmission(IMAGE, DEPTH, intrinsics=CAMERA)
    assert np.allclose(transmission, np.exp(-0.02 * distance), atol=1e-6)


def test_ground_fog_is_the_integral_of_its_density():
    rise = ((24 - np.arange(48)) / 40)[:, None] * DEPTH
    along = (np.arange(400) + 0.5)[:, None, None] / 400
    expected = np.exp(-0.02 * DEPTH * np.exp(-along * rise / 15).mean(axis=0))
    fog = Fog(beta=0.02, layer_height=15)
    assert np.allclose(fog.transmission(IMAGE, DEPTH, intrinsics=CAMERA), expected, atol=1e-4)
    sky = fog.transmission(IMAGE, DEPTH + np.inf, intrinsics=CAMERA)
    assert sky[0, 0] == pytest.approx(np.exp(-0.02 * 15 / 0.6), rel=1e-4) and sky[24:].max() < 1e-20


def test_patchy_fog_keeps_its_mean_density():
    density = -np.log(Fog(beta=1, patchiness=0.4).transmission(IMAGE, np.ones((48, 64)), 3))
    assert density.mean() == pytest.approx(1, abs=0.01)
    assert 0.3 < np.abs(density - 1).max() <= 0.4001


def test_cloudy_airlight_only_dims_and_follows_its_seed():
    fog, sky = Fog(beta=1, cloudiness=0.4), np.full((48, 64), np.inf)
    hazy = fog.apply(IMAGE, sky, 0)
    assert hazy.min() >= 153 and np.ptp(hazy) > 50
    assert np.array_equal(hazy, fog.apply(IMAGE, sky, 0)) and not np.array_equal(hazy, fog.apply(IMAGE, sky, 1))


def test_edge_aware_moves_a_misplaced_depth_edge_toward_the_images():
    image = np.zeros((240, 320, 3), np.uint8)
    image[:, 160:] = 200
    depth = np.where(np.arange(320) < 162, 5.0, 100.0) * np.ones((240, 1))
    plain, snapped = (Fog(beta=0.03, edge_aware=on).transmission(image, depth)[120] for on in (False, True))
    assert np.abs(np.diff(plain)).argmax() == 161 and np.abs(np.diff(snapped)).argmax() == 159


def test_airlight_from_the_image():
    image, depth = IMAGE // 4, DEPTH.copy()
    image[20:30, 20:30] = 220, 210, 200
    image[:5], depth[:5] = (100, 150, 250), np.inf
    assert (Fog(beta=9, airlight="estimated").apply(image, depth + 9) == (220, 210, 200)).all()
    assert (Fog(beta=9, airlight="sky").apply(image, depth + 9) == (100, 150, 250)).all()
    assert Fog(beta=9, tint=0.2).apply(image, depth + 9)[0, 0].tolist() == [204, 230, 255]


def test_camera_parts():
    grey = np.full((200, 200, 3), 128, np.uint8)
    assert (Camera(exposure=1).apply(grey) == 176).all()
    noise = Camera(noise=4).apply(grey, 0) - 128.0
    assert noise.std() == pytest.approx(4, rel=0.02) and abs(noise.mean()) < 0.05
    neighbours = [noise[1:, 1:, 0], noise[1:, 1:, 1], noise[1:, 1:, 2], noise[1:, :-1, 2], noise[:-1, 1:, 0]]
    assert np.abs(np.corrcoef([part.ravel() for part in neighbours]) - np.eye(5)).max() < 0.02
    assert Camera(blur=1).apply(IMAGE).std() == pytest.approx(IMAGE.std() / (2 * np.sqrt(np.pi)), rel=0.1)
    red = np.full((16, 16, 3), (200, 30, 30), np.uint8)
    assert np.abs(Camera(jpeg=90).apply(red) - red.astype(int)).max() <= 2
    errors = [np.abs(Camera(jpeg=quality).apply(IMAGE) - IMAGE.astype(int)).mean() for quality in (10, 95)]
    assert errors[0] > errors[1] > 0


@pytest.mark.parametrize("size", [(1, 1), (10, 25)])
def test_every_part_at_once_on_a_tiny_image(size):
    parts = {"patchiness": 0.3, "cloudiness": 0.2, "layer_height": 9, "along_ray": True, "edge_aware": True}
    fog = Fog(beta=0.1, airlight="estimated", linear_light=True, **parts)
    hazy = fog.apply(np.full((*size, 3), 90, np.uint8), np.ones(size), 0, intrinsics=CAMERA)
    assert np.abs(Camera(blur=1, noise=1, jpeg=90).apply(hazy, 0) - 89.0).max() < 8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((IMAGE, DEPTH.T, 1), "does not fit"),
        ((IMAGE[..., 0], DEPTH, 1), "must be RGB"),
        ((IMAGE.astype(int), DEPTH, 1), "uint8"),
        ((IMAGE, -DEPTH, 1), "negative"),
        ((IMAGE, DEPTH * np.nan, 1), "NaN"),
        ((IMAGE / 255, DEPTH * np.nan, 1), "NaN"),
        ((IMAGE, DEPTH, -1), "beta must be"),
        ((IMAGE, DEPTH, np.nan), "beta must be"),
        ((IMAGE, DEPTH, 1, 255), "airlight must be from 0 to 1"),
        ((IMAGE, DEPTH, 1, "white"), "airlight must be"),
        ((IMAGE.astype(np.float32), DEPTH, 1), "0 to 1"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        add_fog(*arguments)


def test_fog_at_80_m_reproduces_frida2(shared_data):
    source = hazesynth.open_source(shared_data / "frida2")
    published = sorted((shared_data / "frida2").glob("U080-*.png"))
    assert len(published) == 11
    for path in published:
        frame = source.read(source.names.index(path.name.replace("U080", "LIma")))
        hazy = add_fog(frame.image, frame.depth, hazesynth.beta_for(80))
        assert np.abs(hazy - hazesynth.read_image(path).astype(int)).mean() < 0.5


@pytest.mark.parametrize("parts", [{}, {"patchiness": 0.3, "along_ray": True}])
@pytest.mark.parametrize("image", [IMAGE, IMAGE / 255])
def test_holes_take_the_fog_around_them(image, parts):
    whole = np.full(DEPTH.shape, 12.0)
    holed = np.where(np.random.default_rng(0).random(whole.shape) < 0.3, 0, whole)
    fog = Fog(beta=0.1, **parts)
    expected = fog.apply(image, whole, 1, intrinsics=CAMERA)
    assert np.allclose(fog.apply(image, holed, 1, intrinsics=CAMERA), expected, atol=1e-4)
    assert np.array_equal(add_fog(image, whole * 0, 0.1).round(9), image.round(9))
