"""Run the benchmarks, each beside its baseline, and print a Markdown table of ratios and peak memory."""

import argparse
import importlib
import tempfile
from pathlib import Path

from harness import Context

SUITES = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{1000 * seconds:.3g} ms"


def cells(row):
    ours = [row.job, duration(row.ours.seconds), f"{row.ours.megabytes:.0f}".replace("nan", "")]
    if row.baseline is None:
        return [*ours, "", "", "", ""]
    ratio = row.baseline.seconds / row.ours.seconds
    target = "" if row.target is None else f"{row.target:g}×" + ("" if ratio >= row.target else ", missed")
    return [*ours, row.baseline_name, duration(row.baseline.seconds), f"{ratio:.1f}×", target]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; all by default")
    parser.add_argument("--nyu", type=Path, default=Path("nyu.mat"), help="the full NYU .mat")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the folder of real data")
    arguments = parser.parse_args()
    print("| Job | Time | Peak MB | Baseline | Its time | Ratio | Target |\n|---|---|---|---|---|---|---|")
    for suite in arguments.suites or SUITES:
        with tempfile.TemporaryDirectory() as scratch:
            context = Context(arguments.data.resolve(), arguments.nyu.resolve(), Path(scratch))
            for row in importlib.import_module(f"bench_{suite}").run(context):
                print("|", " | ".join(cells(row)), "|", flush=True)


if __name__ == "__main__":
    main()
