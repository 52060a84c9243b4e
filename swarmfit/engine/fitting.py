"""Least squares: residuals as an objective, and the standard errors of the answer."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from contextlib import closing, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from swarmfit.checks import whole
from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.engine.bounds import space_of
from swarmfit.engine.conducting import Hooks
from swarmfit.engine.contract import REAL, Optimizer
from swarmfit.engine.minimize import guarded, solve
from swarmfit.engine.objective import Objective, ResidualObjective, Squares
from swarmfit.engine.record import History, Result
from swarmfit.engine.search import INTERRUPTED, Search
from swarmfit.errors import InputTypeError

FIRST_STEP, LONGEST_STEP = 1e-6, 1e-2  # Shares of a parameter's size.
CHANGE = 1e-2  # The change in the residuals that the second step aims for, relative to their norm.
SINGULAR = 1e-9


def least_squares(
    residuals: Callable[..., Any],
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
    integrality: Any = None,
    noisy: bool | None = False,
    constraints: Any = None,
    equality_tolerance: float | None = None,
    on_error: str = "raise",
    timeout: float | None = None,
    callback: Callable[[Result], Any] | None = None,
    progress: bool = False,
    checkpoint: str | os.PathLike[str] | None = None,
    workers: int | Executor | None = None,
) -> Result:
    """Fit parameters by least squares, searching all of the bounds. No starting point is needed.

    Parameters
    ----------
    residuals
        A function of the parameters that returns the residuals: the model minus the data.
    bounds, method, options, x0, seed, args, integrality, constraints, equality_tolerance
        As for `minimize`.
    max_evals, max_iter, max_time, target, stall, tol
        The stop rules of `minimize`. `max_evals` includes the evaluations for the standard errors:
        two for each parameter, and one more.
    noisy
        As for `minimize`, but false by default.
    on_error, timeout, callback, progress, checkpoint, workers
        As for `minimize`.

    Returns
    -------
    Result
        Its ``fun`` is the sum of squares, and ``stderr`` holds the standard errors, in the form of
        ``x``. They assume that the model is right and that the data have equal, independent errors.
        They ignore bounds and constraints.

    Examples
    --------
    >>> t, y = np.arange(5.0), np.array([2.01, 1.2, 0.74, 0.44, 0.28])
    >>> fit = sf.least_squares(lambda p: p[0] * np.exp(-p[1] * t) - y, [(0, 100), (0, 10)], seed=0)
    >>> fit.x.round(2), fit.stderr.round(3)
    (array([2. , 0.5]), array([0.011, 0.005]))
    """
    keywords = dict(locals())
    if not callable(residuals):
        raise InputTypeError(f"residuals must be a function, not {residuals!r}.")
    space = space_of(bounds, x0, integrality)
    axes = np.flatnonzero((space.variables[0] == REAL) & (space.low < space.high))
    # Besides those for the standard errors, one call counts the residuals.
    cost, counting, ended = 2 * len(axes) + 1, int(not constraints), list[Search]()
    if max_evals is not None:
        least = cost + counting + len(axes) + 3
        keywords["max_evals"] = whole("max_evals", max_evals, least) - cost - counting
    squares = Squares(keywords.pop("residuals"))
    result = solve(squares, **keywords, hooks=Hooks(on_end=ended.append))
    [search], errors, nfev = ended, np.full(space.dim, np.nan), result.nfev + counting
    # Differences would measure only the noise.
    if np.isfinite(result.fun) and not (search.stopped == INTERRUPTED or search.run.batch.is_noisy):
        args = args if isinstance(args, tuple) else (args,)
        objective = ResidualObjective(squares, args, search.space, [])
        guard = guarded(objective, on_error, timeout)
        with closing(guard) if guard else nullcontext():
            errors[axes] = standard_errors(guard or objective, search.run.record.best_point, axes)
        nfev += cost
    stderr = {name: errors[at] for name, (at, _) in zip(space.named, space.columns, strict=True)}
    loose = [name for name, error in (stderr or dict(enumerate(errors))).items() if error == np.inf]
    return replace(
        result,
        nfev=nfev,
        history=History(np.append(result.history.evals[:-1], nfev), result.history.best),
        message=result.message
        + f" The data do not determine the parameters {loose}." * bool(loose),
        stderr=stderr or errors,
    )


def standard_errors(objective: Objective, x: Vector, axes: Any) -> Vector:
    """Estimate the standard errors from a Jacobian by finite differences.

    A first round of differences only chooses the steps, which must be long enough for a model that
    is computed to few digits.
    """
    space = objective.space
    here, room = x[axes], np.maximum(space.high - x, x - space.low)[axes]
    signs, base = np.where(space.high[axes] - here == room, 1.0, -1.0), objective.outcomes(x[None])

    def slopes(steps: Vector) -> Matrix:
        points = np.tile(x, (len(axes), 1))
        points[np.arange(len(axes)), axes] += signs * np.minimum(steps, room)
        rises = objective.outcomes(points)[:, 1:] - base[0, 1:]
        return rises.T / (points[np.arange(len(axes)), axes] - here)

    if not (len(axes) and np.isfinite(base).all()):
        return np.full(len(axes), np.nan)
    with np.errstate(all="ignore"):
        sizes = np.where(here, np.minimum(abs(here), room), 1e-3 * room)
        wanted = CHANGE * np.sqrt(base[0, 0]) / np.linalg.norm(slopes(FIRST_STEP * sizes), axis=0)
        is_unseen = ~np.isfinite(wanted)
        jacobian = slopes(
            np.clip(np.where(is_unseen, sizes, wanted), FIRST_STEP * sizes, LONGEST_STEP * sizes)
        )
        freedom, lengths = len(jacobian) - len(axes), np.linalg.norm(jacobian, axis=0)
        if freedom <= 0 or not np.isfinite(lengths).all():
            return np.full(len(axes), np.nan)
        _, values, rows = np.linalg.svd(jacobian / np.where(lengths, lengths, 1.0), False)
        is_free = (abs(rows[values < SINGULAR]) > 1e-4).any(axis=0)  # The data do not determine it.
        spread = np.linalg.norm(rows / np.maximum(values, SINGULAR)[:, np.newaxis], axis=0)
        return np.where(is_free, np.inf, np.sqrt(base[0, 0] / freedom) * spread / lengths)
