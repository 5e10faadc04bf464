"""Everything that needs a CUDA device: its tests, its speed beside a plain loop, and the paper's full training."""

import argparse
import subprocess
import sys
from pathlib import Path

import torch
from bench_visor import our_step, plain_step

import visor

CUDA = torch.device("cuda", 0)


def tests(datasets, out):
    subprocess.run([sys.executable, "-m", "pytest", "-q", "-m", "gpu", Path(__file__).parents[1] / "visor"], check=True)


def speed(datasets, out):
    for preset, ways in [("paper", (False, True)), ("fast", (False,))]:
        settings = visor.preset(preset)
        plain = settings.batch_size / plain_step(datasets[0], settings, CUDA, 35, 45)
        for compiled in ways:
            ours = settings.batch_size / our_step(datasets[0], settings, CUDA, 5, 80, compiled)
            print(f"{preset}, {compiled=}: {ours:,.0f} images/s, plain {plain:,.0f}: {ours / plain:.1f}×", flush=True)


def paper(datasets, out):
    for dataset in datasets:
        model = visor.train(dataset, out / f"paper-{dataset.name}", visor.preset("paper"), compiled=True)
        summary = visor.evaluate(model).summary()
        print(f"{dataset}: {model.outcome.seconds:.0f} s of training; {summary}", flush=True)


def main():
    checks = {check.__name__: check for check in (tests, speed, paper)}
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
