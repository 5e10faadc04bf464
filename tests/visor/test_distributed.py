"""Two real processes on the CPU. Run as a script, this file is one of them."""

import json
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file, save_file

import visor
from visor.distributed import World, joined_world
from visor.network import Network
from visor.training.step import Trainer

CPU = torch.device("cpu")
LOOPBACK = ["--nproc-per-node=2", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]


def gradients(world):
    """Of VISOR-NET on a batch whose halves share no level, with its loss. Only GPUs share batch statistics."""
    torch.manual_seed(0)
    settings = visor.preset("fast", backbone="fognet", cluster_weight=0.01)
    trainer = Trainer(Network(settings, 9).eval(), settings, world, CPU, precision=torch.float32)
    shape, level = trainer.network.backbone.pixels.shape, torch.tensor([1, 2, 2, 7, 9, 9])
    shared = {"inputs": torch.randint(256, (6, *shape), dtype=torch.uint8).sort(3).values, "mirrored": level > 1}
    shared |= {"depth": torch.rand(6, 1, shape[1]).expand(6, *shape[:2]), "beta": 4.6 - level / 2}
    shared |= {"airlight": torch.full((6,), 255.0)}
    batch = {name: world.shard(values) for name, values in shared.items()}
    loss, _ = trainer.step(batch | dict.fromkeys(["level", "low", "high", "position"], level), 0)
    found = {name: weight.grad for name, weight in trainer.network.named_parameters()}
    return {name: values.contiguous() for name, values in found.items()} | {"loss": loss}


def torchrun(*arguments):
    line = [sys.executable, "-m", "torch.distributed.run", *LOOPBACK, *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_two_processes_get_the_gradients_of_one(tmp_path):
    torchrun(__file__, tmp_path)
    alone = gradients(World())
    for rank in (0, 1):
        together = load_file(tmp_path / f"{rank}.safetensors")
        for name, values in alone.items():
            assert (together[name] - values).norm() <= 5e-3 * values.norm() + 1e-5, name


def test_the_command_runs_under_torchrun_and_speaks_once(metric, tmp_path):
    command = ["--no-python", sys.executable, "-c", "from hazesynth_cli.visor_main import main; main()", "train"]
    output = torchrun(
        *command,
        metric.path,
        "--out",
        tmp_path,
        "--device=cpu",
        "--epochs=8",
        "--backbone=tiny",
        "--batch-size=16",
        "--json",
    )
    assert json.loads(output)["kept_epoch"] == pytest.approx(8, abs=3)
    assert visor.evaluate(visor.load(tmp_path)).summary()["accuracy"] > 0.7


@pytest.mark.parametrize("frozen", [True, False])
def test_dinov2_trains_under_torchrun_as_it_does_alone(frozen, small_indf, tiny_dinov2, tmp_path):
    options = {"width": 56, "height": 42, "token_dropout": 0, "blocks": [2]}
    changes = {"weights": str(tiny_dinov2), "frozen": frozen, "epochs": 2, "backbone_options": options}
    code = f"import sys, visor; visor.train(*sys.argv[1:], visor.preset(**{changes}), device='cpu')"
    torchrun("--no-python", sys.executable, "-c", code, small_indf.path, tmp_path / "two")
    one = visor.train(small_indf.path, tmp_path / "one", visor.preset(**changes), device="cpu")
    scores = [visor.evaluate(model).estimates.score for model in (one, visor.load(tmp_path / "two"))]
    torch.testing.assert_close(*scores, atol=0.02, rtol=0)


if __name__ == "__main__":
    with joined_world(CPU) as world:
        save_file(gradients(world), f"{sys.argv[1]}/{world.rank}.safetensors")
