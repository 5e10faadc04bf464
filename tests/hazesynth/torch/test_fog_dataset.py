import pickle

import pytest
import torch
from torch.utils.data import DataLoader

from hazesynth import InputError, make_dataset
from hazesynth.torch import FogDataset

RECIPE = {
    "frames": 4,
    "per_frame": 2,
    "fog": {"visibility": {"range": [40, 400], "bins": 2}, "airlight": {"range": [0.6, 1]}},
}
UNEVEN = {"fog.patchiness": 0.6, "fog.sky_distance": 200, "fog.along_ray": True}


@pytest.mark.parametrize("settings", [{}, UNEVEN], ids=["even", "uneven"])
@pytest.mark.parametrize("built", [True, False], ids=["built", "source"])
def test_a_loader_gets_crops_that_obey_the_scattering_law(tmp_path, built, settings):
    if built:
        make_dataset("builtin:roads", RECIPE, tmp_path, settings=settings | {"truth": True})
        data = FogDataset(tmp_path, crop=(150, 90))
    else:
        data = FogDataset("builtin:roads", RECIPE, settings=settings, crop=(150, 90))
    batch = next(iter(DataLoader(pickle.loads(pickle.dumps(data)), batch_size=4)))
    labels, transmission = batch["labels"], batch["transmission"]
    expected = batch["clear"] * transmission + labels["airlight"].view(-1, 1, 1, 1) * (1 - transmission)
    assert batch["hazy"].shape == (4, 3, 150, 90) and (batch["hazy"] - expected).abs().max() < 1.1 / 255
    assert labels["visibility"] * labels["beta"] == pytest.approx([2.996] * 4, abs=1e-3)
    assert torch.equal(labels["level"], 1 + (labels["visibility"] >= 220))


def test_training_draws_follow_the_seed_and_the_test_split_is_what_make_builds(tmp_path):
    train, test = (FogDataset("builtin:roads", RECIPE, split=split, crop=64) for split in ("train", "test"))
    items = []
    for seed in (0, 0, 1):
        torch.manual_seed(seed)
        items.append(train[0])
    assert torch.equal(items[0]["hazy"], items[1]["hazy"]) and not torch.equal(items[0]["clear"], items[2]["clear"])
    assert items[0]["labels"]["beta"] != items[2]["labels"]["beta"]
    stored = FogDataset(make_dataset("builtin:roads", RECIPE, tmp_path), split="test", crop=64)[1]
    assert stored.keys() == {"hazy", "labels"} and torch.equal(stored["hazy"], test[1]["hazy"])
    assert not {row["group"] for row in train.rows} & {row["group"] for row in test.rows}


def test_labels_say_what_is_not_known(small_indf):
    assert FogDataset(small_indf)[0]["labels"]["visibility"].isnan()
    item = FogDataset("builtin:rooms", "outdoor-clear", settings={"frames": 4})[0]
    assert (item["labels"]["bound"], item["labels"]["visibility"], item["transmission"].min()) == (1, 5000, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"crop": 999}, "too small for the crop"),
        ({"crop": 0.5}, "number of pixels"),
        ({"split": "val"}, "only 'test' and 'train'"),
        ({"recipe": "outdoor"}, "has its fog already"),
    ],
)
def test_mistakes_are_refused(small_indf, options, message):
    with pytest.raises(InputError, match=message):
        FogDataset(small_indf, **options)[0]
