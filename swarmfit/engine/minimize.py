"""`minimize` and `maximize`, and the set-up that they share with `pareto`."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from contextlib import closing, nullcontext, suppress
from types import FunctionType
from typing import TYPE_CHECKING, Any

import numpy as np

from swarmfit.checks import choose, flag, positive
from swarmfit.compiled.policy import is_compiled, is_nopython
from swarmfit.engine.bounds import broadcast, space_of
from swarmfit.engine.conducting import NO_HOOKS, Hooks, conduct
from swarmfit.engine.contract import Optimizer
from swarmfit.engine.objective import (
    BatchObjective,
    Differentiable,
    Objective,
    ProblemObjective,
    ResidualObjective,
    Squares,
    parse_constraints,
)
from swarmfit.engine.problem import CompiledProblem, Problem
from swarmfit.engine.record import Result
from swarmfit.engine.search import Internals, Search
from swarmfit.engine.space import Space
from swarmfit.engine.variants import as_optimizer
from swarmfit.errors import InputError, InputTypeError

if TYPE_CHECKING:
    from swarmfit.engine.simulators import Guarded

STRAYING = ArithmeticError, ValueError  # An overflow, or the logarithm of a negative number.


class ObjectiveSearch(Search):
    """A search that is told what `solve` has found out about the objective."""

    def __init__(self, internals: Internals, *arguments: Any, **keywords: Any) -> None:
        self.internals = internals
        super().__init__(*arguments, **keywords)


def minimize(
    fun: Callable[..., Any],
    bounds: Any = None,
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
    args: Any = (),
    vectorized: bool = False,
    jac: Any = None,
    integrality: Any = None,
    noisy: bool | None = None,
    constraints: Any = None,
    equality_tolerance: float | None = None,
    on_error: str = "raise",
    timeout: float | None = None,
    callback: Callable[[Result], Any] | None = None,
    progress: bool = False,
    checkpoint: str | os.PathLike[str] | None = None,
    workers: int | Executor | None = None,
) -> Result:
    """Find the point at which `fun` is least.

    Without `max_evals`, `max_iter` or `max_time`, the budget is 10,000 evaluations per dimension.
    If there is no `target` either, a run that has converged ends sooner. Ctrl-C ends a run with a
    warning, and returns the best point so far.

    Parameters
    ----------
    fun
        A function of one point, or a `Problem`. With an ``@njit`` function the whole run is
        compiled. NaN counts as the worst value. It is never called outside the bounds.
    bounds
        A list of ``(low, high)`` pairs, a ``scipy.optimize.Bounds``, or a dict of `Real`,
        `Integer`, `Binary`, `Choice` and `Permutation`. With a dict, points are dicts too. A
        `Problem` has its own bounds. If `x0` is given, the bounds may be left out, and the ends of
        a pair may be None or infinite.
    method
        An algorithm's registered name, in upper or lower case, or an `Optimizer`.
    options
        The algorithm's settings, such as ``{"pop_size": 30}``.
    max_evals
        Stop at exactly this many evaluations.
    max_iter
        Stop after this many iterations.
    max_time
        Stop after this many seconds, not counting the method's compilation.
    target
        Stop after the batch in which a feasible point reaches this value.
    stall
        Stop after this many iterations (not evaluations) without a better point.
    tol
        Stop once the best value has improved by less than this over the second half of the run, and
        over at least 100 evaluations per dimension. The tolerance is relative for values above 1 in
        size, and absolute otherwise.
    x0
        A point, or a list of points, to evaluate first and start from.
    seed
        A whole number or a NumPy ``Generator``. By default each run draws a new seed.
    args
        Further arguments for `fun`. Constraints do not get them.
    vectorized
        If true, `fun` takes an array with one point in each row, and returns a value for each. So
        do constraints that are plain functions.
    jac
        A function that gives the gradient, or True if `fun` returns its value and its gradient. By
        default, methods that need a gradient use finite differences.
    integrality
        For each pair of `bounds`, whether its variable is a whole number.
    noisy
        Whether a point's value differs from call to call. If so, the result is a recommended point
        with an estimate of its mean. By default, the method "auto" finds out by repeating a point.
    constraints
        Functions whose values must be ≤ 0, or SciPy's dicts, ``LinearConstraint`` and
        ``NonlinearConstraint``, alone or in a list. A compiled run stays compiled if they are
        ``@njit`` functions.
    equality_tolerance
        How far an equality may be from its value, in the constraint's own units. By default it is
        1e-6, limited to between 1e-14 and 1e-7 times the size of the constraint's terms.
    on_error
        With "raise", an exception in `fun` or a constraint ends the run. With "skip", that point
        counts as the worst, and the run goes on.
    timeout
        The most seconds for one call of `fun`. Each call is then made in another process. A call
        that takes longer is killed, with any processes that it started, and its point counts as the
        worst.
    callback
        A function that gets the `Result` so far after each iteration. It stops the run by returning
        a true value or raising ``StopIteration``.
    progress
        Show a progress bar on standard error.
    checkpoint
        A file in which the run is saved as it goes. The same call resumes from it, after checking
        that `fun` still gives the stored values at a few points. A larger budget extends the run.
    workers
        A number of processes (threads, for a compiled objective), -1 for all cores, an executor or
        a Dask client. Workers help when an evaluation takes over a millisecond.

    Returns
    -------
    Result
        The best point as ``x``, its value as ``fun``, and why the run stopped.

    Examples
    --------
    >>> result = sf.minimize(lambda x: (x[0] - 1) ** 2 + (x[1] - 2) ** 2, [(-5, 5)] * 2, seed=0)
    >>> result.x.round(3), result.success
    (array([1., 2.]), True)
    """
    return solve(**locals())


def maximize(
    fun: Callable[..., Any],
    bounds: Any = None,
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
    args: Any = (),
    vectorized: bool = False,
    jac: Any = None,
    integrality: Any = None,
    noisy: bool | None = None,
    constraints: Any = None,
    equality_tolerance: float | None = None,
    on_error: str = "raise",
    timeout: float | None = None,
    callback: Callable[[Result], Any] | None = None,
    progress: bool = False,
    checkpoint: str | os.PathLike[str] | None = None,
    workers: int | Executor | None = None,
) -> Result:
    """Find the point at which `fun` is greatest.

    Parameters
    ----------
    fun, bounds, method, options, x0, seed, args, vectorized, jac, integrality, noisy
        As for `minimize`.
    max_evals, max_iter, max_time, target, stall, tol
        The stop rules of `minimize`. The run stops at a value of `target` or more.
    constraints, equality_tolerance, on_error, timeout, callback, progress, checkpoint, workers
        As for `minimize`. Constraint values must still be ≤ 0.

    Returns
    -------
    Result
        The best point. Its value and the history have the sign that `fun` gives them.

    Examples
    --------
    >>> result = sf.maximize(lambda x: 3 - (x[0] - 1) ** 2, [(-5, 5)], seed=0)
    >>> result.x.round(3), round(result.fun, 3)
    (array([1.]), 3.0)
    """
    return solve(**locals(), maximize=True)


def solve(
    fun: Callable[..., Any],
    bounds: Any,
    method: str | Optimizer,
    options: Mapping[str, Any] | None = None,
    *,
    hooks: Hooks = NO_HOOKS,
    x0: Any = None,
    seed: Any = None,
    args: Any = (),
    vectorized: bool = False,
    jac: Any = None,
    integrality: Any = None,
    constraints: Any = None,
    equality_tolerance: float | None = None,
    on_error: str = "raise",
    timeout: float | None = None,
    callback: Callable[[Result], Any] | None = None,
    progress: bool = False,
    checkpoint: str | os.PathLike[str] | None = None,
    workers: int | Executor | None = None,
    **settings: Any,
) -> Result:
    """`minimize`, with `hooks`. The `settings` go to `Search`."""
    objective = make_objective(
        differentiable(fun, jac, vectorized),
        own_space(fun, bounds, x0, integrality),
        args,
        vectorized,
        constraints,
        equality_tolerance,
    )
    if objective.objectives > 1:
        name = getattr(fun, "name", "The problem")
        raise InputError(f"{name} has {objective.objectives} objectives. For several, call pareto.")
    has_gradient = isinstance(objective.function, Differentiable)
    if has_residuals := isinstance(fun, Squares) and not objective.constraints:
        objective = ResidualObjective(**vars(objective))
    guard = guarded(objective, on_error, timeout)
    objective = guard or objective
    with closing(guard) if guard else nullcontext():
        if guard:
            guard.prepare(objective.space.starts(x0))
        count = count_constraints(objective, method, x0, has_residuals)
        internals = Internals(
            residuals=has_residuals * (count or 0),
            has_gradient=has_gradient,
            noise=fun.noise if isinstance(fun, Problem) else 0.0,
            repairs=count != 0 and not has_residuals,
            adds_tolerance=equality_tolerance is None,
        )
        search = ObjectiveSearch(
            internals,
            objective.space,
            method,
            options,
            x0=x0,
            seed=seed,
            constraints=0 if has_residuals else count,
            **settings,
        )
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


def guarded(objective: Objective, on_error: Any, timeout: Any) -> "Guarded | None":
    skips = choose("on_error", on_error, {"raise": False, "skip": True})
    # Without bounds, the search may stray to where the user never meant the function to work.
    may_stray = objective.space.is_open is not None and not isinstance(objective, BatchObjective)
    if not (skips or may_stray) and timeout is None:
        return None
    from swarmfit.engine.simulators import Guarded, Overdue

    errors = (Exception, SystemExit) if skips else (Overdue, *STRAYING) if may_stray else (Overdue,)
    seconds = None if timeout is None else positive("timeout", timeout)
    return Guarded(**vars(objective), inner=objective, passed_over=errors, timeout=seconds)


def count_constraints(
    objective: Objective, method: Any, x0: Any, has_residuals: bool
) -> int | None:
    """The number of constraint values, or None if the method does not need to know it."""
    space = objective.space
    if has_residuals:
        points = np.vstack([space.starts(x0), 0.6 * space.lower + 0.4 * space.upper])
        return objective.count_constraints(space.numbers(points[:1]))
    if objective.constraints and not as_optimizer(method).reads_outcomes:
        return None
    return objective.count_constraints(space.low[np.newaxis])


def differentiable(fun: Any, jac: Any, vectorized: bool) -> Any:
    if (
        jac is None
        or jac is False
        or (isinstance(jac, str) and jac in ("2-point", "3-point", "cs"))
    ):
        return fun
    if not (jac is True or callable(jac)):
        raise InputTypeError(f"jac must be a function of the point, or True, not {jac!r}.")
    if vectorized or isinstance(fun, Problem):
        raise InputTypeError(
            "jac works only with a function of one point, and not with a Problem or "
            "vectorized=True."
        )
    return Differentiable(fun, jac)


def own_space(fun: Any, bounds: Any, x0: Any = None, integrality: Any = None) -> Space:
    if not callable(fun):
        hint = f" For a registered problem, pass get_problem({fun!r})." * isinstance(fun, str)
        raise InputTypeError(f"fun must be a function or a Problem, not {fun!r}.{hint}")
    if not isinstance(fun, Problem):
        return space_of(bounds, x0, integrality)
    if bounds is None and integrality is None:
        return fun.space
    bounds = fun.bounds if bounds is None else broadcast(bounds, fun.space.low)
    return space_of(bounds, None, integrality).like(fun.space, fun.name)


def make_objective(
    fun: Any, space: Space, args: Any, vectorized: bool, constraints: Any, tolerance: float | None
) -> Objective:
    args = args if isinstance(args, tuple) else (args,)
    kind = BatchObjective if flag("vectorized", vectorized) else Objective
    if isinstance(fun, FunctionType):
        needed = fun.__code__.co_argcount - len(fun.__defaults__ or ())
        if needed > 1 + len(args):
            raise InputTypeError(
                f"fun takes {needed} arguments, but it gets the whole point as one: an array, or a "
                "dict if bounds is one. Unpack the point inside fun, and give constants in args."
            )
    if isinstance(fun, Problem):
        kind = ProblemObjective
        if args:
            raise InputTypeError("A Problem takes no args.")
    elif isinstance(fun, Differentiable) and space.named:
        raise InputTypeError("jac needs bounds as a list, not as a dict.")
    elif is_nopython(fun) and space.named:
        raise InputTypeError("An @njit function cannot take a dict. Give bounds as a list.")
    elif is_compiled(fun) and not (vectorized or args or space.named):
        # Other signatures are called from Python, which checks what they return.
        with suppress(TypeError):
            fun, kind = CompiledProblem(fun, space, fun.__name__), ProblemObjective
    tolerance = 0.0 if tolerance is None else positive("equality_tolerance", tolerance)
    parsed = parse_constraints(constraints, space, vectorized, tolerance)
    count = fun.objectives if isinstance(fun, Problem) else 1
    return kind(fun, args, space, parsed, objectives=count)
