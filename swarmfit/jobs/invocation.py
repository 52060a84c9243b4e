"""What a job needs to know of the command that started it. A call from Python has no command."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


def ignore(message: object) -> None:
    """Stands in for a callback that was not given."""


class Invocation(NamedTuple):
    command: str = ""
    """The command line that repeats the run, for the report and metrics.json."""
    show_notes: Callable[[list[str]], object] = ignore
    """Called with the notes on the table before training, which may take long."""


_CURRENT: ContextVar[Invocation | None] = ContextVar("invocation", default=None)


def invocation() -> Invocation:
    return _CURRENT.get() or Invocation()


@contextmanager
def invoked_as(command: str, show_notes: Callable[[list[str]], object] = ignore) -> Iterator[None]:
    token = _CURRENT.set(Invocation(command, show_notes))
    try:
        yield
    finally:
        _CURRENT.reset(token)
