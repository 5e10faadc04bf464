import pytest
import torch

import visor
from visor.backbones.pretrained import fetch
from visor.data.batches import Batches
from visor.data.training_set import TrainingSet
from visor.distributed import World
from visor.network import Network
from visor.registry import BACKBONES, METHODS
from visor.training.step import Trainer

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")]
CUDA = torch.device("cuda", 0)
NO_DROPOUT = {"token_dropout": 0}


def steps(dataset, settings, device, **options):
    """The trainer, and the batches of an epoch."""
    data = TrainingSet([dataset], settings)
    torch.manual_seed(0)
    network = Network(settings, 9, settings.weights and fetch(settings.weights))
    trainer = Trainer(network, settings, World(), device, **options)
    data.load(network, lambda *_: None)
    return trainer, iter(Batches(data, World(), device))


@pytest.mark.parametrize("method", list(METHODS))
def test_replayed_steps_follow_the_cpus(method, rooms, quick):
    losses = []
    for device in (torch.device("cpu"), CUDA):
        trainer, batches = steps(rooms, quick(method=method), device, precision=torch.float32)
        losses.append([trainer.step(batch, 1e-4 * step)[0].item() for step, batch in enumerate(batches)])
    assert losses[1] == pytest.approx(losses[0], rel=0.03)


@pytest.mark.parametrize("share", [0, 0.4], ids=["streamed", "resident"])
def test_no_step_waits_for_the_device(share, rooms, quick, monkeypatch):
    monkeypatch.setattr("visor.data.cache.GPU_SHARE", share)
    trainer, batches = steps(rooms, quick("best", backbone="fognet", fresh_fog=True), CUDA)
    for _ in range(3):
        trainer.step(next(batches), 1e-3)
    torch.cuda.set_sync_debug_mode("error")
    try:
        losses = [trainer.step(batch, 1e-3)[0] for batch in batches]
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert torch.stack(losses).isfinite().all()


@pytest.mark.parametrize("generation", [6, 7, 8], ids=["float32", "float16", "bfloat16"])
def test_each_precision_learns_and_resumes(generation, rooms, quick, tmp_path, monkeypatch):
    def progress(stage, done, total):
        if stage == "Training" and done > total / 2:
            raise KeyboardInterrupt

    monkeypatch.setattr("visor.hardware._generation", lambda device: generation)
    with pytest.raises(KeyboardInterrupt):
        visor.train(rooms.path, tmp_path, quick(epochs=12), progress=progress)
    on_gpu = visor.evaluate(visor.train(rooms.path, tmp_path, quick(epochs=12)))
    on_cpu = visor.evaluate(visor.load(tmp_path, device="cpu"))
    assert on_gpu.summary()["beta_mae"] < 0.25
    assert (on_gpu.estimated_betas - on_cpu.estimated_betas).abs().max() < 0.02


@pytest.mark.parametrize("backbone", sorted(set(BACKBONES) - {"ferm", "dinov2"}))
def test_every_backbone_can_be_replayed(backbone, rooms, quick):
    trainer, batches = steps(rooms, quick(backbone=backbone), CUDA)
    batch = next(batches)
    losses = [trainer.step(batch, 1e-4)[0].item() for _ in range(12)]
    assert losses[-1] < losses[0]


@pytest.mark.parametrize("precision", [torch.bfloat16, torch.float16], ids=str)
@pytest.mark.parametrize("frozen", [False, True], ids=["tuned", "frozen"])
def test_dinov2_takes_the_same_steps_with_and_without_a_graph(frozen, precision, rooms, tiny_dinov2):
    settings = visor.preset("best", weights=tiny_dinov2, frozen=frozen, fresh_fog=True, backbone_options=NO_DROPOUT)
    losses = []
    for cuda_graphs in (False, True):
        trainer, batches = steps(rooms, settings, CUDA, precision=precision, cuda_graphs=cuda_graphs)
        losses.append([trainer.step(batch, 1e-3)[0].item() for batch in batches])
    assert losses[1] == pytest.approx(losses[0], rel=0.03)


def test_dinov2_is_tuned_by_default_and_answers_alike_on_a_cpu(rooms, tiny_dinov2, tmp_path):
    model = visor.train(rooms.path, tmp_path, visor.preset(weights=tiny_dinov2, epochs=3))
    on_gpu, on_cpu = visor.evaluate(model), visor.evaluate(visor.load(tmp_path, device="cpu"))
    assert not model.record.settings.frozen
    assert (on_gpu.estimated_betas - on_cpu.estimated_betas).abs().max() < 0.02
