"""The loops that advance a search. Each returns often, to let time limits and Ctrl-C act."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any

import numpy as np

from swarmfit.compiled.arrays import Matrix
from swarmfit.compiled.routine import WHOLE, Routine, signature_of
from swarmfit.engine import driver
from swarmfit.engine.executors import Lent, Threads, open_workers
from swarmfit.engine.objective import BatchObjective, Objective, ProblemObjective, as_outcomes
from swarmfit.engine.search import Search
from swarmfit.engine.space import LOGARITHMIC

SLICE_SECONDS = 0.1
PACED_SLICES = 500  # Schedules that follow the clock are moved on at least this often.


class Loop(ABC):
    @abstractmethod
    def advance(self, deadline: float) -> None:
        """Make some progress, and try to be back by `deadline`."""

    def close(self) -> None:  # noqa: B027  (Most loops hold nothing.)
        """Release what the loop holds."""


class Quota:
    """How many evaluations fit in a slice of time, judged by the slice before."""

    def __init__(self, search: Search) -> None:
        limits = search.limits
        paced = limits.max_time if limits.paced_by_time else None
        self.seconds = min(SLICE_SECONDS, (paced or math.inf) / PACED_SLICES)
        self.evals = 1

    def learn(self, evals: int, seconds: float) -> None:
        fitting = evals * self.seconds / max(seconds, 1e-7)
        self.evals = max(1, int(min(16 * self.evals, fitting)))


class ProblemLoop(Loop):
    """Any optimizer on a problem, whose batches are cut up if they are slow."""

    def __init__(self, search: Search, objective: ProblemObjective) -> None:
        self.search, self.objective, self.quota = search, objective, Quota(search)

    def advance(self, deadline: float) -> None:
        numbers, began = self.search.pending()[: self.quota.evals], monotonic()
        outcomes = self.objective.outcomes(numbers)
        self.quota.learn(len(numbers), monotonic() - began)
        self.search._accept(outcomes)


class CompiledLoop(ProblemLoop):
    """A compiled optimizer on a compiled problem."""

    def __init__(
        self, search: Search, objective: ProblemObjective, evaluate: Routine, width: int
    ) -> None:
        super().__init__(search, objective)
        outcomes = np.zeros((len(search.run.batch.points), width))
        self.evaluator = driver.Evaluator(evaluate=evaluate, outcomes=outcomes)
        signature = signature_of(None, search.steps, self.evaluator, WHOLE, WHOLE)
        self.drive = Routine(driver.drive, signature, search.run).enter

    def advance(self, deadline: float) -> None:
        search, run = self.search, self.search.run
        if not search.is_in_machine_code(search.repair):
            super().advance(deadline)
            return
        began, before = monotonic(), run.record.nfev
        self.drive(search.steps, self.evaluator, self.quota.evals, search.pause_at)
        self.quota.learn(run.record.nfev - before, monotonic() - began)
        if run.status:
            search.go_on()


class PythonLoop(Loop):
    """Any optimizer on any objective, a batch at a time."""

    def __init__(self, search: Search, objective: Objective) -> None:
        self.search, self.objective = search, objective

    def advance(self, deadline: float) -> None:
        gathered: list[Any] = []
        try:
            self.objective.evaluate(self.search.pending(), gathered, deadline)
        finally:
            if gathered:
                self.search._accept(as_outcomes(gathered))


class GradientLoop(Loop):
    """Wraps another loop, and itself evaluates any point whose gradient is wanted."""

    def __init__(self, search: Search, objective: Objective, inner: Loop) -> None:
        self.search, self.objective, self.inner = search, objective, inner

    def advance(self, deadline: float) -> None:
        search, batch = self.search, self.search.run.batch
        if not batch.wants_gradient:
            self.inner.advance(deadline)
            return
        outcomes = self.objective.outcomes(numbers := search.pending())
        slopes = self.objective.gradient(numbers) if np.isfinite(outcomes[0, 0]) else numbers[0] * 0
        rates = np.where(search.space.scales == LOGARITHMIC, numbers[0], 1.0)
        batch.gradient, batch.wants_gradient = search.run.record.sign * slopes * rates, False
        search._accept(outcomes)


class PoolLoop(Loop):
    def __init__(
        self, search: Search, objective: Objective, workers: Any, is_compiled: bool
    ) -> None:
        self.search, self.objective, self.quota = search, objective, Quota(search)
        self.tasks: deque[tuple[Matrix, Future[Matrix]]] = deque()
        self.workers = open_workers(workers, objective, "The objective", is_compiled=is_compiled)
        # A thread's task costs little, so smaller ones can even out the load.
        self.parts = self.workers.width() * (4 if isinstance(self.workers, Threads) else 1)

    def submit(self, pending: Matrix) -> Iterator[tuple[Matrix, Future[Matrix]]]:
        for numbers in np.array_split(pending, self.task_count(len(pending))):
            yield numbers, self.workers.submit(type(self.objective).outcomes, numbers)

    def outcomes(self, numbers: Matrix) -> Matrix:
        """Evaluate points that are not part of the search."""
        return np.concatenate([future.result() for _, future in list(self.submit(numbers))])

    def advance(self, deadline: float) -> None:
        if not self.tasks:
            pending = self.search.pending().copy()
            self.began, self.batch_size = monotonic(), len(pending)
            self.finished: SimpleQueue[Future[Matrix]] = SimpleQueue()
            for numbers, future in self.submit(pending):
                self.tasks.append((numbers, future))
                future.add_done_callback(self.finished.put)
        future = self.tasks[0][1]
        if not future.done():
            # Ctrl-C inside `concurrent.futures.wait` can release a lock that another thread holds.
            with suppress(Empty):
                self.finished.get(timeout=max(0.0, min(deadline - monotonic(), SLICE_SECONDS)))
        if future.done():
            outcomes = np.array(future.result(), float, order="C")
            self.tasks.popleft()
            self.search._accept(outcomes)
            if not self.tasks:
                self.quota.learn(self.batch_size, monotonic() - self.began)

    def task_count(self, points: int) -> int:
        if isinstance(self.objective, ProblemObjective):
            # A task's points are lost if the run ends before it does, so tasks are kept short.
            return min(points, self.parts * math.ceil(points / self.quota.evals))
        return min(points, self.parts) if isinstance(self.objective, BatchObjective) else points

    def close(self) -> None:
        for numbers, future in self.tasks:
            if future.done() and not future.cancelled() and not future.exception():
                # It finished out of turn, and may hold the best point.
                outcomes = np.array(future.result(), float, order="C")
                self.search.take_out_of_turn(numbers, outcomes)
            elif isinstance(self.workers, Lent):
                future.cancel()
        self.workers.close()
