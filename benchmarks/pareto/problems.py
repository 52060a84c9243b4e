"""The problems with several objectives against pymoo's: `python benchmarks/pareto/problems.py`.

A difference is relative, or absolute for a value below 1. It is the largest over the objectives
and constraints of random points, at several sizes. Times are for a point at the default size.
WFG9 magnifies rounding in its narrow well, where pymoo is as far from the exact value as we are.
"""

from timeit import repeat

import numpy as np
from pymoo.problems import get_problem as get_theirs

import swarmfit as sf
from swarmfit.registry.builtins import DTLZ, TRADEOFFS, WFG, ZDT

POINTS, BATCH = 2000, 100


def pairs(name):
    """Ours and pymoo's at each size, with the default first."""
    ours = sf.get_problem(name)
    if name in ZDT:
        for dim in ours.dim, 2, 7, 100:
            yield sf.get_problem(name, dim), get_theirs(name, n_var=dim)
    elif name in DTLZ + WFG:
        for count in 3, 2, 5, 8, 15:
            usual = sf.get_problem(name, objectives=count).dim
            for dim in usual, usual - 4, usual + 30:
                ours = sf.get_problem(name, dim, objectives=count)
                yield ours, get_theirs(name, n_var=dim, n_obj=count)
    else:
        yield ours, get_theirs(name.removesuffix("_2"))


def random_points(problem, count):
    low, high = np.transpose(problem.bounds)
    return np.random.default_rng(0).uniform(low, high, (count, problem.dim))


def difference(ours, theirs):
    assert np.array_equal(np.transpose(ours.bounds), theirs.bounds())
    points = random_points(ours, POINTS)
    expected = np.hstack(theirs.evaluate(points, return_values_of=["F", "G"]))
    return np.max(abs(ours.outcomes(points) - expected) / np.maximum(abs(expected), 1))


def nanoseconds(evaluate, *arguments):
    return min(repeat(lambda: evaluate(*arguments), number=20, repeat=15)) / 20 / BATCH * 1e9


if __name__ == "__main__":
    print(f"| problem | dim | largest difference | ns, in batches of {BATCH} | pymoo's ns |")
    print("| --- | --- | --- | --- | --- |")
    for names in TRADEOFFS.values():
        for name in names:
            sizes = list(pairs(name))
            largest = np.max([difference(*pair) for pair in sizes])
            ours, theirs = sizes[0]
            points, outcomes = random_points(ours, BATCH), np.empty((BATCH, ours.outcome_count))
            own = nanoseconds(ours.routine(BATCH).enter, points, outcomes)
            other = nanoseconds(theirs.evaluate, points)
            print(f"| {name} | {ours.dim} | {largest:.1e} | {own:.0f} | {other:.0f} |")
