import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hazesynth.errors import InputError
from hazesynth.imaging.filters import fast_guided_filter


def by_definition(guide, values, radius, eps, subsample):
    """Ridge regression in each window, one pixel at a time."""
    rows, columns = (
        np.pad(np.arange(n), (0, 4), "symmetric")[((np.arange(np.ceil(n / subsample)) + 0.5) * subsample).astype(int)]
        for n in values.shape
    )
    colours, targets = guide[rows][:, columns] / 255, values[rows][:, columns].astype(float)
    reach = round(radius / subsample)
    windows = {
        (y, x): np.s_[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]
        for y, x in np.ndindex(targets.shape)
    }
    models = np.empty((*targets.shape, 4))
    for pixel, window in windows.items():
        c, p = colours[window].reshape(-1, 3), targets[window].ravel()
        centred = c - c.mean(0)
        slopes = np.linalg.solve(centred.T @ centred / len(p) + eps * np.eye(3), centred.T @ p / len(p))
        models[pixel] = *slopes, p.mean() - slopes @ c.mean(0)
    means = np.array([models[window].mean((0, 1)) for window in windows.values()]).reshape(models.shape)
    means = cv2.resize(means, values.shape[::-1], interpolation=cv2.INTER_LINEAR)
    return (means[..., :3] * guide / 255).sum(-1) + means[..., 3]


@given(st.integers(1, 19), st.integers(1, 19), st.integers(0, 25), st.sampled_from([1, 2, 3.75]))
def test_matches_the_definition_at_any_size(height, width, radius, subsample):
    rng = np.random.default_rng(0)
    guide, values = rng.integers(0, 256, (height, width, 3), np.uint8), rng.random((height, width), np.float32)
    result = fast_guided_filter(guide, values, radius, 1e-3, subsample)
    assert result.dtype == np.float32
    np.testing.assert_allclose(result, by_definition(guide, values, radius, 1e-3, subsample), atol=2e-5)


def test_keeps_an_edge_of_the_guide_and_smooths_noise():
    step = np.repeat([[0.0, 1.0]], 40, axis=1).repeat(60, axis=0)
    guide = np.dstack([(255 * step).astype(np.uint8)] * 3)
    noisy = step + np.random.default_rng(0).normal(0, 0.1, step.shape)
    assert np.abs(fast_guided_filter(guide, noisy, 8, 1e-4) - step).max() < 0.05


@pytest.mark.parametrize(
    ("shape", "radius", "eps", "subsample"),
    [((4, 5), 1, 1, 1), ((4, 4), -1, 1, 1), ((4, 4), 1, 0, 1), ((4, 4), 1, 1, 0)],
)
def test_refuses_bad_arguments(shape, radius, eps, subsample):
    with pytest.raises(InputError):
        fast_guided_filter(np.zeros((4, 4, 3), np.uint8), np.zeros(shape, np.float32), radius, eps, subsample)
