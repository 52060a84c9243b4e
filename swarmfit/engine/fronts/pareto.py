"""`pareto`, the search for trade-offs between several objectives."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing, nullcontext, suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from swarmfit.checks import whole
from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.compiled.diagnosis import KernelError
from swarmfit.compiled.policy import is_nopython, kernel
from swarmfit.engine.conducting import NO_HOOKS, Hooks, conduct
from swarmfit.engine.contract import MOST_OBJECTIVES, Optimizer
from swarmfit.engine.executors import open_workers
from swarmfit.engine.fronts.front import Front
from swarmfit.engine.fronts.search import FrontSearch, closed_space, first_points
from swarmfit.engine.minimize import guarded, make_objective, own_space
from swarmfit.engine.objective import UNCOUNTED, Objective, ProblemObjective
from swarmfit.engine.problem import BatchProblem, Problem
from swarmfit.engine.stopping import Limits
from swarmfit.engine.variants import as_optimizer
from swarmfit.errors import InputError

ONE_VALUE = "pareto needs two or more objectives, and {} one. For one, call minimize."


def pareto(
    fun: Callable[..., Any],
    bounds: Any = None,
    method: str | Optimizer = "auto",
    options: Mapping[str, Any] | None = None,
    *,
    maximize: bool | Sequence[bool] = False,
    front_size: int | None = None,
    objectives: int | None = None,
    max_evals: int | None = None,
    max_iter: int | None = None,
    max_time: float | None = None,
    stall: int | None = None,
    x0: Any = None,
    seed: Any = None,
    args: Any = (),
    vectorized: bool = False,
    integrality: Any = None,
    constraints: Any = None,
    equality_tolerance: float | None = None,
    on_error: str = "raise",
    timeout: float | None = None,
    callback: Callable[[Front], Any] | None = None,
    progress: bool = False,
    checkpoint: str | os.PathLike[str] | None = None,
    workers: int | Executor | None = None,
) -> Front:
    """Find the Pareto front: the best trade-offs between several objectives.

    The front is chosen from every point that was evaluated. With no limit given, the budget is
    10,000 evaluations per dimension.

    Parameters
    ----------
    fun
        A function of one point that returns 2 to 15 numbers, or a `Problem` with several
        objectives.
    bounds
        As for `minimize`, but every bound must be finite.
    method, options
        An algorithm for several objectives, such as "nsga2", and its settings.
    maximize
        Whether to maximize: one value for all the objectives, or a list with one for each.
    front_size
        The most points to return, evenly spread. By default it is 200 for two objectives and 300
        for more, or ``pop_size`` if that is larger.
    objectives
        The number of objectives. If it is left out, the first point is evaluated alone to count
        them, while any `workers` wait.
    stall
        Stop after this many iterations in which no point has joined the front. With real variables
        that seldom happens.
    callback
        As for `minimize`, but it gets the `Front` so far.
    max_evals, max_iter, max_time, x0, seed, args, vectorized, integrality
        As for `minimize`.
    constraints, equality_tolerance, on_error, timeout, progress, checkpoint, workers
        As for `minimize`.

    Returns
    -------
    Front
        The points of the front and their values.

    Examples
    --------
    >>> front = sf.pareto(lambda x: (x[0] ** 2, (x[0] - 2) ** 2), [(-5, 5)], max_evals=5000, seed=0)
    >>> front.fun.shape, front.choose().x.round(1)
    ((200, 2), array([1.]))
    """
    return solve_front(**locals())


def solve_front(
    fun: Callable[..., Any],
    bounds: Any,
    method: str | Optimizer,
    options: Mapping[str, Any] | None = None,
    *,
    hooks: Hooks = NO_HOOKS,
    objectives: int | None = None,
    max_evals: int | None = None,
    max_iter: int | None = None,
    max_time: float | None = None,
    stall: int | None = None,
    x0: Any = None,
    seed: Any = None,
    args: Any = (),
    vectorized: bool = False,
    integrality: Any = None,
    constraints: Any = None,
    equality_tolerance: float | None = None,
    on_error: str = "raise",
    timeout: float | None = None,
    callback: Callable[[Front], Any] | None = None,
    progress: bool = False,
    checkpoint: str | os.PathLike[str] | None = None,
    workers: int | Executor | None = None,
    **settings: Any,
) -> Front:
    """`pareto`, with `hooks`. The `settings` go to `FrontSearch`."""
    limits, optimizer = Limits(max_evals, max_iter, max_time, stall=stall), as_optimizer(method)
    optimizer.configure(options)  # Mistakes are refused before a first evaluation is paid for.
    if not optimizer.delegate and len(optimizer.objectives) == 1 == optimizer.objectives[0]:
        optimizer.check_objectives(2, repr(method) if isinstance(method, str) else "The method")
    space = closed_space(own_space(fun, bounds, x0, integrality))
    objective = make_objective(fun, space, args, vectorized, constraints, equality_tolerance)
    numbers, outcomes = space.numbers(first_points(space, x0, 1)), None
    if isinstance(problem := objective.function, Problem):
        if problem.objectives == 1:
            raise InputError(ONE_VALUE.format(f"{problem.name} has"))
        if objectives not in (None, problem.objectives):
            raise InputError(
                f"{problem.name} has {problem.objectives} objectives, not {objectives}."
            )
    elif objectives is None:
        uncounted = replace(objective, objectives=UNCOUNTED)
        numbers = space.numbers(first_points(space, x0))[: limits.max_evals]
        objectives, outcomes = count_objectives(uncounted, numbers, on_error, timeout, workers)
    if not isinstance(problem, Problem):
        objective = with_count(objective, whole("objectives", objectives, 2, MOST_OBJECTIVES))
    guard = guarded(objective, on_error, timeout)
    with closing(guard) if guard else nullcontext():
        count = None if outcomes is None else outcomes.shape[1] - objective.objectives
        if guard:
            guard.prepare(space.starts(x0), count)
        objective = guard or objective
        search = FrontSearch(
            space,
            method,
            options,
            objectives=objective.objectives,
            max_evals=max_evals,
            max_iter=max_iter,
            max_time=max_time,
            stall=stall,
            x0=x0,
            seed=seed,
            constraints=objective.count_constraints(numbers[:1]) if count is None else count,
            _adds_tolerance=equality_tolerance is None,
            **settings,
        )
        if outcomes is not None:
            hand_over(search, numbers[: len(outcomes)], outcomes)
        conduct(
            search,
            objective,
            method,
            seed,
            callback=callback,
            progress=progress,
            checkpoint=checkpoint,
            workers=workers,
            hooks=hooks,
        )
    if hooks.on_end:
        hooks.on_end(search)
    return search.result()


def probe(objective: Objective, numbers: Matrix) -> tuple[Vector, Vector]:
    """The values at one point, however many there are, and those of the constraints."""
    [values] = replace(objective, constraints=[]).outcomes(numbers)
    excesses = [each.excesses(objective.space, numbers)[0] for each in objective.constraints]
    return values, np.concatenate([values[:0], *excesses])


def first_outcome(objective: Objective, numbers: Matrix) -> tuple[Vector, Vector]:
    """`probe`, but a call that fails or times out gives a single NaN."""
    call = getattr(objective, "call", None)
    with suppress(*getattr(objective, "passed_over", ())):
        return call(probe, numbers[0]) if call else probe(objective, numbers)
    return np.full(1, np.nan), np.zeros(0)


def count_objectives(
    objective: Objective, numbers: Matrix, on_error: str, timeout: float | None, workers: Any
) -> tuple[int, Matrix]:
    """Count the objectives at the first of these points that has values.

    Also return the outcomes of the points up to that one.
    """
    guard = guarded(objective, on_error, timeout)
    # The user's own workers may be the only place where the objective can be evaluated.
    where = 1 if workers is None or isinstance(workers, int) else workers
    with (
        closing(guard) if guard else nullcontext(),
        closing(
            open_workers(where, guard or objective, "The objective", is_compiled=False)
        ) as pool,
    ):
        for failed, point in enumerate(numbers):
            values, excesses = pool.submit(first_outcome, point[np.newaxis]).result()
            if len(values) > MOST_OBJECTIVES:
                raise InputError(
                    f"The objective returned {len(values):,} values, and the limit is "
                    f"{MOST_OBJECTIVES} objectives. For residuals, call least_squares."
                )
            if len(values) > 1:
                outcomes = np.full((failed + 1, len(values) + len(excesses)), np.nan)
                outcomes[-1] = np.append(values, excesses)
                return len(values), outcomes
            if np.isfinite(values).all():
                hint = "returned" if len(values) else "returned none, not even"
                raise InputError(ONE_VALUE.format(f"the function {hint}"))
        if guard:
            guard.raise_cause(numbers[0])
    raise InputError(
        f"The objective had no values at the first {len(numbers)} points, so its objectives could "
        "not be counted. Give their number as objectives=, or a point that has values as x0=."
    )


def hand_over(search: FrontSearch, numbers: Matrix, outcomes: Matrix) -> None:
    """Record the evaluations that were made to count the objectives.

    The first of them is usually also the first point that the search asks for.
    """
    run = search.run
    own = int(np.allclose(search.pending()[0], numbers[0], rtol=1e-14, atol=0))
    search.take_out_of_turn(numbers[own:], outcomes[own:])
    run.wanted = min(run.wanted, run.max_evals - run.record.nfev)
    search._accept(outcomes[:own])


def with_count(objective: Objective, count: int) -> Objective:
    """An ``@njit`` function becomes a problem, so that the whole run is compiled."""
    function: Any = objective.function
    if is_nopython(function) and type(objective) is Objective and not objective.args:
        with suppress(KernelError):  # Such as a tuple of an int and a float.
            evaluate, name = batch_kernel(function), function.__name__
            problem = BatchProblem(evaluate, objective.space, name, objectives=count)
            return ProblemObjective(
                problem, (), objective.space, objective.constraints, objectives=count
            )
    return replace(objective, objectives=count)


@lru_cache(maxsize=64)
def batch_kernel(function: Any) -> Any:
    @kernel
    def evaluate(points: Matrix, outcomes: Matrix) -> None:
        x = np.empty(points.shape[1])  # The function gets a copy, which it may overwrite.
        for i in range(len(points)):
            for j in range(len(x)):
                x[j] = points[i, j]
            values = function(x)
            is_blank = len(values) == 1 and not np.isfinite(values[0])
            if len(values) != outcomes.shape[1] and not is_blank:
                raise InputError(
                    "The objective must return the same number of values at every point."
                )
            for k in range(outcomes.shape[1]):
                outcomes[i, k] = values[0 if is_blank else k]

    return evaluate
