"""Work on an executor of the caller's own, such as a Dask cluster's."""

import operator
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager
from typing import Any

from ..errors import InputError, OutputError


def submitter(executor: Executor, task: Callable[[Any], Any]) -> Callable[[Any], Future[Any]]:
    """A function that submits an argument to `task`. On Dask, the task and its source reach each worker only once."""
    if not type(executor).__module__.startswith("distributed."):
        return lambda item: executor.submit(task, item)
    import cloudpickle

    # The result of a task can be made again, where scattered data would be lost with the workers that hold it.
    held = vars(executor)["_client"].submit(cloudpickle.loads, cloudpickle.dumps(task), pure=False)
    return lambda item: executor.submit(operator.call, held, item)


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
