import numpy as np
import pytest

from hazesynth import InputError, open_source

CAMERA = np.array([[350.0, 0, 160], [0, 350, 40], [0, 0, 1]])
AXES = np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]])  # the scanner's forward, left and up
PLACE = np.array([0, -0.08, -0.27])  # of the scanner, from the first camera
RECTIFY = np.array([[np.cos(0.05), 0, np.sin(0.05)], [0, 1, 0], [-np.sin(0.05), 0, np.cos(0.05)]])
SHIFTS = {2: 0.06, 3: -0.47}
DRIVE = "2011_09_26/2011_09_26_drive_0001_sync"


def line(label, matrix):
    return f"{label} {' '.join(map(str, np.ravel(matrix)))}\n"


def projections(label):
    return "".join(line(label.format(n), CAMERA @ np.c_[np.eye(3), [shift, 0, 0]]) for n, shift in SHIFTS.items())


POSE = RECTIFY.T @ np.c_[AXES, PLACE]
OBJECT = projections("P{}:") + line("R0_rect:", RECTIFY) + line("Tr_velo_to_cam:", POSE)
TRACKING = projections("P{}:") + line("R_rect", RECTIFY) + line("Tr_velo_cam", POSE)
ODOMETRY = projections("P{}:") + line("Tr:", RECTIFY @ POSE)
RAW = {
    "2011_09_26/calib_cam_to_cam.txt": projections("P_rect_0{}:") + line("R_rect_00:", RECTIFY),
    "2011_09_26/calib_velo_to_cam.txt": line("R:", POSE[:, :3]) + line("T:", POSE[:, 3]),
}
TREES = {
    "object": ("training/image_{}/000007.png", "training/velodyne/000007.bin", {"training/calib/000007.txt": OBJECT}),
    "side by side": (
        "data_object_image_{0}/training/image_{0}/000007.png",
        "data_object_velodyne/training/velodyne/000007.bin",
        {"data_object_calib/training/calib/000007.txt": OBJECT},
    ),
    "tracking": ("image_0{}/0003/000007.png", "velodyne/0003/000007.bin", {"calib/0003.txt": TRACKING}),
    "odometry": ("00/image_{}/000007.png", "00/velodyne/000007.bin", {"00/calib.txt": ODOMETRY}),
    "raw": (DRIVE + "/image_0{}/data/0000000007.png", f"{DRIVE}/velodyne_points/data/0000000007.bin", RAW),
}


def on_box(x, y):
    """A box's face, 2 m wide and 6 m away, before a wall at 15 m."""
    return (np.abs(x) < 1) & (y > 0)


def view_of(camera):
    rows, columns = np.mgrid[:96, :320]
    box = on_box((columns - 160) / 350 * 6 - SHIFTS[camera], (rows - 40.5) / 350 * 6)
    return np.where(box[..., None], np.uint8(40), np.uint8([120, 90, 70])), np.where(box, 6, 15)


def write_scan(path):
    across, down = np.meshgrid(np.arange(-0.6, 0.6, 0.003), np.arange(-0.12, 0.2, 0.007))
    rays = np.stack([across.ravel(), down.ravel(), np.ones(across.size)], axis=1)
    near, far = (PLACE + rays * (z - PLACE[2]) for z in (6, 15))
    points = (np.where(on_box(near[:, :1], near[:, 1:2]), near, far) - PLACE) @ AXES
    points = np.r_[points, -points, [[np.nan] * 3]]  # half lie behind
    path.parent.mkdir(parents=True)
    np.c_[points, np.ones(len(points))].astype("<f4").tofile(path)


@pytest.mark.parametrize("layout", TREES)
def test_scans_give_each_camera_its_depth(tmp_path, open_tree, layout):
    images, scan, calibration = TREES[layout]
    write_scan(tmp_path / scan)
    source = open_tree({images.format(camera): view_of(camera)[0] for camera in SHIFTS} | calibration)
    assert source.moments == [0, 0]
    for index, camera in enumerate(SHIFTS):
        frame, truth = source.read(index), view_of(camera)[1]
        wrong = np.abs(frame.depth - truth) > 0.01
        assert frame.intrinsics == (350, 350, 160, 40) and wrong.mean() < 0.03
        assert wrong[truth == 6].mean() < 0.005  # the wall that only the scanner sees does not show through


def test_a_drive_finds_the_calibration_above_it(tmp_path, open_tree):
    images, scan, calibration = TREES["raw"]
    write_scan(tmp_path / scan)
    open_tree({images.format(2): view_of(2)[0]} | calibration)
    assert open_source(tmp_path / DRIVE).read(0).depth[70, 160] == pytest.approx(6, abs=0.01)


def test_a_missing_calibration_or_cut_scan_is_named(tmp_path, open_tree):
    images, scan, calibration = TREES["object"]
    write_scan(tmp_path / scan)
    with pytest.raises(InputError, match=r"needs a calibration.*calib/000007\.txt"):
        open_tree({images.format(2): view_of(2)[0]})
    with pytest.raises(InputError, match="not a scan"):
        open_tree(calibration | {scan: "cut"}).read(0)
