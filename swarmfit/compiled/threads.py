"""Threads for kernels. They release the GIL, so no threading layer of Numba's is involved."""

import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from threading import Lock
from typing import Any

from numba.core import config
from threadpoolctl import ThreadpoolController


def available_threads() -> int:
    """Numba's count follows the CPU affinity, and joblib lowers it in its workers."""
    return int(config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


@cache
def pool(process: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits the pool but not its threads."""
    return ThreadPoolExecutor(max(32, available_threads()), thread_name_prefix="swarmfit")


def start_helpers(work: Callable[[], None], count: int) -> list[Future[None]]:
    helpers = []
    try:
        for _ in range(count):
            helpers.append(pool(os.getpid()).submit(work))
    except RuntimeError as error:
        # Python closes its pools when the main thread ends, while a user's thread may go on.
        if "shutdown" not in str(error):
            raise
    return helpers


def share_out(
    task: Callable[[int], None],
    count: int,
    threads: int,
    on_error: Callable[[], None] = lambda: None,
) -> None:
    """Run ``task(0)`` to ``task(count - 1)``. A thread that is held up just takes fewer.

    After an error or Ctrl-C no task starts, and `on_error` may tell the running ones to end.
    """
    waiting, errors = iter(range(count)), []

    def fail(error: BaseException) -> None:
        errors.append(error)
        deque(waiting, maxlen=0)
        on_error()

    def work() -> None:
        try:
            for index in waiting:
                task(index)
        except BaseException as error:
            fail(error)

    helpers = start_helpers(work, min(threads, count) - 1)
    work()
    for helper in helpers:
        while not (helper.cancel() or helper.done()):
            try:
                helper.result()
            except KeyboardInterrupt as error:
                fail(error)
    if errors:
        raise errors[0]


@cache
def blas_controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy's BLAS must be loaded to be found.)

    return ThreadpoolController().select(user_api="blas")


@cache
def blas_lock(process: int) -> Lock:
    """Keyed by process, because a child may be forked while the lock is held."""
    return Lock()


def one_blas_thread() -> Any:
    """A context in which BLAS's rounding does not depend on the number of cores."""
    blas = blas_controller()
    with blas_lock(os.getpid()):
        # A count of 1 may be another thread's limit. Put back after that has ended, it would stay.
        free = [each["filepath"] for each in blas.info() if each["num_threads"] != 1]
        return blas.select(filepath=free).limit(limits=1)
