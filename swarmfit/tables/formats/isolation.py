"""Parsing in a child process, where a file can neither crash the caller nor take all the memory."""

import atexit
import os
import pickle
import sys
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from subprocess import DEVNULL, PIPE, Popen
from typing import Any, TypeVar

import psutil

from swarmfit.tables.limits import MOST_GROWTH, SMALL_BYTES, SPARE_MEMORY

Result = TypeVar("Result")

# Unlike a child of multiprocessing, it needs no main guard and imports only what the call needs.
_SERVE = """
import os, pickle, sys
sys.path[:] = sys.argv[1:]
replies, sys.stdout, reply = sys.stdout.buffer, sys.stderr, os.getpid()
while True:
    pickle.dump(reply, replies, protocol=5)
    replies.flush()
    function, arguments = pickle.load(sys.stdin.buffer)
    try:
        reply = function(*arguments)
    except Exception as error:
        reply = error
"""
# Starting takes longer than parsing a small file, so children are kept, each for its own parent.
_idle: defaultdict[int, list["_Child"]] = defaultdict(list)


def isolated(size: int, parse: Callable[..., Result], *arguments: object) -> Result:
    """Call `parse` for a file of `size` bytes.

    Raises MemoryError if it takes more than such a file can, and ChildProcessError if it crashes.
    """
    if getattr(sys, "frozen", False):
        return parse(*arguments)  # A frozen application has no interpreter to start.
    cap = min(SPARE_MEMORY + MOST_GROWTH * size, psutil.virtual_memory().available)
    child = _ready_child()
    with ThreadPoolExecutor(1) as thread, ExitStack() as ending:
        ending.callback(child.end)
        reply = thread.submit(child.call, parse, arguments)
        # Polling the memory works everywhere, whereas Windows and macOS enforce no limit on it.
        while wait([reply], timeout=0.005).not_done:
            with suppress(psutil.NoSuchProcess):
                if child.process.memory_info().rss > cap:
                    raise MemoryError
        result = reply.result()
        if size < SMALL_BYTES:
            ending.pop_all()
            _idle[os.getpid()].append(child)
    return result


class _Child:
    pipes: Any

    def __init__(self) -> None:
        command = [sys.executable, "-P", "-c", _SERVE, *map(os.path.abspath, sys.path)]
        # It must not hold on to the user's folder, nor open a console on Windows.
        flags = 0x8000000 if os.name == "nt" else 0
        self.pipes = Popen(
            command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, cwd=sys.prefix, creationflags=flags
        )
        # The child reports its own id, as a virtual environment on Windows starts it through a
        # launcher.
        self.process = psutil.Process(pickle.load(self.pipes.stdout))

    def call(self, parse: Callable[..., Result], arguments: tuple[object, ...]) -> Result:
        try:
            pickle.dump((parse, arguments), self.pipes.stdin, protocol=5)
            self.pipes.stdin.flush()
            reply = pickle.load(self.pipes.stdout)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            raise ChildProcessError("the parser crashed") from error
        if isinstance(reply, Exception):
            raise reply
        return reply

    def end(self) -> None:
        # Leaving the block closes the pipes and waits.
        with suppress(OSError), self.pipes:
            self.pipes.kill()


def _ready_child() -> _Child:
    with suppress(IndexError):
        # Ctrl+C in a terminal or a notebook ends the idle children too.
        while (child := _idle[os.getpid()].pop()).pipes.poll() is not None:
            child.end()
        return child
    return _Child()


@atexit.register
def _end_idle_children() -> None:
    for child in _idle.pop(os.getpid(), []):
        child.end()
