"""The default for measured visibility, on a tiny DINOv2 with random weights: its contrast maps do the work."""

import math
from datetime import datetime, timedelta

import numpy as np
import pytest
import torch
from PIL import Image

import hazesynth
import visor
from hazesynth import InputError
from hazesynth.dataset.folds import deal_folds
from visor.methods.thresholds import COUNT, FIRST, STEP, Readings, answers, estimate

SIZE = (48, 64)


def view(scene, visibility, rng):
    """A fixed camera's frame: a textured plain that reaches from 20 m to 3 km."""
    texture = np.random.default_rng(scene).integers(20, 160, (*SIZE, 1)) * rng.uniform(0.8, 1.1)
    transmission = np.exp(-3 * np.geomspace(3000, 20, SIZE[0])[:, None, None] / visibility)
    return (texture * transmission + 190 * (1 - transmission)).repeat(3, 2).astype(np.uint8)


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    """Imports a frame for each visibility, six a day. The sensor reads up to 5 km."""

    def make(scene, visibilities, **options):
        photos, rng, lines = tmp_path_factory.mktemp("camera"), np.random.default_rng(1), ["file,time,visibility_m"]
        for index, visibility in enumerate(visibilities):
            time = datetime(2024, 3, 1, 9) + timedelta(days=index // 6, hours=index % 6)
            Image.fromarray(view(scene, visibility, rng)).save(photos / f"{index}.png")
            lines.append(f"{index}.png,{time.isoformat()},{'>5000' if visibility > 5000 else round(visibility)}")
        (photos / "log.csv").write_text("\n".join(lines))
        return hazesynth.import_photos(photos, tmp_path_factory.mktemp("set"), labels=photos / "log.csv", **options)

    return make


@pytest.fixture(scope="module")
def fit(tiny_dinov2, tmp_path_factory):
    def run(*sets, note=str, **changes):
        paths, out = [dataset.path for dataset in sets], tmp_path_factory.mktemp("run")
        visor.train(paths, out, visor.preset(data=paths, weights=tiny_dinov2, **changes), device="cpu", note=note)
        return out

    return run


@pytest.fixture(scope="module")
def road(camera):
    return camera(0, np.random.default_rng(0).permutation(np.geomspace(80, 12_000, 90)))


@pytest.fixture(scope="module")
def run(road, fit):
    return fit(road)


def visibilities(run, scene, truths):
    model, rng = visor.load(run, device="cpu"), np.random.default_rng(2)
    images = np.stack([model.network.backbone.pixels.shrink(view(scene, truth, rng)) for truth in truths])
    return -math.log(0.05) / model.readout.scale.beta(model.estimate(torch.from_numpy(images)).position).numpy()


def test_it_is_the_default_for_metres_only(road, levels_only, tiny_dinov2):
    def chosen(dataset, **changes):
        settings = visor.preset(data=dataset.path, weights=tiny_dinov2, device="cpu", **changes)
        return settings.preset, settings.method, settings.backbone

    assert chosen(road) == chosen(road, backbone="dinov2") == ("camera", "ordinal", "dinov2_pooled")
    assert chosen(levels_only) == chosen(road, method="visor") == ("standard", "visor", "dinov2")
    with pytest.raises(InputError, match="solved at once"):
        chosen(road, method="ordinal", fresh_fog=True)


def test_levels_alone_are_refused(levels_only, fit):
    with pytest.raises(InputError, match="needs labels in metres"):
        fit(levels_only, method="ordinal")


def test_it_reads_new_frames_and_stops_at_the_sensors_cap(run):
    assert visibilities(run, 0, [150, 600, 2000]) == pytest.approx([150, 600, 2000], rel=0.15)
    assert 4500 < visibilities(run, 0, [40_000])[0] < 5800
    scores = visor.load(run).outcome.validation
    assert scores["log_mae"] < 0.15 and scores["constant_log_mae"] > 1


def test_level_metres_and_interval_agree(run, road):
    for found in visor.load(run).predict([road.image(row) for row in road.split("train")]):
        if found.visibility_m is not None:
            assert found.level == road.levels.of(found.visibility_m)
            assert found.visibility_interval_m[0] <= found.visibility_m <= found.visibility_interval_m[1]


def test_ten_frames_adapt_a_model_to_another_camera(run, camera, fit):
    truths, ten = np.geomspace(120, 3000, 7), camera(1, np.geomspace(100, 4000, 10), split="none")
    errors = np.log(visibilities(fit(ten, init=run), 1, truths) / truths)
    assert np.abs(errors).mean() < 0.2


def test_init_keeps_what_the_head_knew_of_fog_that_the_new_frames_lack(run, camera, fit):
    clear_days, notes = camera(0, np.geomspace(1500, 4000, 12), split="none"), []
    assert visibilities(fit(clear_days), 0, [150])[0] > 1200
    assert visibilities(fit(clear_days, init=run, note=notes.append), 0, [150])[0] == pytest.approx(150, rel=0.3)
    assert "kept with weight 1" in notes[-1]


@pytest.mark.parametrize("changes", [{}, {"method": "interval", "epochs": 1, "backbone_options": {"width": 56}}])
def test_sets_with_other_levels_train_together(changes, road, camera, fit):
    other = camera(1, np.geomspace(100, 4000, 12), split="none", edges=[300, 900])
    model = visor.load(run := fit(other, road, **changes))
    assert model.record.levels.count == 3
    assert model.outcome.training_images + model.outcome.validation_images == 12 + len(road.split("train"))
    if not changes:
        assert [visibilities(run, scene, [400])[0] for scene in (0, 1)] == pytest.approx([400, 400], rel=0.2)


def test_metres_and_bare_levels_do_not_train_together(road, levels_only, fit):
    with pytest.raises(InputError, match="cannot train together"):
        fit(road, levels_only)


def test_a_bound_is_spread_as_the_readings_beyond_it_are():
    readings = Readings(torch.tensor([3.0, 8.0, 8.0, 6.0, 5.0]), torch.tensor([0, 0, 0, 1, -1]))
    under, thresholds = answers(readings, torch.ones(5)), FIRST + STEP * torch.arange(COUNT)
    medians = thresholds[(under < 0.5).sum(1)]
    assert medians.tolist() == pytest.approx([3, 8, 8, 8, 3], abs=0.11)
    assert under[3, thresholds < 5.95].max() == 0 and under[4, thresholds > 5.05].min() == pytest.approx(1)


@pytest.mark.parametrize(("share_of_fog", "expected"), [(0.5, 8), (0.02, 4)])
def test_a_two_in_five_chance_of_fog_is_called_fog_only_where_fog_is_rare(share_of_fog, expected):
    foggy, clear = answers(Readings(torch.tensor([4.0, 8.0]), torch.zeros(2)), torch.ones(2))
    found = estimate(torch.lerp(clear, foggy, 0.4)[None], torch.lerp(clear, foggy, share_of_fog))
    assert found.item() == pytest.approx(expected, abs=0.2)


def test_folds_keep_days_whole_and_share_out_the_foggy_ones():
    days = np.repeat(np.arange(9), 2)
    folds = deal_folds([str(day) for day in days], np.where(days % 3 == 0, 100.0, 9000.0), 3)
    assert (folds[::2] == folds[1::2]).all() and sorted(folds[days % 3 == 0]) == [0, 0, 1, 1, 2, 2]
