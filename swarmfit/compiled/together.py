"""Compiling on several cores.

The compiler runs on one thread, so further processes compile some kernels into the cache, from
which this one then loads them. Whatever they fail to do is done here.
"""

import os
import pickle
import sys
from collections import deque
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from threading import Thread
from typing import Any, TypeAlias

from swarmfit.compiled.cache import KernelCache, can_keep
from swarmfit.compiled.threads import available_threads

Job: TypeAlias = tuple[Any, tuple[Any, ...]]  # A kernel, and its arguments' types.


def is_missing(kernel: Any, arguments: tuple[Any, ...]) -> bool:
    """Whether one of swarmfit's own kernels is missing from the cache.

    A user's kernels are left out, since importing their module again might run the user's program.
    """
    is_ours = isinstance(kernel._cache, KernelCache) and kernel.is_ours
    return is_ours and arguments not in kernel.overloads and not kernel._cache.holds(arguments)


def compile_together(jobs: Iterable[Job]) -> None:
    """This process takes the jobs from the first on, and the others from the last."""
    waiting = deque(job for job in jobs if is_missing(*job))
    # In a frozen or embedded Python, the executable is the user's application.
    is_python = Path(sys.executable or "").name.lower().startswith("python")
    if len(waiting) < 2 or not (is_python and can_keep()):
        return
    with ExitStack() as stack, suppress(OSError):
        feeders = []
        for _ in range(min(available_threads(), len(waiting)) - 1):
            command = [sys.executable, "-P", "-m", __name__]
            paths = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
            helper = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=paths, bufsize=0)
            feeders.append(Thread(target=feed, args=(stack.enter_context(helper), waiting)))
            feeders[-1].start()
            stack.callback(feeders[-1].join)
            stack.callback(helper.kill)
        while job := taken(waiting.popleft):
            job[0].compile(job[1])
        for feeder in feeders:
            feeder.join()


def taken(pop: Any) -> Job | None:
    with suppress(IndexError):
        return pop()
    return None


def feed(helper: Any, waiting: deque[Job]) -> None:
    with suppress(OSError, pickle.PicklingError):
        while helper.stdout.readline() and (job := taken(waiting.pop)):
            helper.stdin.write(pickle.dumps(job))


def serve() -> None:
    """Compile jobs until the input ends, and print a line whenever ready for the next."""
    while True:
        print(flush=True)
        kernel, arguments = pickle.load(sys.stdin.buffer)
        kernel.compile(arguments)


if __name__ == "__main__":
    serve()
