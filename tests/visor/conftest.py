import numpy as np
import pytest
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

    def make(names, **options):
        photos, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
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
    return import_photos(["50", "200", "800", "3200"], visibility_unit="m")
