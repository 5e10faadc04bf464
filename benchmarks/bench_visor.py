"""visor beside a plain PyTorch loop, and its default model beside a plain `transformers` loop."""

import time
from itertools import chain, islice, repeat

import torch
from harness import Comparison, Cost, script, time_call, time_commands
from plain_visor import plain_network, training_batches, training_steps

import hazesynth
import visor
from hazesynth._runtime.parallel import silent
from visor.data.batches import Batches
from visor.data.training_set import TrainingSet
from visor.distributed import World
from visor.hardware import tuned_for
from visor.network import Network
from visor.training.step import Trainer

BASELINE = "a plain PyTorch loop"
ROUNDS = 3


def time_steps(steps, warm_up, count):
    """The mean step in each of a few rounds. `steps` yields each step's loss, and reading one waits for the device."""
    float(list(islice(steps, warm_up))[-1])
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        float(list(islice(steps, count))[-1])
        times.append((time.perf_counter() - start) / count)
    return Cost(times)


def our_step(dataset, settings, device, warm_up, count, compiled=False):
    data, network = TrainingSet([hazesynth.open_dataset(dataset)], settings), Network(settings, 9)
    data.load(network.to(device), silent)
    trainer, batches = Trainer(network, settings, World(), device, compiled=compiled), Batches(data, World(), device)
    with tuned_for(device):
        losses = (trainer.step(batch, settings.learning_rate)[0] for batch in chain.from_iterable(repeat(batches)))
        return time_steps(losses, warm_up, count)


def plain_step(dataset, settings, device, warm_up, count, decoding=False):
    """Unless `decoding`, its batches are decoded beforehand, as ours are."""
    network = plain_network(settings, device)
    batches = training_batches(dataset, network, settings)
    epochs = repeat(batches if decoding else list(islice(batches, count)))
    return time_steps(training_steps(chain.from_iterable(epochs), network, settings, device), warm_up, count)


def run(inputs):
    indf, out, folder = inputs.indf, inputs.out, inputs.scratch / "run"
    plain = script("plain_visor.py", indf.path, out / "plain.safetensors")
    ours = ["visor", "train", indf.path, "--out", out / "run", "--preset=fast", "--epochs=1", "--device=cpu"]
    job = f"`visor train --preset fast`, one epoch of {len(indf.split('train'))} images, with decoding"
    yield Comparison(job, *reversed(time_commands(inputs, plain, ours)), BASELINE)
    (out / "run").rename(folder)

    step = indf.path, visor.preset("fast"), torch.device("cpu"), inputs.count(5, 1), inputs.count(10, 1)
    yield Comparison("A step of `fast`, batch 32, without decoding", our_step(*step), plain_step(*step), BASELINE)
    model, image = visor.load(folder, device="cpu"), indf.image(indf.samples[0])
    yield Comparison("`Model.predict`, `fast`, one image", time_call(lambda: model.predict(image)))
    line = ["visor", "eval", folder, "--device=cpu"]
    yield Comparison(f"`visor eval`, {len(indf.split('test'))} images", *time_commands(inputs, line))

    photos, count = inputs.folder("to-predict"), inputs.count(300, 4)
    for path in sorted(inputs.webcam[0].iterdir())[:count]:
        (photos / path.name).hardlink_to(path)
    few = hazesynth.subset_dataset(indf.path, inputs.scratch / "few", where="key<0000100").path
    visor.train(
        few, standard := inputs.scratch / "standard", visor.preset("standard", epochs=1, device="cpu"), device="cpu"
    )
    options = [photos, "--csv", out / "estimates.csv", "--device=cpu"]
    runs = {"by a `standard` run": standard, "by `builtin:outdoor`": "builtin:outdoor"}
    ours = (["visor", "predict", run, *options] for run in runs.values())
    *costs, plain = time_commands(inputs, *ours, script("plain_transformers.py", photos))
    for name, cost in zip(runs, costs, strict=True):
        yield Comparison(f"`visor predict`, {count} JPEGs, {name}", cost, plain, "a plain `transformers` loop")
