import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, stats
from skimage import color, metrics

from hazesynth import InputError, open_source, read_image
from hazesynth.quality import ciede2000, mse, psnr, score_arrays, ssim, tmqi, visible_edge_gain, visible_edges


@pytest.fixture(scope="module")
def pair():
    clear = open_source("builtin:roads").read(0).image[40:215, 100:290]
    noise = np.random.default_rng(0).normal(0, 2, clear.shape)
    return clear, (0.6 * clear + 50 + noise).astype(np.uint8)


@pytest.fixture(scope="module")
def cases(shared_data):
    values = json.loads((shared_data / "reference" / "values.json").read_text())
    assert len(values) == 8
    return [(shared_data / "reference" / name, case) for name, case in values.items()]


def test_edges_match_the_authors_program(cases):
    for folder, case in cases:
        images = [read_image(folder / f"edge_{when}.png")[..., 0] for when in ("before", "after")]
        for when, image in zip(("before", "after"), images, strict=True):
            np.testing.assert_array_equal(visible_edges(image), read_image(folder / f"mask_{when}.png")[..., 0] > 0)
        gain = visible_edge_gain(*images)._asdict()
        for key in ("e", "r", "n_before", "n_after"):
            assert gain[key] == pytest.approx(case["edges"][key], abs=1e-12)


def test_tmqi_matches_the_authors_program(cases):
    for folder, case in cases:
        for expected in case["tmqi"]:
            q, s, n = tmqi(read_image(folder / expected["reference"]), read_image(folder / expected["test"]))
            assert (q, n) == pytest.approx((expected["Q_with_centred_variance"], expected["N"]), abs=1e-6)
            if expected["well_conditioned"]:
                assert (q, s) == pytest.approx((expected["Q"], expected["S"]), abs=1e-6)


def edges_by_definition(grey):
    height, width = grey.shape
    grey, margin = grey.astype(int), (0, 6)
    pixels, marks = np.pad(grey, margin, "symmetric"), np.zeros((height + 6, width + 6), bool)
    partners = {
        (0, 1): np.pad(np.hstack([grey[:, :1], grey[:, :-1]]), margin, "symmetric"),
        (1, 0): np.pad(np.vstack([grey[:1], grey[:-1]]), margin, "symmetric"),
    }
    for top in range(0, height, 4):
        for left in range(0, width, 4):
            window, best, best_cut = pixels[top : top + 7, left : left + 7], 0.025, []
            places = [(top + 1 + y, left + 1 + x) for y, x in np.ndindex(6, 6)]
            for s in range(max(window.min(), 1), window.max() + 1):
                contrast, cut, total = np.abs(s - pixels) / np.maximum(s, pixels), [], 0
                for (up, back), partner in partners.items():
                    pairs = [(p, (p[0] - up, p[1] - back)) for p in places if (pixels[p] <= s) != (partner[p] <= s)]
                    total += sum(min(contrast[p], contrast[q]) for p, q in pairs)
                    cut += pairs
                if cut and 1 / len(cut) * total > best:
                    best, best_cut = 1 / len(cut) * total, cut
            for p, q in best_cut:
                marks[p] = marks[q] = True
    return marks[:height, :width]


@given(
    st.integers(1, 12), st.integers(1, 12), st.sampled_from([0, 36, 76, 243]), st.integers(1, 12), st.integers(0, 99)
)
def test_edges_match_their_definition_where_ties_abound(height, width, base, span, seed):
    grey = (base + np.random.default_rng(seed).integers(0, span + 1, (height, width))).astype(np.uint8)
    np.testing.assert_array_equal(visible_edges(grey), edges_by_definition(grey))


def test_doubling_the_contrast_gives_r_of_two():
    before = np.full((20, 20), 100, np.uint8)
    before[:, 10:] = 120
    after = np.where(before == 120, 140, before).astype(np.uint8)
    assert visible_edge_gain(before, after) == pytest.approx((0, 2, 0, 38, 38))
    assert visible_edge_gain(np.dstack([before] * 3), after) == visible_edge_gain(before, after)


def test_no_visible_edge_is_undefined(pair):
    flat = np.full_like(pair[0], 128)
    assert math.isnan(visible_edge_gain(flat, pair[0]).e)
    vanished = visible_edge_gain(pair[0], flat)
    assert vanished.e == -1 and math.isnan(vanished.r)


def test_only_newly_black_or_white_pixels_count_as_saturated():
    before, after = np.array([[[0, 255, 9, 250, 7]], [[0, 255, 0, 255, 8]]], np.uint8)
    assert visible_edge_gain(before, after).saturated == 0.4


def test_fidelity_matches_scikit_image(pair):
    assert mse(*pair) == pytest.approx(3 * metrics.mean_squared_error(*pair) / 255**2)
    assert psnr(*pair) == pytest.approx(metrics.peak_signal_noise_ratio(*pair))
    wang = {"gaussian_weights": True, "use_sample_covariance": False}
    assert ssim(*pair) == pytest.approx(metrics.structural_similarity(*pair, channel_axis=2, **wang))
    greys = [image[..., 1] for image in pair]
    assert psnr(*greys) == pytest.approx(metrics.peak_signal_noise_ratio(*greys))
    assert ssim(*greys) == pytest.approx(metrics.structural_similarity(*greys, **wang))
    assert psnr(pair[0], pair[0]) == math.inf


def test_tmqi_matches_its_definition(pair):
    truth, seen = (image @ [0.2126, 0.7152, 0.0722] for image in pair)
    blocks = np.pad(seen, [(0, -side % 11) for side in seen.shape]).reshape(16, 11, 18, 11).std((1, 3), ddof=1)
    contrast = blocks.repeat(11, 0).repeat(11, 1)[: seen.shape[0], : seen.shape[1]].mean() / 64.29
    beta = stats.beta(4.4, 10.1).pdf
    n = np.exp(-((seen.mean() - 115.94) ** 2) / (2 * 27.99**2)) * beta(contrast) / beta(0.272)
    truth, s = round((2**32 - 1) / np.ptp(truth)) * (truth - truth.min()), 1
    bell = stats.norm(5, 1.5).pdf(np.arange(11))
    weights = np.outer(bell, bell) / bell.sum() ** 2
    for f, exponent in zip((16, 8, 4, 2, 1), (0.0448, 0.2856, 0.3001, 0.2363, 0.1333), strict=True):
        windows = (sliding_window_view(plane, (11, 11)) for plane in (truth, seen))
        a, b = (w - (w * weights).sum((2, 3), keepdims=True) for w in windows)
        aa, bb, ab = ((product * weights).sum((2, 3)) for product in (a * a, b * b, a * b))
        u = 128 / (1.4 * 260 * (0.0192 + 0.114 * f) * np.exp(-((0.114 * f) ** 1.1)))
        p, q = stats.norm(u, u / 3).cdf(np.sqrt([aa, bb]))
        s *= np.mean((2 * p * q + 0.01) / (p * p + q * q + 0.01) * (ab + 10) / (np.sqrt(aa * bb) + 10)) ** exponent
        truth, seen = (ndimage.uniform_filter(plane, 2, origin=-1)[::2, ::2] for plane in (truth, seen))
    assert tmqi(*pair) == pytest.approx((0.8012 * s**0.3046 + 0.1988 * n**0.7088, s, n), abs=1e-5)


def test_tmqi_is_finite_and_real_on_degenerate_pairs(pair):
    clear, flat = pair[0], np.full_like(pair[0], 116)
    checks = np.dstack([np.indices(flat.shape[:2]).sum(0) % 2 * 255] * 3).astype(np.uint8)
    assert tmqi(flat, flat).s == pytest.approx(1)
    assert tmqi(checks, 255 - checks) == (0, 0, 0)
    for reference, test in ((clear, 255 - clear), (flat, clear), (clear, flat), (clear, 0 * clear)):
        assert all(0 <= value <= 1 for value in tmqi(reference, test))


@pytest.mark.parametrize("measure", [mse, psnr, ssim, tmqi, ciede2000, visible_edge_gain])
def test_bad_pairs_are_refused(pair, measure):
    with pytest.raises(InputError, match="differ in size: 190×175 and 189×175"):
        measure(pair[0], pair[1][:, 1:])
    for image, cause in (
        (pair[1].astype(float), "outside 0 to 1"),
        (pair[1] / 127.5 - 1.5, "outside 0 to 1"),
        (pair[1] * np.nan, "NaN"),
        (pair[1].astype(np.uint16), "data_range"),
        (pair[1][:3] / 255, "first or last"),
        (np.stack(pair), "batch"),
    ):
        with pytest.raises(InputError, match=cause):
            measure(pair[0], image)


def test_floats_and_tensors_score_as_the_bytes_that_they_came_from(pair):
    import torch

    clear, test = pair
    expected = score_arrays(test, clear, clear)
    tensor = torch.tensor(test).permute(2, 0, 1)
    for image, data_range in (
        (test / 255, None),
        (test.astype(np.float32), 255),
        (test.astype(np.uint16) * 257, 65535),
        (tensor, None),
        ((tensor[None] / 255).requires_grad_(), None),
        (tensor.bfloat16(), 255),
    ):
        assert score_arrays(image, clear, clear, data_range=data_range) == pytest.approx(expected, rel=1e-5)


def test_floats_are_not_rounded():
    assert psnr(np.zeros((4, 4)), np.full((1, 4, 4), 0.001)) == pytest.approx(60)


def test_ciede2000_is_the_mean_over_all_pixels(pair):
    assert ciede2000(*pair) == pytest.approx(color.deltaE_ciede2000(*map(color.rgb2lab, pair)).mean(), rel=1e-5)
    assert ciede2000(np.zeros((2, 2)), np.ones((2, 2))) == pytest.approx(100, abs=0.01)


@pytest.mark.parametrize(
    ("height", "width", "undefined"),
    [(1, 1, {"ssim", "tmqi"}), (10, 25, {"ssim", "tmqi"}), (160, 170, {"tmqi"}), (161, 161, set())],
)
def test_a_measure_is_undefined_below_its_least_size(pair, height, width, undefined):
    clear, test = (image[:height, :width] for image in pair)
    assert {key for key, value in score_arrays(test, clear=clear).items() if math.isnan(value)} == undefined
    if undefined:
        with pytest.raises(InputError, match="at least 161"):
            tmqi(clear, test)
