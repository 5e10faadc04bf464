"""visor beside a plain PyTorch loop."""

import os
import sys
import time
from itertools import chain, islice, repeat
from pathlib import Path

import torch
from harness import Comparison, Cost, time_call, time_command
from plain_visor import plain_network, training_steps

import hazesynth
import visor
from hazesynth._runtime.parallel import silent
from visor.data.batches import Batches
from visor.data.training_set import TrainingSet
from visor.distributed import World
from visor.hardware import tuned_for
from visor.network import Network
from visor.training.step import Trainer

PLAIN = [sys.executable, Path(__file__).with_name("plain_visor.py")]
BASELINE = "a plain PyTorch loop"


def seconds_a_step(steps, warm_up, count):
    """`steps` yields each step's loss, and reading one waits for the device."""
    float(list(islice(steps, warm_up))[-1])
    start = time.perf_counter()
    float(list(islice(steps, count))[-1])
    return (time.perf_counter() - start) / count


def our_step(dataset, settings, device, warm_up, count, compiled=False):
    data, network = TrainingSet([hazesynth.open_dataset(dataset)], settings), Network(settings, 9)
    data.load(network.to(device), silent)
    trainer, batches = Trainer(network, settings, World(), device, compiled=compiled), Batches(data, World(), device)
    with tuned_for(device):
        losses = (trainer.step(batch, settings.learning_rate)[0] for batch in chain.from_iterable(repeat(batches)))
        return seconds_a_step(losses, warm_up, count)


def plain_step(dataset, settings, device, warm_up, count):
    return seconds_a_step(training_steps(dataset, plain_network(settings, device), settings, device), warm_up, count)


def run(context):
    scratch, cpu = context.scratch, torch.device("cpu")
    os.environ["VISOR_CACHE"] = str(scratch / "cache")
    indf = hazesynth.make_dataset(context.nyu, "indf", scratch / "indf")
    few = hazesynth.make_dataset(context.nyu, "indf", scratch / "few", settings={"frames": 20, "images": 90})
    folder, weights, photos = scratch / "run", scratch / "plain.safetensors", scratch / "photos"
    photos.mkdir()
    for row in indf.samples[:2000]:
        (photos / f"{row['key']}.png").write_bytes(indf.image_file(row)[1])

    def one_epoch(dataset, out):
        return time_command("visor", "train", dataset, "--out", out, "--preset=fast", "--epochs=1", "--device=cpu")

    one_epoch(few.path, scratch / "warm")  # Numba compiles once an installation
    yield Comparison("`visor --help`", time_command("visor", "--help"))
    plain = time_command(*PLAIN, "train", indf.path, weights)
    yield Comparison("`visor train`, first epoch with its cache", one_epoch(indf.path, folder), BASELINE, plain, 2)

    ferm = visor.preset("paper", batch_size=4)
    for name, *job in [
        ("`fast`, batch 32", indf.path, visor.preset("fast"), cpu, 10, 40),
        ("FERM, batch 4", few.path, ferm, cpu, 1, 2),
    ]:
        ours, plain = Cost(our_step(*job), float("nan")), Cost(plain_step(*job), float("nan"))
        yield Comparison(f"a training step, {name}", ours, BASELINE, plain, 2.5)

    ours = time_command("visor", "predict", folder, photos, "--device=cpu")
    yield Comparison("`visor predict`, 2,000 PNGs", ours, BASELINE, time_command(*PLAIN, "predict", weights, photos), 2)
    model, image = visor.load(folder, device="cpu"), indf.image(indf.samples[0])
    yield Comparison("`Model.predict`, one image", time_call(lambda: model.predict(image)))
    yield Comparison("`visor eval`, 900 images", time_command("visor", "eval", folder, "--device=cpu"))
    yield Comparison("`visor export`", time_command("visor", "export", folder))

    road = context.data / "real-fog" / "mountain-road"
    ours = time_command("visor", "predict", "builtin:outdoor", road, "--csv", scratch / "road.csv", "--device=cpu")
    plain = time_command(sys.executable, Path(__file__).with_name("plain_transformers.py"), road)
    yield Comparison("`visor predict builtin:outdoor`, 1,280 JPEGs", ours, "a plain `transformers` loop", plain, 2)
