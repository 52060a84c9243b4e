"""A user's function and constraints as one thing that evaluates points, here or in a worker."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from time import monotonic
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmfit.compiled.linalg import dot
from swarmfit.engine.driver import UNEVEN, UNEVEN_RESIDUALS
from swarmfit.engine.problem import Problem, as_constraint_rows, as_numbers, as_value, as_values
from swarmfit.engine.space import Integer, Real, Space
from swarmfit.errors import InputError, InputTypeError

SOURCE = "A constraint returned"
UNCOUNTED = 0  # Stands for the number of objectives until a first call has shown it.

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Constraint:
    """``lower <= function(x) <= upper``. A stated tolerance widens an equality to a band."""

    function: Callable[[Any], Any]
    lower: NDArray[np.float64]
    upper: NDArray[np.float64]
    takes_rows: bool = False
    is_linear: bool = False

    def excesses(self, space: Space, numbers: NDArray[np.float64]) -> NDArray[np.float64]:
        """A row for each point, with a column for each finite limit."""
        if self.is_linear:
            return self.over(self.function(numbers))
        if self.takes_rows:
            given = self.function(space.batch(numbers))
            return self.over(as_constraint_rows(given, len(numbers), SOURCE))
        return self.over(as_rows([self.at(point) for point in space.points(numbers)]))

    def over(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """By how much rows of values pass each finite limit."""
        columns, signs, limits = self.sides(values.shape[1])
        return signs * (values[:, columns] - limits)

    def sides(self, count: int) -> tuple[Any, Array, Array]:
        """For each finite limit on `count` values: the value's index, a sign, and the limit.

        The sign is -1 for a lower limit.
        """
        if len(self.lower) not in (1, count):
            raise InputError(f"{SOURCE} {count} values, but it has {len(self.lower)} limits.")
        limits = np.concatenate([self.lower, self.upper]).repeat(
            count if len(self.lower) == 1 else 1
        )
        finite = np.isfinite(limits).nonzero()[0]
        return finite % (count or 1), np.where(finite < count, -1.0, 1.0), limits[finite]

    @property
    def bare_function(self) -> Any:
        """The user's function itself, if it takes one point and no other argument."""
        if isinstance(self.function, partial) and self.function.func is with_arguments:
            return None if self.function.args[1] else self.function.args[0]
        return None if self.takes_rows else self.function

    def at(self, point: Any) -> list[float]:
        given = self.function(point)
        if plain := plain_floats(given):
            return plain
        values = as_numbers(given, SOURCE, "real numbers")
        if np.asarray(given).dtype == bool:
            raise InputTypeError(
                f"{SOURCE} {given!r}. Return amounts that must be ≤ 0: "
                "for x[0] + x[1] >= 1, that is 1 - x[0] - x[1]."
            )
        return values.ravel().tolist()


def plain_floats(given: Any) -> list[float] | None:
    """The usual forms, which need no conversion."""
    if isinstance(given, float):
        return [given]
    if type(given) is np.ndarray and given.dtype == np.float64:
        return given.ravel().tolist()
    if type(given) not in (list, tuple):
        return None
    for each in given:
        if not isinstance(each, float):
            return None
    return list(given)


def as_objectives(given: Any, count: int) -> list[float]:
    """The objectives' values as a list. A single NaN or infinity stands for all of them."""
    values = plain_floats(given)
    if values is None:
        values = (
            as_numbers(given, "The objective returned", "a flat tuple of numbers").ravel().tolist()
        )
    if count in (len(values), UNCOUNTED):
        return values
    if len(values) == 1 and not math.isfinite(values[0]):
        return values * count
    raise InputError(
        f"The objective must return the same number of values at every point: it returned "
        f"{len(values)}, and there are {count} objectives."
    )


def products(matrix: Any, points: NDArray[np.float64]) -> NDArray[np.float64]:
    """``matrix @ x`` for each row, rounded just as for that row alone."""
    if isinstance(matrix, np.ndarray):
        return (np.asarray(matrix) @ points[:, :, np.newaxis])[:, :, 0]
    return np.asarray(matrix @ points.T).T


def as_rows(rows: list[list[float]]) -> NDArray[np.float64]:
    if len(set(map(len, rows))) > 1:
        raise InputError(UNEVEN)
    return np.array(rows, float)


def parse_constraints(
    given: Any, space: Space, vectorized: bool, tolerance: float
) -> list[Constraint]:
    entries = [] if given is None else given if isinstance(given, list | tuple) else [given]
    return [parse_constraint(entry, space, vectorized, tolerance) for entry in entries]


def with_arguments(function: Callable[..., Any], args: Sequence[Any], point: Any) -> Any:
    return function(point, *args)


def from_scipys_dict(entry: Mapping[str, Any], tolerance: float) -> Constraint:
    """Convert SciPy's dict form, in which an inequality means ≥ 0."""
    kind, known = str(entry.get("type")).lower(), {"type", "fun", "args", "jac"}
    if kind not in ("eq", "ineq") or not callable(entry.get("fun")) or entry.keys() - known:
        raise InputError(
            "A constraint's dict needs 'type', which is 'eq' or 'ineq', and a function 'fun'. "
            f"It may have 'args' and 'jac'. This one is {entry!r}."
        )
    args = entry.get("args", ())
    function = partial(
        with_arguments, entry["fun"], args if isinstance(args, tuple | list) else (args,)
    )
    lower, upper = (-tolerance, tolerance) if kind == "eq" else (0.0, np.inf)
    return Constraint(function, np.array([lower]), np.array([upper]))


def parse_constraint(entry: Any, space: Space, vectorized: bool, tolerance: float) -> Constraint:
    if isinstance(entry, Mapping):
        return from_scipys_dict(entry, tolerance)
    if callable(entry):
        return Constraint(entry, np.array([-np.inf]), np.zeros(1), takes_rows=vectorized)
    is_linear = hasattr(entry, "A")
    if not (is_linear or hasattr(entry, "fun")):
        raise InputTypeError(
            "constraints must be functions whose values must be ≤ 0, or SciPy's dicts, "
            f"LinearConstraint or NonlinearConstraint, not {entry!r}."
        )
    if is_linear and not all(isinstance(each, Real | Integer) for each in space.named.values()):
        raise InputError("A LinearConstraint needs variables that are all Real or Integer.")
    if is_linear and entry.A.shape[1] != space.dim:
        raise InputError(
            f"A LinearConstraint has {entry.A.shape[1]} columns for {space.dim} variables."
        )
    lower = as_numbers(entry.lb, "A constraint's lb is", "real numbers").ravel()
    upper = as_numbers(entry.ub, "A constraint's ub is", "real numbers").ravel()
    if len({len(lower), len(upper)} - {1}) > 1:
        raise InputError(f"A constraint's lb has {len(lower)} limits, but its ub has {len(upper)}.")
    lower, upper = np.broadcast_arrays(lower, upper)
    if not np.all(lower <= upper):
        raise InputError(f"A constraint's lb ({entry.lb}) must not be above its ub ({entry.ub}).")
    if np.any((lower == np.inf) | (upper == -np.inf)):
        raise InputError("No value can meet a constraint whose lb is inf or whose ub is -inf.")
    # As in SciPy, it means nothing for an equality.
    if np.any(np.ravel(getattr(entry, "keep_feasible", False)) & (lower < upper)):
        raise InputError(
            "A constraint has keep_feasible=True, but the objective is also called at points that "
            "break the constraints. Leave it out, and return NaN where there is no value."
        )
    margin = tolerance * (lower == upper)
    return Constraint(
        partial(products, entry.A) if is_linear else entry.fun,
        lower - margin,
        upper + margin,
        is_linear=is_linear,
    )


@dataclass(frozen=True)
class Objective:
    """A function of one point."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    space: Space
    constraints: list[Constraint]
    objectives: int = field(default=1, kw_only=True)

    def count_constraints(self, numbers: Array) -> int:
        """Count their values by calling each once. The objective is not called."""
        own = self.function.constraint_count if isinstance(self.function, Problem) else 0
        return own + sum(each.excesses(self.space, numbers).shape[1] for each in self.constraints)

    def evaluate(self, numbers: Array, gathered: list[Any], deadline: float) -> None:
        """Append each point's outcome to the empty `gathered`: values, or a block of rows.

        It stops early after `deadline`. What was appended survives an exception.
        """
        function, args, several = self.function, self.args, self.objectives != 1
        is_timed, points = deadline < math.inf, self.space.points(numbers)
        checks: list[Any] = []
        for each in self.constraints:
            if not each.is_linear:
                checks.append((each.at, iter(self.space.points(numbers)), []))
        values: list[Any] = [] if self.constraints or several else gathered
        try:
            for point in points:
                value = function(point, *args) if args else function(point)
                if several:
                    value = as_objectives(value, self.objectives)
                elif not isinstance(value, float):
                    value = as_value(value)
                if checks:  # Straight after the objective, with which they may share a simulation.
                    for at, own_points, rows in checks:
                        rows.append(at(next(own_points)))
                values.append(value)
                if is_timed and monotonic() >= deadline:
                    return
        finally:
            if values and values is not gathered:
                done, returned = len(values), (rows for *_, rows in checks)
                excesses = [
                    each.excesses(self.space, numbers[:done])
                    if each.is_linear
                    else each.over(as_rows(next(returned)[:done]))
                    for each in self.constraints
                ]
                gathered.append(np.column_stack([values, *excesses]))

    def outcomes(self, numbers: Array) -> Array:
        gathered: list[Any] = []
        self.evaluate(numbers, gathered, math.inf)
        return as_outcomes(gathered)

    def gradient(self, numbers: Array) -> Array:
        """At one point, straight after its evaluation."""
        function: Any = self.function
        given = function.gradient(numbers[0].copy(), *self.args)
        slopes = as_numbers(given, "jac returned", "real numbers").ravel()
        if len(slopes) != self.space.dim:
            raise InputError(f"jac returned {len(slopes)} numbers for {self.space.dim} variables.")
        return slopes


@dataclass
class Differentiable:
    """A function with its gradient. Where `jac` is True, the function returns both."""

    function: Callable[..., Any]
    jac: Any
    latest: Any = None

    def __call__(self, *arguments: Any) -> Any:
        given = self.function(*arguments)
        if self.jac is not True:
            return given
        if not isinstance(given, tuple | list) or len(given) != 2:
            raise InputError("With jac=True, the objective must return its value and its gradient.")
        value, self.latest = given
        return value

    def gradient(self, *arguments: Any) -> Any:
        return self.latest if self.jac is True else self.jac(*arguments)


@dataclass(frozen=True)
class Squares:
    """The sum of the squares of what a function returns."""

    function: Callable[..., Any]

    def residuals(self, *arguments: Any) -> Array:
        given = self.function(*arguments)
        if type(given) is not np.ndarray or given.dtype != np.float64:
            given = as_numbers(given, "The residuals are", "real numbers")
        if not given.size:
            raise InputError("The residuals are empty.")
        return given.ravel()

    def __call__(self, *arguments: Any) -> float:
        return dot(residuals := np.array(self.residuals(*arguments)), residuals)


class ResidualObjective(Objective):
    """The objective of a `Squares`. Residuals fill the constraints' columns of an outcome."""

    function: Squares

    def count_constraints(self, numbers: Array) -> int:
        return len(self.function.residuals(self.space.points(numbers)[0], *self.args))

    def evaluate(self, numbers: Array, gathered: list[Any], deadline: float) -> None:
        rows, done = np.empty((0, 0)), 0
        try:
            for point in self.space.points(numbers):
                residuals = self.function.residuals(point, *self.args)
                rows = rows if done else np.empty((len(numbers), 1 + len(residuals)))
                if rows.shape[1] != 1 + len(residuals):
                    raise InputError(UNEVEN_RESIDUALS)
                rows[done, 1:] = residuals
                rows[done, 0] = dot(rows[done, 1:], rows[done, 1:])
                done += 1
                if deadline < math.inf and monotonic() >= deadline:
                    return
        finally:
            gathered += [rows[:done]] * bool(done)


class BatchObjective(Objective):
    """A function of rows of points."""

    def evaluate(self, numbers: Array, gathered: list[Any], deadline: float) -> None:
        gathered.append(self.outcomes(numbers))

    def outcomes(self, numbers: Array) -> Array:
        count, source = len(numbers), "The vectorized objective returned"
        # With a square array, there is no telling whether the points are its rows or its columns.
        if count == self.objectives > 1:
            return np.vstack([self.outcomes(numbers[:1]), self.outcomes(numbers[1:])])
        given = self.function(self.space.batch(numbers), *self.args)
        if self.objectives == 1:
            return self.constrained(as_values(given, count, source)[:, np.newaxis], numbers)
        values = as_numbers(given, source, "real numbers")
        shape = count, self.objectives or values.size
        values = values.reshape(shape) if count == 1 and values.size == shape[1] else values
        if values.shape not in (shape, shape[::-1]):
            raise InputError(
                f"{source} values of shape {values.shape} for {count} points in rows, and there "
                f"are {shape[1]} objectives. It must return the same number of values at every "
                "point."
            )
        rows = values if values.shape == shape else values.T
        return self.constrained(np.ascontiguousarray(rows), numbers)

    def constrained(self, outcomes: Array, numbers: Array) -> Array:
        excesses = [constraint.excesses(self.space, numbers) for constraint in self.constraints]
        return np.ascontiguousarray(np.hstack([outcomes, *excesses])) if excesses else outcomes


class ProblemObjective(BatchObjective):
    """A `Problem`, which may bring constraints of its own."""

    def outcomes(self, numbers: Array) -> Array:
        problem: Any = self.function
        return self.constrained(problem.outcomes(numbers), numbers)


def as_outcomes(gathered: list[Any]) -> Array:
    """One matrix from values, or from a block of rows."""
    if isinstance(gathered[0], float):
        return np.fromiter(gathered, float, len(gathered)).reshape(-1, 1)
    [block] = gathered
    return np.ascontiguousarray(block)
