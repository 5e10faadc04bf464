import shutil
from pathlib import Path

import pytest
from PIL import Image

from hazesynth import audit_dataset, import_photos, make_dataset, open_dataset, subset_dataset
from hazesynth.dataset.identity import find_overlap, identities

FIXTURES = Path(__file__).parents[1] / "dataset"
RECIPE = {"source.depth_unit": "m", "fog.visibility": {"each": [50, 100]}}


@pytest.fixture
def build(tmp_path, write_frames):
    def make(name, scenes, folder=None, seed=0, **settings):
        source = write_frames(tmp_path / (folder or f"{name}-in"), scenes)
        return make_dataset(source, RECIPE | settings, tmp_path / name, seed=seed)

    return make


def flat(count, first=0):
    return {f"{index:03d}": first + index for index in range(count)}


def cameras(names, first=0):
    return {f"{name}/{n}": first + 10 * number + n for number, name in enumerate(names) for n in range(3)}


def seen(trained_on, other):
    """The names of the test frames, and of the other test groups, that a model of one set has met."""
    rows, known = other.split("test"), set().union(*identities(trained_on, trained_on.split("train")))
    return [sorted({rows[index]["name"] for index in found}) for found in find_overlap(other, rows, known)]


@pytest.mark.parametrize(("small", "large"), [(20, 40), (37, 40)])
def test_two_builds_of_a_growing_folder(build, tmp_path, small, large):
    early, late = build("early", flat(small), "in"), build("late", flat(large), "in", **{"split.test_fraction": 0.1})
    trained = {row["name"] for row in late.split("train")}
    assert seen(late, early)[0] == sorted({row["name"] for row in early.split("test")} & trained) != []
    merged = subset_dataset([early.path, late.path], tmp_path / "both")
    train, test = ([int(row["name"][:3]) for row in merged.split(side)] for side in ("train", "test"))
    assert min(test) - max(train) == 3 and merged.manifest["split"] == "blocks"
    assert not audit_dataset(merged).findings


def test_a_copy_with_other_names_is_known_and_an_unrelated_namesake_is_not(build, tmp_path):
    first = build("first", cameras("abc"))
    renamed = [
        build(f"renamed{seed}", cameras("xyz") | {"x/9": 500, "y/9": 501, "z/9": 502}, seed=seed) for seed in (2, 5)
    ]
    overlaps = [seen(first, other) for other in renamed]
    assert any(len(frames) == 3 and len(groups) == 1 for frames, groups in overlaps)
    merged = subset_dataset([first.path, *(other.path for other in renamed)], tmp_path / "copies")
    assert len(merged.split("test")) == 22 and not audit_dataset(merged).findings

    namesakes = [build(f"namesake{seed}", cameras("abc", first=100), seed=seed) for seed in (2, 5)]
    for number, other in enumerate(namesakes):
        notes = []
        merged = subset_dataset([first.path, other.path], tmp_path / str(number), note=notes.append)
        assert seen(first, other) == [[], []] and not notes and not audit_dataset(merged).findings
        again = subset_dataset(merged.path, tmp_path / f"again{number}", where=["level=1"])
        assert seen(again, again) == [[], []]


def test_a_users_own_test_folder_survives_a_merge(build, tmp_path):
    own = build("own", {"train/a": 0, "train/b": 1, "test/c": 2})
    merged = subset_dataset([build("flat", {"0": 2, "1": 7, "2": 8, "3": 9}).path, own.path], tmp_path / "both")
    tested = own.split("test")[0]["frame_id"]
    assert {row["split"] for row in merged.samples if row["frame_id"] == tested} == {"test"} and len(merged) == 12


def test_sets_of_both_formats_know_each_other(tmp_path):
    old, new = open_dataset(FIXTURES / "format-1-street"), open_dataset(FIXTURES / "format-2")
    assert seen(old, new) == [[], []]  # their sources differ, and only the pixels can tell
    merged = subset_dataset([old.path, new.path], tmp_path / "both")
    assert len({(row["name"], row["split"]) for row in merged.samples}) == 3
    moved = open_dataset(shutil.copytree(old.path, tmp_path / "moved"))
    cut = subset_dataset(moved.path, tmp_path / "cut", split="none")
    assert seen(cut, old)[0] == ["1.png"]


def test_real_and_synthetic_metric_sets_merge(build, tmp_path, write_frames):
    photos = write_frames(tmp_path / "photos", {f"{metres}m/{n}": metres + n for metres in (60, 300) for n in range(4)})
    real = import_photos(photos, tmp_path / "real", edges=[100, 200])
    merged = subset_dataset([real.path, build("made", flat(4)).path], tmp_path / "both")
    assert {(row["visibility"], row["level"]) for row in merged.samples} == {(50, 1), (60, 1), (100, 2), (300, 3)}


def test_jpegs_merged_with_renders_share_one_name_and_keep_their_bytes(build, tmp_path):
    for metres in 60, 300:
        (tmp_path / f"photos/{metres}m").mkdir(parents=True)
        Image.new("RGB", (32, 24), (metres // 2,) * 3).save(tmp_path / f"photos/{metres}m/a.jpg")
    real = import_photos(tmp_path / "photos", tmp_path / "real", split="none")
    merged = subset_dataset([real.path, build("made", flat(4)).path], tmp_path / "both")
    assert {name for row in merged.samples for name in merged.sample_files(row)} == {"hazy.png"}
    for row in (row for row in merged.samples if row["parent"] == 0):
        assert merged.image_file(row) == ("hazy.jpg", (tmp_path / "photos" / row["name"]).read_bytes())
    alone = subset_dataset(merged.path, tmp_path / "alone", where="name=*.jpg")
    assert [list(alone.sample_files(row)) for row in alone.samples] == [["hazy.jpg"]] * 2


def test_a_later_batch_from_the_same_cameras_is_known_by_its_pixels(tmp_path, write_frames):
    def batch(name, seed, first):
        photos = write_frames(tmp_path / name, {f"{c}{n}": first + ord(c) for c in "abc" for n in (1, 2)})
        for index, path in enumerate(photos.glob("*.png")):
            path.write_bytes(path.read_bytes() + f"{name}{index}".encode())  # the same view in other bytes
        lines = [f"{camera}{level}.png,{level},{camera}" for camera in "abc" for level in (1, 2)]
        (photos / "labels.csv").write_text("\n".join(["file,level,camera", *lines]))
        return import_photos(photos, tmp_path / f"{name}-set", labels=photos / "labels.csv", seed=seed)

    early, late, unrelated = batch("early", 0, 0), batch("late", 5, 0), batch("unrelated", 5, 100)
    assert early.split("test")[0]["group"] != late.split("test")[0]["group"]
    merged = subset_dataset([early.path, late.path, unrelated.path], tmp_path / "all")
    assert len({row["origin"] for row in merged.samples}) == 6 and not audit_dataset(merged).findings


def test_one_picture_in_every_camera_does_not_make_them_one(build, tmp_path):
    whole = build("whole", cameras("abc") | {f"{name}/offline": 99 for name in "abc"}, **{"split.by": "none"})
    cut = subset_dataset(whole.path, tmp_path / "cut", split="group")
    assert len(cut.split("test")) == 6 and not audit_dataset(cut).findings
