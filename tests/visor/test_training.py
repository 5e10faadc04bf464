import csv
from types import SimpleNamespace

import pytest
import torch

import hazesynth
import visor
from hazesynth import InputError
from visor import Labels
from visor.distributed import World
from visor.hardware import choose_device
from visor.network import Network
from visor.registry import METHODS
from visor.runs.folder import RunFolder
from visor.training.history import History
from visor.training.step import Trainer, learning_rate


def losses(run):
    return [float(row["loss"]) for row in csv.DictReader((run / "metrics.csv").read_text().splitlines())]


def test_visor_net_learns_the_rooms(trained):
    summary = visor.evaluate(visor.load(trained)).summary()
    assert losses(trained)[-1] < losses(trained)[0] / 2
    assert summary["accuracy"] > 0.5 and summary["beta_mae"] < 0.25  # guessing gives 0.11 and 1.1


def test_a_run_folder_holds_what_the_manual_lists(trained):
    names = {path.name for path in trained.iterdir()} - {".lock"}
    assert names == {"run.json", "weights.safetensors", "readout.safetensors", "metrics.csv", "curves.png"}


@pytest.mark.parametrize("method", [name for name in METHODS if not METHODS[name].closed_form])
def test_every_method_learns_visibility_in_metres(method, metric, quick, tmp_path):
    model = visor.train(metric.path, tmp_path, quick(method=method, epochs=8, batch_size=16))
    assert visor.evaluate(model).summary()["accuracy"] > 0.7
    row = next(row for row in metric.split("test") if row["level"] == 2)
    (prediction,) = model.predict(metric.image(row))
    assert 100 < prediction.visibility_m < 400
    assert prediction.visibility_m == pytest.approx(2.9957 / prediction.beta, rel=1e-4)


@pytest.mark.parametrize("method", ["visor", "interval"])
def test_levels_alone_train_and_give_no_beta(method, levels_only, quick, tmp_path):
    model = visor.train(levels_only.path, tmp_path, quick("best", method=method, epochs=8, batch_size=16))
    evaluation = visor.evaluate(model)
    assert evaluation.summary()["accuracy"] > 0.8 and evaluation.summary()["beta_mae"] is None
    (prediction,) = model.predict(levels_only.image(levels_only.samples[0]))
    assert model.beta_unit is prediction.beta is prediction.beta_interval is prediction.visibility_m is None
    evaluation.plot(tmp_path / "plot.png")


def test_fresh_fog_teaches_the_optical_depth(rooms, quick, tmp_path):
    settings = quick("best", backbone="fognet", fresh_fog=True, epochs=3, batch_size=16)
    network = visor.train(rooms.path, tmp_path, settings, device="cpu").network
    pixels, errors = network.backbone.pixels, []
    for row in rooms.split("test")[:20]:
        estimate = network(torch.from_numpy(pixels.shrink(rooms.image(row)))[None])[1].optical_depth
        errors.append(abs(estimate.mean().item() - row["beta"] * rooms.depth(row).mean()))
    assert sum(errors) / len(errors) < 0.25


@pytest.mark.parametrize("precision", [torch.float32, torch.bfloat16, torch.float16], ids=str)
def test_a_step_takes_the_given_rate_in_every_precision(precision, quick):
    torch.manual_seed(0)
    settings, level = quick("paper", backbone="fognet"), torch.tensor([2, 7])
    trainer = Trainer(Network(settings, 9), settings, World(), torch.device("cpu"), precision=precision)
    images = torch.randint(256, (2, *trainer.network.backbone.pixels.shape), dtype=torch.uint8).sort(3).values
    before = trainer.network.head.weight.clone()
    for _ in range(12):  # float16 skips steps until its loss scale has come down
        loss, outputs = trainer.step({"inputs": images} | dict.fromkeys(Labels._fields, level), 0.02)
        if change := (trainer.network.head.weight - before).abs().max().item():
            break
    assert change == pytest.approx(0.02, rel=1e-3)  # Adam's first step is as long as its rate
    assert loss.isfinite() and outputs.dtype == torch.float32


def test_the_papers_settings():
    paper = visor.preset("paper")
    assert (paper.backbone, paper.method, paper.epochs, paper.batch_size) == ("ferm", "visor", 200, 48)
    assert (paper.cluster_weight, paper.neighbours, paper.anchors) == (0.001, 5, 0.1)
    assert [learning_rate(paper, epoch, 0.5) for epoch in (0, 4, 5, 10)] == pytest.approx([1e-4, 1e-4, 9e-5, 8.1e-5])
    assert visor.preset("paper", backbone="alexnet").batch_size == 24


def test_the_paper_keeps_the_last_epoch_and_gives_no_interval(small_indf, quick, tmp_path):
    model = visor.train(small_indf.path, tmp_path, quick("paper"))
    assert (model.outcome.kept_epoch, model.outcome.validation_images) == (2, 0)
    assert model.predict(small_indf.image(small_indf.samples[0]))[0].beta_interval is None


def test_a_presets_name_switches_nothing(small_indf, quick, tmp_path):
    for name in ("paper", "mine"):
        visor.train(small_indf.path, tmp_path / name, quick("paper").replace(preset=name), device="cpu")
    assert losses(tmp_path / "paper") == losses(tmp_path / "mine")


def test_on_a_cpu_the_first_line_says_how_long_training_takes(small_indf, tmp_path):
    def stop(line):
        raise KeyboardInterrupt(line)

    with pytest.raises(
        KeyboardInterrupt, match=r"Preset paper: .* Training will take roughly \d+ (minutes|hours|days)"
    ):
        visor.train(small_indf.path, tmp_path, visor.preset("paper", backbone="vgg16"), device="cpu", note=stop)


def test_a_card_that_torch_cannot_use_is_named_with_a_way_out(monkeypatch):
    def fail(device):
        raise RuntimeError("CUDA error: no kernel image is available\nand advice on debugging")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "set_device", fail)
    with pytest.raises(InputError, match=r"cannot use cuda:0 \(CUDA error: no kernel image is available\).*cpu"):
        choose_device("cuda")


def test_an_apple_gpu_is_accepted_where_there_is_one(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    with pytest.raises(InputError, match="no Apple GPU"):
        choose_device("mps")
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert choose_device("mps").type == "mps"


def test_a_small_set_gets_more_epochs_unless_they_are_given():
    assert visor.preset("fast").step_count(2) == 300
    assert visor.preset("fast", epochs=3).step_count(2) == 6


def test_the_last_epoch_is_kept_unless_an_earlier_one_is_clearly_better(tmp_path):
    history, network = History(RunFolder(tmp_path)), torch.nn.Linear(1, 1)
    trainer, kept = SimpleNamespace(network=SimpleNamespace(weights=network.state_dict), state=dict), []
    for wrong in (50, 20, 22, 40):
        network.bias.data.fill_(wrong)
        history.add(trainer, 1.0, (torch.arange(100) < wrong).long(), 1.0)
        kept.append(history.kept_epoch)
    assert kept == [1, 2, 3, 3] and history.kept_weights["bias"] == 22


def test_training_never_reads_the_test_split(small_indf, quick, tmp_path, monkeypatch):
    splits, image = set(), hazesynth.Dataset.image
    monkeypatch.setenv("VISOR_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(hazesynth.Dataset, "image", lambda self, row: splits.add(row["split"]) or image(self, row))
    visor.train(small_indf.path, tmp_path / "run", quick("best", epochs=1))
    assert splits == {"train"}


def test_training_leaves_the_callers_random_numbers_alone(small_indf, quick, tmp_path):
    before = torch.get_rng_state()
    visor.train(small_indf.path, tmp_path, quick(epochs=1))
    assert torch.equal(torch.get_rng_state(), before)


def test_fine_tuning_starts_from_the_run_and_remembers_its_groups(trained, metric, tmp_path):
    model = visor.train(metric.path, tmp_path, visor.preset(init=trained, epochs=1, learning_rate=1e-9), device="cpu")
    earlier = visor.load(trained, device="cpu")
    torch.testing.assert_close(list(model.network.backbone.parameters()), list(earlier.network.backbone.parameters()))
    assert set(earlier.outcome.identities) <= set(model.outcome.identities)
    with pytest.raises(InputError, match="its backbone is tiny"):
        visor.train(metric.path, tmp_path / "other", visor.preset(init=trained, backbone="fognet"))


@pytest.mark.parametrize(
    ("changes", "words"),
    [({"method": "regression"}, "needs every training image's β"), ({"fresh_fog": True}, "--truth")],
)
def test_settings_that_the_labels_cannot_support_are_refused_at_once(changes, words, levels_only, quick, tmp_path):
    with pytest.raises(InputError, match=words):
        visor.train(levels_only.path, tmp_path / "run", quick(**changes))
    assert not (tmp_path / "run").exists()


def test_one_level_is_refused(small_indf, quick, tmp_path):
    one = hazesynth.subset_dataset(small_indf.path, tmp_path / "one", where=["level=1"])
    with pytest.raises(InputError, match="one level"):
        visor.train(one.path, tmp_path / "run", quick())


@pytest.mark.parametrize(
    "changes", [{"epochs": 0}, {"batch_size": 10**9}, {"learning_rate": float("nan")}, {"method": "x"}, {"seed": "1"}]
)
def test_bad_settings_are_named(changes):
    with pytest.raises(InputError, match=next(iter(changes))):
        visor.preset("fast", **changes)


def test_a_diverged_run_never_passes_as_finished(small_indf, quick, tmp_path, monkeypatch):
    monkeypatch.setattr("visor.methods.pairwise.pairwise_loss", lambda scores, levels: scores.sum() * torch.nan)
    with pytest.raises(visor.TrainingError, match="--learning-rate"):
        visor.train(small_indf.path, tmp_path, quick())
    with pytest.raises(visor.RunError, match="unfinished"):
        visor.load(tmp_path)


def test_a_missing_compiler_is_named_before_training(levels_only, tmp_path, visor_cli, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path / "inductor"))
    monkeypatch.setattr("torch._inductor.config.cpp.cxx", (str(tmp_path / "no-such-compiler"),))
    options = ("--out", tmp_path / "run", "--backbone", "tiny", "--device", "cpu", "--compile")
    message = visor_cli.error("train", levels_only.path, *options).splitlines()[-1]
    assert message.startswith("Error: --compile needs a C++ compiler") and "no-such-compiler" in message
    assert not (tmp_path / "run" / "run.json").exists()


def test_real_photos_teach_a_model_to_beat_any_constant_on_others(shared_data, quick, tmp_path):
    """One day of one camera, so this shows that it learns, and nothing about other days."""
    webcam, options = shared_data / "knmi-webcam", {"visibility_unit": "m", "split": "image", "test_fraction": 0.3}
    photos = hazesynth.import_photos(webcam, tmp_path / "set", labels=webcam / "labels.csv", **options)
    model = visor.train(photos.path, tmp_path / "run", quick(method="interval", epochs=40))
    scores = visor.evaluate(model).summary()
    assert scores["images"] >= 10 and scores["images_of_seen_frames"] == 0
    assert scores["log_mae"] < 0.9 * scores["baseline"]["log_mae"]
