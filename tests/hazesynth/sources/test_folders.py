import gzip
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from hazesynth import InputError, SourceOptions, fill_depth, open_source
from hazesynth.sources.depth_files import read_depth_file

IMAGE = np.random.default_rng(0).integers(0, 120, (12, 16, 3), np.uint8)
METRES = np.linspace(2, 48, 12 * 16, dtype=np.float32).reshape(12, 16)


def codes(values):
    return np.rint(values).astype(np.uint16)


def assert_metres(source):
    assert np.allclose(source.read(0).depth, METRES, rtol=2e-3)


@pytest.mark.parametrize(
    ("image", "depth", "stored", "options"),
    [
        ("rgb/a.JPG", "depth/a.png", codes(METRES * 1000), {"depth_unit": "mm"}),
        ("ночь 1.2_rgb.png", "Ночь 1.2_depth.npy", METRES[..., None] * 100, {"depth_unit": "cm"}),
        ("images/s/a.png", "depths/s/a.pfm", METRES, {"depth_unit": "m"}),
        ("a.jpg", "a.png", codes(METRES * 256), {"depth_unit": "kitti"}),
        ("image_01.png", "depth_01.tif", METRES * 5000, {"depth_unit": "m", "depth_divisor": 5000}),
        (
            "a.png",
            "disp/a.npy",
            50 / METRES,
            {"depth_unit": "disparity", "baseline": 0.5, "intrinsics": (100, 9, 8, 6)},
        ),
        ("a.png", "a.npy", 7 / METRES - 3, {"depth_unit": "inverse", "depth_range": (2, 48)}),
    ],
)
def test_pairs_by_name(put, tmp_path, image, depth, stored, options):
    put(tmp_path / image, IMAGE)
    put(tmp_path / depth, stored)
    source = open_source(tmp_path, SourceOptions(**options))
    assert source.names == [image]
    assert source.unit == ("assumed metres" if "depth_range" in options else "metres")
    assert_metres(source)


def test_depth_elsewhere_and_files_without_a_partner(put, tmp_path):
    for name in ("left/a.png", "left/b.png"):
        put(tmp_path / name, IMAGE)
    for name in ("z/a.npy", "z/c.npy"):
        put(tmp_path / name, METRES)
    source = open_source(tmp_path / "left", SourceOptions(depth_unit="m", depth_folder=str(tmp_path / "z")))
    assert_metres(source)
    assert source.notes == [
        "Left out images without depth: 1 (b.png).",
        "Left out depth files without an image: 1 (c.npy).",
    ]


def test_the_top_16_bit_code_is_no_measurement(put, tmp_path):
    stored = np.full(METRES.shape, 3000, np.uint16)
    stored[6, 6] = 65535
    put(tmp_path / "rgb/a.png", IMAGE)
    put(tmp_path / "depth/a.png", stored)
    assert np.allclose(open_source(tmp_path, SourceOptions(depth_unit="mm")).read(0).depth, 3)


def test_folders_are_groups(put, tmp_path):
    for name in ("train/drive1/left/1", "train/drive1/right/1", "val/drive2/left/1"):
        put(tmp_path / f"{name}.png", IMAGE)
        put(tmp_path / f"{name}.npy", METRES)
    assert open_source(tmp_path, SourceOptions(depth_unit="m")).groups == ["drive_1", "drive_1", "drive_2"]


@pytest.mark.parametrize(
    ("name", "stored", "options", "message"),
    [
        ("a.npy", METRES, {}, "--depth-unit"),
        ("a.npy", METRES, {"depth_unit": "disparity"}, "--baseline"),
        ("a.npy", METRES, {"depth_unit": "inverse"}, "--depth-range"),
        ("a.npy", METRES, {"depth_unit": "m", "baseline": 1}, "does not apply"),
        ("b.npy", METRES, {"depth_unit": "m"}, "no image has a depth file"),
        ("a.png", IMAGE, {"depth_unit": "m"}, "colour-mapped"),
        ("a.png", IMAGE[..., 0], {"depth_unit": "m"}, "8-bit"),
        ("a.npy", METRES[:6], {"depth_unit": "m"}, "the depth is 16×6 but the image is 16×12"),
        ("a.npy", METRES * 0, {"depth_unit": "m"}, "holds no depth"),
        ("a.npy", np.array([{}]), {"depth_unit": "m"}, "not a depth array"),
        ("a.pfm", "Pf\n4 4\n-1\nshort", {"depth_unit": "m"}, "damaged"),
    ],
)
def test_unusable_depth_is_refused(put, tmp_path, name, stored, options, message):
    put(tmp_path / "rgb/a.png", IMAGE)
    put(tmp_path / "depth" / name, stored)
    with pytest.raises(InputError, match=message):
        open_source(tmp_path, SourceOptions(**options)).read(0)


def test_only_a_folder_with_no_depth_at_all_is_told_to_estimate_it(put, tmp_path):
    put(tmp_path / "rgb/a.png", IMAGE)
    with pytest.raises(InputError, match="`hazesynth depth` estimates it"):
        open_source(tmp_path)
    put(tmp_path / "rgb/b.png", IMAGE)
    put(tmp_path / "depth/c.npy", METRES)
    with pytest.raises(InputError, match=r"no image has a depth file of its name.*--depth-pattern$"):
        open_source(tmp_path)


@pytest.mark.parametrize(
    ("name", "header", "gap", "sky"), [("Dmap-01.fdd", "% map\n", "\t", 1e6), ("LDep-01.fdd.gz", "", " ", 5e5)]
)
def test_frida(put, tmp_path, name, header, gap, sky):
    millimetres = METRES * 1000
    millimetres[0] = sky
    text = (header + "".join(gap.join(map(str, row)) + "\r\n" for row in millimetres)).encode()
    (tmp_path / name).write_bytes(gzip.compress(text) if name.endswith("gz") else text)
    put(tmp_path / "LIma-01.png", IMAGE)
    put(tmp_path / "U080-01.png", IMAGE)
    source = open_source(tmp_path)
    depth = source.read(0).depth
    assert len(source) == 1 and np.isinf(depth[0]).all() and np.allclose(depth[1:], METRES[1:])


def test_cityscapes(put, tmp_path):
    camera = {"extrinsic": {"baseline": 0.2}, "intrinsic": {"fx": 2000, "fy": 1990, "u0": 8, "v0": 6}}
    for city in ("aachen", "bonn"):
        frame, stored = f"train/{city}/{city}_000000_000019", codes(400 / METRES * 256 + 1)
        if city == "bonn":
            stored[5, 5:7] = 0, 1  # missing, and a disparity of zero
        put(tmp_path / f"leftImg8bit/{frame}_leftImg8bit.png", IMAGE)
        put(tmp_path / f"disparity/{frame}_disparity.png", stored)
        put(tmp_path / f"camera/{frame}_camera.json", json.dumps(camera))
    source = open_source(tmp_path)
    assert_metres(source)
    assert source.groups == ["aachen", "bonn"] and source.read(0).intrinsics == (2000, 1990, 8, 6)
    assert ((depth := source.read(1).depth[5, 5:7]) > 10).all() and (depth < 48).all()
    (tmp_path / f"camera/{frame}_camera.json").unlink()
    with pytest.raises(InputError, match=r"bonn_000000_000019_camera\.json"):
        open_source(tmp_path)


def test_kitti_drives(put, tmp_path):
    put(tmp_path / "2011_09_26/calib_cam_to_cam.txt", "S_02: 1 2\nP_rect_02: 700 0 8 44 0 710 6 0.2 0 0 1 0\nS_03: 1")
    for drive in ("2011_09_26_drive_0001_sync", "2011_09_26_drive_0002_sync"):
        put(tmp_path / f"2011_09_26/{drive}/image_02/data/0000000005.png", IMAGE)
        put(tmp_path / f"train/{drive}/proj_depth/groundtruth/image_02/0000000005.png", codes(METRES * 256))
        put(tmp_path / f"train/{drive}/proj_depth/velodyne_raw/image_02/0000000005.png", codes(METRES))
    source = open_source(tmp_path)
    assert_metres(source)
    assert source.groups == ["2011_09_26_drive_0001", "2011_09_26_drive_0002"]
    assert source.read(0).intrinsics == (700, 710, 8, 6)


def test_kitti_selection(put, tmp_path):
    name = "2011_09_26_drive_0002_sync_{}_0000000005_image_03"
    put(tmp_path / "image" / f"{name.format('image')}.png", IMAGE)
    put(tmp_path / "groundtruth_depth" / f"{name.format('groundtruth_depth')}.png", codes(METRES * 256))
    put(tmp_path / "intrinsics" / f"{name.format('image')}.txt", "700 0 8 0 710 6 0 0 1")
    source = open_source(tmp_path)
    assert_metres(source)
    assert source.read(0).intrinsics == (700, 710, 8, 6)


def test_sparse_depth_fills_to_the_truth_with_the_sky_far():
    frame = open_source("builtin:roads").read(0)
    sky = np.isinf(frame.depth)
    sparse = np.where(~sky & (np.random.default_rng(0).random(sky.shape) < 0.2), frame.depth, 0)
    filled = fill_depth(frame.image, sparse)
    assert np.array_equal(filled[sparse > 0], sparse[sparse > 0]) and filled.min() >= frame.depth.min()
    assert np.isinf(filled[sky]).mean() > 0.95 and np.isinf(filled[~sky]).mean() < 0.01
    assert np.percentile(np.abs(filled[~sky] / frame.depth[~sky] - 1).clip(max=9), 90) < 0.05


def test_real_kitti_frames(shared_data):
    source = open_source(shared_data / "kitti", SourceOptions(depth_unit="kitti"))
    for index in range(2):
        depth = source.read(index).depth
        assert np.isinf(depth[:40, 560:660]).mean() > 0.8  # open sky above the road
        assert depth[:100].min() > 8 and np.isfinite(depth[200:]).all()


def test_frida2s_repeated_view_is_one_group(shared_data):
    source = open_source(shared_data / "frida2")
    group_of = dict(zip(source.names, source.groups, strict=True))
    assert group_of["LIma-000061.png"] == group_of["LIma-000062.png"] and len(set(source.groups)) == 45


@given(
    arrays(np.float32, array_shapes(min_dims=2, max_dims=2), elements=st.floats(0, 2**20, width=32)),
    st.sampled_from(["%.3f", "%d", "%.7e"]),
    st.sampled_from([" ", "\t", "  "]),
    st.sampled_from(["\n", " \r\n", "\n\n"]),
)
def test_fdd_text_reads_as_numpy_reads_it(tmp_path_factory, table, spelling, gap, end):
    path = tmp_path_factory.getbasetemp() / "any.fdd"
    np.savetxt(path, table, spelling, gap, end, header="depth 1.0", comments="% ")
    assert np.array_equal(read_depth_file(path), np.loadtxt(path, np.float32, comments="%", ndmin=2))


@pytest.mark.parametrize(("name", "text"), [("a.fdd", "1 2\n3"), ("a.fdd", "1.2.3"), ("a.fdd", ""), ("a.fdd.gz", "1")])
def test_a_damaged_fdd_is_named(put, tmp_path, name, text):
    put(tmp_path / name, text)
    with pytest.raises(InputError, match=r"a\.fdd.*damaged"):
        read_depth_file(tmp_path / name)


@pytest.mark.parametrize("place", ["{}/depth.npy", "depth/{}.npy"])
def test_one_depth_map_serves_a_fixed_camera(open_tree, street, place):
    files = {f"{camera}/{frame:03}.png": street.image for camera in ("north", "south") for frame in range(3)}
    source = open_tree(
        files | {place.format("north"): street.solid, place.format("south"): street.solid * 2}, depth_unit="m"
    )
    assert [round(source.read(index).depth[0, 0]) for index in range(6)] == [30] * 3 + [60] * 3
    assert "fixed camera" in source.notes[0]
