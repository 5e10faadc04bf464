from datetime import date, datetime, timedelta

import numpy as np
import pytest
from PIL import Image

from hazesynth import InputError
from hazesynth.dataset.splits import side_named
from hazesynth.ingest.days import fog_days

NAMES = [f"f{index}.jpg" for index in range(8)]


@pytest.fixture(scope="module")
def photos(tmp_path_factory, put_photos):
    return put_photos(tmp_path_factory.mktemp("photos"), NAMES)


def table(names, title="note", cell=""):
    rows = (f"{name},{100 + i % 4 * 300},{cell.format(i=i, half=i // 4)}" for i, name in enumerate(names))
    return "\n".join([f"file,vis_m,{title}", *rows])


def sides_of(result, column="group"):
    return [{row[column] for row in result.dataset.split(split)} for split in ("train", "test")]


@pytest.mark.parametrize(
    ("title", "cell", "way"),
    [
        ("Camera ID", "=mast{half}", "camera"),
        ("time_utc", "2015-10-1{half}T0{i}:00Z", "day"),
        ("date", "1{half}/10/2015 {i}:30", "day"),
        ("taken", "2015:10:1{half} 0{i}:00:00", "day"),
        ("timestamp", "1444{half}0000{i}000000000", "day"),
        ("date,time", "1{half}.10.2015,0{i}.30", "day"),
        ("day", "{half}5", "day"),
    ],
)
def test_split_by_camera_or_day(photos, run, title, cell, way):
    result = run(photos, table(NAMES, title, cell))
    assert result.column("split") in (["train"] * 4 + ["test"] * 4, ["test"] * 4 + ["train"] * 4)
    assert f"Split by {way}" in result.notes and ("cameras that it never saw" in result.notes) == (way == "camera")


def test_one_day_in_another_time_zone_is_still_one_day(photos, run):
    text = table(NAMES, "time", "2015-10-09T0{i}:00Z").replace("2015-10-09T00:00Z", "2015-10-08T19:00-05:00")
    assert run(photos, text).dataset.manifest["split"] == "blocks"


def test_a_day_does_not_end_in_a_nights_fog():
    hours = [datetime(2020, 1, 1) + timedelta(hours=hour) for hour in range(72)]

    def lengths(foggy):
        days = fog_days(hours, [hour in foggy for hour in range(72)])
        return [days.count(date(2020, 1, day)) for day in (1, 2, 3)]

    assert lengths([3, 4, 30]) == [24, 24, 24]
    assert lengths([21, 22, 26, 32]) == [33, 15, 24]
    assert lengths(range(20, 58)) == [37, 21, 14]


def test_rare_fog_lies_on_both_sides(tmp_path, put_photos, run):
    names = [f"202001{day:02d}_{hour}00.jpg" for day in range(1, 11) for hour in (10, 11)]
    text = "file,vis_m\n" + "".join(f"{name},{150 if name[6:8] in ('03', '08') else 8000}\n" for name in names)
    put_photos(tmp_path, names)
    for seed in range(3):
        assert sides_of(run(tmp_path, text, seed=seed), "visibility") == [{150, 8000}] * 2


@pytest.mark.parametrize(
    "pattern", ["{0}/2015-10-1{1}/{2}.jpg", "2015/10/1{1}/{0}/{2}.jpg", "{0}_2015101{1}_0{2}00.jpg"]
)
def test_cameras_in_paths_come_before_days(tmp_path, put_photos, run, pattern):
    names = [pattern.format(camera, day, index) for camera in "AB" for day in (0, 1) for index in (7, 8)]
    result = run(put_photos(tmp_path, names), table(names))
    assert sorted(sides_of(result), key=min) == [{"A"}, {"B"}]
    by_day = run(tmp_path, table(names), split="day")
    assert sorted(sides_of(by_day), key=min) == [{"2015-10-10"}, {"2015-10-11"}]
    assert sides_of(by_day, "camera") == [{"A", "B"}] * 2


@pytest.mark.parametrize("folders", [("fog", "no_fog"), ("0-500m", "over 500 m"), ("May", "June")])
def test_folders_of_conditions_are_no_cameras(tmp_path, put_photos, run, folders):
    names = [f"{folder}/{folder}{index}.jpg" for folder in folders for index in range(4)]
    assert run(put_photos(tmp_path, names), table(names)).dataset.manifest["split"] == "blocks"
    with pytest.raises(InputError, match="needs photos of several cameras"):
        run(tmp_path, table(names), split="camera")


def test_a_renamed_camera_is_not_called_unseen(tmp_path, run):
    scene = np.random.default_rng(0).integers(0, 200, (36, 48, 3), np.uint8)
    for index, name in enumerate(NAMES):
        Image.fromarray(scene + index).save(tmp_path / name)
    notes = run(tmp_path, table(NAMES, "camera", "mast{half}")).notes
    assert "show the same view" in notes and "never saw" not in notes


def test_one_camera_in_batches_is_split_by_day(tmp_path, run):
    scene = np.random.default_rng(0).integers(0, 200, (36, 48, 3), np.uint8)
    names = [f"card{index // 4}/2020010{1 + index // 2}_1{index}00.png" for index in range(8)]
    for index, name in enumerate(names):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(scene + index).save(tmp_path / name)
    assert sorted(set(run(tmp_path, table(names)).column("group"))) == [f"2020-01-0{day}" for day in (1, 2, 3, 4)]


def test_the_users_own_split_is_kept(photos, tmp_path, put_photos, run):
    names = [f"{side}/{level}/{side}{level}.png" for side in ("test", "Train", "val") for level in (1, 2)]
    result = run(put_photos(tmp_path, names))
    assert result.column("split") == ["test"] * 2 + ["train"] * 4 and result.column("validation")[2:] == [
        None,
        None,
        1,
        1,
    ]
    text = table(NAMES, "camera,split", "{half},train").replace("100,0,train", "100,0,test")
    result = run(photos, text)
    assert result.column("split") == ["test"] + ["train"] * 7
    assert "cameras are in both training and the test" in result.notes and "never saw" not in result.notes


@pytest.mark.parametrize("pattern", ["{}2017", "data_{}", "{}ing set", "{}-images"])
def test_other_spellings_of_the_users_own_split(pattern, tmp_path, put_photos, run):
    names = [f"{pattern.format(side)}/{level}/{side}{level}.png" for side in ("test", "train") for level in (1, 2)]
    result = run(put_photos(tmp_path, names))
    assert result.column("split") == ["test", "test", "train", "train"]
    assert result.dataset.manifest["split"] == "given"


def test_an_ending_belongs_to_its_own_side():
    sides = {"Training": "train", "validation_set": "val", "valid": "val", "trainid": None, "testid": None}
    assert {name: side_named(name) for name in sides} == sides


def test_frosi_keeps_a_scene_on_one_side_at_every_distance(tmp_path, put_photos, run):
    result = run(put_photos(tmp_path, [f"Fog/{m}/scene{index}.png" for m in (50, 100, 400) for index in range(30)]))
    assert set(zip(result.column("level"), result.column("visibility"), strict=True)) == {(1, 50), (2, 100), (3, 400)}
    train, test = ({name.split("/")[2] for name in names} for names in sides_of(result, "name"))
    assert train.isdisjoint(test) and len(test) == 6 and result.dataset.manifest["split"] == "blocks"


def test_a_folder_a_level(tmp_path, put_photos, run):
    names = [f"{level}/l{level}_{index}.png" for level, count in ((1, 10), (2, 40)) for index in range(count)]
    dataset = run(put_photos(tmp_path, names)).dataset
    assert np.bincount([row["level"] for row in dataset.split("test")]).tolist() == [0, 2, 8]
    assert dataset.beta_unit is None


def test_bare_distances_need_their_unit(tmp_path, put_photos, run):
    put_photos(tmp_path, [f"{place}/{km}/a.png" for place in "AB" for km in ("0.5", "20")])
    with pytest.raises(InputError, match="--visibility-unit"):
        run(tmp_path)
    result = run(tmp_path, visibility_unit="km")
    assert result.column("visibility") == [500, 20_000] * 2 and result.column("group") == list("AABB")


@pytest.mark.parametrize(
    ("suffixes", "stored"), [(["png", "JPG", "webp", "jpeg"], "hazy.png"), (["JPG", "jpeg"], "hazy.jpg")]
)
def test_all_photos_have_one_name_in_the_shards_and_keep_their_bytes(suffixes, stored, tmp_path, put_photos, run):
    photos = put_photos(tmp_path / "a", [f"{level}/a.{suffix}" for level, suffix in enumerate(suffixes, 1)])
    dataset = run(photos, split="none").dataset
    for row in dataset.samples:
        path = photos / row["name"]
        assert dataset.sample_files(row) == {stored: path.read_bytes()}
        assert dataset.image_file(row)[0] == "hazy" + path.suffix.lower().replace("jpeg", "jpg")


def test_a_number_beside_a_distance_is_not_the_label(tmp_path, put_photos, run):
    result = run(put_photos(tmp_path / "a", ["50m/1/a.jfif", "200m/2/b.jpeg", "1km+/3/c.avif"]), split="none")
    assert result.column("visibility") == [1000, 50, 200] and result.column("bound") == [">", None, None]
    assert (
        sorted(result.dataset.image_file(row)[0] for row in result.dataset.samples) == ["hazy.avif"] + ["hazy.jpg"] * 2
    )
    with pytest.raises(InputError, match="the label may be 1 or 1"):
        run(put_photos(tmp_path / "b", [f"{a}/{b}/c.png" for a in (1, 2) for b in (1, 2)]))
