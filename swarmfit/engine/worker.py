"""What runs in a worker process. It imports no Numba, so that the process starts quickly."""

import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from functools import cache
from typing import Any

WATCH_SECONDS = 0.5

received: list[bytes] = []


def receive(pickled: bytes, parent: int) -> None:
    # Ctrl-C reaches the whole process group, and is the parent's to answer.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    received.append(pickled)
    threading.Thread(target=end_with, args=(parent,), daemon=True).start()


def end_with(parent: int) -> None:
    """Exit when the parent does. A killed parent cannot stop its workers itself."""
    # On Windows an orphan gets no new parent, and a worker may not be a direct child.
    while os.name == "nt" or os.getppid() == parent:
        time.sleep(WATCH_SECONDS)
    if hasattr(os, "killpg") and os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


def lead_group(shared: Any) -> int:
    """From now on, this process and all that it starts can be ended together."""
    if hasattr(os, "setpgid"):
        os.setpgid(0, 0)
    return os.getpid()


@cache
def shared() -> Any:
    """Unpickled within a task, so that an error in doing so reaches the caller."""
    return pickle.loads(received[0])


def call_with_shared(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(shared(), *arguments)
    finally:
        if sys.stdout:  # Workers are ended abruptly, which would lose what the objective printed.
            sys.stdout.flush()
