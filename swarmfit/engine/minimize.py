"""The one call for the common case."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from time import monotonic
from typing import Any

from numba.extending import is_jitted

from swarmfit.checks import flag, positive
from swarmfit.engine.constraints import parse_constraints
from swarmfit.engine.contract import Optimizer
from swarmfit.engine.loops import CompiledLoop, Loop, ProblemLoop, PythonLoop
from swarmfit.engine.objective import BatchObjective, Objective, ProblemObjective
from swarmfit.engine.problem import CompiledProblem, Problem
from swarmfit.engine.result import Result
from swarmfit.engine.search import Search
from swarmfit.engine.space import Space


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
    x0: Any = None,
    seed: Any = None,
    args: Any = (),
    vectorized: bool = False,
    constraints: Any = None,
    equality_tolerance: float = 1e-6,
    _maximize: bool = False,
) -> Result:
    """Search for the point at which `fun` is least."""
    objective = make_objective(fun, bounds, args, vectorized, constraints, equality_tolerance)
    search = Search(
        objective.space,
        method,
        options,
        max_evals=max_evals,
        max_iter=max_iter,
        max_time=max_time,
        target=target,
        stall=stall,
        x0=x0,
        seed=seed,
        maximize=_maximize,
        _noise=fun.noise if isinstance(fun, Problem) else 0.0,
        _has_equalities=any(constraint.is_equality for constraint in objective.constraints),
    )
    loop = choose_loop(search, objective, False)
    search.started = monotonic()
    while not search.done:
        loop.advance(search.deadline)
        search.check_clock()
    return search.result()


def maximize(fun: Callable[..., Any], *arguments: Any, **keywords: Any) -> Result:
    """`minimize`, for the greatest value. The target, history and result keep `fun`'s sign."""
    return minimize(fun, *arguments, **keywords, _maximize=True)


def make_objective(
    fun: Any, bounds: Any, args: Any, vectorized: bool, constraints: Any, tolerance: float
) -> Objective:
    if not callable(fun):
        hint = f" For a registered problem, pass get_problem({fun!r})." * isinstance(fun, str)
        raise TypeError(f"fun must be a function or a Problem, not {fun!r}.{hint}")
    args = args if isinstance(args, tuple) else (args,)
    space = fun.space if isinstance(fun, Problem) and bounds is None else Space(bounds)
    kind = BatchObjective if flag("vectorized", vectorized) else Objective
    if isinstance(fun, Problem):
        kind = ProblemObjective
        if args:
            raise TypeError("A Problem takes no args.")
        if space.named or space.dim != fun.dim:
            raise ValueError(f"bounds must be a list of {fun.dim} pairs for {fun.name}.")
    elif is_jitted(fun) and not (vectorized or args or space.named):
        # Other signatures are called from Python, which checks what they return.
        with suppress(TypeError):
            fun, kind = CompiledProblem(fun, bounds, fun.py_func.__name__), ProblemObjective
    tolerance = positive("equality_tolerance", tolerance)
    return kind(fun, args, space, parse_constraints(constraints, space, vectorized, tolerance))


def choose_loop(search: Search, objective: Objective, stepwise: bool) -> Loop:
    if not isinstance(objective, ProblemObjective):
        return PythonLoop(search, objective)
    problem: Any = objective.function
    may_compile = search.routines and not objective.constraints
    if may_compile and (evaluate := problem.routine(len(search.run.batch.points))):
        return CompiledLoop(search, evaluate, 1 + problem.constraint_count, stepwise)
    return ProblemLoop(search, objective)
