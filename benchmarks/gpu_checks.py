"""Everything that needs a CUDA device: its tests, its speed beside a plain loop, and every GPU preset in full."""

import argparse
import statistics
import subprocess
import sys
import time
from itertools import product
from pathlib import Path

import torch
from bench_visor import our_step, plain_step
from harness import time_call
from inputs import street

import hazesynth
import visor

CUDA = torch.device("cuda", 0)


def tests(datasets, out):
    subprocess.run([sys.executable, "-m", "pytest", "-q", "-m", "gpu", Path(__file__).parents[1] / "tests"], check=True)


def speed(datasets, out):
    for preset, ways in [("paper", (False, True)), ("fast", (False,))]:
        settings = visor.preset(preset)
        step = datasets[0], settings, CUDA
        costs = {f"plain, {decoding=}": plain_step(*step, 35, 15, decoding) for decoding in (True, False)}
        costs |= {f"visor, {compiled=}": our_step(*step, 5, 30, compiled) for compiled in ways}
        for name, cost in costs.items():
            print(f"{preset}, {name}: {settings.batch_size / cost.seconds:,.0f} images/s", flush=True)


def fog(datasets, out):
    """`RandomFog` must be twice as quick as euler-preprocess's torch path, and make 20,000 even fogs a second."""
    from bench_euler import torch_jobs  # needs the [benchmarks] extra

    count, slow = 64, []
    for name, *calls in torch_jobs(*street((640, 480)), count, CUDA):
        ours, theirs = (
            count / time_call(lambda call=call: (call(), torch.cuda.synchronize())).seconds for call in calls
        )
        print(f"{name}: {ours:,.0f} frames/s, euler-preprocess {theirs:,.0f}: {ours / theirs:.1f}×", flush=True)
        if ours < 2 * theirs or (name == "even fog" and ours < 20_000):
            slow.append(name)
    if slow:
        sys.exit(f"Too slow: {', '.join(slow)}")


def paper(datasets, out):
    for dataset in datasets:
        model = visor.train(dataset, out / f"paper-{dataset.name}", visor.preset("paper"), compiled=True)
        summary = visor.evaluate(model).summary()
        print(f"{dataset}: {model.outcome.seconds:.0f} s of training; {summary}", flush=True)


def presets(datasets, out):
    """Each preset on the tuned DINOv2, over three seeds. The minutes are true only of runs that were not there yet."""
    rows = {"standard": {}, "best": {"name": "best"}, "best-fresh-fog": {"name": "best", "fresh_fog": True}}
    for dataset, (row, changes) in product(datasets, rows.items()):
        if changes.get("fresh_fog") and not hazesynth.open_dataset(dataset).has_clear:
            print(f"{dataset}, {row}: skipped, since the set was built without --truth", flush=True)
            continue
        results = []
        for seed in range(3):
            began, settings = time.perf_counter(), visor.preset(backbone="dinov2", seed=seed, **changes)
            model = visor.train(dataset, out / f"{row}-{dataset.name}-{seed}", settings)
            minutes = (time.perf_counter() - began) / 60
            results.append(visor.evaluate(model).summary() | {"minutes": minutes})
        for name in ("accuracy", "beta_mae", "interval_coverage", "minutes"):
            values = [result[name] for result in results]
            print(
                f"{dataset}, {row}: {name} {statistics.mean(values):.3f} ± {statistics.stdev(values):.3f}", flush=True
            )


def several(datasets, out):
    """Two cards must train as one does, which takes synchronised batch norm."""
    if torch.cuda.device_count() < 2:
        print("Several cards: skipped, since there is only one", flush=True)
        return
    for count in (1, 2):
        run = out / f"cards-{count}"
        torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={count}"]
        command = ["--no-python", "visor", "train", datasets[0], "--preset=fast", "--out", run]
        subprocess.run([*torchrun, *command], check=True)
        print(f"{count} cards: {visor.load(run).outcome.validation}", flush=True)


def main():
    checks = {check.__name__: check for check in (tests, speed, presets, several, paper, fog)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+", type=Path, help="INDF, under each split to train on")
    parser.add_argument("--only", choices=checks, action="append", help="all by default")
    parser.add_argument("--out", type=Path, default=Path("gpu-runs"), help="the folder for the runs, which resume")
    arguments = parser.parse_args()
    print(f"{torch.cuda.get_device_name(CUDA)}, PyTorch {torch.__version__}", flush=True)
    for name in arguments.only or checks:
        checks[name](arguments.datasets, arguments.out)


if __name__ == "__main__":
    main()
