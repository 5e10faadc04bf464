import math
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from hazesynth import InputError, import_photos
from hazesynth.ingest.labels import labels_from_table

METRES = [30, 50, 71.5, 150, 499, 800, 1210, 25000]
NAMES = [f"cam {index}.JPG" for index in range(8)]


def put_photos(folder, names):
    for index, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (25, 10), (index % 256, 9, 9)).save(folder / name)
    return folder


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return put_photos(tmp_path_factory.mktemp("photos"), NAMES)


def table(header="file,visibility_m", row="{name},{metres}", end="\n", comma=False):
    def number(value):
        return f"{value:g}".replace(".", "," if comma else ".")

    rows = [
        row.format(name=name, metres=number(metres), km=number(metres / 1000), i=i, half=i // 4)
        for i, (name, metres) in enumerate(zip(NAMES, METRES, strict=True))
    ]
    return end.join([header, *rows]) + end


def run(photos, tmp_path, text, **options):
    (tmp_path / "labels.csv").write_bytes(text.encode())
    notes = []
    return import_photos(photos, tmp_path / "set", labels=tmp_path / "labels.csv", note=notes.append, **options), notes


def by_name(dataset, column):
    return [row[column] for row in sorted(dataset.samples, key=lambda row: row["frame"])]


@pytest.mark.parametrize(
    "text",
    [
        table(),
        "\ufeff" + table("File ; Visibility (M)", " {name} ; {metres}", "\r\n\r\n", comma=True),
        "Fog at the mast, 2015\n,,\n" + table("id,MOR [km],Image", "{i},{km},{name}") + ",,\n",
        "sep=\t\n" + table("path\tvisibilityKm", "C:\\photos\\{name}\t{km}", comma=True),
        table("file,visibility", '"{name}","{metres} m"').lower(),
        table().replace(".JPG", ""),
    ],
)
def test_tables_as_people_save_them(photos, tmp_path, text):
    dataset, _ = run(photos, tmp_path, text)
    assert by_name(dataset, "visibility") == METRES and by_name(dataset, "level") == [1, 2, 2, 3, 4, 5, 6, 6]
    assert by_name(dataset, "beta")[0] == pytest.approx(2.9957 / 30, rel=1e-4)
    assert dataset.metric and dataset.levels.edges == (0, 50, 100, 200, 500, 1000, math.inf)
    row = dataset.samples[0]
    assert dataset.image_file(row) == ("hazy.jpg", (photos / row["name"]).read_bytes())


def test_what_is_left_out_is_counted_and_named(tmp_path):
    photos = put_photos(tmp_path / "photos", [*NAMES, "extra.png"])
    (photos / NAMES[3]).write_text("not a photo")
    text = table("file,visibility_m\ngone.jpg,90").replace(",50\n", ",\n").replace(",71.5", ",-999")
    dataset, notes = run(photos, tmp_path, text)
    assert len(dataset) == 5
    assert notes[:3] == [
        "Left out rows without a label: 2 (cam 1.JPG, cam 2.JPG).",
        "Left out labels without a file: 1 (gone.jpg).",
        "Left out photos without a row: 1 (extra.png).",
    ]
    assert "cam 3.JPG: not an image" in notes[3] and "not on other days or cameras" in notes[4]


@pytest.mark.parametrize(
    ("column", "cell", "way"),
    [
        ("Camera ID", "=mast{half}", "camera"),
        ("time_utc", "2015-10-0{half}T0{i}:00Z", "day"),
        ("date", "1{half}/10/2015 {i}:30 PM", "day"),
        ("timestamp", "1444{half}0000{i}", "day"),
        ("timestamp", "2015100{half}_0{i}00", "day"),
    ],
)
def test_split_by_camera_or_day(photos, tmp_path, column, cell, way):
    dataset, notes = run(photos, tmp_path, table(f"file,visibility_m,{column}", "{name},{metres}," + cell))
    splits = by_name(dataset, "split")
    assert splits in (["train"] * 4 + ["test"] * 4, ["test"] * 4 + ["train"] * 4)
    assert notes[-1].startswith(f"Split by {way}")


def test_one_day_in_another_time_zone_is_still_one_day(photos, tmp_path):
    text = table("file,visibility_m,time", "{name},{metres},2015-10-09T0{i}:00Z")
    dataset, _ = run(photos, tmp_path, text.replace("2015-10-09T00:00Z", "2015-10-08T19:00-05:00"))
    assert dataset.manifest["split"] == "blocks"


def test_own_edges_and_levels(photos, tmp_path):
    dataset, _ = run(
        photos, tmp_path, table("file,sight"), visibility_column="Sight", visibility_unit="m", edges=[0, 200]
    )
    assert by_name(dataset, "level") == [1, 1, 1, 1, 2, 2, 2, 2]
    (tmp_path / "b").mkdir()
    dataset, _ = run(photos, tmp_path / "b", table("file,level", "{name},{half}"), split="none")
    assert by_name(dataset, "level") == [1, 1, 1, 1, 2, 2, 2, 2] and not dataset.split("test")
    assert dataset.beta_unit is None and dataset.levels.beta_bounds() is None and dataset.samples[0]["beta"] is None


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (table("file,visibility"), {}, "--visibility-unit"),
        (table(), {"visibility_unit": "km"}, "disagree"),
        (table("file,visibility (miles)"), {}, "--visibility-unit"),
        (table(), {"visibility_column": "mor"}, "no column 'mor'"),
        (table("file,vis_m,mor_m", "{name},{metres},1"), {}, "may be 'vis_m' or 'mor_m'"),
        (table() + f"{NAMES[0]},31\n", {}, "line 10: cam 0.JPG already has another label"),
        (table(comma=True), {}, "line 4: has more cells than the header"),
        (table(row='{name},"1,20{i}"'), {}, "decimal or thousands"),
        (table(""), {}, "needs a header"),
        (table("file,level"), {}, "whole numbers"),
        ("a,b\n1,2\n", {}, "no column names any of the photos"),
    ],
)
def test_unclear_tables_are_refused(photos, tmp_path, text, options, message):
    with pytest.raises(InputError, match=message):
        run(photos, tmp_path, text, **options)


@given(st.lists(st.sampled_from([",", ";", "\n", '"', " ", "file", "vis_m", "level", "1", ".5", *NAMES[:2]])))
def test_any_table_gives_labels_or_a_named_error(photos, pieces):
    (path := photos / "fuzzed.csv").write_text("file,vis_m\n" * (len(pieces) % 2) + "".join(pieces))
    unset = dict.fromkeys(["visibility_column", "visibility_unit", "level_column", "group_column"])
    with suppress(InputError):
        labels = labels_from_table(photos, [photos / name for name in NAMES], path, note=str, **unset)
        assert all(path.name in NAMES[:2] and value >= 0 for path, value in labels.values.items())


def test_frosi_keeps_a_scene_on_one_side_at_every_distance(tmp_path):
    names = [f"Fog/{metres}/scene{index}.png" for metres in (50, 100, 400) for index in range(30)]
    dataset = import_photos(put_photos(tmp_path / "frosi", names), tmp_path / "set")
    assert {(row["level"], row["visibility"]) for row in dataset.samples} == {(1, 50), (2, 100), (3, 400)}
    train, test = ({row["name"].split("/")[2] for row in dataset.split(split)} for split in ("train", "test"))
    assert train.isdisjoint(test) and len(test) == 6 and dataset.manifest["split"] == "blocks"


def test_a_folder_a_level(tmp_path):
    names = [f"{level}/l{level}_{index}.png" for level, count in ((1, 10), (2, 40)) for index in range(count)]
    dataset = import_photos(put_photos(tmp_path / "photos", names), tmp_path / "set")
    assert np.bincount([row["level"] for row in dataset.split("test")]).tolist() == [0, 2, 8]
    assert dataset.beta_unit is None


def test_bare_distances_need_their_unit(tmp_path):
    photos = put_photos(tmp_path / "photos", [f"{place}/{km}/a.png" for place in "AB" for km in ("0.5", "20")])
    with pytest.raises(InputError, match="--visibility-unit"):
        import_photos(photos, tmp_path / "set")
    dataset = import_photos(photos, tmp_path / "set", visibility_unit="km")
    assert by_name(dataset, "visibility") == [500, 20_000] * 2 and by_name(dataset, "group") == list("AABB")


def test_a_real_weather_camera(shared_data, tmp_path, hazesynth_cli):
    folder = shared_data / "knmi-webcam"
    result = hazesynth_cli("import", folder, "--labels", folder / "labels.csv", "--out", tmp_path)
    assert "42 images" in result.stdout and "1 (Meetterrein_20151009_0010.jpg)" in result.stderr
