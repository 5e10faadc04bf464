import numpy as np
import pytest
import torch

import hazesynth
from hazesynth.recipes.loading import load_recipe
from hazesynth.recipes.plan import plan_samples
from visor.data.augmentation import augment
from visor.data.batches import Batches
from visor.data.training_set import TrainingSet
from visor.distributed import World
from visor.network import Network

CPU = torch.device("cpu")
SMOOTH = {"camera.jpeg": 0, "camera.sharpening": 0}  # these two magnify a difference of one grey level


class Skylines(hazesynth.Source):
    """Dark towers against the sky, in frames of two sizes, of which only some know their camera."""

    names = tuple(f"{index}/view" for index in range(6))

    def read(self, index):
        rng, (height, width) = np.random.default_rng(index), (120, 150 + 20 * (index % 2))
        sky = np.arange(height)[:, None] < rng.integers(20, 70, width)
        depth = np.where(sky, np.inf, np.linspace(40, 3, height)[:, None])
        image = np.where(sky[..., None], (150, 190, 240), rng.integers(0, 60, (height, width, 3)))
        return hazesynth.Frame(image.astype(np.uint8), depth, (100, 100, 80, 60) if index < 3 else None)


def build(folder, recipe, settings=()):
    counts = {"truth": True, "split.by": "none"} | ({} if recipe == "frosi" else {"per_frame": 3})
    return hazesynth.make_dataset(Skylines(), recipe, folder, settings=counts | dict(settings))


def loaded(dataset, settings):
    data = TrainingSet([dataset], settings)
    data.load(Network(settings, dataset.levels.count), lambda *_: None)
    return data


@pytest.mark.parametrize(
    ("recipe", "settings"), [("frosi", {}), ("highway", SMOOTH | {"fog.airlight": "sky"}), ("outdoor", SMOOTH)]
)
def test_fresh_fog_is_the_stored_fog_at_every_pixel_on_both_paths(tmp_path, quick, recipe, settings):
    data = loaded(build(tmp_path, recipe, settings), quick(fresh_fog=True))
    images, fog = torch.arange(len(data.rows)), data.fresh_fog
    # The stored parameters, under the names that are drawn. A row's `airlight` is what came of the drawn one.
    plan = plan_samples(hazesynth.open_source(Skylines()), stored_recipe(tmp_path), 0)
    rows = [
        {name: planned.get(name, value) for name, value in fog.draw(i, i, 0).items()}
        for i, planned in enumerate(plan.rows)
    ]
    for inputs in (fog.render(images, rows), fog._batched(data.frames, rows)):
        assert (inputs.int() - data.images[images]).abs().max() <= 2


def stored_recipe(folder):
    return load_recipe(folder / "manifest.json")


def test_each_step_draws_the_recipe_anew_and_follows_the_seed(tmp_path, quick):
    data = loaded(build(tmp_path, "outdoor"), quick(fresh_fog=True))
    draws = [data.fresh_fog.draw(0, 5, seed) for seed in range(20)]
    assert {draw["beta"] for draw in draws} == {data.rows[5]["beta"]}
    assert len({draw["sky_distance"] for draw in draws}) == 20
    batches = []
    for seed in (0, 0, 1):
        torch.manual_seed(seed)
        batches.append(next(iter(Batches(data, World(), CPU)))["inputs"])
    assert torch.equal(batches[0], batches[1]) and not torch.equal(batches[0], batches[2])


def test_labels_and_optical_depth_belong_to_the_fog_that_is_drawn(rooms, quick):
    data = loaded(rooms, quick(fresh_fog=True))
    batch = next(iter(Batches(data, World(), CPU)))
    inputs, optical_depth = augment(batch)
    assert optical_depth.amax((1, 2)) == pytest.approx(data.scale.beta(batch["position"]), rel=0.1, abs=0.01)
    assert (inputs[..., :3].amin(3) - 255 * (1 - torch.exp(-optical_depth))).min() > -20  # white fog is a floor


def test_sky_has_a_finite_optical_depth_even_in_no_fog(tmp_path, quick):
    fog = loaded(build(tmp_path, "frosi"), quick(fresh_fog=True)).fresh_fog
    thick, none = fog.optical_depth(torch.tensor([0, 0]), torch.tensor([0.01, 0]))
    assert 100 < thick.max() < torch.inf and not none.any()


def test_a_subset_keeps_its_recipe_and_a_mixture_is_refused(tmp_path, quick):
    one, other = build(tmp_path / "a", "outdoor"), build(tmp_path / "b", "outdoor", {"fog.glow": 0})
    subset = hazesynth.subset_dataset([one.path], tmp_path / "c", where=["level>1"])
    assert TrainingSet([subset], quick(fresh_fog=True)).fresh_fog.draw(0, 0, 0)["glow"] >= 0.5
    mixture = hazesynth.subset_dataset([one.path, other.path], tmp_path / "d")
    with pytest.raises(hazesynth.InputError, match="joins several"):
        TrainingSet([mixture], quick(fresh_fog=True))
