from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest
import scipy.io

from hazesynth import InputError, SourceOptions, make_dataset, open_source


def assert_same_frames(path, nyu):
    source = open_source(path)
    assert source.groups[:4] == ["room_0000"] * 3 + ["room_0001"]
    for index in (0, 39):
        frame = source.read(index)
        assert np.array_equal(frame.image, nyu.images[index]) and np.array_equal(frame.depth, nyu.depths[index])
        assert np.isin(source.sample_depth(index), frame.depth).all()


@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"chunks": (64, 1)},
        {"chunks": None, "compression": "gzip"},
        {"chunks": None, "compression": None},
        {"compression": "lzf"},
        {"compression": "gzip", "shuffle": True},
        {"compression": "gzip", "fletcher32": True},
    ],
)
def test_any_chunks_and_filters_give_the_same_frames(tmp_path, write_nyu, nyu, layout):
    write_nyu(tmp_path / "other.mat", **layout)
    assert_same_frames(tmp_path / "other.mat", nyu)


def test_many_threads_read_one_file(nyu):
    frames, source = [*range(len(nyu.images))] * 20, open_source(nyu.path)
    with ThreadPoolExecutor(8) as threads:
        assert np.array_equal([frame.image for frame in threads.map(source.read, frames)], nyu.images[frames])


def test_a_file_saved_again_by_scipy(tmp_path, nyu):
    with h5py.File(nyu.path) as mat:
        variables = {name: mat[name][()].T for name in ("images", "depths")}
    scenes = np.array(open_source(nyu.path).groups, object)[:, None]
    scipy.io.savemat(tmp_path / "old.mat", variables | {"scenes": scenes})
    assert_same_frames(tmp_path / "old.mat", nyu)
    scipy.io.savemat(tmp_path / "roomless.mat", variables)
    with pytest.raises(InputError, match="rooms cannot be kept apart"):
        make_dataset(tmp_path / "roomless.mat", "indf", tmp_path / "out")


def test_the_official_crop(tmp_path, write_nyu):
    images, _ = write_nyu(tmp_path / "full.mat", 1, scale=1, chunks=(42, 33))
    assert np.array_equal(open_source(tmp_path / "full.mat").read(0).image, images[0, 44:471, 40:601])


def test_raw_depth_has_its_holes_filled(nyu):
    depth = open_source(nyu.path, SourceOptions(raw_depth=True)).read(0).depth
    assert 0.6 < (depth == nyu.depths[0]).mean() < 0.8
    assert np.abs(depth / nyu.depths[0] - 1).mean() < 0.1


@pytest.mark.parametrize("value", [np.nan, 0, -1])
def test_bad_depths_are_holes_and_a_frame_of_them_is_named(tmp_path, write_nyu, value):
    def edit(images, depths):
        depths[0], depths[1] = 3, value
        depths[0, 20:25, 20:25] = value

    write_nyu(tmp_path / "holes.mat", 2, edit=edit)
    source = open_source(tmp_path / "holes.mat")
    assert np.allclose(source.read(0).depth, 3)
    with pytest.raises(InputError, match="frame 1: holds no depth"):
        source.read(1)


def test_wrong_files_are_named(tmp_path, nyu):
    scipy.io.savemat(tmp_path / "splits.mat", {"trainNdxs": [1], "testNdxs": [2]})
    scipy.io.savemat(tmp_path / "sizes.mat", {"images": np.zeros((4, 4, 3, 2), "u1"), "depths": np.ones((4, 5, 2))})
    contents = {
        "cut short": nyu.path.read_bytes()[:50_000],
        "web page": b"<!DOCTYPE html><title>404</title>",
        "not a MATLAB file": b"",
        "has no `images`": (tmp_path / "splits.mat").read_bytes(),
        "cut short or damaged": (tmp_path / "sizes.mat").read_bytes()[:200],
        "that fit `images`": (tmp_path / "sizes.mat").read_bytes(),
    }
    for message, content in contents.items():
        (tmp_path / "x.mat").write_bytes(content)
        with pytest.raises(InputError, match=f"x.mat: .*{message}"):
            open_source(tmp_path / "x.mat")


def test_a_damaged_chunk_names_its_frame(tmp_path, write_nyu):
    write_nyu(path := tmp_path / "x.mat", 3)
    with h5py.File(path, "r+") as mat:
        mat["images"].id.write_direct_chunk((2, 0, 7, 0), b"not deflate")
    with pytest.raises(InputError, match="frame 2 cannot be read"):
        open_source(path).read(2)


def test_files_that_matlab_wrote_are_refused(shared_data):
    paths = [*(shared_data / "matlab-v7.3").glob("*.mat"), shared_data / "nyu" / "splits.mat"]
    assert len(paths) == 6
    for path in paths:
        with pytest.raises(InputError, match="has no `images`"):
            open_source(path)


def test_a_frames_id_does_not_depend_on_the_files_chunks(tmp_path, write_nyu):
    ids = []
    for chunks in (42, 33), (40, 33):
        write_nyu(tmp_path / f"{chunks[0]}.mat", 2, scale=1, chunks=chunks)
        source = open_source(tmp_path / f"{chunks[0]}.mat")
        ids.append([source.frame_id(0), source.frame_id(1)])
    assert ids[0] == ids[1] and ids[0][0] != ids[0][1]
