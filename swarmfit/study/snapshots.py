"""A run's intermediate fronts, from which the curves of its indicators are computed."""

import math
from bisect import bisect_left
from time import perf_counter
from typing import Any, Self

import numpy as np

from swarmfit.compiled.arrays import Indices

SHARES = 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0


def snapshot_evals(budget: int) -> Indices:
    return np.unique((budget * np.array(SHARES)).round().clip(1).astype(np.int64))


class Snapshots:
    """Keeps the feasible front of the last iteration within each of `steps`, filled up with NaN.

    It looks only at the pauses that it has set, since the others depend on the clock.
    """

    due = math.inf

    def __init__(self, steps: Indices, in_iterations: bool, size: int, objectives: int) -> None:
        self.steps, self.in_iterations, self.size = steps.tolist(), in_iterations, size
        self.fronts = np.full((len(steps), size, objectives), np.nan, "<f8")
        self.seconds = 0.0  # Time spent on snapshots, which does not count as the run's.

    def watch(self, search: Any) -> Self:
        self.search, search.pause_at = search, 1
        return self

    def update(self) -> None:
        search, run = self.search, self.search.run
        if run.nit < search.pause_at and not search.done:
            return
        spent = run.nit if self.in_iterations else run.record.nfev
        place = min(bisect_left(self.steps, spent), len(self.steps) - 1)
        fitting = (self.steps[place] - spent) * run.nit // max(spent, 1)  # Further iterations.
        search.pause_at = run.nit + max(1, fitting // 2)
        if search.done or not fitting:
            began = perf_counter()
            self.numbers, values = search.thinned(self.size)
            self.fronts[place:] = np.nan
            if not search.keeper.violation:
                self.fronts[place:, : len(values)] = values * search.signs
            self.seconds += perf_counter() - began

    def close(self) -> None:
        pass
