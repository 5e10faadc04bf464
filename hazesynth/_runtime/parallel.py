"""Spreading work over cores or a cluster, and reporting how far it has come."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from ..errors import InputError, OutputError

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the units done and the units in all."""

Note = Callable[[str], object]
"""Called with a sentence that the user should see, such as which files were left out."""

Workers = int | Executor | None
"""A number of local threads, an executor of the caller's own, or None for one thread a core."""

MAX_WORKERS = 1024
_LARGE_BLOCK = 30 * 2**20


def silent(stage: str, done: int, total: int) -> None:
    """The progress callback that shows nothing."""


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_in_order(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    workers: Workers = None,
    stage: str = "",
    progress: Progress = silent,
) -> Iterator[Result]:
    """Yield `function(item)` for each item, in order.

    Local workers are threads: the codecs and kernels release the GIL, and a thread cannot outlive its
    command. They run only a little ahead of the consumer, so memory stays flat.
    """
    if isinstance(workers, Executor):
        yield from _map_ahead(workers, len(items), function, items, stage, progress)
        return
    count = core_count() if workers is None else workers
    if not 1 <= count <= MAX_WORKERS:
        raise InputError(f"workers must be 1 to {MAX_WORKERS}, not {count}")
    # Once glibc has freed a block this large, it keeps smaller ones for reuse, instead of returning each
    # image's pages to the system and faulting them in again.
    bytes(_LARGE_BLOCK)
    with ThreadPoolExecutor(count) as threads:
        yield from _map_ahead(threads, 3 * count, function, items, stage, progress)


def _map_ahead(
    executor: Executor,
    ahead: int,
    function: Callable[[Item], Result],
    items: Sequence[Item],
    stage: str,
    progress: Progress,
) -> Iterator[Result]:
    pending: deque[Future[Result]] = deque()
    progress(stage, 0, len(items))
    try:
        for done in range(len(items)):
            pending.extend(executor.submit(function, item) for item in items[done + len(pending) : done + ahead])
            result = pending.popleft().result()
            progress(stage, done + 1, len(items))
            yield result
    finally:
        for future in pending:
            future.cancel()


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """An executor on the Dask cluster whose scheduler is at `address`."""
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError("a scheduler needs Dask: install hazesynth with its [dask] extra") from error
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers there ({error})") from error
    with client:
        try:
            yield client.get_executor(pure=False)
        except (KilledWorker, CancelledError) as error:
            raise OutputError(f"{address}: the cluster lost the work; the same command resumes it") from error
