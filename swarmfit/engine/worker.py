"""What runs in a worker process. It imports no Numba, so that the process starts quickly."""

import pickle
import signal
from functools import cache
from typing import Any

received: list[bytes] = []


def receive(pickled: bytes) -> None:
    # Ctrl-C reaches the whole process group, and is the parent's to answer.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    received.append(pickled)


@cache
def objective() -> Any:
    """Unpickled within a task, so that an error in doing so reaches the caller."""
    return pickle.loads(received[0])


def price(numbers: Any) -> Any:
    return objective().outcomes(numbers)
