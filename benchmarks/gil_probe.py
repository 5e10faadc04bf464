"""Run a job with 16 workers, and write its CPU seconds, and those for which each of its processes held the GIL.

gil_probe.py LIBRARY REPORT threads|processes COMMAND ARGUMENT...

COMMAND is one of hazesynth's, or `decode` for visor's decoding of a dataset. The samples are taken by CPU time. By the
clock, as py-spy takes them, a process that waits for a core counts too, which on a small machine is most of the time.
"""

import ctypes
import json
import mmap
import os
import signal
import sys
import threading
from functools import partial
from itertools import count
from pathlib import Path

WORKERS = 16
MOST_PROCESSES = 1000


def decoding(dataset):
    """The job, once torch is loaded and the set is open."""
    import hazesynth
    import visor
    from hazesynth._runtime.parallel import silent
    from visor.data.training_set import TrainingSet
    from visor.network import Network

    settings = visor.preset("fast")
    data, network = TrainingSet([hazesynth.open_dataset(dataset)], settings), Network(settings, 9)
    network.backbone.pixels.shrink(data.datasets[0].image(data.rows[0]))  # loads the kernels
    return partial(data.load, network, silent)


def run_hazesynth(arguments):
    from hazesynth_cli.hazesynth_main import main

    main(arguments, standalone_mode=False)


def main(library, report, kind, *arguments):
    os.sched_getaffinity = lambda _: range(WORKERS)
    if kind == "threads":  # beside another thread, nothing is forked
        threading.Thread(target=threading.Event().wait, daemon=True).start()
    job = decoding(arguments[1]) if arguments[0] == "decode" else partial(run_hazesynth, arguments)

    table = ctypes.c_long * 2 * MOST_PROCESSES
    counts, probe = table.from_buffer(mmap.mmap(-1, ctypes.sizeof(table))), ctypes.CDLL(library)
    places = count(1)
    os.register_at_fork(after_in_parent=places.__next__, after_in_child=lambda: probe.start(counts[next(places)]))
    before = sum(os.times()[:4])
    probe.start(counts[0])
    job()
    signal.setitimer(signal.ITIMER_PROF, 0)
    seconds, samples = sum(os.times()[:4]) - before, sum(taken for taken, _ in counts)
    Path(report).write_text(json.dumps([seconds, *(seconds * held / samples for taken, held in counts if taken)]))


if __name__ == "__main__":
    main(*sys.argv[1:])
