import json
import os
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import settings

import hazesynth

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real data, which is not part of the project. Tests that need it skip without it."""
    folder = Path(os.environ.get("HAZESYNTH_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no real data: set HAZESYNTH_DATA")
    return folder


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VISOR_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


class Program:
    """Runs a command-line program in this process."""

    def __init__(self, main):
        self.main = main

    def __call__(self, *arguments):
        return CliRunner().invoke(self.main, [str(argument) for argument in arguments], catch_exceptions=False)

    def json(self, *arguments):
        """The JSON of a run that must succeed."""
        result = self(*arguments, "--json")
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    def error(self, *arguments):
        """The message of a run that must fail."""
        result = self(*arguments)
        assert result.exit_code != 0, result.stdout
        return result.stderr


@pytest.fixture(scope="session")
def hazesynth_cli():
    from hazesynth_cli.hazesynth_main import main

    return Program(main)


@pytest.fixture(scope="session")
def visor_cli():
    from hazesynth_cli.visor_main import main

    return Program(main)


@pytest.fixture(scope="session")
def write_nyu():
    """Writes tiny frames in the layout of NYU's file, and returns them as (frame, y, x[, channel])."""

    def write(path, count=40, *, scale=0.1, edit=None, chunks=(7, 5), **filters):
        rng = np.random.default_rng(0)
        height, width = round(480 * scale), round(640 * scale)
        images = rng.integers(0, 256, (count, height, width, 3), np.uint8)
        ramp = np.linspace(0, 1, height)[:, None] ** rng.uniform(0.3, 3, (count, 1, 1))
        depths = (1.5 + rng.uniform(2, 8, (count, 1, 1)) * ramp + rng.uniform(0, 0.01, images.shape[:3])).astype("f4")
        if edit:
            edit(images, depths)
        filters = filters or {"compression": "gzip"}
        with h5py.File(path, "w", userblock_size=512) as mat:
            image_chunks, depth_chunks = chunks and (1, 3, chunks[0], height), chunks and (1, chunks[1], height)
            mat.create_dataset("images", data=images.transpose(0, 3, 2, 1), chunks=image_chunks, **filters)
            mat.create_dataset("depths", data=depths.transpose(0, 2, 1), chunks=depth_chunks, **filters)
            mat["rawDepths"] = (depths * (rng.random(depths.shape) > 0.3)).transpose(0, 2, 1)
            scenes = mat.create_dataset("scenes", (1, count), h5py.ref_dtype)
            for index in range(count):
                codes = np.array([[ord(letter)] for letter in f"room_{index // 3:04d}"], np.uint16)
                scenes[0, index] = mat.create_dataset(f"#refs#/{index}", data=codes).ref
        return images, depths

    return write


@pytest.fixture(scope="session")
def nyu(tmp_path_factory, write_nyu):
    path = tmp_path_factory.mktemp("nyu") / "nyu.mat"
    images, depths = write_nyu(path)
    crop = np.s_[:, 4:47, 4:60]  # the official crop at a tenth of the size
    return SimpleNamespace(path=path, images=images[crop], depths=depths[crop])


@pytest.fixture(scope="session")
def small_indf(tmp_path_factory, nyu):
    """197 images of 40 tiny frames, with their truth. Tests that change it work on a copy."""
    return hazesynth.make_dataset(nyu.path, "indf", tmp_path_factory.mktemp("sets") / "indf", settings={"truth": True})


@pytest.fixture(scope="session")
def folder_bytes():
    def read(folder):
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    return read
