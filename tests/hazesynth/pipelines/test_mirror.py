import json
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image, JpegImagePlugin

from hazesynth import InputError, OutputError, add_fog, beta_for, open_source, read_image
from hazesynth.pipelines.mirror import fog_tree

METRES = {"source.depth_unit": "m"}


@pytest.fixture
def tree(write, scene):
    files = {"data.yaml": "names: [car]", ".gitignore": "*.cache"}
    for name in ("a/001", "a/002", "b/001"):
        files |= {f"images/{name}.png": scene.image, f"depth/{name}.npy": scene.metres, f"labels/{name}.txt": name}
    return write(files)


def test_the_tree_is_mirrored_with_the_right_fog(tree, scene, tmp_path, hazesynth_cli, folder_bytes):
    (tree / "labels" / "empty").mkdir()
    before, out = folder_bytes(tree), tmp_path / "out"
    result = hazesynth_cli.json("fog", tree, "--visibility", "50, 0.15km", "--out", out, "--depth-unit", "m")
    assert (result["images"], result["copied"], result["unit"]) == (3, 8, "metres")
    for metres in (50, 150):
        copy = folder_bytes(out / f"{metres}m")
        assert copy.keys() == before.keys() and (out / f"{metres}m/labels/empty").is_dir()
        assert {name for name in copy if copy[name] != before[name]} == {n for n in copy if n.startswith("images")}
        expected = add_fog(scene.image, scene.metres, beta_for(metres))
        assert np.array_equal(read_image(out / f"{metres}m/images/b/001.png"), expected)
    (out / "50m/labels/a/001.txt").write_text("edited")
    assert folder_bytes(tree) == before


def test_a_rerun_does_only_what_changed(tree, scene, tmp_path, write, folder_bytes):
    out = tmp_path / "out"
    fog_tree(tree, 50, out, settings=METRES)
    shutil.copytree(out, moved := tmp_path / "moved", copy_function=shutil.copyfile)
    assert fog_tree(tree, 50, moved, settings=METRES).resumed == 3
    write({"depth/a/001.npy": scene.metres / 2, "labels/a/001.txt": "new"})
    (tree / "images/a/002.png").unlink()
    assert fog_tree(tree, 50, out, settings=METRES).resumed == 1
    fog_tree(tree, 50, tmp_path / "fresh", settings=METRES)
    assert folder_bytes(out / "50m") == folder_bytes(tmp_path / "fresh/50m")


def test_forked_workers_write_the_same_tree_and_receipts(forking, write, scene, tmp_path, folder_bytes):
    images = {f"images/{index}.png": scene.image + index for index in range(24)}
    tree = write(images | {f"depth/{index}.npy": scene.metres for index in range(24)})
    for workers in (1, 4):
        fog_tree(tree, 50, tmp_path / str(workers), settings=METRES, workers=workers)
    assert folder_bytes(tmp_path / "4/50m") == folder_bytes(tmp_path / "1/50m")
    assert fog_tree(tree, 50, tmp_path / "4", settings=METRES).resumed == 24


def test_an_interrupted_run_resumes_to_the_same_bytes(tree, tmp_path, folder_bytes):
    def stop(stage, done, total):
        if done == 1:
            raise KeyboardInterrupt

    options = {"recipe": "highway", "settings": METRES}
    with pytest.raises(KeyboardInterrupt):
        fog_tree(tree, [50, 150], tmp_path / "out", workers=1, progress=stop, **options)
    with (tmp_path / "out/.hazesynth-fog/50m.jsonl").open("a") as book:
        book.write('["cut sh')
    assert fog_tree(tree, [50, 150], tmp_path / "out", **options).resumed >= 1
    fog_tree(tree, 150, tmp_path / "whole", **options)
    assert folder_bytes(tmp_path / "out/150m") == folder_bytes(tmp_path / "whole/150m")


def test_nothing_else_is_overwritten(tree, tmp_path, write, folder_bytes):
    mine = write({"50m/labels/a/001.txt": "mine"}, "mine")
    with pytest.raises(OutputError, match="did not write"):
        fog_tree(tree, 50, mine, settings=METRES)
    assert folder_bytes(mine / "50m") == {"labels/a/001.txt": b"mine"}
    out = tmp_path / "out"
    fog_tree(tree, 50, out, settings=METRES)
    with pytest.raises(OutputError, match="other settings"):
        fog_tree(tree, 50, out, settings=METRES | {"fog.airlight": 0.8})
    (out / "50m/labels/a/001.txt").write_text("a/00X")
    with pytest.raises(OutputError, match="edited"):
        fog_tree(tree, 50, out, settings=METRES)
    with pytest.raises(OutputError, match="mix with the source"):
        fog_tree(out / "50m", 50, out, settings=METRES)
    shutil.rmtree(out / "50m")
    assert fog_tree(tree, 50, out, settings=METRES | {"fog.airlight": 0.8}).images == 3


def test_trees_within_the_source_are_no_part_of_it(tree):
    first, again = (fog_tree(tree, 50, tree / "foggy", settings=METRES) for _ in range(2))
    assert (again.images, again.copied, again.without_depth) == (first.images, first.copied, [])


def test_photos_without_depth_are_named_and_annotations_copied(tree, scene, tmp_path, write):
    classes = np.repeat(np.arange(4, dtype=np.uint8), 12)[:, None] * np.ones((1, 64), np.uint8)
    photos = {"images/a/003.png": scene.image, "extra/normal/x.jpg": scene.image, "clip.mp4": "video"}
    drawn = {"classes/a/001.png": classes, "images/a/001_L.png": classes, "flow/a/001.png": scene.image}
    write(photos | drawn | {"train.txt": str(tree / "images/a/001.png")})
    notes = []
    done = fog_tree(tree, 50, tmp_path / "out", settings=METRES, note=notes.append)
    assert (
        set(done.without_depth)
        == set(photos)
        == {*json.loads((tmp_path / "out/50m.json").read_text())["without_depth"]}
    )
    assert not any((done.folders[50] / name).exists() for name in photos)
    assert all((done.folders[50] / name).read_bytes() == (tree / name).read_bytes() for name in drawn)
    assert any("full path" in line and "train.txt" in line for line in notes)
    fog_tree(tree, 50, tmp_path / "out", settings=METRES, keep_clear=True)
    assert all((done.folders[50] / name).exists() for name in photos)


def test_a_damaged_frame_is_named_and_the_rest_are_done(tree, tmp_path, hazesynth_cli):
    (tree / "images/a/002.png").write_text("damaged")
    message = hazesynth_cli.error("fog", tree, "--visibility", 50, "--out", tmp_path / "out", "--depth-unit", "m")
    assert "a/002.png: not an image" in message
    assert sorted(path.name for path in (tmp_path / "out/50m/images").rglob("*.png")) == ["001.png"] * 2


@pytest.mark.parametrize("airlight", [{"range": [0.5, 1]}, "estimated", "sky"])
def test_a_sequence_keeps_one_fog(write, scene, tmp_path, airlight):
    files = {}
    for drive in range(2):
        for frame in range(3):
            image = scene.image.copy()
            image[:12] -= 10 * frame + 40 * drive
            files |= {f"drive{drive}/{frame}.png": image, f"drive{drive}/{frame}.npy": scene.metres}
    settings = METRES | {"fog.airlight": airlight, "fog.patchiness": {"range": [0.2, 0.6]}}
    folder = fog_tree(write(files), 60, tmp_path / "out", settings=settings).folders[60]
    first, second = ([read_image(folder / f"drive{drive}/{frame}.png") for frame in range(3)] for drive in range(2))
    assert all(np.array_equal(frames[0], other) for frames in (first, second) for other in frames)
    assert not np.array_equal(first[0], second[0])


def test_a_flat_folder_is_one_sequence_whose_noise_still_moves(write, scene, tmp_path):
    files = {
        f"{n}{suffix}": array for n in range(30) for suffix, array in ((".png", scene.image), (".npy", scene.metres))
    }
    folder = fog_tree(write(files), 60, tmp_path / "out", recipe="highway", settings=METRES).folders[60]
    frames = np.array([read_image(path) for path in folder.glob("*.png")])
    assert np.ptp(frames.mean(axis=(1, 2, 3))) < 0.5 and not np.array_equal(frames[0], frames[1])


def fog_of_one(write, scene, tmp_path, name, save):
    folder = write({"depth/x.npy": scene.metres})
    save(folder / name)
    return folder / name, fog_tree(folder, 80, tmp_path / "out", settings=METRES).folders[80] / name


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["x.JPG", "x.png", "x.webp", "x.tif"])
def test_stored_orientation_is_kept(write, scene, tmp_path, name, orientation):
    exif, flip = Image.Exif(), Image.Transpose
    exif[274] = orientation
    turns = [flip.FLIP_LEFT_RIGHT, flip.ROTATE_180, flip.FLIP_TOP_BOTTOM, flip.TRANSPOSE, flip.ROTATE_90]
    turns += [flip.TRANSVERSE, flip.ROTATE_270]
    stored = Image.fromarray(scene.image)
    stored = stored.transpose(turns[orientation - 2]) if orientation > 1 else stored
    options = {"x.JPG": {"quality": 97, "subsampling": 0}, "x.webp": {"lossless": True}}.get(name, {})
    clear, foggy = fog_of_one(write, scene, tmp_path, name, lambda path: stored.save(path, exif=exif, **options))
    error = np.abs(read_image(foggy).astype(int) - add_fog(read_image(clear), scene.metres, beta_for(80)))
    assert error.mean() <= (2 if name == "x.JPG" else 0)
    with Image.open(clear) as before, Image.open(foggy) as after:
        assert (after.size, after.format) == (before.size, before.format)
        assert name == "x.tif" or after.getexif()[274] == orientation


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("options", [{"quality": 60}, {"quality": 93, "subsampling": 1}, {"qtables": "web_high"}])
def test_jpeg_keeps_its_tables_and_profile(write, scene, tmp_path, mode, options):
    picture = Image.fromarray(scene.image).convert(mode)
    paths = fog_of_one(write, scene, tmp_path, "x.jpg", lambda path: picture.save(path, icc_profile=b"abc", **options))
    with Image.open(paths[0]) as before, Image.open(paths[1]) as after:
        assert (after.mode, after.quantization, after.info["icc_profile"]) == (mode, before.quantization, b"abc")
        assert JpegImagePlugin.get_sampling(after) == JpegImagePlugin.get_sampling(before)


@pytest.mark.parametrize(
    ("name", "channels", "white"),
    [
        *[("x.png", channels, white) for channels in (1, 3, 4) for white in (255, 65535)],
        ("x.png", 3, 4095),
        ("x.tif", 3, 65535),
        ("x.pgm", 1, 65535),
        ("x.ppm", 3, 65535),
        ("x.bmp", 3, 255),
    ],
)
def test_channels_and_bit_depth_are_kept(write, scene, tmp_path, name, channels, white):
    stored = np.random.default_rng(1).integers(0, white, (48, 64, channels), np.uint8 if white == 255 else np.uint16)
    _, foggy = fog_of_one(write, scene, tmp_path, name, lambda path: cv2.imwrite(str(path), stored))
    result = np.atleast_3d(cv2.imread(str(foggy), cv2.IMREAD_UNCHANGED))
    transmission = np.exp(-beta_for(80) * scene.metres)[..., None]
    assert (result.shape, result.dtype) == (stored.shape, stored.dtype)
    assert np.abs(result[..., :3] - (stored[..., :3] * transmission + white * (1 - transmission))).max() < 1
    assert np.array_equal(result[..., 3:], stored[..., 3:])


def test_frames_without_files_become_pngs(nyu, tmp_path):
    folder = fog_tree(nyu.path, 20, tmp_path / "out").folders[20]
    assert sorted(path.stem for path in folder.rglob("*.png")) == sorted(open_source(nyu.path).names)


@pytest.mark.parametrize(
    ("visibility", "settings", "cause"),
    [
        (0, METRES, "visibility must be"),
        ("50", METRES, "numbers of metres"),
        (50, METRES | {"frames": 2}, "frames does not apply"),
        (50, {"source.depth_unit": "relative"}, "needs metres"),
        (400, {"source.depth_unit": "mm"}, "no fog"),
    ],
)
def test_bad_requests_write_nothing(tree, tmp_path, visibility, settings, cause):
    with pytest.raises(InputError, match=cause):
        fog_tree(tree, visibility, tmp_path / "out", settings=settings)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("text", ["1,000", "-5", "thick", "nan", ""])
def test_unclear_visibilities_are_refused(tree, tmp_path, hazesynth_cli, text):
    assert "such as 50,150,400" in hazesynth_cli.error("fog", tree, "--visibility", text, "--out", tmp_path / "out")


def test_outdoor_fog_does_not_follow_what_passes_the_camera(write, scene, tmp_path):
    dark = scene.image.copy()
    dark[30:] = 0
    folder = write({"0.png": scene.image, "0.npy": scene.metres, "1.png": dark, "1.npy": scene.metres})
    foggy = fog_tree(folder, 60, tmp_path / "out", recipe="outdoor", settings=METRES).folders[60]
    first, second = (read_image(foggy / f"{frame}.png") for frame in range(2))
    assert first.shape == scene.image.shape and first[:8].mean() == pytest.approx(second[:8].mean(), abs=1.5)
