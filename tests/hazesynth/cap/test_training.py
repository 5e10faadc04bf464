import numpy as np
import pytest

from hazesynth.cap.examples import Examples, random_fog
from hazesynth.cap.models import FEATURE_COUNT
from hazesynth.cap.network import activations
from hazesynth.cap.training import gradients, train_layers


def test_gradients_are_those_of_the_loss():
    rng = np.random.default_rng(0)
    batch = Examples(rng.normal(size=(50, 4)), *rng.uniform(-0.5, 0, (2, 50, 3)), np.exp(-rng.uniform(0.8, 1.2, 50)))
    layers = [rng.normal(0, 0.1, (5, 6)), np.vstack([rng.normal(0, 0.1, (6, 1)), [[1.0]]])]

    def loss():
        depth = activations(layers, batch.features.T)[-1][0]
        error = batch.hazy * np.exp(depth)[:, None] - batch.clear
        colour = 0.6**2 * np.sqrt(1 + (error / 0.6) ** 2).sum(axis=1)
        return np.mean(colour + 0.25 * (depth + np.log(batch.transmission)) ** 2 / 2)

    for layer, slope in zip(layers, gradients(layers, batch), strict=True):
        for index in np.ndindex(layer.shape):
            before = loss()
            layer[index] += 1e-7
            assert slope[index] == pytest.approx((loss() - before) / 1e-7, abs=1e-5)


def test_a_rendered_fog_follows_its_transmission():
    black, thickness = np.zeros((30, 40, 3), np.uint8), np.ones((30, 40), np.float32)
    for seed in range(8):
        hazy, transmission = random_fog(black, thickness, True, np.random.default_rng(seed))
        glow = hazy[..., 0] / (255 * (1 - transmission))
        assert glow.min() > 0.68 and glow.max() == pytest.approx(1, abs=0.02)


def test_training_recovers_a_depth_that_unscaled_features_determine():
    rng = np.random.default_rng(0)
    features = rng.uniform(5, 9, (6000, FEATURE_COUNT)).astype(np.float32)
    depth = 0.3 + np.abs(features[:, 0] - features[:, 1]) / 2
    clear, transmission = rng.uniform(-0.9, -0.1, (6000, 3)).astype(np.float32), np.exp(-depth)
    examples = Examples(features, clear * transmission[:, None], clear, transmission)
    layers = train_layers(Examples(*(column[:5000] for column in examples)), 700, rng)
    assert np.abs(activations(layers, features[5000:].T)[-1] - depth[5000:]).mean() < depth.std() / 10
