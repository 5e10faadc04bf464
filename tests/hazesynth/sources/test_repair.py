import cv2
import numpy as np
import pytest

from hazesynth import SourceOptions, fill_depth, open_source


@pytest.fixture
def scene(street):
    """The street at four times the size, with holes where a stereo rig has them."""
    image, truth = (
        cv2.resize(a, None, fx=4, fy=4, interpolation=cv2.INTER_NEAREST) for a in (street.image, street.metres)
    )
    measured = np.where(np.isinf(truth), 0, truth)
    measured[:, :20] = measured[168:] = 0
    return image, truth, measured


@pytest.mark.parametrize(
    ("place", "metres"),
    [
        (np.s_[165:168, 100:103], 400),  # on the rim of the bonnet
        (np.s_[160:168, 100:110], 40),
        (np.s_[180:185, 100:105], 400),  # within it
        (np.s_[130:160, 20:22], 400),  # along the left edge
        (np.s_[140:143, 100:103], 400),  # away from any hole
        (np.s_[10:14, 100:104], 2),  # in the sky
    ],
)
def test_false_matches_leave_no_trace(scene, place, metres):
    image, _, measured = scene
    expected = fill_depth(image, measured)
    measured[place] = metres
    assert np.allclose(fill_depth(image, measured), expected, rtol=0.25)


@pytest.mark.parametrize(
    ("place", "metres", "colour"),
    [
        (np.s_[20:100, 100], 5, None),  # a pole and a gap, which the image need not show
        (np.s_[50:100, 100], 200, None),
        (np.s_[70:73, 100:103], 200, (230, 230, 230)),  # a small window, and a lamp in the sky
        (np.s_[10:14, 100:104], 5, (20, 20, 20)),
    ],
)
def test_thin_and_small_things_stay(scene, place, metres, colour):
    image, _, measured = scene
    measured[place] = metres
    if colour:
        image[place] = colour
    assert np.array_equal(fill_depth(image, measured)[measured > 0], measured[measured > 0])


def test_a_stray_far_point_in_sparse_depth_goes(scene):
    image, truth, measured = scene
    measured[np.random.default_rng(0).random(measured.shape) > 0.15] = 0
    measured[150, 100] = 80
    assert np.allclose(fill_depth(image, measured)[140:160, 90:110], truth[140:160, 90:110], rtol=0.2)


def test_real_lidar_keeps_every_point(shared_data):
    source = open_source(shared_data / "kitti", SourceOptions(depth_unit="kitti"))
    for index, pair in enumerate(source.pairs):
        measured = source.measured_depth(pair)
        assert np.array_equal(source.read(index).depth[measured > 0], measured[measured > 0])


def test_sky_does_not_spread_into_a_hole_in_the_wall(scene):
    image, truth, _ = scene
    image[48:100] = np.random.default_rng(0).integers(0, 120, (52, 256, 3))
    measured = truth.copy()
    measured[56:90, 60:120] = 0
    assert np.allclose(fill_depth(image, measured)[56:90], 30)


@pytest.mark.parametrize("far", [20, np.inf])
def test_small_depth_follows_the_images_edges(far):
    y, x = np.mgrid[:96, :128]
    disc = (x - 61) ** 2 + (y - 50) ** 2 < 30**2
    image = np.where(disc[..., None], (40, 60, 30), (150, 190, 240)).astype(np.uint8)
    truth = np.where(disc, 3 + x / 128, far).astype(np.float32)
    small = cv2.resize(truth, (32, 24), interpolation=cv2.INTER_NEAREST_EXACT)
    assert np.isclose(fill_depth(image, small), truth, rtol=0.02).mean() > 0.999


def test_a_tree_goes_on_above_a_lasers_scan_and_a_car_does_not():
    image = np.random.default_rng(0).integers(0, 100, (120, 400, 3), dtype=np.uint8)
    measured = np.zeros((120, 400), np.float32)
    measured[48::2], measured[48::2, 90:110], measured[70::2, 280:330] = 70, 15, 10
    filled = fill_depth(image, measured)
    assert filled[:46, 92:108].max() < 20 and filled[:60, 250:].min() > 60
