import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from hazesynth import InputError, OutputError, make_dataset
from hazesynth._runtime.parallel import map_in_order, worker_processes

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="workers are forked on Linux only")


def processes_used(**options):
    return set(map_in_order(lambda _: os.getpid(), range(40), **{"workers": 3, "forkable": True} | options))


@pytest.mark.parametrize("workers", [1, 2, 5])
@pytest.mark.parametrize(("count", "batch"), [(0, 4), (1, 4), (7, 1), (200, 16)])
def test_results_keep_their_order_and_progress_counts_items(forking, workers, count, batch):
    reports = []
    options = {"workers": workers, "batch": batch, "progress": lambda _, *report: reports.append(report)}
    assert list(map_in_order(lambda n: -n, range(count), forkable=True, **options)) == [-n for n in range(count)]
    assert (reports[0], reports[-1]) == ((0, count), (count, count))


def test_only_large_forkable_jobs_fork(forking):
    assert os.getpid() not in processes_used()
    for options in {"forkable": False}, {"workers": 2}, {"batch": 20}:
        assert processes_used(**options) == {os.getpid()}


def test_nothing_forks_unasked_or_beside_a_thread():
    assert processes_used() == {os.getpid()}
    release = threading.Event()
    thread = threading.Thread(target=release.wait)
    thread.start()
    with worker_processes():
        used = processes_used()
    release.set()
    thread.join()
    assert used == {os.getpid()}


def test_a_workers_error_reaches_the_caller_and_ends_the_job(forking, tmp_path):
    def work(number):
        (tmp_path / str(number)).touch()
        if number == 2:
            raise InputError("frame 2 is damaged")

    with pytest.raises(InputError, match="frame 2 is damaged"):
        list(map_in_order(work, range(100), workers=3, forkable=True))
    assert len(list(tmp_path.iterdir())) <= 11


def test_a_killed_worker_is_named(forking):
    parent = os.getpid()
    with pytest.raises(OutputError, match="a worker was killed"):
        list(map_in_order(lambda _: os.getpid() != parent and os._exit(9), range(9), workers=3, forkable=True))


def test_processes_write_the_same_bytes(forking, nyu, small_indf, tmp_path, folder_bytes):
    make_dataset(nyu.path, "indf", tmp_path, settings={"truth": True}, workers=4)
    assert folder_bytes(tmp_path) == folder_bytes(small_indf.path)


def test_the_commands_fork_even_while_they_draw_bars():
    script = """
import os
from hazesynth._runtime.parallel import map_in_order
from hazesynth_cli.common import Result, command
from hazesynth_cli.progress import bars

@command("job")
def job():
    with bars() as progress:
        used = set(map_in_order(lambda _: os.getpid(), range(9), workers=3, progress=progress, forkable=True))
    return Result({}, "threads" if os.getpid() in used else "processes")

job()
"""
    as_a_terminal = os.environ | {"FORCE_COLOR": "1", "TERM": "xterm"}
    done = subprocess.run([sys.executable, "-c", script], env=as_a_terminal, capture_output=True, text=True)
    assert done.stdout == "processes\n" and "9/9" in done.stderr


SLEEPERS = """
import os, signal, sys, time
from hazesynth._runtime.parallel import map_in_order, worker_processes

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored

def work(_):
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(float(sys.argv[1]))

with worker_processes():
    try:
        list(map_in_order(work, range(1000), workers=3, forkable=True))
    except KeyboardInterrupt:
        pass
"""


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize(("send", "number", "seconds"), [(os.kill, "SIGKILL", "60"), (os.killpg, "SIGINT", "0.5")])
def test_no_worker_outlives_its_command(send, number, seconds):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", SLEEPERS, seconds], start_new_session=True, **pipes) as command:
        workers = [int(command.stdout.readline()) for _ in range(3)]
        assert command.pid not in workers
        send(command.pid, signal.Signals[number])
        assert command.communicate(timeout=20)[1] == b""  # the pipes end with the last worker
    deadline = time.monotonic() + 5
    while any(map(is_running, workers)):
        assert time.monotonic() < deadline
        time.sleep(0.01)
