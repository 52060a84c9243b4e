"""Objectives that bring their own bounds."""

import inspect
import reprlib
from abc import ABC, abstractmethod
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmfit.checks import whole
from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.compiled.policy import is_nopython, kernel
from swarmfit.compiled.routine import EVALUATE, Routine, call, point_routine
from swarmfit.compiled.state import State
from swarmfit.engine.contract import MOST_OBJECTIVES
from swarmfit.engine.space import ROUNDED, Space
from swarmfit.errors import InputError, InputTypeError
from swarmfit.registry import registry

FLOAT = np.dtype(float)

DEFAULT_DIM = 30
"""The number of variables of a scalable problem, unless ``dim`` is given."""
MOST_DIMENSIONS = 10**6


def as_numbers(given: Any, source: str, wanted: str) -> NDArray[np.float64]:
    """NumPy alone would read `None` as NaN, ``"1"`` as 1, and what a mask hides as a number."""
    with suppress(TypeError, ValueError):
        array = np.asarray(given)
        if isinstance(given, np.ma.MaskedArray):
            array = np.where(np.ma.getmaskarray(given), np.nan, array)
        if array.dtype.kind in "biuf":
            return array.astype(float)
        if array.dtype == object and all(hasattr(item, "__float__") for item in array.flat):
            return array.astype(float)
    hint = " Is a return statement missing?" if given is None else ""
    kind = "the text " if isinstance(given, str) else ""
    shown = given.to_numpy().tolist() if hasattr(given, "to_numpy") else given
    raise InputTypeError(f"{source} {kind}{reprlib.repr(shown)}, not {wanted}.{hint}")


def as_value(given: Any) -> float:
    numbers = as_numbers(given, "The objective returned", "a real number")
    if numbers.size != 1:
        raise InputError(
            f"The objective returned values of shape {numbers.shape}, not one number. "
            "For several objectives, call pareto. If it takes rows of points, pass vectorized=True."
        )
    return float(numbers.item())


def as_values(given: Any, count: int, source: str) -> NDArray[np.float64]:
    numbers = as_numbers(given, source, "real numbers")
    if numbers.shape not in ((count,), (count, 1)):
        raise InputError(
            f"{source} values of shape {numbers.shape} for {count} points in rows; "
            "each point needs one value. For several objectives, call pareto."
        )
    return numbers.reshape(count)


def as_constraint_rows(given: Any, count: int, source: str) -> NDArray[np.float64]:
    numbers = as_numbers(given, source, "real numbers")
    if numbers.ndim not in (1, 2) or len(numbers) != count:
        raise InputError(
            f"{source} constraint values of shape {numbers.shape} for {count} points in rows; "
            "each point needs one value, or one row of values."
        )
    return numbers.reshape(count, -1)


def check_matrix(name: str, given: Any, columns: int) -> None:
    """For an array that a kernel takes as it is."""
    is_floats = isinstance(given, np.ndarray) and given.dtype == FLOAT and given.flags.carray
    if not is_floats or given.ndim != 2:
        raise InputTypeError(f"{name} must be a writable, C-ordered float64 matrix.")
    if given.shape[1] != columns:
        raise InputError(f"{name} must have {columns} columns, not {given.shape[1]}.")


class Problem(ABC):
    """An objective together with its bounds. Call it on a point, or on rows of points.

    `get_problem` returns the registered ones. To write your own, subclass it and define `evaluate`.

    Parameters
    ----------
    bounds
        As for `minimize`. The attribute is a list with a ``(low, high)`` pair for each variable.
    name
        What messages and studies call the problem.
    optimum
        The least value, if it is known.

    Attributes
    ----------
    dim
        The number of variables.
    solution
        A point that has the least value, if one is known.
    objectives, constraint_count
        How many values a call returns, and how many `constraints` returns.
    noise
        A uniform random number between 0 and this is added to each value. In a run, that number
        depends only on the seed and on how many evaluations came before.

    Examples
    --------
    >>> class Bowl(sf.Problem):
    ...     def evaluate(self, points, outcomes):
    ...         outcomes[:, 0] = np.sum(points**2, axis=1)
    >>> bowl = Bowl([(-5, 5)] * 2, "bowl", optimum=0)
    >>> bowl([1, 2]), bowl([[1, 2], [0, 3]])
    (5.0, array([5., 9.]))
    """

    solution: Vector | None = None
    objectives = 1
    constraint_count = 0
    noise = 0.0

    def __init__(self, bounds: Any, name: str, optimum: float | None = None) -> None:
        self.space = bounds if isinstance(bounds, Space) else Space(bounds)
        self.name, self.optimum, self.dim = name, optimum, self.space.dim

    @abstractmethod
    def evaluate(self, points: Matrix, outcomes: Matrix) -> None:
        """Evaluate a batch of points. Both arrays are contiguous, float64 and of the right shape.

        Parameters
        ----------
        points
            One point in each row. It must not be changed.
        outcomes
            The array to fill. Each row gets a point's objective values, without noise, and then its
            constraint values.
        """

    def routine(self, batch_size: int) -> Routine | None:
        """`evaluate` for the compiled loop, if there is such a form and it suits the batches."""
        return None

    def reference_front(self, size: int = 1000) -> Matrix | None:
        """Return points of the true Pareto front, for a problem with several objectives.

        Parameters
        ----------
        size
            About how many points to return.

        Returns
        -------
        numpy.ndarray or None
            A row of objective values for each point, or None if the front is not known.
        """
        return None

    @property
    def outcome_count(self) -> int:
        return self.objectives + self.constraint_count

    @cached_property
    def bounds(self) -> list[tuple[float, float]]:
        return list(zip(self.space.low.tolist(), self.space.high.tolist(), strict=True))

    def __call__(self, x: Any) -> Any:
        values = self.outcomes(x)[..., 0 if self.objectives == 1 else slice(self.objectives)]
        if self.noise:
            values += self.noise * np.random.default_rng().random(values.shape)
        return values if values.ndim else float(values)

    def constraints(self, x: Any) -> Any:
        """Evaluate the constraints.

        Parameters
        ----------
        x
            A point, or rows of points.

        Returns
        -------
        numpy.ndarray
            The constraint values, or a row of them for each point. All are ≤ 0 at a feasible point.
        """
        return self.outcomes(x)[..., self.objectives :]

    def _points(self, x: Any) -> Matrix:
        """A point or rows of them, as the one array type that the kernels are compiled for."""
        if type(x) is not np.ndarray or x.dtype.kind != "f":
            x = as_numbers(x, f"{self.name} was given", "numbers")
        points = x.astype(float, "C", copy=not x.flags.carray)
        if points.ndim not in (1, 2) or points.shape[-1] != self.dim:
            raise InputError(
                f"{self.name} takes a point of {self.dim} numbers, or rows of such points, "
                f"not an array of shape {points.shape}."
            )
        return points

    def outcomes(self, x: Any) -> Matrix:
        points = self._points(x)
        if self.has_integers:
            points = np.where(self.space.scales == ROUNDED, np.floor(points + 0.5), points)
        rows = points if points.ndim == 2 else points[np.newaxis]
        outcomes = np.empty((len(rows), self.outcome_count))
        self._fill(rows, outcomes)
        return outcomes if points.ndim == 2 else outcomes[0]

    def _fill(self, points: Matrix, outcomes: Matrix) -> None:
        """`evaluate`, for arrays that are known to be right."""
        self.evaluate(points, outcomes)

    @cached_property
    def has_integers(self) -> bool:
        return ROUNDED in self.space.scales

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}, dim={self.dim}>"


class KernelProblem(Problem):
    """A problem in machine code, which checks nothing. So its arrays are checked here."""

    def __init__(
        self,
        bounds: Any,
        name: str,
        optimum: float | None = None,
        constraint_count: int = 0,
        objectives: int = 1,
    ) -> None:
        super().__init__(bounds, name, optimum)
        self.constraint_count, self.objectives = constraint_count, objectives

    def __init_subclass__(cls) -> None:
        # A direct call has already checked its arrays, so it skips `evaluate` unless a subclass
        # overrides that.
        is_plain = cls.evaluate is KernelProblem.evaluate
        cls._fill = cls._enter if is_plain else Problem._fill  # type: ignore[method-assign, assignment]

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("space", "dim", "objectives", "constraint_count") and name in vars(self):
            raise AttributeError(f"The {name} of {self.name} is fixed. Make a new problem.")
        super().__setattr__(name, value)

    @abstractmethod
    def _enter(self, points: Matrix, outcomes: Matrix) -> None: ...

    def evaluate(self, points: Matrix, outcomes: Matrix) -> None:
        check_matrix("points", points, self.dim)
        check_matrix("outcomes", outcomes, self.outcome_count)
        if len(outcomes) != len(points):
            raise InputError(f"outcomes has {len(outcomes)} rows for {len(points)} points.")
        self._enter(points, outcomes)


class RoutineProblem(KernelProblem):
    """A problem that the compiled loop can call."""

    def __init__(
        self,
        routine: Routine,
        bounds: Any,
        name: str,
        optimum: float | None,
        constraint_count: int = 0,
        objectives: int = 1,
    ) -> None:
        super().__init__(bounds, name, optimum, constraint_count, objectives)
        self.compiled = routine

    def _enter(self, points: Matrix, outcomes: Matrix) -> None:
        self.compiled.enter(points, outcomes)

    def routine(self, batch_size: int) -> Routine:
        return self.compiled


class PointFunction(State):
    function: Routine
    offset: Vector


@kernel
def evaluate_points(objective: PointFunction, points: Matrix, outcomes: Matrix) -> None:
    # The function gets a copy, which it may overwrite.
    x, offset = np.empty(points.shape[1]), objective.offset
    for i in range(len(points)):
        for j in range(len(x)):
            x[j] = points[i, j] - offset[j]
        outcomes[i, 0] = call(objective.function, x)


class CompiledProblem(RoutineProblem):
    """A `Problem` made from a compiled function of one point.

    Parameters
    ----------
    function
        A `kernel` or an ``@njit`` function that takes a float64 array and returns a float.
    bounds, name, optimum
        As for `Problem`.
    offset
        A vector that is subtracted from each point before the call, which shifts the optimum by
        that much.

    Examples
    --------
    >>> @sf.kernel
    ... def bowl(x):
    ...     return x[0] ** 2 + x[1] ** 2
    >>> sf.CompiledProblem(bowl, [(-5, 5)] * 2, "bowl", offset=np.array([1.0, 2.0]))([1, 5])
    9.0
    """

    def __init__(
        self,
        function: Any,
        bounds: Any,
        name: str,
        optimum: float | None = None,
        offset: Vector | None = None,
    ) -> None:
        space = bounds if isinstance(bounds, Space) else Space(bounds)
        moved = as_numbers(0.0 if offset is None else offset, "offset is", "numbers")
        if moved.shape not in ((), (1,), (space.dim,)):
            raise InputError(f"offset must hold {space.dim} numbers; its shape is {moved.shape}.")
        moved = np.full(space.dim, moved)
        objective = PointFunction(function=point_routine(function), offset=moved)
        super().__init__(Routine(evaluate_points, EVALUATE, objective), space, name, optimum)


class BatchProblem(RoutineProblem):
    """A `Problem` made from a kernel that evaluates a whole batch of points.

    Parameters
    ----------
    evaluate
        A `kernel`, ``evaluate(points, outcomes)``. For each row of ``points``, it fills a row of
        ``outcomes`` with the objective values and then the constraint values.
    bounds, name, optimum
        As for `Problem`.
    objectives, constraints
        How many values of each kind a row of ``outcomes`` has. Constraint values must be ≤ 0.
    data
        A `State` that holds the problem's data. The kernel is then called as ``evaluate(data,
        points, outcomes)``.

    Examples
    --------
    >>> @sf.kernel
    ... def evaluate(points, outcomes):
    ...     for i in range(len(points)):
    ...         outcomes[i, 0], outcomes[i, 1] = points[i, 0] ** 2, 1 - points[i, 0]
    >>> problem = sf.BatchProblem(evaluate, [(-5, 5)], "at_least_one", constraints=1)
    >>> problem([3]), problem.constraints([3])
    (9.0, array([-2.]))
    """

    def __init__(
        self,
        evaluate: Any,
        bounds: Any,
        name: str,
        optimum: float | None = None,
        *,
        objectives: int = 1,
        constraints: int = 0,
        data: State | None = None,
    ) -> None:
        if not is_nopython(evaluate):
            raise InputTypeError(f"evaluate must be an @sf.kernel function, not {evaluate!r}.")
        routine, count = Routine(evaluate, EVALUATE, data), whole("constraints", constraints, 0)
        objectives = whole("objectives", objectives, most=MOST_OBJECTIVES)
        super().__init__(routine, bounds, name, optimum, count, objectives)


def counts_objectives(maker: Any) -> bool:
    """Whether a problem's factory takes `objectives`. If so, it gets None for unstated sizes."""
    return "objectives" in inspect.signature(maker).parameters


def get_problem(
    name: str, dim: int | None = None, shift: int | None = None, objectives: int | None = None
) -> Problem:
    """Make a registered benchmark problem.

    Parameters
    ----------
    name
        Its name, such as "rastrigin" or "welded_beam". ``swarmfit list`` shows them all.
    dim
        The number of variables. By default it is 30 for a scalable problem with one objective, and
        the published size for any other. A size that the problem cannot have is refused. As an
        exception, a problem of fixed size ignores ``dim=30``, so that one loop can make a whole
        suite.
    shift
        A seed that moves the optimum away from the centre of the box. Use it to compare optimizers,
        since some are drawn to the centre.
    objectives
        The number of objectives, for a problem such as "dtlz2" that can have any number.

    Returns
    -------
    Problem
        The problem, which `minimize`, `pareto` and `run_study` accept.

    Examples
    --------
    >>> problem = sf.get_problem("rastrigin", dim=5, shift=1)
    >>> problem.dim, problem.bounds[0], problem(problem.solution) == problem.optimum
    (5, (-5.12, 5.12), True)
    """
    shift = None if shift is None else whole("shift", shift, least=0)
    dim = None if dim is None else whole("dim", dim, most=MOST_DIMENSIONS)
    count = None if objectives is None else whole("objectives", objectives, most=MOST_OBJECTIVES)
    make = partial(maker := registry().load("problem", name), shift=shift)
    if counts_objectives(maker):
        problem: Problem = (make := partial(make, objectives=count))(dim=dim)
    else:
        problem = make(dim=dim or DEFAULT_DIM)
    if count not in (None, problem.objectives):
        raise InputError(f"{name} cannot have {count} objectives: it has {problem.objectives}.")
    if dim in (None, problem.dim):
        return problem
    with suppress(ValueError):
        # The factory gets 30 when no dim is given. Only a problem of fixed size ignores 31 too.
        if dim == DEFAULT_DIM and make(dim=dim + 1).dim == problem.dim:
            return problem
    raise InputError(f"{name} has {problem.dim} dimensions; it cannot have {dim}.")
