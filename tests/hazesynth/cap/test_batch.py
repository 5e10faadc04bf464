import errno
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from hazesynth import OutputError, read_image
from hazesynth.cap import dehaze, dehaze_files, dehaze_with_maps


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pixels = np.random.default_rng(list(name.encode())).integers(100, 256, (10, 25, 3), np.uint8)
        Image.fromarray(pixels).save(folder / name)
    return [folder / name for name in names]


@pytest.mark.parametrize(
    "names",
    [
        {"x/ein Bild.v2.JPG": "ein Bild.v2.png", "y/霧.png": "霧.png"},
        {"x/a.jpg": "x/a.png", "y/a.jpg": "y/a.png", "y/b.jpg": "b.png"},
        {"x/a.jpg": "a.jpg.png", "x/a.png": "a.png.png"},
        {"x/a.jpg": "x/a.png", "y/A.jpg": "y/A.png"},
    ],
)
def test_each_input_gets_an_output_of_its_own(tmp_path, names):
    sources = write(tmp_path, *names)
    batch = dehaze_files([*sources, sources[0]], tmp_path / "out")
    assert batch.outputs == {tmp_path / source: tmp_path / "out" / name for source, name in names.items()}
    for source, output in batch.outputs.items():
        np.testing.assert_array_equal(read_image(output), dehaze(read_image(source)))


def test_subfolders_are_kept_and_results_among_them_are_no_inputs(tmp_path, folder_bytes):
    write(tmp_path, "a.png", "day 2/a.png")
    for _ in range(2):
        assert not dehaze_files(tmp_path, tmp_path / "out").failures
    assert set(folder_bytes(tmp_path / "out")) == {"a.png", "day 2/a.png"}


@pytest.mark.parametrize("out", ["photos", "link"])
def test_an_input_is_never_overwritten(tmp_path, folder_bytes, out):
    write(tmp_path / "photos", "a.jpg", "z.png")
    (tmp_path / "link").symlink_to(tmp_path / "photos")
    before = folder_bytes(tmp_path / "photos")
    with pytest.raises(OutputError, match="would overwrite the input"):
        dehaze_files(tmp_path / "photos", tmp_path / out, overwrite=True)
    assert folder_bytes(tmp_path / "photos") == before


def test_a_map_cannot_replace_another_output(tmp_path):
    with pytest.raises(OutputError, match="would be written there"):
        dehaze_files(write(tmp_path, "a.jpg", "a.transmission.jpg"), tmp_path / "out", maps=True)


def test_another_file_is_replaced_only_on_request(tmp_path):
    source, bystander = write(tmp_path, "a.jpg", "a.png")
    before = bystander.read_bytes()
    assert "exists and differs" in dehaze_files(source, tmp_path).failures[0]
    assert bystander.read_bytes() == before
    assert dehaze_files(source, tmp_path, overwrite=True).outputs == {source: bystander}
    assert bystander.read_bytes() != before


def test_a_link_in_the_way_is_refused_before_any_work(tmp_path):
    sources = write(tmp_path / "in", "a.png", "b.png")
    (tmp_path / "b.png").symlink_to("on-another-disk")
    with pytest.raises(OutputError, match="broken link"):
        dehaze_files(sources, tmp_path)
    assert not (tmp_path / "a.png").exists()


def test_maps_hold_what_was_used(tmp_path):
    (source,) = write(tmp_path, "a.png")
    dehaze_files(source, tmp_path / "out", maps=True)
    result = dehaze_with_maps(read_image(source))
    with Image.open(tmp_path / "out/a.depth.tif") as depth, Image.open(tmp_path / "out/a.transmission.png") as t:
        np.testing.assert_array_equal(depth, result.depth)
        np.testing.assert_allclose(np.asarray(t) / 65535, result.transmission, atol=1e-5)


def test_a_damaged_image_does_not_stop_the_rest(tmp_path, folder_bytes):
    cut = write(tmp_path / "in", "a.png", "b.png", "c.png")[1]
    cut.write_bytes(cut.read_bytes()[:200])
    (tmp_path / "in" / "d.png").symlink_to("gone")
    batch = dehaze_files(tmp_path / "in", tmp_path / "out")
    assert set(folder_bytes(tmp_path / "out")) == {"a.png", "c.png"}
    assert [Path(line.split(": ")[0]).name for line in batch.failures] == ["b.png", "d.png"]


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_fault_in_mid_write_leaves_whole_files_and_a_second_run_finishes(tmp_path, monkeypatch, folder_bytes, fault):
    sources = write(tmp_path / "in", "a.png", "b.png", "c.png")
    dehaze_files(sources, tmp_path / "whole")
    whole, write_bytes = folder_bytes(tmp_path / "whole"), Path.write_bytes

    def fail_after_the_first(path, content):
        if content == whole["a.png"]:
            return write_bytes(path, content)
        write_bytes(path, content[:50])
        raise fault

    with monkeypatch.context() as patch, pytest.raises(type(fault)):
        patch.setattr(Path, "write_bytes", fail_after_the_first)
        dehaze_files(sources, tmp_path / "out", workers=1)
    assert folder_bytes(tmp_path / "out") == {"a.png": whole["a.png"]}
    assert not dehaze_files(sources, tmp_path / "out").failures
    assert folder_bytes(tmp_path / "out") == whole
