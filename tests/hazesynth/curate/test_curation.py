import json
from collections import Counter
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

import hazesynth
from hazesynth import InputError, OutputError, audit_dataset, export_dataset, make_dataset, subset_dataset
from hazesynth.imaging.signatures import Signature, find_twins

ROOMS = {"frames": 40, "images": 135, "split.test_per_level": 3}


@pytest.fixture(scope="module")
def by_room(tmp_path_factory):
    return make_dataset("builtin:rooms", "indf", tmp_path_factory.mktemp("by_room"), settings=ROOMS)


@pytest.fixture(scope="module")
def leaky(tmp_path_factory):
    return make_dataset(
        "builtin:rooms", "indf", tmp_path_factory.mktemp("leaky"), settings=ROOMS | {"split.by": "image"}
    )


def kinds(dataset):
    return {finding.kind: finding for finding in audit_dataset(dataset).findings}


def test_audit_passes_a_split_by_room_and_flags_one_by_image(by_room, leaky, hazesynth_cli):
    assert hazesynth_cli.json("audit", by_room.path) == {"ok": True, "findings": [], "skipped": []}
    assert hazesynth_cli("audit", leaky.path).exit_code == 1
    found, trained = kinds(leaky), {row["frame"] for row in leaky.split("train")}
    assert set(found) == {"group_leak", "duplicate_scene"}
    assert found["duplicate_scene"].keys == [row["key"] for row in leaky.split("test") if row["frame"] in trained]


def test_a_scene_under_another_name_fog_size_and_format_is_found_and_dropped(tmp_path):
    rooms, lines = hazesynth.open_source("builtin:rooms"), ["file,level,camera"]
    scenes = {"a": [0, 8, 16, 24], "b": [0, 40, 48, 56]}
    for camera, frames in scenes.items():
        for level, index in enumerate(frames, 1):
            frame = rooms.read(index)
            fog = (0.05, 1) if camera == "a" else (0.5, 0.8)
            picture = Image.fromarray(hazesynth.add_fog(frame.image, frame.depth + 99 * (index == 56), *fog))
            name = f"{camera}{level}.{'png' if camera == 'a' else 'jpg'}"
            picture.resize((320, 240) if camera == "a" else (240, 180)).save(tmp_path / name)
            lines.append(f"{name},{level},{camera}")
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    dataset = hazesynth.import_photos(tmp_path, tmp_path / "set", labels=tmp_path / "labels.csv")
    name_of = {row["key"]: row["name"] for row in dataset.samples}
    found = {kind: [name_of[key][1] for key in finding.keys] for kind, finding in kinds(dataset).items()}
    assert found == {"duplicate_scene": ["1"], "blank": ["4"]}
    cleaned = subset_dataset(dataset.path, tmp_path / "clean", drop_findings=True)
    assert len(cleaned) == 6 and not kinds(cleaned)


def test_twins_are_found_among_many():
    rng = np.random.default_rng(0)
    bits, visible = rng.random((20_000, 1728)) < 0.5, np.full(27, 2**64 - 1, np.uint64)
    noisy = bits[:200] ^ (rng.random((200, 1728)) < 0.15)
    among, signatures = (
        [Signature(False, np.stack([row.view(np.uint64), visible]), None) for row in np.packbits(b, axis=1)]
        for b in (bits, noisy)
    )
    assert (find_twins(signatures, among) == np.arange(200)).mean() > 0.98
    assert (find_twins(signatures, among[200:]) == -1).all()


def test_imbalance_and_a_depth_shortcut(by_room, tmp_path):
    middle = np.median([row["median_depth"] for row in by_room.samples])
    parts = [["level<=4", f"median_depth<{middle}"], ["level>4", f"median_depth>={middle}"]]
    halves = [subset_dataset(by_room.path, tmp_path / str(n), where=where).path for n, where in enumerate(parts)]
    assert "imbalance" in kinds(halves[0])
    merged = subset_dataset(halves, tmp_path / "merged")
    assert "depth_predicts_level" in kinds(merged)
    assert [parent["name"] for parent in merged.manifest["parents"]] == ["0", "1"]
    balanced = subset_dataset(merged.path, tmp_path / "flat", balance=True)
    counts = Counter(row["level"] for row in merged.split("train"))
    assert Counter(row["level"] for row in balanced.split("train")) == dict.fromkeys(counts, min(counts.values()))


def test_subset_filters_and_keeps_pixels_and_truth(small_indf, tmp_path, hazesynth_cli):
    hazesynth_cli.json("subset", small_indf.path, "--out", tmp_path, "--where", "Level = 2,9", "--where", "group!=*1")
    subset = hazesynth.open_dataset(tmp_path)
    expected = {r["key"]: r for r in small_indf.samples if r["level"] in (2, 9) and not r["group"].endswith("1")}
    assert {row["parent_key"] for row in subset.samples} == expected.keys()
    assert subset.manifest["parents"][0]["fingerprint"] == small_indf.fingerprint
    for row in subset.samples:
        original = expected[row["parent_key"]]
        assert all(row[column] == original[column] for column in ("beta", "frame", "split"))
        for read in ("image", "clear", "depth"):
            assert np.array_equal(getattr(subset, read)(row), getattr(small_indf, read)(original))


def test_a_new_split_by_group_cures_a_leak(leaky, tmp_path):
    assert not kinds(subset_dataset(leaky.path, tmp_path, split="group", balance=True)).keys() - {"imbalance"}


def test_merging_two_seeds_does_not_leak(small_indf, nyu, tmp_path):
    other, notes = make_dataset(nyu.path, "indf", tmp_path / "other", seed=1), []
    merged = subset_dataset([small_indf.path, other.path], tmp_path / "both", note=notes.append)
    assert len(merged) == 394 and merged.split("test") and "group_leak" not in kinds(merged)
    assert "would leak" in notes[0] and not merged.has_clear and not merged.has_depth


def test_merging_two_sources_keeps_each_frames_truth(small_indf, tmp_path):
    rooms = make_dataset(
        "builtin:rooms", "indf", tmp_path / "rooms", settings={"frames": 9, "images": 27, "truth": True}
    )
    merged = subset_dataset([rooms.path, small_indf.path], tmp_path / "both")
    assert all(merged.clear(row).shape == merged.image(row).shape for row in merged.samples)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("levle>1", "did you mean 'level'"),
        ("level>x", "holds numbers"),
        ("level", "not a condition"),
        ("beta>9", "no sample"),
    ],
)
def test_bad_conditions(small_indf, tmp_path, where, message):
    with pytest.raises(InputError, match=message):
        subset_dataset(small_indf.path, tmp_path, where=[where])


def test_sets_with_other_levels_do_not_merge(small_indf, nyu, tmp_path):
    with pytest.raises(InputError, match="differ in their levels"):
        subset_dataset([small_indf.path, make_dataset(nyu.path, "dcpdn", tmp_path / "a").path], tmp_path / "b")


def test_export_for_dehazing(small_indf, tmp_path):
    assert export_dataset(small_indf.path, tmp_path / "out") == "dehaze"
    hazy_files = list(tmp_path.glob("out/*/hazy/*.png"))
    assert len(hazy_files) == len(small_indf) and [path.name for path in tmp_path.iterdir()] == ["out"]
    for path in hazy_files:
        partners = [path, path.parents[1] / "clear" / f"{path.name.split('_')[0]}.png"]
        hazy, clear = (np.asarray(Image.open(partner), float) for partner in partners)
        t = np.asarray(Image.open(path.parents[1] / "transmission" / path.name))[..., None] / 255
        assert np.abs(hazy - (clear * t + 255 * (1 - t))).max() < 1.02
    with pytest.raises(OutputError, match="already holds"):
        export_dataset(small_indf.path, tmp_path / "out")


def test_clear_photos_export_without_transmission(tmp_path):
    settings = {"frames": 2, "per_frame": 1, "truth": True, "camera.crop": 0}
    clear = make_dataset("builtin:roads", "outdoor-clear", tmp_path / "set", settings=settings)
    with pytest.raises(InputError, match="without depth"):
        export_dataset(clear.path, tmp_path / "out", format="dehaze")
    assert export_dataset(clear.path, tmp_path / "out") == "imagefolder"


def test_export_as_an_image_folder(by_room, tmp_path):
    with pytest.raises(InputError, match="--truth"):
        export_dataset(by_room.path, tmp_path, format="dehaze")
    assert export_dataset(by_room.path, tmp_path) == "imagefolder"
    lines = [json.loads(line) for line in (tmp_path / "test" / "metadata.jsonl").read_text().splitlines()]
    for line, row in zip(lines, by_room.split("test"), strict=True):
        assert line["beta"] == row["beta"]
        assert np.array_equal(Image.open(tmp_path / "test" / line["file_name"]), by_room.image(row))


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_the_report_is_whole_and_self_contained(leaky, tmp_path, hazesynth_cli):
    assert hazesynth_cli.json("report", leaky.path, "--out", tmp_path / "r.html")["findings"] == 2
    page = Page(tmp_path / "r.html")
    links = [value for _, attributes in page.tags for name, value in attributes.items() if name in ("src", "href")]
    assert len(links) == 9 * 6 and all(link.startswith("data:image/jpeg") for link in links)
    assert all(text in page.text for text in ("group_leak", '"name": "indf"', "Level 9: beta 0 to 0.5", "median depth"))


def test_file_names_stay_text(tmp_path):
    name = '=1+1"><script>alert(1)<script>$name.png'
    (tmp_path / "photos").mkdir()
    Image.new("RGB", (1, 1)).save(tmp_path / "photos" / name)
    dataset = make_dataset(tmp_path / "photos", "cap", tmp_path / "<b>set")
    hazesynth.write_report(dataset.path, tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert name in page.text and "<b>set" in page.text and "script" not in dict(page.tags)
    assert dataset.samples[0]["name"] == name and ',"=' not in (dataset.path / "samples.csv").read_text()
