import hashlib
import io
import json
import pickle
import shutil
import tarfile
import warnings
from pathlib import Path

import numpy as np
import pytest
import webdataset

from hazesynth import DatasetError, HazesynthError, export_dataset, open_dataset, verify_dataset
from hazesynth.dataset.layout import digest


@pytest.fixture
def copy(small_indf, tmp_path):
    return shutil.copytree(small_indf.path, tmp_path / "copy")


def forge(folder, change):
    """Edit a manifest as a stranger could: with every checksum made to fit."""
    manifest = json.loads((folder / "manifest.json").read_text())
    del manifest["checksum"]
    manifest["samples"]["sha256"] = hashlib.sha256((folder / "samples.csv").read_bytes()).hexdigest()
    for shard in manifest["shards"]:
        content = (folder / shard["name"]).read_bytes()
        shard.update(bytes=len(content), sha256=hashlib.sha256(content).hexdigest())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest | {"checksum": digest(manifest)}))


def test_webdataset_reads_the_shards(small_indf):
    shards = sorted(map(str, small_indf.path.glob("t[re][as]*.tar")))
    rows = {row["key"]: row for row in small_indf.samples}
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        for sample in webdataset.WebDataset(shards, shardshuffle=False).decode("rgb8"):
            row = rows.pop(sample["__key__"])
            assert sample["json"] == row and np.array_equal(sample["hazy.png"], small_indf.image(row))
    assert not rows


def test_a_dataset_can_go_to_another_process(small_indf):
    assert pickle.loads(pickle.dumps(small_indf)).samples == small_indf.samples


@pytest.mark.parametrize("name", ["train-00000.tar", "truth-00001.tar", "samples.csv", "manifest.json"])
@pytest.mark.parametrize("harm", ["flip", "cut", "remove"])
def test_verify_finds_any_damage(copy, hazesynth_cli, name, harm):
    assert verify_dataset(copy) == []
    content = bytearray((copy / name).read_bytes())
    (copy / name).unlink()
    content[len(content) // 2] ^= harm == "flip"
    if harm != "remove":
        (copy / name).write_bytes(content[:-1024] if harm == "cut" else content)
    assert name in hazesynth_cli.error("verify", copy)


def test_reading_a_damaged_shard_is_an_error(copy):
    with (copy / "train-00000.tar").open("r+b") as shard:
        shard.seek(-1, 2)
        shard.write(b"x")
    dataset = open_dataset(copy)
    with pytest.raises(DatasetError, match=r"train-00000\.tar: damaged"):
        dataset.image(dataset.samples[0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest.update(format_version=3), "upgrade hazesynth"),
        (lambda manifest: manifest["shards"][0].update(name="../secret.tar"), "not a shard's name"),
        (lambda manifest: manifest["shards"][0].update(name="/etc/passwd"), "not a shard's name"),
        (lambda manifest: manifest.update(shards=7), "damaged"),
        (lambda manifest: manifest.pop("levels"), "damaged"),
        (lambda manifest: manifest["levels"].update(count=10**12), "damaged"),
    ],
)
def test_a_strangers_manifest(copy, change, message):
    forge(copy, change)
    with pytest.raises(DatasetError, match=message):
        open_dataset(copy)


@pytest.mark.parametrize(("old", "new"), [(b"\n0000000,", b"\n../../x,"), (b",train,", b",..,")])
def test_a_strangers_table(copy, old, new):
    (copy / "samples.csv").write_bytes((copy / "samples.csv").read_bytes().replace(old, new, 1))
    forge(copy, lambda manifest: None)
    with pytest.raises(DatasetError, match="unusable"):
        open_dataset(copy)


def test_a_link_cannot_lead_out_of_the_folder_to_other_content(copy, tmp_path):
    (tmp_path / "secret").write_text("private")
    (copy / "train-00000.tar").unlink()
    (copy / "train-00000.tar").symlink_to(tmp_path / "secret")
    dataset = open_dataset(copy)
    with pytest.raises(DatasetError, match="damaged"):
        dataset.image(dataset.samples[0])


@pytest.mark.parametrize(
    ("name", "kind"), [("0000000.hazy./../../x", tarfile.REGTYPE), ("0000000.hazy.png", tarfile.SYMTYPE)]
)
def test_a_strangers_shard_writes_nothing_on_export(copy, tmp_path, name, kind):
    member = tarfile.TarInfo(name)
    member.type, member.linkname = kind, "/etc/passwd"
    with tarfile.open(copy / "train-00000.tar", "w") as archive:
        archive.addfile(member, io.BytesIO())
    forge(copy, lambda manifest: None)
    with pytest.raises(HazesynthError, match="not a plain file of a sample"):
        export_dataset(copy, tmp_path / "out", format="imagefolder")
    assert [path.name for path in tmp_path.iterdir()] == ["copy"]


def test_a_set_of_format_1_opens_whole():
    folder = Path(__file__).with_name("format-1")
    dataset = open_dataset(folder)
    assert verify_dataset(folder) == [] and dataset.metric and dataset.levels.edges == (25, 75, 125)
    assert [(row["split"], row["level"]) for row in dataset.samples] == [
        ("train", 1),
        ("train", 2),
        ("test", 1),
        ("test", 2),
    ]
    row = dataset.samples[0]
    assert dataset.clear(row)[0, 0].tolist() == [10, 20, 30] and dataset.image(row)[1, 0].tolist() == [120, 126, 131]
    assert np.allclose(dataset.depth(row), [[np.inf] * 3, [10, 20, 40]], atol=1e-3)


def test_a_set_of_format_2_opens_whole():
    folder = Path(__file__).with_name("format-2")
    dataset = open_dataset(folder)
    assert verify_dataset(folder) == [] and dataset.manifest["format_version"] == 2
    rows = dataset.samples
    assert [(row["split"], row["moment"]) for row in rows[::2]] == [("train", 0), ("train", 1), ("test", 2)]
    assert len({row["frame_id"] for row in rows}) == 3 and all(row["origin"] for row in rows)
    t = np.exp(-rows[0]["beta"] * dataset.depth(rows[0]))[..., None]
    assert np.abs(dataset.image(rows[0]) - (dataset.clear(rows[0]) * t + 255 * (1 - t))).max() < 0.51
