"""One run of an optimizer, stepped from Python."""

import math
import time
from collections.abc import Mapping
from typing import Any

import numpy as np
from numba.core import types
from numba.extending import is_jitted

from swarmfit.checks import flag
from swarmfit.compiled.arrays import Matrix
from swarmfit.compiled.random import new_stream
from swarmfit.compiled.routine import Routine
from swarmfit.compiled.state import State
from swarmfit.engine import driver
from swarmfit.engine.contract import CONTINUE, CONVERGED, ITERATED, Batch, Optimizer, Task
from swarmfit.engine.ledger import new_ledger
from swarmfit.engine.limits import ENDLESS, Limits
from swarmfit.engine.result import History, Result
from swarmfit.engine.returns import as_constraint_rows, as_values
from swarmfit.engine.scores import unscored
from swarmfit.engine.space import Space
from swarmfit.registry import registry

MESSAGES = {
    driver.RUNNING: "The search is still running.",
    driver.OUT_OF_EVALS: "Spent the budget of evaluations.",
    driver.OUT_OF_ITERATIONS: "Reached max_iter.",
    driver.ON_TARGET: "Reached the target.",
    driver.STALLED: "Stalled: the best point has stopped improving.",
    driver.SETTLED: "Converged.",
}
OUT_OF_TIME = "Reached the time limit."


def generator(seed: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"seed must be a whole number from 0 up, a NumPy Generator or None, not {seed!r}."
        ) from None


class Search:
    """A search whose loop is yours.

    >>> search = Search([(-5, 5)] * 2, method="pso", max_evals=600, seed=0)
    >>> while not search.done:
    ...     search.tell([x @ x for x in search.ask()])
    >>> search.result().nfev
    600

    It visits the same points as `minimize`, whose arguments it shares, and can be pickled
    between any two calls.
    """

    def __init__(
        self,
        bounds: Any,
        method: str | Optimizer = "auto",
        options: Mapping[str, Any] | None = None,
        *,
        max_evals: int | None = None,
        max_iter: int | None = None,
        max_time: float | None = None,
        target: float | None = None,
        stall: int | None = None,
        x0: Any = None,
        seed: Any = None,
        maximize: bool = False,
        _noise: float = 0.0,
        _has_equalities: bool = False,
    ) -> None:
        self.space = space = bounds if isinstance(bounds, Space) else Space(bounds)
        self.limits = limits = Limits(max_evals, max_iter, max_time, target, stall)
        self.optimizer: Optimizer = (
            method if isinstance(method, Optimizer) else registry().load("optimizer", method)
        )
        self.options = self.optimizer.configure(options)
        sign, seeded = -1.0 if flag("maximize", maximize) else 1.0, generator(seed)
        self.task = task = Task(
            lower=space.lower.copy(),
            upper=space.upper.copy(),
            budget=limits.planned_evals(space.dim),
            rng=new_stream(seeded),
            starts=space.starts(x0),
            open_ended=limits.open_ended,
        )
        state, capacity = self.optimizer.init(task, self.options)
        self.state: State = state
        points, most_evals = np.zeros((capacity, space.dim)), limits.most_evals(space.dim)
        self.run = driver.Run(
            batch=Batch(
                lower=space.lower,
                upper=space.upper,
                rng=task.rng,
                points=points,
                scores=unscored(capacity),
            ),
            ledger=new_ledger(space.dim, most_evals, sign, _noise, int(seeded.integers(2**63))),
            scales=space.scales,
            low=space.low,
            high=space.high,
            numbers=points if space.scales.any() else points[:0],
            max_evals=most_evals,
            max_iter=limits.max_iter or ENDLESS,
            stall=limits.stall or ENDLESS,
            target=math.nan if limits.target is None else sign * limits.target,
            open_ended=limits.open_ended,
            has_equalities=_has_equalities,
        )
        self.routines = self.compile_steps()
        self.stopped = ""  # Why, if the reason is not one of the driver's.
        self.between_steps = True  # False while an interrupt would leave a step half done.
        self.started = time.monotonic()

    def compile_steps(self) -> dict[str, Routine]:
        steps = {"ask": self.optimizer.ask, "tell": self.optimizer.tell}
        if not all(map(is_jitted, steps.values())):
            return {}
        signature = types.int64(self.run.batch._numba_type_)
        return {name: Routine(step, signature, self.state) for name, step in steps.items()}

    @property
    def done(self) -> bool:
        return bool(self.stopped or self.run.status)

    def ask(self) -> Any:
        """The points to evaluate next: rows of an array, or dicts if the bounds are a dict."""
        if self.done:
            raise RuntimeError("The search is done: there is nothing more to ask.")
        return self.space.points(self.pending())

    def tell(self, values: Any, constraints: Any = None) -> None:
        """Give the values of the points from `ask`, and for each its constraints' values (≤ 0)."""
        count = self.run.wanted - self.run.priced
        if not count:
            raise RuntimeError("Call ask() before each tell().")
        columns = [as_values(values, count, "tell() was given")]
        if constraints is not None:
            columns.append(as_constraint_rows(constraints, count, "tell() was given"))
        self.accept(np.column_stack(columns))
        self.check_clock()

    def pending(self) -> Matrix:
        """The numbers of the points that await evaluation, asking for more if there are none."""
        run = self.run
        first, end = run.priced, run.wanted
        if first == end:
            self.between_steps = False
            count = self.optimizer.ask(self.state, run.batch)
            if not isinstance(count, int | np.integer):
                raise TypeError(f"The optimizer's ask must return a count, not {count!r}.")
            first, end = 0, driver.propose(run, int(count))
            self.between_steps = True
        return (run.numbers if len(run.numbers) else run.batch.points)[first:end]

    def accept(self, outcomes: Matrix) -> None:
        """Take the outcomes of the first pending points."""
        self.between_steps = False
        if driver.accept(self.run, outcomes):
            verdict = self.optimizer.tell(self.state, self.run.batch)
            if verdict not in (CONTINUE, ITERATED, CONVERGED):
                raise TypeError(
                    "The optimizer's tell must return CONTINUE, ITERATED or CONVERGED, "
                    f"not {verdict!r}."
                )
            driver.conclude(self.run, int(verdict))
        self.between_steps = True

    @property
    def deadline(self) -> float:
        return self.started + (self.limits.max_time or math.inf)

    def check_clock(self) -> None:
        if limit := self.limits.max_time:
            self.run.time_spent = spent = min(1.0, (time.monotonic() - self.started) / limit)
            if spent == 1.0 and self.run.ledger.nfev and not self.done:
                self.stopped = OUT_OF_TIME

    def result(self) -> Result:
        """The best point so far."""
        ledger = self.run.ledger
        if not ledger.nfev:
            raise RuntimeError("There is no result until a point has been evaluated.")
        message, violation = self.stopped or MESSAGES[self.run.status], ledger.best_violation
        if ledger.best_value == math.inf and violation == math.inf:
            message = "The objective was NaN or infinite at every point."
        elif violation:
            message = f"No feasible point was found; the least violation is {violation:.6g}."
        evals = ledger.history_evals[: ledger.history_length]
        earlier = evals < ledger.nfev
        return Result(
            x=self.space.points(ledger.best_point[np.newaxis])[0],
            fun=ledger.best_returned,
            nfev=ledger.nfev,
            nit=self.run.nit,
            success=not violation,
            message=message,
            violation=violation,
            history=History(
                np.append(evals[earlier], ledger.nfev),
                np.append(ledger.history_values[: len(evals)][earlier], ledger.best_returned),
            ),
        )
