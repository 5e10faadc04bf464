"""A version 1 run must mean the same in every release. If this fails, add a new backbone or a new version."""

import json
import shutil

import numpy as np
import pytest
import torch

import hazesynth
import visor
from visor.network import Network
from visor.runs.tensor_files import with_prefix, write_tensors

VERSION_1 = """{
 "format": "visor run", "format_version": 1, "dataset": "/data/indf", "fingerprint": "00", "beta_unit": "per metre",
 "settings": {"preset": "best", "backbone": "BACKBONE", "method": "interval", "epochs": 15, "least_steps": 600,
  "batch_size": 32, "learning_rate": 0.003, "cluster_weight": 0.001, "neighbours": 5, "anchors": 0.1,
  "train_fraction": 1.0, "fresh_fog": false, "remember_scenes": true, "init": null, "seed": 0},
 "levels": {"count": 4, "quantity": "visibility", "edges": [0, 50, 200, 1000, null], "unit": "m", "contrast": 0.05},
 "outcome": {"start": "random weights", "device": "CPU", "epochs": 15, "kept_epoch": 15, "seconds": 1.0,
  "training_images": 9, "validation_images": 1, "validation": {}, "groups": ["north"]}
}"""
VISIBILITIES = {"tiny": 183.79, "small": 188.75, "fognet": 98.087, "resnet18": 205.00, "scnn": 131.13}


@pytest.mark.parametrize("backbone", VISIBILITIES)
def test_a_version_1_run_gives_the_answer_that_it_always_gave(backbone, timm_resnet18, tmp_path):
    record, rng = VERSION_1.replace("BACKBONE", backbone), np.random.RandomState(0)  # a stream that NumPy has frozen
    weights = Network(visor.preset("best", backbone=backbone), 4).state_dict()
    if backbone == "resnet18":
        weights = {name: values for name, values in weights.items() if ".trunk." not in name}
        weights |= with_prefix("backbone.trunk", timm_resnet18)
    for _, values in sorted(weights.items()):
        if values.ndim > 1:
            values.copy_(torch.from_numpy(rng.normal(0, values[0].numel() ** -0.5, values.shape)))
    for name in weights:
        if name.endswith("bias"):
            weights[name].zero_()
    (tmp_path / "run.json").write_text(record)
    write_tensors(tmp_path / "weights.safetensors", weights)
    library = {"library_scores": torch.empty(0), "library_levels": torch.empty(0, dtype=torch.long)}
    write_tensors(tmp_path / "readout.safetensors", library, {"margins": [None, None]})
    image = (rng.randint(256, size=(90, 70, 3)) * np.linspace(0.2, 1, 90)[:, None, None]).astype(np.uint8)
    prediction, black = visor.load(tmp_path, device="cpu").predict([image, image * 0])
    assert (black.level, black.flags) == (None, ["dark"])
    assert prediction.visibility_m == pytest.approx(VISIBILITIES[backbone], rel=1e-3)


def as_version_1(run, groups):
    """Rewrite a run's record as format 1 had it. The tensor files of the two formats are alike."""
    record, model = json.loads((run / "run.json").read_text()), json.loads(VERSION_1)
    record["settings"] = {name: record["settings"][name] for name in model["settings"]}
    record |= {"dataset": record["datasets"][0]["path"], "fingerprint": record["datasets"][0]["fingerprint"]}
    if outcome := record["outcome"]:
        record["outcome"] = {name: outcome.get(name, groups) for name in model["outcome"]}
    (run / "run.json").write_text(json.dumps({name: record[name] for name in model} | {"format_version": 1}))


@pytest.mark.parametrize("changes", [{"name": "paper"}, {"method": "mocnn", "remember_scenes": True}])
def test_a_version_1_run_is_the_same_run_and_is_left_as_it_is(changes, rooms, quick, tmp_path, folder_bytes):
    settings, images = quick(epochs=1, **changes), [rooms.image(row) for row in rooms.split("test")[:5]]
    expected = visor.train(rooms.path, tmp_path, settings).predict(images)
    as_version_1(tmp_path, groups=[])
    before = folder_bytes(tmp_path)
    assert visor.train(rooms.path, tmp_path, settings).predict(images) == expected
    assert any(prediction.remembered for prediction in expected) == settings.remember_scenes
    assert folder_bytes(tmp_path) == before


def test_a_version_1_run_knows_its_groups_by_name(trained, rooms, tmp_path):
    run, group = shutil.copytree(trained, tmp_path / "run"), rooms.split("test")[0]["group"]
    as_version_1(run, groups=[group])
    assert visor.evaluate(visor.load(run)).seen.tolist() == [row["group"] == group for row in rooms.split("test")]


def test_an_unfinished_version_1_run_is_not_mixed_with_this_release(rooms, quick, tmp_path):
    (tmp_path / "run.json").write_text(json.dumps(json.loads(VERSION_1) | {"outcome": None}))
    (tmp_path / "checkpoint.safetensors").touch()
    with pytest.raises(hazesynth.OutputError, match="unfinished run of an earlier release"):
        visor.train(rooms.path, tmp_path, quick())
