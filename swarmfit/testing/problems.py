"""The contracts of a problem and a suite."""

import pickle

import cloudpickle
import numpy as np

from swarmfit.compiled.arrays import Matrix
from swarmfit.engine.problem import Problem, get_problem
from swarmfit.study.members import choose_cases
from swarmfit.testing.expecting import ContractError, expect

POINTS = 64
FRONT_POINTS, RIVALS = 200, 2000
FRONT_SLACK = 1e-3  # Of an objective's range, as a front may have been found by a search.


def check_problem(problem: str | Problem, dim: int | None = None) -> None:
    """Check that a problem's values are repeatable, and agree with its optimum or reference front.

    Parameters
    ----------
    problem
        A registered name, or a `Problem` that has not been packaged.
    dim
        For a name, the number of variables to check it with.
    """
    made = get_problem(problem, dim) if isinstance(problem, str) else problem
    expect(isinstance(made, Problem), f"It must be a Problem, not {made!r}.")
    name, (low, high) = made.name, np.transpose(made.bounds)
    points = np.random.default_rng(0).uniform(low, high, (POINTS, made.dim))
    given, outcomes = points.copy(), np.full((POINTS, made.outcome_count), np.nan)
    made.evaluate(given, outcomes)
    expect(np.array_equal(given, points), f"{name} writes into the points that it is given.")
    expect(not np.isnan(outcomes).all(axis=0).any(), f"{name} leaves a column of outcomes unset.")

    whole = made.outcomes(points)
    twins = {
        "when it is called again. Set `noise` in place of drawing random numbers": made,
        "in a worker, which gets a pickled copy": pickle.loads(cloudpickle.dumps(made)),
    }
    if isinstance(problem, str):
        twins["when it is made again. Seed what it draws"] = get_problem(problem, dim)
    for when, twin in twins.items():
        same = np.array_equal(twin.outcomes(points), whole, equal_nan=True)
        expect(same, f"{name} gives other values {when}.")
    singly = [made.outcomes(point) for point in points]
    expect(
        np.allclose(singly, whole, rtol=1e-6, atol=0, equal_nan=True),
        f"{name} gives a point another value alone than in a batch.",
    )
    if made.objectives == 1:
        check_optimum(made, feasible_values(made, points)[:, 0])
    else:
        check_reference_front(made)


def feasible_values(problem: Problem, points: Matrix) -> Matrix:
    values, excesses = np.hsplit(problem.outcomes(points), [problem.objectives])
    return values[np.all(excesses <= 0, axis=1)]


def check_reference_front(problem: Problem) -> None:
    name, count, front = problem.name, problem.objectives, problem.reference_front(FRONT_POINTS)
    if front is None:
        return
    expect(
        isinstance(front, np.ndarray)
        and front.ndim == 2
        and front.shape[1] == count
        and len(front),
        f"{name}'s reference_front must be an array with a row of {count} values for each point; "
        f"its shape is {np.shape(front)}.",
    )
    expect(np.isfinite(front).all(), f"{name}'s reference_front has values that are not finite.")
    low, high = np.transpose(problem.bounds)
    points = np.random.default_rng(1).uniform(low, high, (RIVALS, problem.dim))
    slack = FRONT_SLACK * np.ptp(front, axis=0) + 1e-9 * np.abs(front).max(axis=0)
    for values in feasible_values(problem, points):
        beaten = front[(values <= front).all(axis=1) & (values < front - slack).any(axis=1)]
        if len(beaten):
            raise ContractError(
                f"A random point, with the values {values}, dominates {beaten[0]} on {name}'s "
                "reference_front. All objectives are minimized, and it must leave out what is "
                "dominated."
            )


def check_optimum(problem: Problem, values: np.ndarray) -> None:
    name, best, solution = problem.name, problem.optimum, problem.solution
    if solution is not None:
        low, high = np.transpose(problem.bounds)
        expect(np.all((low <= solution) & (solution <= high)), f"{name}'s solution leaves the box.")
    if best is None:
        return
    slack = 1e-5 * max(1.0, abs(best))  # Published solutions are rounded.
    expect(not np.any(values < best - slack), f"A random point beats {name}'s optimum.")
    if solution is not None:
        value = problem.outcomes(solution)[0]
        expect(abs(value - best) <= slack, f"{name} is {value} at its solution, not {best}.")


def check_suite(name: str, dim: int | None = None) -> None:
    """Check that a study accepts a suite, and run `check_problem` on each `Problem` in it.

    Parameters
    ----------
    name
        The suite's registered name.
    dim
        The number of variables of its scalable problems.
    """
    for case in choose_cases(name, dim, None):
        if isinstance(problem := case.keywords["fun"], Problem):
            check_problem(problem)
