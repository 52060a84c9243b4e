"""One run of an optimizer, stepped from Python."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import update_wrapper
from typing import Any, NamedTuple

import numpy as np

from swarmfit.checks import flag, whole
from swarmfit.compiled.arrays import Matrix
from swarmfit.compiled.random import new_stream
from swarmfit.compiled.routine import MATRIX, Routine, signature_of
from swarmfit.compiled.state import State
from swarmfit.engine import bounds as boxes
from swarmfit.engine import driver, noise
from swarmfit.engine.contract import (
    CONVERGED,
    ITERATED,
    Batch,
    Optimizer,
    Scores,
    Task,
    new_batch,
    unscored,
)
from swarmfit.engine.equalities import Repair
from swarmfit.engine.problem import as_constraint_rows, as_values
from swarmfit.engine.record import NO_TOLERANCES, Result, enter_all, history_of, new_record
from swarmfit.engine.space import Space, users_error
from swarmfit.engine.stopping import ENDLESS, RESTART, Limits, Survey, new_survey
from swarmfit.engine.variants import as_optimizer
from swarmfit.errors import InputError, InputTypeError

MESSAGES = {
    driver.RUNNING: "The search is still running.",
    driver.OUT_OF_EVALS: "Spent the budget of evaluations.",
    driver.OUT_OF_ITERATIONS: "Reached max_iter.",
    driver.ON_TARGET: "Reached the target.",
    driver.STALLED: "Stalled: the best point has stopped improving.",
    driver.SETTLED: "Converged.",
    driver.WITHIN_TOL: "Converged to within tol.",
    driver.NEARLY_OUT_OF_TIME: "Reached the time limit.",
    driver.UNBOUNDED: "The objective seems to fall without end. Give bounds.",
}
ALL_FIXED = "Every variable is fixed, so there is only one point."
ALL_FLAT = "The objective gave only one value, so nothing showed where a better one may lie."
AT_EDGE = (
    " The best point is at the edge of what has been searched, so a better one may lie beyond."
)
LUCKY = " The objective is noisy, and fun is the luckiest single value."
OUT_OF_TIME = MESSAGES[driver.NEARLY_OUT_OF_TIME]
CALLED_OFF = "Stopped by the callback."
INTERRUPTED = "Interrupted: this is the best so far."


def generator(seed: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        message = f"seed must be a whole number from 0 up, a NumPy Generator or None, not {seed!r}."
        raise users_error(error, message) from None


def whole_from(step: str, returned: object) -> int:
    if not isinstance(returned, int | np.integer):
        wanted = "a count of points" if step == "ask" else "CONTINUE, ITERATED or CONVERGED"
        raise InputTypeError(f"The optimizer's {step} must return {wanted}, not {returned!r}.")
    return int(returned)


def shortfall(violation: float) -> str:
    """What a result's message says of its violation."""
    if violation == math.inf:
        return " No point had a finite value: the objective or a constraint gave NaN or inf."
    message = f" No feasible point was found; the least violation is {violation:.6g}."
    return message if violation else ""


class Internals(NamedTuple):
    """The settings of a search that only the engine gives. A subclass sets them."""

    starts: Matrix | None = None  # In place of x0, as coordinates.
    residuals: int = 0
    has_gradient: bool = False
    noise: float = 0.0  # A `Problem`'s own.
    repairs: bool = True  # Whether local searches may move points onto the constraints.
    adds_tolerance: bool = True  # False if the user has given equality_tolerance.


class Search:
    """A search that you drive yourself: `ask` for points, evaluate them, and `tell` the values.

    It visits the same points as `minimize`, or as `pareto` with several objectives. It can be
    pickled between any two calls. Time spent pickled does not count towards `max_time`.

    Parameters
    ----------
    bounds, method, options, max_evals, max_iter, max_time, stall, x0, seed
        As for `minimize`.
    target, tol, noisy
        As for `minimize`. They need a single objective.
    maximize
        Whether to seek the greatest value. With several objectives, it may be a list with one for
        each.
    objectives
        The number of values that `tell` gets for each point.
    constraints
        The number of constraint values that `tell` gets for each point. It must be given with
        several objectives, and for a method that reads each constraint's value.
    front_size
        With several objectives, as for `pareto`.

    Attributes
    ----------
    task, state, batch
        What the optimizer's steps are given: its `Task`, its `State` and the current `Batch`. Use
        them to inspect an optimizer that you are writing.

    Examples
    --------
    >>> search = sf.Search([(-5, 5)] * 2, method="pso", max_evals=600, seed=0)
    >>> while not search.done:
    ...     search.tell([x @ x for x in search.ask()])
    >>> search.result().nfev
    600
    """

    internals = Internals()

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
        tol: float | None = None,
        x0: Any = None,
        seed: Any = None,
        maximize: bool | Sequence[bool] = False,
        noisy: bool | None = None,
        objectives: int = 1,
        constraints: int | None = 0,
        front_size: int | None = None,
    ) -> None:
        if front_size is not None:
            raise InputError("front_size can be used only with several objectives.")
        starts, residuals, has_gradient, own_noise, repairs, adds_tolerance = self.internals
        self.space = space = bounds if isinstance(bounds, Space) else boxes.space_of(bounds, x0)
        self.limits = limits = Limits(max_evals, max_iter, max_time, target, stall, tol)
        self.optimizer = optimizer = as_optimizer(method)
        self.name = repr(method) if isinstance(method, str) else "The method"
        self.options = self.optimizer.configure(options)
        sign, seeded = -1.0 if flag("maximize", maximize) else 1.0, generator(seed)
        self.task = task = Task(
            lower=space.lower.copy(),
            upper=space.upper.copy(),
            budget=limits.planned_evals(space.dim),
            rng=new_stream(seeded),
            starts=space.starts(x0) if starts is None else starts,
            scale=None if space.is_open is None else 0.5 / boxes.REACH,
            open_ended=limits.open_ended,
            kinds=space.variables[0].copy(),
            variables=space.variables[1].copy(),
            objectives=objectives,
            constraints=None if constraints is None else whole("constraints", constraints, 0),
            residuals=residuals,
            noisy=(noisy is not None and flag("noisy", noisy)) or bool(own_noise),
            has_gradient=has_gradient,
        )
        looks_for_noise = optimizer.looks_for_noise and noisy is None
        if optimizer.delegate:
            self.optimizer = optimizer = optimizer.delegate(task) or optimizer
        optimizer.check_task(task, self.name)
        if isinstance(pop_size := getattr(self.options, "pop_size", None), int):
            task.check_size(pop_size)  # An optimizer may set memory aside before it draws points.
        state, capacity = self.optimizer.init(task, self.options)
        self.state: State = state
        points = np.zeros((capacity, space.dim))
        most_evals = 1 if space.point_count == 1 and not noisy else limits.most_evals(space.dim)
        # Under noise the driver's limit is lower, to leave evaluations for the referee.
        self.most_evals = most_evals
        self.run = driver.Run(
            batch=new_batch(task, points, optimizer.reads_outcomes),
            record=new_record(space.dim, most_evals, sign, own_noise, int(seeded.integers(2**63))),
            scales=space.scales,
            low=space.low,
            high=space.high,
            numbers=points if space.scales.any() else points[:0],
            inner_box=boxes.inner_box(space),
            widen_after=boxes.patience(task),
            max_evals=most_evals,
            max_iter=limits.max_iter or ENDLESS,
            stall=limits.stall or ENDLESS,
            target=math.nan if limits.target is None else sign * limits.target,
            tol=limits.tol or 0.0,
            watches_collapse=limits.open_ended and not self.optimizer.restarts,
        )
        self.run.record.objectives, self.run.record.residuals = objectives, residuals
        self.referee: noise.Referee | None = None  # Made when it is first needed.
        self.repair = (
            Repair(self.run, space, adds_tolerance, optimizer.sqp_interval) if repairs else None
        )
        if noisy:
            self.call_referee().expect_noise(self.run)
        elif looks_for_noise and (space.point_count == math.inf or own_noise):
            self.run.pause_after = noise.FIRST_REPEAT
        self.survey: Survey | None = None  # While a claim to have converged is being checked.
        self.pause_at = ENDLESS  # The iteration after which a compiled loop must return.
        self.has_asked = False
        self.ends_with_time = True  # False if a later call will resume the run from a checkpoint.
        self.stopped = ""  # The reason for stopping, unless it is one of the driver's.
        self.remarks = ""  # What the result's message says of a checkpoint, and of failed calls.
        self.is_between_steps = True  # False while an interrupt would leave a step half done.
        self.begin()

    def __new__(cls, *arguments: Any, objectives: int = 1, **keywords: Any) -> "Search":
        if cls is Search and objectives != 1:
            from swarmfit.engine.fronts.search import FrontSearch

            return object.__new__(FrontSearch)
        return object.__new__(cls)

    update_wrapper(__new__, __init__, assigned=())  # So that `help` shows those parameters.

    def begin(self) -> None:
        self.link()
        self._accept(np.zeros((0, 1)))
        self.started = time.monotonic()

    def __getstate__(self) -> dict[str, Any]:
        # Store the elapsed time, since clock readings mean nothing after a reboot and time spent
        # pickled must not count.
        unlinked = {"steps": None, "turn": None}
        return vars(self) | unlinked | {"started": self.started - time.monotonic()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, started=state["started"] + time.monotonic())
        self.link()

    @property
    def done(self) -> bool:
        """Whether a stop rule has been met."""
        return bool(self.stopped or self.run.status)

    @property
    def batch(self) -> Batch:
        return self.run.batch

    def ask(self) -> Any:
        """Return the points to evaluate next. They stay the same until `tell` is called.

        Returns
        -------
        numpy.ndarray or list of dict
            One point in each row, or a list of dicts if the bounds are a dict.
        """
        if self.done:
            raise RuntimeError("The search is done: there is nothing more to ask.")
        self.has_asked = True
        return self.space.points(self.pending())

    def tell(self, values: Any, constraints: Any = None) -> None:
        """Report the values of the points from `ask`.

        Parameters
        ----------
        values
            One value for each point, in the same order. With several objectives, one row for each.
        constraints
            For each point, a row of constraint values, which are ≤ 0 where it is feasible.
        """
        if not self.has_asked:
            raise RuntimeError("Call ask() before each tell().")
        outcomes = self.as_outcomes(values, constraints, len(self.pending()))
        self.has_asked = False
        self._accept(np.ascontiguousarray(outcomes))
        self.check_clock()

    def as_outcomes(self, values: Any, constraints: Any, count: int) -> Matrix:
        columns = [as_values(values, count, "tell() was given")]
        if constraints is not None:
            if not self.optimizer.takes_constraints:
                self.optimizer.check_task(replace(self.task, constraints=None), self.name)
            columns.append(as_constraint_rows(constraints, count, "tell() was given"))
        return np.column_stack(columns)

    def population(self) -> Any:
        """Return the method's current population.

        Returns
        -------
        numpy.ndarray or list of dict
            Its members, in the form in which `ask` returns points.
        """
        return self.space.points(self.space.numbers(self.members()))

    def members(self) -> Matrix:
        """`population`, in the coordinates of the search."""
        batch, show = self.run.batch, self.optimizer.population
        members = batch.points.copy()
        return members[: show(self.state, batch, members) if show else batch.size]

    def pending(self) -> Matrix:
        """The numbers of the points that await evaluation."""
        run = self.run
        return (run.numbers if len(run.numbers) else run.batch.points)[run.evaluated : run.wanted]

    def _accept(self, outcomes: Matrix) -> None:
        """Take a contiguous float64 row for each of the first pending points.

        Only the engine's loops may call it: a check of the array would cost as much as the rest.
        """
        run = self.run
        repair = self.repair if self.repair and self.repair.needs(outcomes) else None
        if self.is_in_machine_code(repair):
            self.turn.enter(self.steps, outcomes)
            if run.status:
                self.go_on()
            return
        # `driver.turn`, in plain Python.
        self.is_between_steps = False
        if len(outcomes):
            tolerances = repair.take(outcomes) if repair else NO_TOLERANCES
            is_whole = driver.accept(run, outcomes, tolerances)
            if keep := self.optimizer.keep:
                first = driver.sign_latest(run, signed := outcomes.copy())
                keep(self.state, run.batch.points[first : run.evaluated], signed)
            if is_whole:
                self.conclude(repair)
        self.go_on()

    def take_out_of_turn(self, numbers: Matrix, outcomes: Matrix) -> Scores:
        """Count evaluations towards the result, without telling the optimizer."""
        scores = unscored(len(numbers))
        enter_all(self.run.record, numbers, outcomes, NO_TOLERANCES, scores)
        return scores

    def is_in_machine_code(self, repair: Repair | None) -> bool:
        """Whether `steps` can take the next outcomes."""
        is_interlude = self.survey or (self.referee and self.referee.is_asking)
        return not (self.steps is None or is_interlude or (repair and repair.is_in_python))

    def conclude(self, repair: Repair | None) -> None:
        """Give the batch's scores to its proposer: the optimizer, referee, survey or repair."""
        run = self.run
        if self.referee and self.referee.is_asking:
            if repair:
                repair.end_batch()
            self.referee.tell(run)
            return
        if self.survey:
            if repair:
                repair.end_batch()
            verdict = self.survey.tell(run.batch, run.record)
            driver.conclude(run, ITERATED if verdict == RESTART else verdict)
            if verdict == RESTART and run.status in (driver.RUNNING, driver.SETTLED):
                self.restart()
            may_settle = verdict == CONVERGED
        elif repair and repair.is_searching:
            driver.conclude(run, repair.tell())
            may_settle = not repair.is_searching
        else:
            if repair and repair.judge():
                self.link()
            verdict = whole_from("tell", self.optimizer.tell(self.state, run.batch))
            driver.conclude(run, repair.follow(verdict) if repair else verdict)
            may_settle = True
        # The points of a survey or a local search lie close together, which the driver mistakes for
        # a collapsed population.
        if run.status == driver.SETTLED and not may_settle:
            run.status = driver.RUNNING

    def go_on(self) -> None:
        """Check any claim to have converged, and propose the next batch if one is due."""
        run, self.is_between_steps = self.run, False
        if run.status == driver.SETTLED and self.repair and self.repair.begin_if_due():
            run.status = driver.RUNNING
        is_over = self.referee is not None and self.referee.status
        if run.status in (driver.PAUSED, driver.SETTLED) and not is_over:
            self.use_pause()
        if run.status and run.batch.is_noisy and not is_over:
            self.begin_race()
        is_in_doubt = self.limits.open_ended and not (self.survey or self.optimizer.is_thorough)
        if run.status == driver.SETTLED and is_in_doubt and not run.batch.is_noisy:
            self.survey = new_survey(self.space, run.record)
            run.status = driver.RUNNING
        if run.status == driver.RUNNING and run.evaluated == run.wanted:
            if self.referee and self.referee.is_asking:
                count = self.referee.ask(run.batch)
            elif self.survey:
                count = self.survey.ask(run.batch)
            elif self.repair and self.repair.is_searching:
                count = self.repair.ask(run.batch)
            else:
                count = whole_from("ask", self.optimizer.ask(self.state, run.batch))
            driver.propose(run, count)
        self.is_between_steps = True

    def use_pause(self) -> None:
        """Widen the box or repeat a point, if that is what the driver has paused for."""
        run, record, is_paused = self.run, self.run.record, self.run.status == driver.PAUSED
        if is_paused:
            run.status = driver.RUNNING
        if (self.repair and self.repair.is_searching) or (self.referee and self.referee.is_asking):
            return
        if driver.is_at_open_side(run) and (record.nfev >= run.widen_after or not is_paused):
            box = boxes.wider_box(self.space, record.best_point)
            run.status = driver.UNBOUNDED if box is None else driver.RUNNING
            if box is not None:
                self.set_box(box)
                run.widen_after = record.nfev + boxes.patience(self.task)
        elif is_paused and run.batch.is_noisy:
            run.status = driver.NEARLY_OUT_OF_TIME
        elif is_paused and not self.survey:
            self.call_referee().repeat(run, self.space)

    def set_box(self, box: Matrix) -> None:
        run, space = self.run, self.space
        space.set_box(*box)
        run.low, run.high, run.inner_box = space.low, space.high, boxes.inner_box(space)
        run.batch.lower, run.batch.upper = space.lower, space.upper
        self.task = replace(
            self.task, lower=space.lower.copy(), upper=space.upper.copy(), scale=None
        )
        self.restart()

    def call_referee(self) -> noise.Referee:
        has_favourite = self.optimizer.favourite is not None
        self.referee = self.referee or noise.new_referee(
            self.space.dim, self.most_evals, has_favourite
        )
        return self.referee

    def begin_race(self) -> None:
        run, optimizer = self.run, self.optimizer
        if run.record.best_violation:
            self.call_referee().release(run)
            return
        favourite = optimizer.favourite(self.state, run.batch) if optimizer.favourite else None
        members = self.members() if optimizer.population else None
        self.call_referee().begin_race(run, noise.likeliest(run, self.space, favourite, members))
        if self.repair:
            self.repair.blocks = []  # The last batch may have been cut short.

    def restart(self) -> None:
        """Begin the optimizer's search anew, from the best point."""
        best = self.space.coordinates(self.run.record.best_point)
        task = replace(
            self.task, rng=self.run.batch.rng, starts=np.vstack([best, self.task.starts[1:]])
        )
        self.state, self.survey = self.optimizer.init(task, self.options)[0], None
        self.run.batch.size = 0
        self.link()

    def link(self, gather: Routine = driver.NO_GATHER) -> None:
        """Compile the optimizer's steps, if they are kernels, and point them at this search."""
        self.steps: Any = None
        ask, tell, keep = self.optimizer.ask, self.optimizer.tell, self.optimizer.keep
        if self.optimizer.is_compiled:
            driver.compile_steps(ask, tell, keep, self.state._numba_type_, self.run._numba_type_)
            if self.repair and self.repair.progress and not keep:
                self.steps, self.state = self.repair.wrap(self.optimizer, self.state)
            else:
                self.steps = driver.new_steps(
                    ask, tell, keep, self.state, self.run.batch, gather=gather
                )
            self.turn = Routine(driver.turn, signature_of(int, self.steps, MATRIX), self.run)

    @property
    def deadline(self) -> float:
        return self.started + (self.limits.max_time or math.inf)

    def check_clock(self) -> None:
        if limit := self.limits.max_time:
            self.run.time_spent = spent = min(1.0, (time.monotonic() - self.started) / limit)
            if spent == 1.0 and self.run.record.nfev and not self.done:
                self.stopped = OUT_OF_TIME
            elif spent > 1 - noise.RACE_SHARE and self.run.batch.is_noisy and self.ends_with_time:
                self.run.pause_after = 0

    def has_seen_only_a_plateau(self) -> bool:
        record = self.run.record
        has_looked = self.survey is not None or self.optimizer.is_thorough
        has_seen_all = has_looked and self.run.status == driver.SETTLED
        return not (record.has_varied or record.best_violation or has_seen_all or record.nfev == 1)

    def standing(self) -> str:
        """A few words on the result so far."""
        record = self.run.record
        return "none feasible" if record.best_violation else f"best {record.best_returned:.6g}"

    def result(self) -> Result:
        """Return the best that has been found so far.

        Returns
        -------
        Result or Front
            A `Front` if there are several objectives.
        """
        record = self.run.record
        if not record.nfev:
            raise RuntimeError("There is no result until a point has been evaluated.")
        status = self.run.status
        best, value, violation = record.best_point, record.best_returned, record.best_violation
        if recommend := self.optimizer.recommend:
            point, value, violation = recommend(self.state)
            best, value = self.space.numbers(point), record.sign * float(value)
        message = self.stopped or MESSAGES[status]
        success, error = self.stopped != INTERRUPTED and status != driver.UNBOUNDED, None
        if status not in (driver.RUNNING, driver.UNBOUNDED) and self.space.is_open is not None:
            message += AT_EDGE * driver.is_at_open_side(self.run)
        if verdict := self.referee and self.referee.verdict():
            point, mean, error, count = verdict
            best, value = self.space.numbers(point), record.sign * mean
            message += f" The objective is noisy, so fun is the mean of {count:,} new values at x."
        elif self.run.batch.is_noisy:
            message += LUCKY
        elif self.space.point_count == 1:
            message = ALL_FIXED
        elif status in (driver.OUT_OF_EVALS, driver.SETTLED) and self.has_seen_only_a_plateau():
            # A user who states a budget asks for the best point found within it, so that is a
            # success.
            success &= not self.limits.open_ended
            message = ALL_FLAT if status == driver.SETTLED else f"{message} {ALL_FLAT}"
        return Result(
            x=self.space.points(best[np.newaxis])[0],
            fun=value,
            nfev=record.nfev,
            nit=self.run.nit,
            success=success and not violation,
            message=message + shortfall(violation) + self.remarks,
            violation=violation,
            fun_stderr=error,
            history=history_of(record, value),
        )
