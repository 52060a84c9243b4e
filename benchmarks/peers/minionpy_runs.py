"""Runs in minionpy (C++), which calls Python once a generation with a list of lists.

Its own problems are reached through the same callback, and convert those lists a second time.
"""

from itertools import starmap
from math import hypot

from runs import Outcome

ALGORITHMS = {
    "de": ("Differential_Evolution", {"mutation_strategy": "rand1bin", "crossover_rate": 0.9}),
    "lshade": ("LSHADE", {}),
    "cmaes": ("CMAES", {}),
}


def forms(case):
    return {"minionpy_batch_callback": prepare} if case.method in ALGORITHMS else {}


def norms(points):
    """The cheapest function of lists that ranks points as a sphere does."""
    return list(starmap(hypot, points))


def prepare(case):
    import minionpy

    name, options = ALGORITHMS[case.method]
    algorithm = getattr(minionpy, name)
    options = options | {"population_size": case.pop_size, "x_tol": -1.0, "f_tol": -1.0}
    bounds = [(-100.0, 100.0)] * case.dim
    start = [[50.0] * case.dim]

    def run():
        search = algorithm(norms, bounds, start, case.evaluations, seed=0, options=options)
        result = search.optimize()
        return Outcome(result.nfev, result.fun)

    return run
