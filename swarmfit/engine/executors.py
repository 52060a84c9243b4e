"""Where work is done: in this thread, on threads, in processes, or on a cluster.

Every task gets one shared object, such as the objective, which each process receives once.
"""

import os
import sys
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

from swarmfit.checks import whole
from swarmfit.compiled.threads import available_threads
from swarmfit.engine import worker
from swarmfit.errors import InputTypeError

T = TypeVar("T")

MOST_WORKERS = 1024


class Workers:
    """This thread. The subclasses hand tasks to others."""

    count = 1
    is_remote = False  # A task costs milliseconds, and workers come and go.

    def __init__(self, shared: Any) -> None:
        self.shared = shared

    def submit(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        """Call ``function(shared, *arguments)``."""
        future: Future[T] = Future()
        future.set_result(function(self.shared, *arguments))
        return future

    def width(self) -> int:
        """How many tasks can run at once, at present."""
        return self.count

    def is_connected(self) -> bool:
        return True

    def close(self) -> None:
        """Abandon whatever is under way."""


class Lent(Workers):
    """The user's executor. It is left open, and its number of workers is unknown."""

    def __init__(self, shared: Any, executor: Executor) -> None:
        self.shared, self.executor, self.count = shared, executor, available_threads()

    def submit(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        return self.executor.submit(function, self.shared, *arguments)


class Threads(Workers):
    def __init__(self, shared: Any, count: int) -> None:
        self.shared, self.executor, self.count = shared, ThreadPoolExecutor(count), count

    def submit(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        return self.executor.submit(function, self.shared, *arguments)

    def close(self) -> None:
        self.executor.shutdown(wait=False, cancel_futures=True)


class Processes(Workers):
    def __init__(self, pickled: bytes, count: int) -> None:
        self.pickled, self.count = pickled, count
        self.start()

    def start(self) -> None:
        from loky import ProcessPoolExecutor, process_executor

        if not process_executor._USE_PSUTIL:
            # It would call pgrep, and hang where that is missing too.
            process_executor.kill_process_tree = terminate
        # Each worker's libraries would otherwise start a thread for every core.
        share = str(max(1, available_threads() // self.count))
        names = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"
        self.executor = ProcessPoolExecutor(
            self.count,
            initializer=worker.receive,
            initargs=(self.pickled, os.getpid()),
            env={name: os.environ.get(name, share) for name in names},
        )

    def submit(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        try:
            return self.executor.submit(worker.call_with_shared, function, *arguments)
        except RuntimeError:  # A worker has died, and the tasks under way have failed.
            self.close()
            self.start()
            return self.executor.submit(worker.call_with_shared, function, *arguments)

    def close(self) -> None:
        self.executor.shutdown(kill_workers=True)


def terminate(process: Any) -> None:
    process.terminate()
    process.join()


def checked_workers(workers: Any) -> Any:
    """A count from 1 up, an executor or a Dask client."""
    if hasattr(workers, "submit"):
        return workers
    if not np.isscalar(workers):
        raise InputTypeError(
            "workers must be a count or a concurrent.futures.Executor or a Dask client, "
            f"not {workers!r}."
        )
    return available_threads() if workers == -1 else whole("workers", workers, 1, MOST_WORKERS)


def is_dask_client(workers: object) -> bool:
    """Test without importing Dask: a user who has a client has already imported it."""
    return isinstance(workers, getattr(sys.modules.get("distributed"), "Client", ()))


def open_workers(workers: Any, shared: Any, what: str, *, is_compiled: bool) -> Workers:
    """Open threads for compiled code, which releases the GIL, and processes for any other.

    `workers` comes from `checked_workers`, and `what` is how error messages refer to `shared`.
    """
    if is_dask_client(workers):
        from swarmfit.engine.cluster import Cluster

        return Cluster(workers, pickled(shared, what))
    if not isinstance(workers, int):
        return Lent(shared, workers)
    if workers == 1:
        return Workers(shared)
    return Threads(shared, workers) if is_compiled else Processes(pickled(shared, what), workers)


def pickled(shared: object, what: str) -> bytes:
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(shared))
    except Exception as error:
        raise InputTypeError(
            f"{what} cannot be sent to other processes ({error}). Pass workers=1 to stay in this "
            "one, or workers=concurrent.futures.ThreadPoolExecutor() to use threads."
        ) from error
