"""Threads for kernels. They release the GIL, so no threading layer of Numba's is involved."""

import math
import os
import sys
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

from numba.core import config
from threadpoolctl import ThreadpoolController

from swarmfit.files import text_of


def available_threads() -> int:
    """The cores that this process may use. joblib lowers Numba's count in its workers."""
    most = min(config.NUMBA_NUM_THREADS, cpu_quota())  # type: ignore[attr-defined]
    # Asked each time, because a scheduler or a pool may pin a process after it has started.
    return int(min(most, len(os.sched_getaffinity(0))) if sys.platform == "linux" else most)


@cache
def cpu_quota(root: Path = Path("/")) -> float:
    """The whole cores that a container or a service allows, by either version of cgroups."""
    quotas, mount = [math.inf], root / "sys/fs/cgroup"
    for line in text_of(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        files = ["cpu/{}/cpu.cfs_quota_us", "cpu/{}/cpu.cfs_period_us"]
        # The groups above it limit it too, and in a container the topmost is its own.
        for each in Path(group), *Path(group).parents:
            names = (name.format(each) for name in (files if controllers else [".{}/cpu.max"]))
            match " ".join(text_of(mount / name) for name in names).split():
                case [quota, period] if quota.isdigit():
                    quotas.append(math.ceil(int(quota) / int(period)))
    return min(quotas)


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
        # A count of 1 may be another thread's temporary limit. Restoring it after that limit has
        # ended would make it permanent.
        free = [each["filepath"] for each in blas.info() if each["num_threads"] != 1]
        return blas.select(filepath=free).limit(limits=1)
