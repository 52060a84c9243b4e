"""Making runs. This is the part that workers execute."""

import hashlib
import json
import math
import platform
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from threading import Event
from time import perf_counter
from typing import Any, NamedTuple, Self

import numpy as np
import scipy

from swarmfit import __version__
from swarmfit.compiled.arrays import Indices, Vector
from swarmfit.compiled.diagnosis import KernelError
from swarmfit.compiled.policy import NUMBA_VERSION
from swarmfit.engine.conducting import RERAISING, Hooks
from swarmfit.engine.executors import Workers, open_workers
from swarmfit.engine.fronts.pareto import solve_front
from swarmfit.engine.identity import HUGE, Witnesses
from swarmfit.engine.minimize import solve
from swarmfit.engine.problem import get_problem
from swarmfit.engine.record import Result
from swarmfit.engine.search import Search
from swarmfit.errors import InputError
from swarmfit.study import matching
from swarmfit.study.members import Case, StudyOptimizer
from swarmfit.study.snapshots import Snapshots, snapshot_evals

EVEN_POINTS, EARLY_POINTS = 60, 40
MOST_LETTERS = 1000
REFUSED = InputError.__name__


class RunGroup(NamedTuple):
    """Some runs of one optimizer on one problem, each given by its place in the `Work`."""

    entrant: int
    case: int
    runs: tuple[int, ...]


class StoredFront(NamedTuple):
    """A run's last front with its points, and the values of its snapshots before that."""

    fun: bytes
    x: bytes
    earlier: bytes


class StoredRun(NamedTuple):
    """A row of the store's table of runs, and then what it has in the table of fronts."""

    optimizer: str
    problem: str
    run: int
    seed: int
    software: str
    seconds: float = 0.0
    failure: str | None = None
    fun: float | None = None
    violation: float | None = None
    nfev: int = 0
    x: bytes | None = None
    curve: bytes | None = None
    front: StoredFront | None = None


class Report(NamedTuple):
    """What comes back from a batch. The witnesses are its best run's, as plain values."""

    records: list[StoredRun]
    witnesses: dict[str, Any] | None = None
    # Above 1 if a function that was assumed to have one objective returned several.
    objectives: int = 1


class Halted(BaseException):
    """Not an `Exception`, so that it is never recorded as a run's failure."""


class Halt(Event):
    """Watches the runs on threads, which Ctrl-C does not reach."""

    due = math.inf

    def update(self) -> None:
        if self.is_set():
            raise Halted

    def close(self) -> None:
        pass


def run_seed(study_seed: int, problem: str, run: int) -> int:
    digest = hashlib.sha256(f"{study_seed}/{problem}/{run}".encode()).digest()
    return int.from_bytes(digest[:6])  # Few enough digits for JSON and for a spreadsheet.


def curve_evals(max_evals: int) -> Indices:
    """Where a curve is sampled: evenly, and more closely at the start."""
    even = np.linspace(0, max_evals, EVEN_POINTS + 1)[1:]
    early = np.geomspace(1, max_evals, EARLY_POINTS)
    return np.unique(np.concatenate([even, early]).round().clip(1).astype(np.int64))


def stretched(evals: Indices, budget: int | None) -> Indices:
    """Scale sampling points to another budget."""
    if budget in (None, evals[-1]):
        return evals
    return (evals * (budget / evals[-1])).round().clip(1).astype(np.int64)


class ByIteration:
    """Pauses a run at each of `iterations`, and notes its best feasible value there."""

    due = math.inf

    def __init__(self, iterations: Indices) -> None:
        self.iterations, self.values = iterations.tolist(), list[float]()

    def watch(self, search: Search) -> Self:
        self.search, search.pause_at = search, self.iterations[0]
        return self

    def update(self) -> None:
        search, run = self.search, self.search.run
        value = math.inf if run.record.best_violation else run.record.best_returned
        reached = len(self.iterations) if search.done else bisect_right(self.iterations, run.nit)
        self.values += [value] * (reached - len(self.values))
        search.pause_at = self.iterations[min(reached, len(self.iterations) - 1)]

    def close(self) -> None:
        pass


def sampled_curve(result: Result, evals: Indices) -> Vector:
    """The best feasible value by each of `evals`, and infinity before there is one."""
    if result.violation:
        return np.full(len(evals), np.inf)
    steps = np.searchsorted(result.history.evals, evals, side="right")
    return np.append(np.inf, result.history.best)[steps]


def blob(numbers: Any) -> bytes:
    return np.asarray(numbers, "<f8").tobytes()


def standing(search: Search) -> list[float]:
    """A sort key that is smaller for the better of two runs."""
    record = search.run.record
    return [min(record.best_violation, HUGE), max(-HUGE, min(record.best_value, HUGE))]


@cache
def software() -> str:
    versions = {"swarmfit": __version__, "python": platform.python_version()}
    versions |= {module.__name__: module.__version__ for module in (np, scipy)}
    versions["numba"] = NUMBA_VERSION
    return json.dumps(versions | {"machine": platform.machine()})


@dataclass
class Work:
    """All that a worker needs for any run of the study."""

    entrants: list[StudyOptimizer]
    cases: list[Case]
    budget: int  # The store's own, in evaluations or in iterations. A case may have another.
    in_iterations: bool
    seed: int
    is_kept: bool  # The store outlives the call, so a later one must be able to check it.
    front_size: int | None = None  # With several objectives.
    warm: set[int] = field(default_factory=set)
    halt: Halt = field(default_factory=Halt)

    def __reduce__(self) -> tuple[object, ...]:
        return Work, (
            self.entrants,
            self.cases,
            self.budget,
            self.in_iterations,
            self.seed,
            self.is_kept,
            self.front_size,
        )

    def open_workers(self, workers: Any) -> Workers:
        is_compiled = all(each.is_compiled for each in self.entrants) and all(
            each.is_compiled for each in self.cases
        )
        return open_workers(workers, self, "A problem or an optimizer", is_compiled=is_compiled)

    @cached_property
    def evals(self) -> Indices:
        return (snapshot_evals if self.front_size else curve_evals)(self.budget)

    def keywords(self, entrant: StudyOptimizer, case: Case, seed: int) -> dict[str, Any]:
        return case.keywords | {
            "method": entrant.optimizer,
            "options": entrant.options,
            "max_evals": case.max_evals,
            "max_iter": None if case.max_evals else self.budget,
            "seed": seed,
        }

    def minimize(
        self, entrant: StudyOptimizer, case: Case, seed: int, callback: Any = None, **hooks: Any
    ) -> Result:
        # Every method is judged by the best value that it saw, whatever the noise.
        return solve(
            **self.keywords(entrant, case, seed),
            noisy=False,
            callback=callback,
            hooks=Hooks(reraises=True, **hooks),
        )

    def warm_up(self, place: int) -> None:
        """Compile an optimizer or load it, which is no part of a run's time."""
        entrant = self.entrants[place]
        if place not in self.warm and entrant.is_compiled:
            try:
                if self.front_size:
                    problem = get_problem("dtlz2", objectives=self.cases[0].objectives)
                    solve_front(problem, None, entrant.optimizer, max_iter=2, hooks=RERAISING)
                else:
                    problem = get_problem("sphere", dim=2)
                    solve(problem, None, entrant.optimizer, max_iter=1, hooks=RERAISING)
            except KernelError as error:
                raise KernelError(f"{entrant.name}: {error}") from None
            except Exception:  # Its runs will record the error.
                pass
        self.warm.add(place)

    def perform(self, batch: RunGroup) -> Report:
        self.warm_up(batch.entrant)
        leaders: list[Search] = []

        def keep_if_best(search: Search) -> None:
            leaders[:] = [min([*leaders, search], key=standing)]

        records = [self.run(batch, run, keep_if_best) for run in batch.runs]
        case, is_refused = self.cases[batch.case], str(records[0].failure).startswith(REFUSED)
        if is_refused and not case.is_counted:
            return Report(records, objectives=matching.counted(case, 1))
        if not (leaders and self.is_kept):
            return Report(records)
        witnesses = Witnesses.of_run(leaders[0]).plain()
        return Report(records, witnesses | {"standing": standing(leaders[0])})

    def blank(self, batch: RunGroup, run: int) -> StoredRun:
        case = self.cases[batch.case]
        seed = run_seed(self.seed, case.family, run)
        return StoredRun(self.entrants[batch.entrant].name, case.name, run, seed, software())

    def failed(self, batch: RunGroup, run: int, error: BaseException) -> StoredRun:
        text = f"{type(error).__name__}: {error}"[:MOST_LETTERS]
        return self.blank(batch, run)._replace(failure=text.encode(errors="replace").decode())

    def run(self, batch: RunGroup, run: int, on_end: Callable[[Search], None]) -> StoredRun:
        entrant, case = self.entrants[batch.entrant], self.cases[batch.case]
        make = self.front_run if self.front_size else self.value_run
        try:
            case.keywords  # noqa: B018  (Made here, off the clock.)
            return make(entrant, case, self.blank(batch, run), on_end)
        except (Exception, SystemExit) as error:
            return self.failed(batch, run, error)

    def value_run(
        self, entrant: StudyOptimizer, case: Case, record: StoredRun, on_end: Any
    ) -> StoredRun:
        watch = ByIteration(self.evals)
        watchers = [lambda search: self.halt, *[watch.watch] * (case.max_evals is None)]
        began = perf_counter()
        result = self.minimize(entrant, case, record.seed, watchers=watchers, on_end=on_end)
        evals = stretched(self.evals, case.max_evals)
        curve = np.array(sampled_curve(result, evals) if case.max_evals else watch.values)
        return record._replace(
            seconds=perf_counter() - began,
            fun=result.fun,
            violation=result.violation,
            nfev=result.nfev,
            x=None if isinstance(result.x, dict) else blob(result.x),
            curve=None if case.is_probe else blob(curve),
        )

    def front_run(
        self, entrant: StudyOptimizer, case: Case, record: StoredRun, on_end: Any
    ) -> StoredRun:
        steps, size = stretched(self.evals, case.max_evals), self.front_size or 0
        watch, began = Snapshots(steps, self.in_iterations, size, case.objectives), perf_counter()
        front = solve_front(
            **self.keywords(entrant, case, record.seed),
            maximize=case.maximize,
            objectives=case.objectives,
            front_size=size,
            hooks=Hooks(
                reraises=True, watchers=[lambda search: self.halt, watch.watch], on_end=on_end
            ),
        )
        return record._replace(
            seconds=perf_counter() - began - watch.seconds,
            violation=front.violation,
            nfev=front.nfev,
            front=StoredFront(blob(front.fun), blob(watch.numbers), blob(watch.fronts[:-1])),
        )
