"""Workers that are forked copies of this process. They start in milliseconds, with its data and compiled code."""

import ctypes
import mmap
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

from ..errors import OutputError

_PR_SET_PDEATHSIG = 1

_task: Callable[[Any], Any]  # these are set in the workers only
_abandoned: mmap.mmap
_lock: AbstractContextManager[Any] = nullcontext()


@contextmanager
def forked_workers(task: Callable[[Any], Any], count: int) -> Iterator[Callable[[Any], Future[Any]]]:
    """A function that submits an argument to `task`, which the workers inherit and so need not be picklable."""
    from threadpoolctl import threadpool_limits

    with ExitStack() as stack:
        if opencv := sys.modules.get("cv2"):  # a fork would inherit its pool of threads without the threads
            stack.callback(opencv.setNumThreads, opencv.getNumThreads())
            opencv.setNumThreads(1)
        stack.enter_context(threadpool_limits(1, "blas"))  # else each worker would start a thread a core
        abandoned = stack.enter_context(mmap.mmap(-1, 1))
        fork = multiprocessing.get_context("fork")
        inherited = (task, abandoned, fork.RLock(), os.getpid())
        pool = stack.enter_context(ProcessPoolExecutor(count, fork, _start, inherited))
        stack.callback(abandoned.write_byte, 1)  # the pool cannot cancel the tasks that it has queued
        try:
            yield lambda item: pool.submit(_run, item)
        except BrokenExecutor as error:
            raise OutputError("a worker was killed, perhaps for want of memory; try fewer --workers") from error


def in_turn() -> AbstractContextManager[Any]:
    """A block that the workers of one job enter one at a time. Outside a worker it does nothing."""
    return _lock


def _start(task: Callable[[Any], Any], abandoned: mmap.mmap, lock: Any, parent: int) -> None:
    global _task, _abandoned, _lock
    _task, _abandoned, _lock = task, abandoned, lock
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent:  # it died before that took effect
        os._exit(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which winds the work up


def _run(argument: Any) -> Any:
    return None if _abandoned[0] else _task(argument)
