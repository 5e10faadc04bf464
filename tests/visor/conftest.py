import numpy as np
import pytest
import torch
from PIL import Image

import hazesynth
import visor


@pytest.fixture(scope="session")
def quick():
    """The `fast` preset, cut short."""
    return lambda name="fast", **changes: visor.preset(name, **{"epochs": 2, "backbone": "tiny"} | changes)


@pytest.fixture(scope="session")
def rooms(tmp_path_factory):
    """Ray-cast rooms, split by image, with their truth."""
    settings = {"frames": 60, "images": 360, "truth": True, "split": {"by": "image", "test_per_level": 8}}
    return hazesynth.make_dataset("builtin:rooms", "indf", tmp_path_factory.mktemp("rooms"), settings=settings)


@pytest.fixture(scope="session")
def trained(rooms, quick, tmp_path_factory):
    """A finished VISOR-NET run on `rooms`. Tests that change it work on a copy."""
    folder = tmp_path_factory.mktemp("trained")
    visor.train(rooms.path, folder, quick(epochs=8), device="cpu")
    return folder


@pytest.fixture(scope="session")
def import_photos(tmp_path_factory):
    """Imports noise of many sizes that fades with the fog, from folders with the given names, the densest first."""

    def make(names, noise_seed=0, **options):
        photos, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(noise_seed)
        for level, name in enumerate(names, 1):
            (photos / name).mkdir()
            for index in range(40):
                noise = rng.integers(256, size=(*rng.integers(20, 40, 2), 3)) - 180
                pixels = 180 + noise * (level + rng.uniform(-0.3, 0.3)) / (len(names) + 1)
                Image.fromarray(pixels.astype(np.uint8)).save(photos / name / f"{index}.png")
        return hazesynth.import_photos(photos, tmp_path_factory.mktemp("imported"), **options)

    return make


@pytest.fixture(scope="session")
def levels_only(import_photos):
    return import_photos(["1", "2", "3"])


@pytest.fixture(scope="session")
def metric(import_photos):
    return import_photos(["50", "200", "800", "3200"], visibility_unit="m", split="image")


@pytest.fixture(scope="session")
def tiny_dinov2(tmp_path_factory):
    """The folder of a DINOv2 with random weights."""
    from transformers import Dinov2Config, Dinov2Model

    folder = tmp_path_factory.mktemp("dinov2")
    with torch.random.fork_rng():
        torch.manual_seed(0)
        config = Dinov2Config(hidden_size=16, num_hidden_layers=12, num_attention_heads=2, mlp_ratio=1, image_size=56)
        Dinov2Model(config).save_pretrained(folder)
    return folder


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """No network, and nothing downloaded yet."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))


@pytest.fixture
def timm_resnet18():
    """Blank weights of ResNet-18 without its classifier, under the names and in the shapes that timm publishes."""
    weights = {}

    def add(convolution, norm, outputs, inputs, size):
        weights[f"{convolution}.weight"] = torch.zeros(outputs, inputs, size, size)
        weights.update({f"{norm}.{name}": torch.ones(outputs) for name in ("weight", "running_var")})
        weights.update({f"{norm}.{name}": torch.zeros(outputs) for name in ("bias", "running_mean")})
        weights[f"{norm}.num_batches_tracked"] = torch.tensor(0)

    add("conv1", "bn1", 64, 3, 7)
    for stage, (inputs, outputs) in enumerate([(64, 64), (64, 128), (128, 256), (256, 512)], 1):
        for block, layer in [(0, 1), (0, 2), (1, 1), (1, 2)]:
            width = inputs if (block, layer) == (0, 1) else outputs
            add(f"layer{stage}.{block}.conv{layer}", f"layer{stage}.{block}.bn{layer}", outputs, width, 3)
        if stage > 1:
            add(f"layer{stage}.0.downsample.0", f"layer{stage}.0.downsample.1", outputs, inputs, 1)
    return weights
