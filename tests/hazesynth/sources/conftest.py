from types import SimpleNamespace

import cv2
import h5py
import numpy as np
import pytest
import scipy.io
from PIL import Image

from hazesynth import SourceOptions, open_source


@pytest.fixture(scope="session")
def put():
    """Writes text, an array or a table of arrays, in the format of the path's suffix."""

    def write(path, content):
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            path.write_text(content)
        elif path.suffix == ".npy":
            np.save(path, content)
        elif path.suffix == ".npz":
            np.savez(path, **content)
        elif path.suffix == ".mat":
            scipy.io.savemat(path, content)
        elif path.suffix == ".h5":
            with h5py.File(path, "w") as file:
                file.update(content)
        elif path.suffix == ".pfm":
            cv2.imwrite(str(path), content)
        else:
            Image.fromarray(content).save(path)

    return write


@pytest.fixture
def open_tree(tmp_path, put):
    """Writes a table of files, and opens their folder with some options."""

    def write_and_open(files, **options):
        for name, content in files.items():
            put(tmp_path / name, content)
        return open_source(tmp_path, SourceOptions(**options))

    return write_and_open


@pytest.fixture(scope="session")
def street():
    """Sky over a wall 30 m away, and a road from there to 4 m. `solid` has the wall in place of the sky."""
    rng = np.random.default_rng(0)
    rows = np.arange(48)[:, None] * np.ones((1, 64))
    solid = (100 / np.maximum(rows - 22, 100 / 30)).astype(np.float32)
    image = rng.integers(60, 70, (48, 64, 3), np.uint8)
    image[:26], image[:12] = (120, 90, 70), (150, 190, 240)
    metres = np.where(rows < 12, np.float32(np.inf), solid)
    return SimpleNamespace(image=image, metres=metres, solid=solid, mm=np.rint(solid * 1000).astype(np.uint16))
