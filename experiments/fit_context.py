"""Fit the model behind `hazesynth dehaze --theta context`, for the error of the restored image.

    python experiments/fit_context.py --frida2 frida2 --nyu nyu.mat --photos clear-photos --out context.json

FRIDA2's scenes 1, 7, 13, … are kept back for scoring, with any that repeat their view, and none of its foggy images
is read. The result is a theta file; the shipped one is hazesynth/cap/context.json.
"""

from pathlib import Path

import click
import numpy as np
import torch
from context_examples import Examples, draw_examples
from torch import Tensor, nn
from torch.nn import functional as F

from hazesynth import HazesynthError
from hazesynth.cap.models import FEATURE_COUNT, ContextModel, Layers, check_destination, save_model
from hazesynth.cap.network import MAX_DEPTH

NETWORKS = 3
BATCH_SIZE, PEAK_RATE, WARM_UP_STEPS, WEIGHT_DECAY = 1024, 5e-3, 200, 0.04
COLOUR_DELTA, DEPTH_DELTA = 0.6, 0.5  # of the Huber losses: an error past its δ pulls no harder
DEPTH_WEIGHT = 0.25  # the restored error alone would flatten texture by varying t within a surface
SKY_DEPTH, SKY_WEIGHT = 1.0, 0.08  # where nothing can be seen, going deeper only amplifies clouds and noise
RANGE_WEIGHT = 0.01  # draws a clipped output back into range


def make_network() -> nn.Sequential:
    """He's initialisation, but for a last layer that starts near a depth of 0.5 everywhere."""
    layers = nn.Linear(FEATURE_COUNT, 32), nn.Linear(32, 16), nn.Linear(16, 1)
    for layer in layers:
        nn.init.kaiming_normal_(layer.weight)
        nn.init.zeros_(layer.bias)
    with torch.no_grad():
        layers[-1].weight *= 0.1
        layers[-1].bias += 0.5
    return nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])


def restoration_loss(output: Tensor, hazy: Tensor, clear: Tensor, transmission: Tensor) -> Tensor:
    """A pseudo-Huber loss on each cell's restored colour, plus a Huber loss on its depth."""
    clipped = output.detach().clamp(0, MAX_DEPTH)
    excess = output.detach() - clipped
    depth = output - excess  # clipped in value, with a gradient that may only lead back into range
    depth.register_hook(lambda gradient: gradient * (gradient * excess >= 0))

    error = hazy * depth.exp()[:, None] - clear
    colour_loss = COLOUR_DELTA**2 * (1 + (error / COLOUR_DELTA) ** 2).sqrt().sum(dim=1)
    true_depth = -(transmission + 1e-9).log()
    ground_loss = DEPTH_WEIGHT * F.huber_loss(depth, true_depth, reduction="none", delta=DEPTH_DELTA)
    too_deep = F.relu(depth - SKY_DEPTH)
    sky_loss = SKY_WEIGHT * F.huber_loss(too_deep, torch.zeros_like(depth), reduction="none", delta=DEPTH_DELTA)
    depth_loss = torch.where(true_depth < MAX_DEPTH, ground_loss, sky_loss)
    range_loss = RANGE_WEIGHT * (output - clipped) ** 2 / 2
    return (colour_loss + depth_loss + range_loss).mean()


def train(examples: Examples, steps: int) -> Layers:
    """One network's layers after `steps` of AdamW, with the scaling of the features folded into the first."""
    features, hazy, clear, transmission = (torch.as_tensor(column, dtype=torch.float32) for column in examples)
    mean = features.mean(dim=0)
    sd = features.std(dim=0) + 1e-3
    network = make_network()
    optimiser = torch.optim.AdamW(network.parameters(), PEAK_RATE, betas=(0.9, 0.99), weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda n: min((n + 1) / WARM_UP_STEPS, 1 - n / steps))
    for _ in range(steps):
        rows = torch.randint(len(features), (BATCH_SIZE,))
        output = network((features[rows] - mean) / sd)[:, 0]
        loss = restoration_loss(output, hazy[rows], clear[rows], transmission[rows])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        network[0].weight /= sd
        network[0].bias -= network[0].weight @ mean
        return [torch.vstack([layer.weight.T, layer.bias]).numpy() for layer in network[::2]]


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--frida2", type=Path, required=True, help="The FRIDA2 folder.")
@click.option("--nyu", type=Path, required=True, help="The labelled NYU-Depth V2 .mat.")
@click.option("--photos", type=Path, required=True, help="A folder of clear photos.")
@click.option("--out", type=Path, default="context.json", help="The theta file to write.")
@click.option("--frames", type=click.IntRange(1), default=250, help="The most to take from each source.")
@click.option("--steps", type=click.IntRange(1), default=12_000, help="Training steps for each network.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Seed of every random draw.")
@click.option("--workers", type=int, help="Threads that draw the examples.  [default: one a core]")
def main(frida2: Path, nyu: Path, photos: Path, out: Path, frames: int, steps: int, seed: int, workers: int) -> None:
    try:
        check_destination(out)
        examples, scenes = draw_examples(frida2, nyu, photos, frames, np.random.default_rng(seed), workers)
        torch.manual_seed(seed)
        networks = tuple(train(examples, steps) for _ in range(NETWORKS))
        save_model(ContextModel(networks, scenes), out)
    except (HazesynthError, OSError) as error:
        raise click.ClickException(str(error)) from error
    click.echo(f"Wrote {out}, from {len(examples.features):,} cells.")


if __name__ == "__main__":
    main()
