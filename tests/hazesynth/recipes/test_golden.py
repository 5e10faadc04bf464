"""A seed must give the same picture in every release. To redraw the images on purpose, run this file."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from hazesynth import make_dataset

GOLDEN = Path(__file__).with_name("golden")
FOG = {"fog.visibility": {"range": [40, 120], "bins": 2}, "fog.airlight": {"range": [0.7, 0.9]}}
EFFECTS = {
    "plain": FOG,
    "patchy": FOG | {"fog.patchiness": 0.7},
    "cloudy": FOG | {"fog.cloudiness": 0.5, "fog.tint": {"range": [-0.2, 0.2]}},
    "ground": FOG | {"fog.layer_height": 5, "fog.along_ray": True, "fog.linear_light": True},
    "edge-aware": FOG | {"fog.edge_aware": True, "fog.airlight": "estimated"},
    "camera": FOG | {"camera.exposure": {"range": [-1, 0]}, "camera.blur": 0.7, "camera.noise": 9},
    "jpeg": FOG | {"camera.jpeg": 40},
    "random-depth": {"depth.map": "random", "depth.bins": 16, "fog.beta": 1},
    "flat-depth": {"depth.map": "equidistributed", "depth.bins": 16, "depth.scale": "frame-max", "fog.beta": 2},
}


def draw(effect, folder):
    """Two samples of one tiny street, side by side."""
    y, x = np.mgrid[:24, :32]
    image = np.dstack([x * 7, y * 9, (x // 4 + y // 4) % 2 * 160]).astype(np.uint8)
    metres = np.where(abs(x - 8) < 3, 12, 150 / (y + 1) + x / 8).astype(np.float32)
    (folder / "in").mkdir()
    Image.fromarray(image).save(folder / "in" / "street.png")
    np.save(folder / "in" / "street.npy", metres)
    recipe = {"per_frame": 2, "split.by": "none", "source.depth_unit": "m", "source.intrinsics": [30, 30, 16, 8]}
    dataset = make_dataset(folder / "in", recipe | EFFECTS[effect], folder / "out", seed=7)
    return np.hstack([dataset.image(row) for row in dataset.samples])


@pytest.mark.parametrize("effect", EFFECTS)
def test_a_seeded_effect_keeps_its_pixels(effect, tmp_path):
    error = np.abs(draw(effect, tmp_path) - np.asarray(Image.open(GOLDEN / f"{effect}.png"), int))
    assert error.max() <= 1 and error.mean() < 0.02  # OpenCV rounds by processor


if __name__ == "__main__":
    for name in EFFECTS:
        with tempfile.TemporaryDirectory() as scratch:
            Image.fromarray(draw(name, Path(scratch))).save(GOLDEN / f"{name}.png")
