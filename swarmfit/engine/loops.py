"""The ways of moving a search on. Each returns soon, so that clocks and Ctrl-C are heard."""

import math
from time import monotonic
from typing import Any, Protocol

import numpy as np

from swarmfit.compiled.routine import Routine
from swarmfit.engine import driver
from swarmfit.engine.limits import ENDLESS
from swarmfit.engine.objective import Objective, ProblemObjective, as_outcomes
from swarmfit.engine.search import Search

SLICE_SECONDS = 0.05
PACED_SLICES = 500  # Schedules that follow the clock are moved on at least this often.


class Loop(Protocol):
    def advance(self, deadline: float) -> None:
        """Make some progress, and try to be back by `deadline`."""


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


class CompiledLoop:
    """A compiled optimizer on a compiled problem."""

    def __init__(self, search: Search, evaluate: Routine, width: int, stepwise: bool) -> None:
        self.run, self.quota, self.stepwise = search.run, Quota(search), stepwise
        outcomes = np.zeros((len(self.run.batch.points), width))
        self.steps = driver.Steps(**search.routines, evaluate=evaluate, outcomes=outcomes)
        driver.drive(self.run, self.steps, 0, 0)  # Compiles, before the clock starts.

    def advance(self, deadline: float) -> None:
        run = self.run
        began, before = monotonic(), run.ledger.nfev
        driver.drive(run, self.steps, self.quota.evals, run.nit + 1 if self.stepwise else ENDLESS)
        self.quota.learn(run.ledger.nfev - before, monotonic() - began)


class PythonLoop:
    """Any optimizer on any objective, a batch at a time."""

    def __init__(self, search: Search, objective: Objective) -> None:
        self.search, self.objective = search, objective

    def advance(self, deadline: float) -> None:
        priced: list[Any] = []
        try:
            self.objective.price(self.search.pending(), priced, deadline)
        finally:
            if priced:
                self.search.accept(as_outcomes(priced))


class ProblemLoop:
    """Any optimizer on a problem, whose batches are cut up if they are slow."""

    # Fewer points than this would keep a problem from using its threads well.
    SECONDS = 0.25

    def __init__(self, search: Search, objective: ProblemObjective) -> None:
        self.search, self.objective, self.quota = search, objective, Quota(search)
        self.quota.seconds = self.SECONDS

    def advance(self, deadline: float) -> None:
        numbers, began = self.search.pending()[: self.quota.evals], monotonic()
        outcomes = self.objective.outcomes(numbers)
        self.quota.learn(len(numbers), monotonic() - began)
        self.search.accept(outcomes)
