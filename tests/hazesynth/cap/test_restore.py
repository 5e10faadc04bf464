import json

import numpy as np
import pytest
from scipy import ndimage
from skimage.color import rgb2hsv

from hazesynth import InputError, add_fog, open_source, read_image
from hazesynth.cap import LinearModel, dehaze, dehaze_with_maps
from hazesynth.imaging.filters import fast_guided_filter
from hazesynth.quality import mse, tmqi

ZHU = (0.121779, 0.959710, -0.780245)
METHODS = [("zhu", "robust"), ("zhu", "paper"), ("context", "robust")]


@pytest.fixture(scope="module")
def scene():
    frame = open_source("builtin:roads").read(5)
    return add_fog(frame.image, frame.depth, 0.03, (0.9, 0.92, 0.95)), frame.image, np.isfinite(frame.depth)


@pytest.mark.parametrize("variant", ["repo", "paper"])
def test_matches_the_authors_program(shared_data, variant):
    cases = json.loads((shared_data / "reference" / "values.json").read_text())
    assert len(cases) == 8
    for name, case in cases.items():
        folder, expected = shared_data / "reference" / name, case["cap"][variant]
        result = dehaze_with_maps(read_image(folder / "hazy.png"), variant=variant)
        assert np.abs(result.image.astype(int) - read_image(folder / expected["output"])).max() <= 1
        assert result.airlight == pytest.approx(expected["airlight"])
        assert result.transmission.mean() == pytest.approx(expected["mean_transmission"], abs=1e-6)


@pytest.mark.parametrize("variant", ["repo", "paper"])
def test_matches_the_definition(variant):
    image = np.random.default_rng(0).integers(90, 256, (150, 200, 3), np.uint8)
    _, saturation, value = np.moveaxis(rgb2hsv(image), 2, 0)
    rough = ZHU[0] + ZHU[1] * value + ZHU[2] * saturation
    minimum = ndimage.minimum_filter(rough, 15)
    deepest = image.transpose(1, 0, 2).reshape(-1, 3)[np.argsort(minimum.T.ravel(), kind="stable")[-30:]]
    airlight = deepest[np.argsort(np.linalg.norm(deepest, axis=1))[-20:]].max(0).astype(float)
    if variant == "repo":
        t = np.exp(-fast_guided_filter(image, rough, 15, 1e-3, 3.75)).clip(0.05, 1)
    else:
        t = np.exp(-fast_guided_filter(image, minimum, 30, 1e-3)).clip(0.1, 0.9)
    expected = ((image - airlight) / t[..., None] + airlight).clip(0, 255)
    assert np.abs(dehaze(image, variant=variant) - expected).max() < 0.51


def test_the_context_model_beats_zhu_on_a_scene_unlike_any_it_saw(scene):
    hazy, clear, ground = scene
    errors = [mse(clear[ground][None], image[ground][None]) for image in (hazy, dehaze(hazy), dehaze(hazy, "context"))]
    assert errors[2] < errors[1] < errors[0]


def test_the_context_model_halves_zhus_error_on_the_scenes_kept_back(shared_data):
    scores = []
    for path in sorted((shared_data / "frida2").glob("[UKLM]080-*.png")):
        hazy, clear = read_image(path), read_image(path.with_name(f"LIma{path.name[4:]}"))
        scores.append([(mse(clear, i), tmqi(clear, i).q) for i in (dehaze(hazy), dehaze(hazy, "context"))])
    (zhu_mse, zhu_tmqi), (context_mse, context_tmqi) = np.mean(scores, axis=0)
    assert context_mse < zhu_mse / 2 and context_tmqi > zhu_tmqi


@pytest.mark.parametrize(("theta", "variant"), METHODS)
def test_is_repeatable_whatever_the_layout_and_leaves_its_input(scene, theta, variant):
    hazy = scene[0].copy()
    first = dehaze(hazy, theta, variant)
    np.testing.assert_array_equal(dehaze(np.asfortranarray(hazy), theta, variant), first)
    np.testing.assert_array_equal(hazy, scene[0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("theta", "variant"), METHODS)
@pytest.mark.parametrize("shape", [(1, 1), (10, 25), (1, 30_000), (300, 2)])
@pytest.mark.parametrize("level", [0, 140, 255])
def test_a_flat_image_of_any_size_is_its_own_airlight(theta, variant, shape, level):
    flat = np.full((*shape, 3), level, np.uint8)
    np.testing.assert_array_equal(dehaze(flat, theta, variant), flat)


def street(airlight):
    clear = np.random.default_rng(0).integers(20, 120, (120, 160, 3), np.uint8)
    depth = np.geomspace(400, 5, 120)[:, None].repeat(160, axis=1)
    return add_fog(clear, depth, 0.03, airlight / 255)


@pytest.mark.parametrize("theta", ["zhu", "context"])
@pytest.mark.parametrize(
    ("row", "radius", "glow", "colour"),
    [(90, 12, 0.01, (1, 1, 1)), (0, 14, 0.01, (1, 1, 1)), (20, 8, 5, (1, 1, 1)), (25, 9, 4, (1, 0.8, 0.4))],
)
def test_a_lamp_and_its_glow_are_not_the_airlight(theta, row, radius, glow, colour):
    y, x = np.indices((120, 160))
    outside = np.maximum(np.hypot(y - row, x - 60) - radius, 0)
    lit = (street(170) + 255 * np.exp(-outside / glow)[..., None] * colour).clip(0, 255).astype(np.uint8)
    assert 255 * dehaze_with_maps(lit, theta).airlight == pytest.approx([170] * 3, abs=3)
    assert dehaze_with_maps(lit, theta, "repo").airlight.max() == 1


@pytest.mark.parametrize("airlight", [170, 255])
def test_without_a_lamp_the_default_is_the_authors_program_even_in_white_fog(airlight):
    np.testing.assert_array_equal(dehaze(street(airlight)), dehaze(street(airlight), variant="repo"))


def test_beta_scales_the_depth(scene):
    doubled = dehaze(scene[0], [2 * value for value in ZHU])
    np.testing.assert_array_equal(dehaze(scene[0], LinearModel(ZHU, beta=2)), doubled)
    assert (doubled != dehaze(scene[0])).any()


@pytest.mark.parametrize("image", [np.zeros((4, 4), np.uint8), np.zeros((4, 4, 3)), np.zeros((0, 4, 3), np.uint8)])
def test_refuses_other_arrays(image):
    with pytest.raises(InputError, match="RGB uint8"):
        dehaze(image)


@pytest.mark.parametrize(("theta", "variant"), [("zhu", "fast"), ("context", "paper")])
def test_refuses_a_variant_that_does_not_apply(scene, theta, variant):
    with pytest.raises(InputError, match="variant"):
        dehaze(scene[0], theta, variant)
