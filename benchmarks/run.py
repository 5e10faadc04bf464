"""Run the benchmarks, and print each suite's Markdown tables."""

import argparse
import importlib
import os
import sys
import tempfile
import time
import traceback
from collections import defaultdict
from pathlib import Path

from harness import Comparison
from inputs import Inputs

USUAL = ["datasets", "fog", "gil", "functions", "euler", "cap", "visor"]
SUITES = [*USUAL, "scale"]


def print_tables(rows):
    """Rows with the same columns make one table."""
    tables = defaultdict(list)
    for row in rows:
        cells = row.row() if isinstance(row, Comparison) else row
        tables[tuple(cells)].append(cells.values())
    for header, lines in tables.items():
        print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
        for line in lines:
            print(f"| {' | '.join(map(str, line))} |")
    print(flush=True)


def run_suite(suite, inputs):
    """Whether it ran to its end. One that fails still prints what it has, and the others still run."""
    rows, start = [], time.perf_counter()
    try:
        rows.extend(importlib.import_module(f"bench_{suite}").run(inputs))
    except Exception:
        traceback.print_exc()
        return False
    finally:
        print(f"<!-- suite: {suite} -->")
        print_tables(rows)
        print(f"{suite}: {time.perf_counter() - start:.0f} s", file=sys.stderr)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; by default, all but scale")
    parser.add_argument("--nyu", type=Path, default=Path("nyu.mat"), help="the file of `hazesynth fetch nyu`")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each command")
    parser.add_argument(
        "--smallest", action="store_true", help="tiny jobs, run once: a check, which fills Numba's cache"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no suite {', '.join(unknown)}")
    if not arguments.nyu.is_file():
        parser.error(f"{arguments.nyu}: no such file; `hazesynth fetch nyu` downloads it")
    repeats = 1 if arguments.smallest else max(1, arguments.repeats)
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs(arguments.nyu.resolve(), Path(scratch), repeats, arguments.smallest)
        os.environ["VISOR_CACHE"] = str(inputs.out / "cache")  # so no run finds an earlier one's
        os.environ["XDG_STATE_HOME"] = str(inputs.scratch / "state")
        failed = [suite for suite in arguments.suites or USUAL if not run_suite(suite, inputs)]
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
