"""Spreading work over cores or a cluster, and reporting how far it has come."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from ..errors import InputError
from .cluster import submitter

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the units done and the units in all."""

Note = Callable[[str], object]
"""Called with a sentence that the user should see, such as which files were left out."""

Workers = int | Executor | None
"""A number of local workers, an executor of the caller's own, or None for one worker a core."""

MAX_WORKERS = 1024
_FEWEST_PROCESSES, _MOST_PROCESSES = 3, 256  # two threads seldom wait for the GIL; a process takes two open files
_TASKS_A_WORKER = 3
_LARGE_BLOCK = 30 * 2**20
_may_fork = ContextVar("may_fork", default=False)


def silent(stage: str, done: int, total: int) -> None:
    """The progress callback that shows nothing."""


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def worker_processes() -> Iterator[None]:
    """Let the jobs in this block fork their workers, as the commands do. Threads stop gaining at about four cores.

    It takes effect on Linux, while the program runs no other Python thread. A `Source` of your own is then read in
    several processes, which share its open files' positions and do not see each other's changes to it.
    """
    token = _may_fork.set(True)
    try:
        yield
    finally:
        _may_fork.reset(token)


def map_in_order(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    workers: Workers = None,
    stage: str = "",
    progress: Progress = silent,
    batch: int = 1,
    forkable: bool = False,
) -> Iterator[Result]:
    """Yield `function(item)` for each item, in order.

    Local workers run only a little ahead of the consumer, so memory stays flat. A task is up to `batch` neighbouring
    items. `forkable` promises that the function uses no torch, changes nothing in memory that the caller needs, and
    returns something small; within `worker_processes`, its workers are then processes, each with a GIL of its own.
    """
    if isinstance(workers, Executor):
        submit = submitter(workers, partial(_apply, function))
        tasks = (items[start : start + batch] for start in range(0, len(items), batch))
        yield from _results(map(submit, tasks), len(items), len(items), stage, progress)
        return
    count = core_count() if workers is None else workers
    if not 1 <= count <= MAX_WORKERS:
        raise InputError(f"workers must be 1 to {MAX_WORKERS}, not {count}")
    # Once glibc has freed a block this large, it keeps smaller ones for reuse, instead of returning each
    # image's pages to the system and faulting them in again.
    bytes(_LARGE_BLOCK)

    def run(span: slice) -> list[Result]:
        return _apply(function, items[span])

    if forkable and min(count, len(items) // batch) >= _FEWEST_PROCESSES and _can_fork():
        from .forks import forked_workers

        pool = forked_workers(run, min(count, len(items), _MOST_PROCESSES))
    else:
        pool = _threads(run, count)
    with pool as submit:
        futures = map(submit, _spans(len(items), batch, count))
        yield from _results(futures, _TASKS_A_WORKER * count, len(items), stage, progress)


def _can_fork() -> bool:
    """A lock that another thread holds would stay locked in the copy, and only Linux ends a copy with its parent."""
    return _may_fork.get() and sys.platform == "linux" and threading.active_count() == 1


@contextmanager
def _threads(task: Callable[[Any], Any], count: int) -> Iterator[Callable[[Any], Future[Any]]]:
    with ThreadPoolExecutor(count) as threads:
        yield lambda item: threads.submit(task, item)


def _apply(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    return [function(item) for item in items]


def _spans(total: int, batch: int, workers: int) -> Iterator[slice]:
    """Tasks shrink toward the end, so that the workers finish together."""
    start = 0
    while start < total:
        size = min(batch, (total - start) // (_TASKS_A_WORKER * workers) or 1)
        yield slice(start, start + size)
        start += size


def _results(
    futures: Iterator[Future[list[Result]]], ahead: int, total: int, stage: str, progress: Progress
) -> Iterator[Result]:
    """Taking a future from `futures` starts its task."""
    pending: deque[Future[list[Result]]] = deque()
    done = 0
    progress(stage, done, total)
    try:
        while done < total:
            pending.extend(islice(futures, ahead - len(pending)))
            for result in pending.popleft().result():
                done += 1
                progress(stage, done, total)
                yield result
    finally:
        for future in pending:
            future.cancel()
