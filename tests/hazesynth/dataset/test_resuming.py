import os
from importlib.metadata import version

import pytest

from hazesynth import DatasetError, InputError, OutputError, make_dataset, open_dataset
from hazesynth.dataset import parts, writer
from hazesynth.recipes.render import Renderer

RECIPE = {"source.depth_unit": "m", "fog.visibility": {"each": [50, 100]}}


@pytest.fixture
def source(tmp_path, write_frames):
    return write_frames(tmp_path / "in", {f"{index:02d}": index for index in range(30)})


def shards(out):
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in out.glob("*.tar")}


def fail_at(frame, source, out, error=InputError):
    def render(self, rows, real=Renderer.__call__):
        if rows[0]["frame"] == frame:
            raise error("cannot be read")
        return real(self, rows)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(error):
        patch.setattr(Renderer, "__call__", render)
        make_dataset(source, RECIPE, out, workers=1)
    return shards(out)


@pytest.mark.parametrize("error", [InputError, OSError])
def test_after_a_bad_file_is_replaced_the_finished_shards_stay(source, tmp_path, write_frames, folder_bytes, error):
    finished = fail_at(13, source, tmp_path / "out", error)
    write_frames(source, {"13": 99})
    make_dataset(source, RECIPE, tmp_path / "out")
    assert len(finished) >= 3 and finished.items() <= shards(tmp_path / "out").items()
    fresh = make_dataset(source, RECIPE, tmp_path / "fresh")
    assert folder_bytes(tmp_path / "out") == folder_bytes(fresh.path)
    assert fresh.manifest["hazesynth_version"] == version("hazesynth")


def test_after_bad_files_are_removed_no_outdated_shard_is_left(source, tmp_path, folder_bytes):
    fail_at(29, source, tmp_path / "out")
    for path in source.glob("[12]*"):
        path.unlink()
    make_dataset(source, RECIPE, tmp_path / "out")
    assert folder_bytes(tmp_path / "out") == folder_bytes(make_dataset(source, RECIPE, tmp_path / "fresh").path)


def test_a_failed_build_is_not_given_up_to_another_command(source, tmp_path, write_frames):
    finished = fail_at(13, source, tmp_path / "out")
    for other, seed in (source, 1), (write_frames(tmp_path / "other", {"a": 1, "b": 2}), 0):
        with pytest.raises(OutputError, match="unfinished build from another"):
            make_dataset(other, RECIPE, tmp_path / "out", seed=seed)
    assert shards(tmp_path / "out") == finished


@pytest.mark.parametrize("name", ["00.npy", "29.npy"])
def test_a_source_that_changes_midway_is_noticed_even_with_its_old_date(source, tmp_path, folder_bytes, name):
    def change(stage, done, total):
        if (stage, done) == ("Writing", 2):
            before = (source / name).stat()
            (source / name).write_bytes((source / name).read_bytes()[:-400] + (source / name).read_bytes()[-800:-400])
            os.utime(source / name, ns=(before.st_atime_ns, before.st_mtime_ns))

    with pytest.raises(InputError, match=f"changed during the build.*{name}"):
        make_dataset(source, RECIPE, tmp_path / "out", workers=1, progress=change)
    with pytest.raises(DatasetError, match="unfinished"):
        open_dataset(tmp_path / "out")
    make_dataset(source, RECIPE, tmp_path / "out")
    assert folder_bytes(tmp_path / "out") == folder_bytes(make_dataset(source, RECIPE, tmp_path / "fresh").path)


def test_two_renderers_never_share_a_set(source, tmp_path, monkeypatch):
    finished = fail_at(13, source, tmp_path / "out")
    monkeypatch.setattr(writer, "renderer_id", lambda: "another")
    with pytest.raises(OutputError, match="unfinished build by another version"):
        make_dataset(source, RECIPE, tmp_path / "out")
    assert shards(tmp_path / "out") == finished and parts.renderer_id() != "another"
    with pytest.raises(OutputError, match="a worker has another version"):
        make_dataset(source, RECIPE, tmp_path / "new")
