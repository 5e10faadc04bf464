"""Timing a job beside its baseline. Each `bench_*.py` has a `run(inputs)` that yields `Comparison`s, or rows."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
LONG_JOB_S = 60

# A child starts with its parent's peak memory, so a small go-between measures it.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call(sys.argv[2:])
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=open(sys.argv[1], "w"))
sys.exit(code)
"""


@dataclass(frozen=True)
class Cost:
    times: list[float]  # seconds, one for each repeat
    megabytes: float | None = None

    @property
    def seconds(self):
        return statistics.median(self.times)

    def __str__(self):
        """The median, and half the range of the middle four fifths."""
        ordered = sorted(self.times)
        low, high = ordered[len(ordered) // 10], ordered[-1 - len(ordered) // 10]
        median = f"{self.seconds:.2f} s" if self.seconds >= 0.1 else f"{1000 * self.seconds:.3g} ms"
        return f"{median} ± {(high - low) / 2 / self.seconds:.0%}" if low < high else median


@dataclass(frozen=True)
class Comparison:
    job: str
    ours: Cost
    baseline: Cost | None = None
    baseline_name: str = ""

    def row(self):
        row = {
            "Job": self.job,
            "Time": self.ours,
            "Peak MB": f"{self.ours.megabytes:.0f}" if self.ours.megabytes else "",
        }
        if self.baseline is None:
            return row
        ratio = f"{self.baseline.seconds / self.ours.seconds:.1f}×"
        return row | {"Baseline": self.baseline_name, "Its time": self.baseline, "Ratio": ratio}


def time_call(function, seconds=0.3):
    """The times of a warm call, made at least three times and for about `seconds`, and the most that it allocates."""
    function()
    times, end = [], time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return Cost(times, peak / 1e6)


def run_command(*line, exit_codes=(0,)):
    """The wall time of a whole process, and the peak memory of its largest part."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with tempfile.NamedTemporaryFile("r") as report:
        measured = [sys.executable, "-c", MEASURE, report.name, *map(str, line)]
        done = subprocess.run(measured, env={**os.environ, "PATH": path}, capture_output=True, text=True)
        if done.returncode not in exit_codes or "Traceback" in done.stderr:
            raise RuntimeError(f"{line} failed:\n{done.stderr}")
        seconds, kilobytes = map(float, report.read().split())
    return Cost([seconds], kilobytes / 1e3)


def time_commands(inputs, *lines, exit_codes=(0,)):
    """The cost of each command. They take turns, so that a slow spell of the machine falls on all alike.

    `inputs.out` is an empty folder at the start of each run, and keeps what the last one wrote.
    """
    runs, start = [], time.perf_counter()
    while len(runs) < inputs.repeats and (len(runs) < 2 or time.perf_counter() - start < LONG_JOB_S):
        runs.append([])
        for line in lines:
            empty(inputs.out)
            runs[-1].append(run_command(*line, exit_codes=exit_codes))
    costs = zip(*runs, strict=True)
    return [Cost([run.seconds for run in same], max(run.megabytes for run in same)) for same in costs]


def empty(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()


def script(name, *arguments):
    """The command line of a script in this folder."""
    return [sys.executable, HERE / name, *arguments]
