"""The pretrained backbone, on a tiny DINOv2 with random weights unless a test says otherwise."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import visor
from hazesynth import InputError
from visor.backbones.density_cues import _by_patch
from visor.backbones.dinov2 import standardised_density
from visor.backbones.pointwise import use_pointwise_convolutions
from visor.backbones.pretrained import fetch
from visor.backbones.trunk import Trunk
from visor.data.augmentation import augment
from visor.data.batches import Batches
from visor.data.training_set import TrainingSet
from visor.distributed import World
from visor.network import Network
from visor.registry import METHODS
from visor.training.step import Trainer, learning_rate

CPU = torch.device("cpu")
both_ways = pytest.mark.parametrize("frozen", [True, False], ids=["frozen", "tuned"])


@pytest.fixture(scope="module")
def small(tiny_dinov2):
    usual = {"weights": tiny_dinov2, "epochs": 3, "device": "cpu", "backbone_options": {"width": 56, "height": 42}}
    return lambda name=None, **changes: visor.preset(name, **usual | changes)


@pytest.fixture(scope="module")
def runs(rooms, small, tmp_path_factory):
    """A finished run, by whether it is frozen."""
    folders = {frozen: tmp_path_factory.mktemp("dinov2-run") for frozen in (True, False)}
    for frozen, folder in folders.items():
        visor.train(rooms.path, folder, small(frozen=frozen), device="cpu")
    return folders


def trunk_of(model):
    return model.network.trunk.model.state_dict()


def test_the_default_is_visor_net_on_dinov2_tuned_on_cuda_and_frozen_elsewhere(monkeypatch):
    monkeypatch.setattr("visor.training.defaults.fetch", lambda weights: None)
    tuned, frozen = visor.preset(device="cuda"), visor.preset(device="cpu")
    assert {(s.preset, s.backbone, s.method) for s in (tuned, frozen)} == {("standard", "dinov2", "visor")}
    assert frozen.frozen and not tuned.frozen
    assert (tuned.backbone_options["width"], tuned.backbone_options["height"]) == (420, 322)
    assert (tuned.step_count(113), tuned.batch_size, tuned.clip_norm, tuned.cluster_weight) == (1500, 32, 1, 0)
    assert [learning_rate(tuned, 0, step / 1500) for step in (30, 60, 780)] == pytest.approx([5e-4, 1e-3, 5e-4])
    assert visor.preset(device="cuda", backbone="tiny").preset == "fast"


def test_without_the_weights_the_default_is_fast_and_says_so_first(levels_only, tmp_path, offline):
    def stop(line):
        raise KeyboardInterrupt(line)

    assert visor.preset() == visor.preset("fast")
    with pytest.raises(KeyboardInterrupt, match=r"^Preset fast .*facebook/dinov2-small could not be fetched"):
        visor.train(levels_only.path, tmp_path / "run", note=stop)


@pytest.mark.parametrize("asked", [{"backbone": "dinov2"}, {"name": "best"}, {"name": "standard"}, {"frozen": True}])
def test_weights_that_were_asked_for_are_never_done_without(asked, levels_only, tmp_path, offline):
    with pytest.raises(visor.WeightsError, match="could not be fetched"):
        visor.train(levels_only.path, tmp_path / "run", visor.preset(**asked))


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda file: save_file(dict(list(load_file(file).items())[1:]), file.with_name("part")), "missing"),
        (lambda file: file.with_name("part").write_bytes(file.read_bytes()[:-9]), "damaged"),
    ],
)
def test_weights_that_are_not_whole_are_refused(damage, words, levels_only, small, tiny_dinov2, tmp_path):
    folder = shutil.copytree(tiny_dinov2, tmp_path / "weights")
    damage(folder / "model.safetensors")
    (folder / "part").replace(folder / "model.safetensors")
    with pytest.raises(visor.WeightsError, match=words):
        visor.train(levels_only.path, tmp_path / "run", small(weights=folder))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"frozen": True}, "no part to freeze"),
        ({"weights": "a/b"}, "takes no"),
        ({"backbone_options": {"x": 1}}, "'x'"),
    ],
)
def test_a_backbone_refuses_what_it_would_ignore(changes, words):
    with pytest.raises(InputError, match=words):
        visor.preset("fast", **changes)


@both_ways
def test_it_learns_and_stores_its_trunk_only_if_that_has_changed(frozen, runs, tiny_dinov2):
    model = visor.load(runs[frozen], device="cpu")
    assert visor.evaluate(model).summary()["beta_mae"] < 0.4  # guessing gives 1.1
    assert not any("trunk" in name for name in load_file(runs[frozen] / "weights.safetensors"))
    assert (runs[frozen] / "trunk").exists() != frozen
    name = "embeddings.cls_token"
    assert torch.equal(trunk_of(model)[name], load_file(tiny_dinov2 / "model.safetensors")[name]) == frozen
    if (maps := Path("/proc/self/maps")).exists():
        assert str(runs[frozen]) not in maps.read_text()


@both_ways
def test_predict_gives_the_scores_that_training_saw(frozen, runs):
    model = visor.load(runs[frozen], device="cpu")
    scores = visor.evaluate(model, split="train").estimates.score
    assert (model.readout.library_scores[:, None] - scores).abs().amin(1).max() < 1e-3


def test_a_frozen_run_takes_no_other_weights_than_its_own(levels_only, small, tiny_dinov2, tmp_path):
    weights, run = shutil.copytree(tiny_dinov2, tmp_path / "weights"), tmp_path / "run"
    before = visor.evaluate(visor.train(levels_only.path, run, small(weights=weights, epochs=1))).estimates.score
    changed = {name: values + 1 for name, values in load_file(tiny_dinov2 / "model.safetensors").items()}
    save_file(changed, weights / "model.safetensors")
    with pytest.raises(visor.WeightsError, match=r"have changed; put a copy .* in .*trunk"):
        visor.load(run)
    shutil.copytree(tiny_dinov2, run / "trunk")
    assert torch.equal(visor.evaluate(visor.load(run)).estimates.score, before)


def test_a_tuned_run_with_a_damaged_trunk_is_refused(runs, tmp_path):
    run = shutil.copytree(runs[False], tmp_path / "run")
    (run / "trunk" / "model.safetensors").write_bytes(b"")
    with pytest.raises(visor.RunError, match="trunk: missing or damaged"):
        visor.load(run)


def test_features_are_computed_once(runs, rooms, small, tmp_path):
    stages = set()
    visor.train(rooms.path, tmp_path, small("best", seed=1, epochs=1), progress=lambda stage, *_: stages.add(stage))
    assert stages == {"Training"}


@both_ways
def test_a_resumed_run_equals_an_unbroken_one(frozen, runs, rooms, small, tmp_path, folder_bytes, monkeypatch):
    def progress(stage, done, total):
        if stage == "Training" and done > total / 2:
            raise KeyboardInterrupt

    notes = []
    with pytest.raises(KeyboardInterrupt):
        visor.train(rooms.path, tmp_path, small(frozen=frozen), device="cpu", progress=progress)
    visor.train(rooms.path, tmp_path, small(frozen=frozen), device="cpu", note=notes.append)
    whole, resumed = folder_bytes(runs[frozen]), folder_bytes(tmp_path)
    assert "resuming after epoch 1" in notes[1]
    assert all(resumed[name] == whole[name] for name in whole if name.endswith(".safetensors"))


@both_ways
@pytest.mark.parametrize("was_frozen", [True, False])
def test_init_goes_on_from_either_kind_and_outlives_it(was_frozen, frozen, runs, rooms, tmp_path):
    start = shutil.copytree(runs[was_frozen], tmp_path / "start")
    settings = visor.preset(init=start, frozen=frozen, epochs=1, learning_rate=1e-9, train_fraction=0.2)
    visor.train(rooms.path, tmp_path / "run", settings, device="cpu")
    shutil.rmtree(start)
    earlier, later = visor.load(runs[was_frozen]), visor.load(tmp_path / "run")
    torch.testing.assert_close(trunk_of(later), trunk_of(earlier))
    torch.testing.assert_close(
        *(visor.evaluate(model).estimates.score for model in (earlier, later)), atol=0.02, rtol=0
    )


@both_ways
def test_onnx_answers_as_predict_does(frozen, runs, rooms, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    model, image = visor.load(runs[frozen], device="cpu"), rooms.image(rooms.samples[0])
    visor.export_onnx(model, tmp_path / "model.onnx")
    (beta,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(["beta"], {"image": image})
    assert beta[0] == pytest.approx(model.predict(image)[0].beta, abs=2e-3)


def test_the_trunk_learns_at_a_fiftieth_of_the_heads_rate(small, tiny_dinov2):
    settings, level = small(frozen=False), torch.tensor([2, 7])
    network = Network(settings, 9, tiny_dinov2)
    weights = [network.trunk.model.encoder.layer[-1].mlp.fc2.bias, network.head.weight]
    before = [weight.clone() for weight in weights]
    images = torch.randint(256, (1, *network.backbone.pixels.shape), dtype=torch.uint8) // torch.tensor([1, 2]).view(
        2, 1, 1, 1
    )
    batch = {"inputs": images.byte()} | dict.fromkeys(visor.Labels._fields, level.flip(0))
    Trainer(network, settings, World(), CPU, precision=torch.float32).step(batch, 1e-3)
    steps = [(weight - old).abs().max().item() for weight, old in zip(weights, before, strict=True)]
    assert steps == pytest.approx([2e-5, 1e-3], rel=0.02)  # Adam's first step is as long as its rate
    assert torch.nn.utils.get_total_norm([w.grad for w in network.parameters() if w.grad is not None]) < 1.001


def test_cached_fresh_fog_belongs_with_its_labels_and_its_depth(rooms, small, tiny_dinov2):
    settings = small("best", fresh_fog=True)
    data, network = TrainingSet([rooms], settings), Network(settings, 9, tiny_dinov2)
    data.load(network, lambda *_: None)
    assert settings.method == "absolute" and len({tuple(copy.fogs.tolist()) for copy in data.copies}) == 3
    torch.manual_seed(0)
    for batch in Batches(data, World(), CPU):
        features, optical_depth = augment(batch)
        assert optical_depth.amax((1, 2)) == pytest.approx(data.scale.beta(batch["position"]), rel=0.2, abs=0.01)
        # Under white fog a patch's least density is its least optical depth, and a little more.
        least = -torch.nn.functional.max_pool2d(-optical_depth.clamp(max=3), 14)  # 8 bits hold no more
        assert (least - features[..., 0]).clamp(min=0).mean() < 0.02


@pytest.mark.parametrize("name", [name for name in METHODS if not METHODS[name].closed_form])
def test_every_method_takes_the_backbones_estimate(name):
    method = METHODS[name](9, visor.preset("fast"))
    outputs = method.shifted(torch.zeros(3, method.output_count), torch.tensor([[-3.0], [0], [2]]))
    assert (method.score(outputs).diff() > 1.5).all()
    if hasattr(method, "level"):
        assert method.level(outputs).tolist() == [2, 5, 7]


def test_the_fine_cues_keep_the_order_that_released_runs_learnt():
    quarters = torch.arange(2 * 9 * 6 * 8.0).view(2, 9, 6, 8)
    assert torch.equal(_by_patch(quarters), torch.nn.functional.pixel_unshuffle(quarters, 2))


@pytest.mark.parametrize("images", [1, 16])  # PyTorch has another routine for each
def test_linear_layers_give_the_same_as_convolutions(images):
    torch.manual_seed(0)
    layers = torch.nn.Sequential(torch.nn.Linear(24, 40), torch.nn.Linear(40, 8, bias=False))
    tokens = torch.randn(images, 13, 24)
    expected, names = layers(tokens), list(layers.state_dict())
    use_pointwise_convolutions(layers)
    torch.testing.assert_close(layers(tokens), expected)
    assert list(layers.state_dict()) == names


def test_the_published_trunk_gives_the_tokens_that_transformers_gives():
    from transformers import Dinov2Model

    try:
        folder = fetch("facebook/dinov2-small")
    except visor.WeightsError as error:
        pytest.skip(str(error))
    images = torch.from_numpy(np.random.default_rng(0).integers(256, size=(1, 42, 56, 3), dtype=np.uint8))
    tokens = Trunk(folder, visor.PixelFormat(42, 56, 1), standardised_density, [6, -1], learnt_norm=True)(images)
    expected = Dinov2Model.from_pretrained(folder)(standardised_density(images)).last_hidden_state
    assert tokens.patches.shape == (1, 3, 4, 768)
    torch.testing.assert_close(tokens.summary[:, 384:], expected[:, 0])
    torch.testing.assert_close(tokens.patches[0, 1, 2, 384:], expected[0, 1 + 4 + 2])
