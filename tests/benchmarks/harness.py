"""Timing a job beside its baseline. Each `bench_*.py` has a `run(context)` that yields `Comparison`s."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Context:
    data: Path  # the folder of real data
    nyu: Path  # a full NYU .mat
    scratch: Path  # an empty folder, removed afterwards


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


@dataclass(frozen=True)
class Comparison:
    job: str
    ours: Cost
    baseline_name: str = ""
    baseline: Cost | None = None
    target: float | None = None  # baseline time over ours


def time_call(function, seconds=1.0):
    """The best time of a warm call, repeated for about `seconds`, and the most that it allocates."""
    function()
    times, end = [], time.perf_counter() + seconds
    while len(times) < 2 or time.perf_counter() < end:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return Cost(min(times), peak / 1e6)


# A child starts with its parent's peak memory, so a small go-between measures it.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call(sys.argv[2:])
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=open(sys.argv[1], "w"))
sys.exit(code)
"""


def time_command(*arguments, exit_codes=(0,)):
    """The wall time of a whole process, and the peak memory of its largest part."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with tempfile.NamedTemporaryFile("r") as report:
        line = [sys.executable, "-c", MEASURE, report.name, *map(str, arguments)]
        done = subprocess.run(line, env={**os.environ, "PATH": path}, capture_output=True, text=True)
        if done.returncode not in exit_codes:
            raise RuntimeError(f"{arguments} failed:\n{done.stderr}")
        seconds, kilobytes = map(float, report.read().split())
    return Cost(seconds, kilobytes / 1e3)
