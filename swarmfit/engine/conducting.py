"""Taking a search to its end: the loop that evaluates, and the watchers that follow it."""

import math
import os
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from time import monotonic
from typing import Any, NamedTuple, Protocol

from swarmfit.checks import flag
from swarmfit.engine.compiled_constraints import constrained
from swarmfit.engine.executors import checked_workers
from swarmfit.engine.loops import (
    CompiledLoop,
    GradientLoop,
    Loop,
    PoolLoop,
    ProblemLoop,
    PythonLoop,
)
from swarmfit.engine.objective import (
    Objective,
    ProblemObjective,
)
from swarmfit.engine.record import Result
from swarmfit.engine.search import CALLED_OFF, INTERRUPTED, Search
from swarmfit.engine.stopping import ENDLESS
from swarmfit.errors import InputTypeError

REDRAW_SECONDS = 0.2


class Watcher(Protocol):
    due: float  # When it next wants `update` to be called, by the monotonic clock.

    def update(self) -> None: ...
    def close(self) -> None: ...


class Hooks(NamedTuple):
    """How other parts of swarmfit, such as a fit or a study, follow a run."""

    reraises: bool = False  # Ctrl-C raises, and so stops the caller too.
    watchers: Sequence[Callable[[Search], Watcher]] = ()
    on_end: Callable[[Search], None] | None = None


NO_HOOKS, RERAISING = Hooks(), Hooks(reraises=True)


class Callback:
    due = math.inf

    def __init__(self, function: Callable[[Result], Any], search: Search) -> None:
        if not callable(function):
            raise InputTypeError(f"callback must be a function of the result, not {function!r}.")
        self.function, self.search, self.seen = function, search, search.run.nit
        search.pause_at = self.seen + 1

    def update(self) -> None:
        if self.search.run.nit == self.seen:
            return
        self.seen = self.search.run.nit
        self.search.pause_at = self.seen + 1
        try:
            stops = self.function(self.search.result())
        except StopIteration:
            stops = True
        if stops and not self.search.done:
            self.search.stopped = CALLED_OFF

    def close(self) -> None:
        pass


class ProgressBar:
    def __init__(self, search: Search) -> None:
        from rich.console import Console
        from rich.progress import Progress

        self.search, self.due = search, monotonic()
        self.bar = Progress(console=Console(stderr=True), redirect_stdout=False)
        self.task = self.bar.add_task("Searching", total=1.0)
        self.bar.start()

    def update(self) -> None:
        if monotonic() >= self.due:
            self.draw()

    def draw(self) -> None:
        run, record = self.search.run, self.search.run.record
        spent = record.nfev / run.max_evals if run.max_evals < ENDLESS else run.batch.progress
        self.bar.update(
            self.task,
            completed=1.0 if run.status else max(spent, run.time_spent),
            description=f"{record.nfev:,} evaluations, {self.search.standing()}",
        )
        self.due = monotonic() + REDRAW_SECONDS

    def close(self) -> None:
        self.draw()
        self.bar.stop()


def conduct(
    search: Search,
    objective: Objective,
    method: Any,
    seed: Any,
    *,
    callback: Callable[[Any], Any] | None,
    progress: bool,
    checkpoint: str | os.PathLike[str] | None,
    workers: Any,
    hooks: Hooks,
) -> None:
    """Run a search until it ends or Ctrl-C is pressed."""
    try:
        # These close in reverse order, so the checkpoint is saved before the loop records the
        # evaluations that finished out of order.
        with ExitStack() as stack:
            loop = choose_loop(search, objective, workers)
            stack.callback(loop.close)
            watchers = [make(search) for make in hooks.watchers]
            if checkpoint is not None:
                from swarmfit.engine.checkpoint import Checkpoint

                watchers.append(Checkpoint(checkpoint, search, objective, method, seed, loop))
            if callback is not None:
                watchers.append(Callback(callback, search))
            if flag("progress", progress):
                watchers.append(ProgressBar(search))
            for watcher in watchers:
                stack.callback(watcher.close)
            run(
                search,
                GradientLoop(search, objective, loop) if search.task.has_gradient else loop,
                watchers,
            )
    except KeyboardInterrupt:
        if hooks.reraises or not search.run.record.nfev:
            raise
        search.stopped = INTERRUPTED
        warnings.warn(INTERRUPTED, RuntimeWarning, stacklevel=4)
    if hasattr(objective, "raise_cause") and (failed := search.run.record.without_value):
        if failed == search.run.record.nfev and search.stopped != INTERRUPTED:
            objective.raise_cause(search.run.record.best_point)
        search.remarks += f" {failed:,} of the evaluations failed."


def run(search: Search, loop: Loop, watchers: list[Watcher]) -> None:
    limits = search.limits
    earlier = search.run.time_spent * (limits.max_time or 0.0) if limits.paced_by_time else 0.0
    search.started = monotonic() - earlier
    search.check_clock()
    deadline = search.deadline
    while not search.done:
        loop.advance(min(deadline, *(each.due for each in watchers)) if watchers else deadline)
        if limits.max_time:
            search.check_clock()
        for watcher in watchers:
            watcher.update()


def choose_loop(search: Search, objective: Objective, workers: Any) -> Loop:
    problem: Any = objective.function
    is_problem = isinstance(objective, ProblemObjective)
    evaluate = problem.routine(len(search.run.batch.points)) if is_problem else None
    if workers is not None and (workers := checked_workers(workers)) != 1:
        frees_gil = evaluate is not None and not objective.constraints
        # With a timeout, each thread only waits for a process of its own.
        frees_gil |= getattr(objective, "timeout", None) is not None
        return PoolLoop(search, objective, workers, is_compiled=frees_gil)
    if not isinstance(objective, ProblemObjective):
        return PythonLoop(search, objective)
    if evaluate and search.steps:
        point, width = search.pending()[0], problem.outcome_count
        if whole := constrained(evaluate, width, objective.constraints, point):
            return CompiledLoop(search, objective, *whole)
    return ProblemLoop(search, objective)
