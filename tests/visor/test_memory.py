import numpy as np
import pytest
import torch

import hazesynth
import visor
from visor.inference.memory import MOST_A_SCENE, fit_line, worth_remembering
from visor.presets import PRESETS


@pytest.fixture(scope="module")
def model(rooms, quick, tmp_path_factory):
    return visor.train(rooms.path, tmp_path_factory.mktemp("best"), quick("best", remember_scenes=True))


def test_places_are_beta_when_a_view_holds_black_and_its_depth_reaches_one():
    rng, betas = np.random.default_rng(0), np.array([0.4, 1.3, 2.9, 2.2])
    clear, depth = rng.uniform(0, 200, 1000).clip(20) - 20, rng.uniform(0.2, 1, 1000)
    places, misfit = fit_line(torch.tensor(255 - (255 - clear) * np.exp(-betas[:, None] * depth)).round())
    assert places.tolist() == pytest.approx(betas, rel=0.03) and misfit < 1


def test_known_views_are_read_far_better_than_the_network_reads_them(model):
    remembering, alone = (visor.evaluate(m).summary() for m in (model, model.plain))
    assert remembering["images_remembered"] > 60 and alone["images_remembered"] == 0
    assert remembering["beta_mae"] < min(0.1, alone["beta_mae"] / 2)


def test_other_views_and_patchy_fog_go_to_the_network(model, rooms, small_indf):
    row = rooms.samples[0]
    clear, depth = rooms.clear(row), rooms.depth(row)
    known = hazesynth.add_fog(clear, depth, 1.7)
    patchy = hazesynth.add_fog(clear, depth * np.linspace(0.3, 1.7, depth.shape[1], dtype=np.float32), 1.7)
    others = [small_indf.image(small_indf.samples[0]), known[::-1], patchy]
    assert model.predict(known)[0].remembered and model.predict(known)[0].beta == pytest.approx(1.7, abs=0.15)
    assert model.predict(others) == model.plain.predict(others)


def test_a_training_image_comes_back_in_its_own_level(model):
    evaluation = visor.evaluate(model, split="train")
    assert (evaluation.estimates.level == evaluation.levels)[evaluation.estimates.remembered].float().mean() > 0.97


def test_no_memory_is_kept_where_validation_cannot_vouch_for_it(small_indf, quick, tmp_path):
    assert type(visor.train(small_indf.path, tmp_path, quick("best", epochs=1, remember_scenes=True))) is visor.Model


def test_no_preset_remembers_scenes():
    assert not any(values.get("remember_scenes") for values in PRESETS.values())


def test_the_memory_is_bounded(monkeypatch):
    monkeypatch.setattr("visor.inference.memory.MOST_SCENES", 2)
    frames = torch.arange(300) % 3
    assert frames[worth_remembering(frames, torch.arange(300))].bincount().tolist() == [MOST_A_SCENE] * 2
