import threading

import numpy as np
import pytest
from PIL import Image

from hazesynth._runtime.parallel import worker_processes


@pytest.fixture(scope="session")
def write_frames():
    """Writes tiny frames with depth in metres, as NAME.png and NAME.npy. Equal numbers give equal scenes."""

    def write(folder, scenes, metres=(5, 60)):
        for name, scene in scenes.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            pixels = np.random.default_rng(scene).integers(0, 256, (36, 48, 3), np.uint8)
            Image.fromarray(pixels).save(folder / f"{name}.png")
            np.save(folder / f"{name}.npy", np.linspace(*metres[::-1], 36, dtype="f4").repeat(48).reshape(36, 48))
        return folder

    return write


@pytest.fixture
def forking(monkeypatch):
    monkeypatch.setattr(threading, "active_count", lambda: 1)  # other tests leave idle threads behind
    with worker_processes():
        yield
