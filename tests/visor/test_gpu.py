import pytest
import torch

import visor
from visor.backbones import BACKBONES
from visor.batches import Batches
from visor.data import TrainingData
from visor.distributed import Team
from visor.learner import Learner
from visor.network import Network
from visor.settings import BACKBONE_NAMES, METHOD_NAMES

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")]
CUDA = torch.device("cuda", 0)


def steps(dataset, settings, device, **options):
    """The learner, and the batches of an epoch."""
    data = TrainingData(dataset, settings)
    data.load(BACKBONES[settings.backbone].pixels, device, lambda *_: None)
    torch.manual_seed(0)
    return Learner(Network(settings, 9), settings, Team(), device, **options), iter(Batches(data, Team(), device))


@pytest.mark.parametrize("method", METHOD_NAMES)
def test_replayed_steps_follow_the_cpus(method, rooms, quick):
    losses = []
    for device in (torch.device("cpu"), CUDA):
        learner, batches = steps(rooms, quick(method=method), device, precision=torch.float32)
        losses.append([learner.step(batch, 1e-4 * step).loss.item() for step, batch in enumerate(batches)])
    assert losses[1] == pytest.approx(losses[0], rel=0.03)


@pytest.mark.parametrize("share", [0, 0.4], ids=["streamed", "resident"])
def test_no_step_waits_for_the_device(share, rooms, quick, monkeypatch):
    monkeypatch.setattr("visor.cache.GPU_SHARE", share)
    learner, batches = steps(rooms, quick("best", backbone="fognet", fresh_fog=True), CUDA)
    for _ in range(3):
        learner.step(next(batches), 1e-3)
    torch.cuda.set_sync_debug_mode("error")
    try:
        losses = [learner.step(batch, 1e-3).loss for batch in batches]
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


@pytest.mark.parametrize("backbone", sorted(set(BACKBONE_NAMES) - {"ferm"}))
def test_every_backbone_can_be_replayed(backbone, rooms, quick):
    learner, batches = steps(rooms, quick(backbone=backbone), CUDA)
    batch = next(batches)
    losses = [learner.step(batch, 1e-4).loss.item() for _ in range(12)]
    assert losses[-1] < losses[0]
