import numpy as np
import pytest

from hazesynth import InputError, SourceOptions, make_dataset, open_source
from hazesynth.sources.base import Frame, Source


@pytest.fixture
def open_pairs(open_tree, street):
    """Opens a tree of the street in millimetres, from each image's and depth file's name."""

    def open_names(names, **options):
        files = {image: street.image for image, _ in names} | {depth: street.mm for _, depth in names}
        return open_tree(files, **{"depth_unit": "mm"} | options)

    return open_names


def beside(*names):
    return [(f"{name}.jpg", f"{name}.png") for name in names]


def paired_names(source):
    return [tuple(path.relative_to(source.path).as_posix() for path in pair[:2]) for pair in source.pairs]


@pytest.mark.parametrize(
    ("image", "depth"),
    [
        ("rgb/100{}.033100.png", "depth/100{}.041900.png"),
        ("rgb/170000000{}033100000.png", "depth/170000000{}021900000.png"),
        ("rgb/{}.png", "depth/{}-some_model_512.png"),
        ("room{}/rgb_00000.jpg", "room{}/sync_depth_00000.png"),
        ("rgb/frame{}.jpg", "gt_depth/d_000{}.png"),
        ("depth_study/rgb/{}.png", "depth_study/depth/{}.png"),
        ("{}/camera.jpg", "{}/lidar.npy"),
    ],
)
def test_names_as_people_have_them(open_pairs, image, depth):
    names = [(image.format(number), depth.format(number)) for number in range(2)]
    assert paired_names(open_pairs(names)) == names


@pytest.mark.parametrize(
    ("image", "depth"),
    [
        ("rgb/100{}.0.png", "depth/100{}.4.png"),
        ("rgb/run1_{}.png", "depth/run2_{}.png"),
        ("left/{}.png", "depth_right/{}.png"),
    ],
)
def test_other_frames_depth_is_refused_by_name(open_pairs, image, depth):
    with pytest.raises(InputError, match=f"Images: 2 .{image.format(2)}.*Depth files: 2 .{depth.format(2)}"):
        open_pairs([(image.format(number), depth.format(number)) for number in (2, 3)])


def test_a_refusal_counts_files_that_cannot_be_read(open_tree, street):
    with pytest.raises(InputError, match=r"Depth files: none\. Other files: 1 \.exr"):
        open_tree({"rgb/0.png": street.image, "depth/0.exr": "?"})


@pytest.mark.parametrize(
    "patterns", [("x/*_a.JPG", "z/*.b.png"), ("x/{id}_*.jpg", "{id}.b.png"), ("x/*_a.jpg", "**/*.b.png")]
)
def test_patterns(open_pairs, patterns):
    names = [(f"{scene}/x/7_a.jpg", f"{scene}/z/7.b.png") for scene in "pq"]
    options = {"image_pattern": patterns[0], "depth_pattern": patterns[1]}
    if patterns[1].startswith("z"):
        assert paired_names(open_pairs(names, **options)) == names
    else:
        assert paired_names(open_pairs([("x/7_a.jpg", "depth/7.b.png")], **options)) == [("x/7_a.jpg", "depth/7.b.png")]


def test_an_array_wins_over_its_preview_and_a_dangling_link_stops_nothing(tmp_path, open_tree, street):
    (tmp_path / "gone.png").symlink_to(tmp_path / "nowhere")
    files = {"rgb/0.png": street.image, "depth/0.png": street.image, "depth/0.pfm": street.solid}
    assert paired_names(open_tree(files, depth_unit="m")) == [("rgb/0.png", "depth/0.pfm")]


def test_diode(open_tree, street):
    wrong, valid = street.solid.copy(), np.ones((48, 64), np.float32)
    wrong[14:24, 10:50], valid[14:24, 10:50] = 200, 0
    files = {}
    for place in "indoors/scene_0/scan_0", "indoors/scene_0/scan_1", "indoors/scene_1/scan_0", "outdoor/scene_2/scan_0":
        stem = f"val/{place}/frame"
        files |= {f"{stem}.png": street.image, f"{stem}_depth.npy": wrong[..., None], f"{stem}_depth_mask.npy": valid}
    source = open_tree(files)
    assert source.groups == ["indoors/scene_0", "indoors/scene_0", "indoors/scene_1", "outdoor/scene_2"]
    assert np.allclose(source.read(0).depth, street.solid) and not source.given_splits


def test_middlebury(open_tree, street):
    disparity = 200 / street.solid - 5
    disparity[20, 20] = np.inf
    calibration = "cam0=[1000 0 32; 0 1000 24; 0 0 1]\ncam1=[1000 0 37; 0 1000 24; 0 0 1]\ndoffs=5\nbaseline=200\n"
    files = {"calib.txt": calibration} | dict.fromkeys(("im0.png", "im1.png", "im1E.png"), street.image)
    files |= {"disp0.pfm": disparity, "disp1.pfm": disparity, "disp0-sd.pfm": disparity}
    scenes = "Jar-perfect", "Jar-imperfect", "Piano-perfect"
    source = open_tree({f"{scene}/{name}": content for scene in scenes for name, content in files.items()})
    assert source.groups == ["jar"] * 4 + ["piano_perfect"] * 2 and source.read(1).intrinsics.cx == 37
    assert np.allclose(source.read(0).depth, street.solid)
    with pytest.raises(InputError, match=r"calib\.txt: the line `baseline` must hold 1 number"):
        open_tree({"Piano-perfect/calib.txt": calibration.replace("=200", "=200,5")})


@pytest.mark.parametrize(
    ("images", "depths", "calibration", "label"),
    [("image_2", "disp_occ_0", "calib_cam_to_cam", "P_rect_0"), ("colored_0", "disp_noc", "calib", "P")],
)
def test_kitti_stereo(open_tree, street, images, depths, calibration, label):
    text = "".join(f"{label}{camera}: 700 0 32 {shift} 0 700 24 0 0 0 1 0\n" for camera, shift in ((2, 45), (3, -333)))
    files = {f"{images}/000000_1{moment}.png": street.image for moment in (0, 1)} | {f"{calibration}/000000.txt": text}
    files[f"{depths}/000000_10.png"] = np.rint(256 * 378 / street.solid).astype(np.uint16)
    source = open_tree({f"training/{name}": content for name, content in files.items()})
    assert len(source) == 1 and np.allclose(source.read(0).depth, street.solid, rtol=1e-3)


def test_kitti_unpacked_into_one_folder(tmp_path, put, street):
    root, depth = tmp_path / "velodyne and groundtruth", np.rint(street.solid * 256).astype(np.uint16)
    for split, drive in ("train", "2011_09_26_drive_0001_sync"), ("val", "2011_09_26_drive_0002_sync"):
        for camera in "image_02", "image_03":
            put(root / f"{split}/{drive}/{camera}/data/0000000005.png", street.image)
            put(root / f"{split}/{drive}/proj_depth/groundtruth/{camera}/0000000005.png", depth)
            put(root / f"{split}/{drive}/proj_depth/velodyne_raw/{camera}/0000000005.png", depth // 2)
    for kind, content in ("image", street.image), ("groundtruth_depth", depth), ("velodyne_raw", depth // 2):
        for number in 5, 6:
            put(root / f"val_selection_cropped/{kind}/{drive}_{kind}_{number:010d}_image_02.png", content)
    for source in open_source(root), open_source(tmp_path):
        assert source.given_splits == ["train"] * 2 + ["val"] * 3 and source.moments == [0, 0, 1, 1, 2]
        assert all(np.allclose(source.read(index).depth, street.solid, rtol=1e-3) for index in range(5))


@pytest.mark.parametrize(
    ("image", "depth"),
    [
        ("Scene0{}/{}/frames/rgb/Camera_0/rgb_00000.jpg", "Scene0{}/{}/frames/depth/Camera_0/depth_00000.png"),
        ("vkitti_1.3.1_rgb/000{}/{}/00000.png", "vkitti_1.3.1_depthgt/000{}/{}/00000.png"),
    ],
)
def test_virtual_kitti(open_tree, street, image, depth):
    views = [(scene, variation) for scene in (1, 2) for variation in ("clone", "15-deg-left", "fog", "rain")]
    centimetres = np.rint(street.metres * 100).clip(0, 65535).astype(np.uint16)
    source = open_tree({image.format(*v): street.image for v in views} | {depth.format(*v): centimetres for v in views})
    assert source.groups == ["scene_01"] * 2 + ["scene_02"] * 2 and source.moments == [0, 0, 1, 1]
    assert "not clear: 4" in source.notes[-1] and np.allclose(source.read(0).depth, street.metres, rtol=2e-3)


def test_sun_rgbd(open_tree, street):
    files = {"image/a.jpg": street.image, "depth/b.png": street.mm * 0, "intrinsics.txt": "500 0 32\n0 510 24\n0 0 1"}
    files["depth_bfx/b.png"] = street.mm << 3 | street.mm >> 13
    frames = "kv1/b3dodata/img_1", "kv1/b3dodata/img_2", "kv2/kinect2data/1"
    source = open_tree({f"{frame}/{name}": content for frame in frames for name, content in files.items()})
    assert len(set(source.groups)) == 2 and source.read(0).intrinsics == (500, 510, 32, 24)
    assert np.allclose(source.read(0).depth, street.solid, rtol=1e-3)


def test_cityscapes_loses_the_far_slabs_on_its_bonnet(open_tree, street):
    camera = '{"extrinsic": {"baseline": 0.2}, "intrinsic": {"fx": 500, "fy": 500, "u0": 32, "v0": 24}}'
    stored = np.rint(256 * 100 / street.solid + 1).astype(np.uint16)
    stored[43:, 10:50] = stored[30:, :4] = 65
    files = {}
    for frame in "train/bonn/bonn_000000_000019", "val/ulm/ulm_000000_000019":
        files |= {
            f"{frame}_leftImg8bit.png": street.image,
            f"{frame}_disparity.png": stored,
            f"{frame}_camera.json": camera,
        }
    source = open_tree(files)
    assert source.given_splits == ["train", "val"] and source.read(0).depth[30:].max() < 15


@pytest.mark.parametrize(
    "views",
    [
        ("left/{}", "right/{}"),
        ("image_02/{}", "image_03/{}"),
        ("cam_L/{}", "cam_R/{}"),
        ("{}_left", "{}_right"),
        ("sunny/{}", "night/{}"),
    ],
)
def test_two_pictures_of_one_view_stay_together(open_pairs, views):
    source = open_pairs(beside(*(view.format(number) for view in views for number in range(3))))
    assert source.in_blocks and source.moments == [0, 0, 1, 1, 2, 2]
    assert source.groups == [f"block-0{moment}" for moment in source.moments]


def test_the_users_splits_and_scenes(tmp_path, open_pairs):
    names = "Testing/day2/0", "train/day1/0", "train/train_station/0", "valid/day3/0"
    source = open_pairs(beside(*names))
    assert source.given_splits == ["test", "train", "train", "val"]
    assert source.groups == ["day_2", "day_1", "train_station", "day_3"]
    photos = open_source(tmp_path, need_depth=False)
    assert photos.given_splits[::2] == source.given_splits and len(set(photos.groups)) == 4


@pytest.mark.parametrize(
    ("options", "groups"),
    [
        ({"group_by": "folder"}, ["north/a", "north/b", "south/a"]),
        ({"group_by": 1}, ["north", "north", "south"]),
        ({"group_by": "blocks"}, ["block-00", "block-01", "block-02"]),
        ({"group_by": "{camera}_*"}, ["x", "y", "x"]),
        ({"exclude": "NORTH"}, ["south"]),
        ({"exclude": ["b", "s*"]}, ["north"]),
    ],
)
def test_options_set_and_exclude_groups(open_pairs, options, groups):
    source = open_pairs(beside("North/a/x_0", "North/b/y_0", "South/a/x_1"), **options)
    assert source.groups == groups and source.frame_files(len(source) - 1)[0].as_posix().endswith(source.names[-1])


@pytest.mark.parametrize(
    ("options", "message"),
    [({"exclude": "west"}, "the groups are 2 .a, b"), ({"exclude": "*"}, "no frame"), ({"group_by": "scene"}, "takes")],
)
def test_groups_that_cannot_be_had(open_pairs, options, message):
    with pytest.raises(InputError, match=message):
        open_pairs(beside("a/0", "b/0"), **options)


def test_ids_follow_content_and_not_names(tmp_path, put, street):
    for name, shade in ("one/cam/a", 0), ("one/x/b", 1), ("two/cam/a", 2), ("two/y/c", 1):
        put(tmp_path / f"{name}.png", street.image + shade)
        put(tmp_path / f"{name}.npy", street.solid)
    one, two = (open_source(tmp_path / name, SourceOptions(depth_unit="m")) for name in ("one", "two"))
    assert one.frame_id(1) == two.frame_id(1) != two.frame_id(0) and one.origin(0) != two.origin(0)


def test_a_source_of_ones_own(tmp_path, street):
    class Streets(Source):
        names = ("b/0", "b/1", "a/0", "a/1")
        dtype = float

        def read(self, index):
            depth = street.solid.astype(self.dtype)
            depth[20, 20] = 0
            return Frame(street.image + index, depth)

    source = open_source(Streets())
    assert source.groups == ["b", "b", "a", "a"] and np.allclose(source.read(3).depth, street.solid)
    assert len(make_dataset(Streets(), "frosi", tmp_path / "set", workers=1)) == 4 * 7
    Streets.dtype = np.uint16
    with pytest.raises(InputError, match="Streets: b/0: the depth must be floating-point metres"):
        open_source(Streets()).read(0)


@pytest.mark.parametrize(
    "names", [("left/{}.png", "right/{}.png", "depth/{}.png"), ("{}_left.png", "{}_right.png", "{}_depth.png")]
)
def test_depth_that_names_no_side_is_the_left_cameras(open_pairs, names):
    left, right, depth = ([name.format(number) for number in range(2)] for name in names)
    source = open_pairs(list(zip(left + right, depth * 2, strict=True)))
    assert paired_names(source) == list(zip(left, depth, strict=True))
