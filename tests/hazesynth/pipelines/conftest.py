from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image


@pytest.fixture(scope="session")
def scene():
    """A smooth sky over a rough wall 30 m away, and a road from there to 4 m."""
    rows = np.arange(48)[:, None] * np.ones((1, 64))
    image = np.random.default_rng(0).integers(30, 90, (48, 64, 3), np.uint8)
    image[:12] = (150, 190, 240)
    metres = np.where(rows < 12, np.inf, 100 / np.maximum(rows - 22, 100 / 30)).astype(np.float32)
    return SimpleNamespace(image=image, metres=metres)


@pytest.fixture
def write(tmp_path):
    """Writes a table of text and arrays into a folder, and returns that."""

    def write_files(files, folder="in"):
        for name, content in files.items():
            path = tmp_path / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                path.write_text(content)
            elif path.suffix == ".npy":
                np.save(path, content)
            else:
                Image.fromarray(content).save(path)
        return tmp_path / folder

    return write_files
