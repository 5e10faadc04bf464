import importlib
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from PIL import Image

from hazesynth.cap import load_model
from hazesynth.cap.models import FEATURE_COUNT
from hazesynth.cap.network import forward


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "experiments")
    return importlib.import_module("fit_context")


def test_a_short_run_is_seeded_keeps_scenes_back_and_overwrites_nothing(script, nyu, tmp_path):
    rng = np.random.default_rng(0)
    for folder in ("frida2", "photos"):
        (tmp_path / folder).mkdir()
    for number in (1, 2):
        image = Image.fromarray(rng.integers(0, 256, (32, 48, 3), np.uint8))
        image.save(tmp_path / "photos" / f"{number}.png")
        image.save(tmp_path / "frida2" / f"LIma-{number:06}.png")
        np.savetxt(tmp_path / "frida2" / f"LDep-{number:06}.fdd", rng.uniform(5e3, 9e4, (32, 48)), "%.0f")

    def run(out, workers):
        sources = "--frida2", tmp_path / "frida2", "--nyu", nyu.path, "--photos", tmp_path / "photos"
        options = "--out", tmp_path / out, "--workers", workers, "--frames", 2, "--steps", 5
        return CliRunner().invoke(script.main, list(map(str, sources + options)), catch_exceptions=False)

    assert run("1.json", 1).exit_code == run("2.json", 2).exit_code == 0
    assert (tmp_path / "1.json").read_bytes() == (tmp_path / "2.json").read_bytes()
    assert load_model(tmp_path / "1.json").frida2_scenes == (2,)
    assert "did not write" in run("photos/1.png", 1).stderr


def test_a_rendered_fog_follows_its_transmission(script):
    from context_examples import random_fog

    black, thickness = np.zeros((30, 40, 3), np.uint8), np.ones((30, 40), np.float32)
    for seed in range(8):
        hazy, transmission = random_fog(black, thickness, True, np.random.default_rng(seed))
        glow = hazy[..., 0] / (255 * (1 - transmission))
        assert glow.min() > 0.68 and glow.max() == pytest.approx(1, abs=0.02)


def test_training_recovers_a_depth_that_unscaled_features_determine(script):
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    features = rng.uniform(5, 9, (6000, FEATURE_COUNT)).astype(np.float32)
    depth = 0.3 + np.abs(features[:, 0] - features[:, 1]) / 2
    clear, transmission = rng.uniform(-0.9, -0.1, (6000, 3)).astype(np.float32), np.exp(-depth)
    columns = features, clear * transmission[:, None], clear, transmission
    layers = script.train(script.Examples(*(column[:5000] for column in columns)), 700)
    assert np.abs(forward(layers, features[5000:].T) - depth[5000:]).mean() < depth.std() / 10
