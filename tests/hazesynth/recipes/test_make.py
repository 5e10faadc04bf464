import pickle

import numpy as np
import pytest
from PIL import Image

from hazesynth import InputError, RandomFog, make_dataset, open_dataset, open_source
from hazesynth.fog.single import transmission_used
from hazesynth.recipes.loading import BUILTIN


def test_indf_pixels_and_truth(small_indf, nyu):
    for row in small_indf.samples:
        clear, metres = nyu.images[row["frame"]], nyu.depths[row["frame"]].astype(float)
        t = np.exp(-row["beta"] * metres / metres.max())[..., None]
        assert np.abs(small_indf.image(row) - (clear * t + 255 * (1 - t))).max() < 0.501
        assert np.array_equal(small_indf.clear(row), clear) and row["depth_scale_m"] == metres.max()
        assert np.abs(small_indf.depth(row) * row["depth_scale_m"] - metres).max() < 1e-4
    assert sum(shard["count"] for shard in small_indf.manifest["shards"] if "truth" in shard["name"]) == 40
    assert not small_indf.metric and small_indf.plain_fog and small_indf.levels.beta_bounds()[0] == (4, 4.5)


@pytest.mark.parametrize(
    ("settings", "counts"),
    [({}, (197, 36)), ({"images": 90}, (90, 18)), ({"images": 90, "split.test_per_level": 1}, (90, 9))],
)
def test_a_small_source_scales_the_counts_that_were_not_asked_for(nyu, tmp_path, settings, counts):
    notes = []
    dataset = make_dataset(nyu.path, "indf", tmp_path, settings=settings, note=notes.append)
    assert (len(dataset), len(dataset.split("test"))) == counts
    assert "only 40 frames" in notes[0]


def test_a_fixed_depth_scale(nyu, tmp_path):
    dataset = make_dataset(nyu.path, "indf", tmp_path, settings={"depth.scale": 10, "truth": True})
    row = dataset.samples[0]
    assert (row["depth_scale_m"], dataset.beta_unit) == (10, "per 10 metres")
    assert np.allclose(dataset.depth(row), nyu.depths[row["frame"]] / 10, atol=1e-4)


def test_equidistributed_depth_is_flat_and_in_order(nyu, tmp_path):
    dataset = make_dataset(nyu.path, "indf", tmp_path, settings={"depth.map": "equidistributed", "truth": True})
    row = dataset.samples[0]
    depth, measured = dataset.depth(row).ravel(), nyu.depths[row["frame"]].ravel()
    assert np.ptp(np.histogram(depth, 254, (0, 1))[0]) <= 1
    assert (np.diff(depth[np.lexsort((depth, measured))]) >= 0).all()


@pytest.mark.parametrize("name", sorted(BUILTIN))
def test_each_builtin_recipe_builds_and_its_manifest_rebuilds_it(tmp_path, folder_bytes, nyu, name):
    source = "builtin:roads" if name in ("highway", "hazerd", "outdoor") else nyu.path
    settings = {"frames": 2} | ({"images": 27} if name == "indf" else {})
    dataset = make_dataset(source, name, tmp_path / "a", settings=settings, seed=5)
    each = {"exfrida": 36, "frosi": 7, "highway": 12, "dcpdn": 8, "reside-ots": 35, "hazerd": 5, "cap": 1, "indf": 13.5}
    each |= {"outdoor": 18, "outdoor-clear": 6}
    assert len(dataset) == 2 * each[name]
    make_dataset(source, tmp_path / "a" / "manifest.json", tmp_path / "b")
    assert folder_bytes(tmp_path / "a") == folder_bytes(tmp_path / "b")


def test_a_row_and_the_truth_give_back_the_transmission(tmp_path):
    fog = {"visibility": 90, "airlight": "sky", "patchiness": 0.5, "layer_height": 20, "along_ray": True}
    dataset = make_dataset("builtin:roads", {"frames": 2, "truth": True, "fog": fog | {"edge_aware": True}}, tmp_path)
    for row in dataset.samples:
        clear, depth = dataset.clear(row), dataset.depth(row)
        t, airlight = transmission_used(row, depth, clear)[..., None], [255 * row[f"airlight_{c}"] for c in "rgb"]
        assert np.abs(dataset.image(row) - (clear * t + airlight * (1 - t))).max() < 1
        assert np.array_equal(np.isinf(depth), np.isinf(open_source("builtin:roads").read(row["frame"]).depth))
    assert dataset.metric and not dataset.plain_fog and dataset.levels is None


@pytest.fixture
def photos(tmp_path):
    folder, rng = tmp_path / "my photos.v2", np.random.default_rng(0)
    (folder / "夜").mkdir(parents=True)
    kinds = {"a.JPG": ("RGB", 200, 300), "夜/a.png": ("RGBA", 10, 25), "b.jpeg": ("CMYK", 30, 20), "c.png": ("L", 1, 1)}
    for name, (mode, *size) in kinds.items():
        Image.fromarray(rng.integers(0, 256, (*size, 3), np.uint8)).convert(mode).save(folder / name)
    (folder / "cut.jpg").write_bytes((folder / "a.JPG").read_bytes()[:3000])
    (folder / "Thumbs.db").write_text("stray")
    return folder


@pytest.mark.parametrize(("sampler", "spread"), [("enhanced", (0, 1)), ("plain", (2, 40)), ("uniform", (41, 999))])
def test_cap(photos, tmp_path, hazesynth_cli, sampler, spread):
    result = hazesynth_cli("make-cap", photos, "--out", tmp_path / "cap", "--sampler", sampler)
    assert "cut.jpg: a damaged image" in result.stderr
    dataset = make_dataset(photos, "cap", tmp_path / "cap", settings={"depth.sampler": sampler})
    assert [row["name"] for row in dataset.samples] == ["a.JPG", "b.jpeg", "c.png", "夜/a.png"]
    for row in dataset.samples:
        depth, clear = dataset.depth(row), np.asarray(Image.open(photos / row["name"]).convert("RGB"))
        t = np.exp(-depth.astype(float))[..., None]
        assert 0 < depth.min() <= depth.max() < 1 and 0.85 <= row["airlight"] <= 1
        assert np.abs(dataset.image(row) - (clear * t + 255 * row["airlight"] * (1 - t))).max() < 0.501
    codes = np.rint(dataset.depth(dataset.samples[0]) * 65535.0)
    assert spread[0] <= np.ptp(np.histogram(codes, 254, (0, 65535))[0]) <= spread[1]


def test_a_cut_image_among_good_ones_is_refused_before_any_rendering(tmp_path, nyu):
    for index in range(40):
        Image.fromarray(nyu.images[index]).save(tmp_path / f"{index}.png")
        np.save(tmp_path / f"{index}.npy", nyu.depths[index])
    (tmp_path / "37.png").write_bytes((tmp_path / "37.png").read_bytes()[:999])
    stages, settings = set(), {"source.depth_unit": "m"}
    with pytest.raises(InputError, match=r"37\.png: a damaged image"):
        make_dataset(tmp_path, "frosi", tmp_path / "out", settings=settings, progress=lambda s, *_: stages.add(s))
    assert stages == {"Planning", "Checking"}


@pytest.mark.parametrize("size", [(1, 1), (10, 25)])
@pytest.mark.parametrize("recipe", ["highway", "dcpdn"])
def test_tiny_frames_of_constant_depth(tmp_path, size, recipe):
    for name in "ab":
        Image.new("RGB", size).save(tmp_path / f"{name}.png")
        np.save(tmp_path / f"{name}.npy", np.full(size[::-1], 5.0))
    dataset = make_dataset(tmp_path, recipe, tmp_path / "out", settings={"source.depth_unit": "m", "truth": True})
    row = dataset.samples[0]
    assert dataset.image(row).shape[:2] == size[::-1] and np.allclose(dataset.depth(row) * row["depth_scale_m"], 5)


def test_random_fog_matches_its_labels_and_differs_between_copies():
    frame, fog = open_source("builtin:roads").read(0), RandomFog("frosi")
    hazy, labels = fog(frame.image, frame.depth, 0)
    t = np.exp(-2.9957 / labels["visibility"] * frame.depth)[..., None]
    assert np.abs(hazy - (frame.image * t + 255 * (1 - t))).max() < 0.51
    assert labels["level"] == [50, 100, 150, 200, 250, 300, 400].index(labels["visibility"]) + 1
    copies = [pickle.loads(pickle.dumps(fog)) for _ in range(2)]
    assert len({copy(frame.image, frame.depth)[1]["seed"] for copy in copies}) == 2


def test_preview_draws_a_ladder_and_builds_nothing(tmp_path, hazesynth_cli, nyu):
    arguments = ["--recipe", "indf", "--out", tmp_path / "set", "--preview", tmp_path / "ladder.png"]
    columns = hazesynth_cli.json("make", nyu.path, *arguments)["columns"]
    assert columns[:2] == ["clear", "level 9: beta 0.25"] and [path.name for path in tmp_path.iterdir()] == [
        "ladder.png"
    ]
    brightness = [part.mean() for part in np.array_split(np.asarray(Image.open(tmp_path / "ladder.png")), 10, axis=1)]
    assert brightness == sorted(brightness)


@pytest.mark.parametrize("recipe", ["frosi", "highway", "reside-ots"])
def test_depth_is_reported_and_a_wrong_unit_is_refused_either_way(tmp_path, write_frames, recipe):
    source, notes = write_frames(tmp_path / "in", {"a": 0, "b": 1}, metres=(400, 4000)), []
    make_dataset(source, recipe, tmp_path / "out", settings={"source.depth_unit": "cm"}, note=notes.append)
    assert "Depth: median 22.5 m, from 4 to 40 m." in notes
    with pytest.raises(InputError, match=r"would be blank.*from 400 to 4000 m.*--depth-unit"):
        make_dataset(source, recipe, tmp_path / "far", settings={"source.depth_unit": "m"})
    with pytest.raises(InputError, match=r"no fog.*from 0.04 to 0.4 m.*--depth-unit"):
        make_dataset(
            source, recipe, tmp_path / "near", settings={"source.depth_unit": "mm", "source.depth_divisor": 10}
        )


def test_a_sources_own_folders_are_its_split(tmp_path, write_frames, hazesynth_cli):
    sides = ["train"] * 3 + ["val"] + ["test"] * 6
    source = write_frames(tmp_path / "in", {f"{side}/{index}": index for index, side in enumerate(sides)})
    made = hazesynth_cli.json("make", source, "--recipe", "frosi", "--depth-unit", "m", "--out", tmp_path / "out")
    rows = open_dataset(tmp_path / "out").samples
    found = {(row["name"].split("/")[0], row["split"], row["validation"]) for row in rows}
    assert found == {("train", "train", None), ("val", "train", 1), ("test", "test", None)} and len(rows) == 70
    assert list(made["group_names"]) == ["train", "val", "test"]


def test_random_fog_refuses_a_depth_files_codes():
    image, metres, fog = np.zeros((8, 8, 3), np.uint8), np.arange(74, 10, -1).reshape(8, 8), RandomFog("frosi")
    for codes in metres.astype(np.uint8), metres.astype(np.uint16), metres * 100, metres * np.float32(1000):
        with pytest.raises(InputError, match="looks like a file's codes"):
            fog(image, codes)
    assert np.array_equal(fog(image, metres, 0)[0], fog(image, metres.astype(float), 0)[0])


def test_a_depth_png_of_small_codes_is_not_taken_for_a_dark_photo(tmp_path):
    for folder, pixels in ("rgb", np.zeros((9, 9, 3), np.uint8)), ("depth", np.full((9, 9), 900, np.uint16)):
        (tmp_path / folder).mkdir()
        Image.fromarray(pixels).save(tmp_path / folder / "a.png")
    dataset = make_dataset(
        tmp_path, "frosi", tmp_path / "out", settings={"source.depth_unit": "cm", "split.by": "none"}
    )
    assert dataset.samples[0]["median_depth"] == pytest.approx(9)
