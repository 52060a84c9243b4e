"""Runs in fcmaes (C++), which has no native sphere: NumPy prices each generation in one call."""

import numpy as np
from scipy.optimize import Bounds

from runs import Outcome


def forms(case):
    return {"fcmaes_ask_tell": prepare} if case.method in ("de", "cmaes") else {}


def prepare(case):
    from fcmaes.cmaescpp import ACMA_C
    from fcmaes.decpp import DE_C

    algorithm = DE_C if case.method == "de" else ACMA_C
    bounds = Bounds(np.full(case.dim, -100.0), np.full(case.dim, 100.0))

    def run():
        search = algorithm(case.dim, bounds, popsize=case.pop_size, rg=np.random.default_rng(0))
        evaluations = 0
        while evaluations < case.evaluations:
            points = search.ask()
            values = np.vecdot(points, points)
            evaluations += len(values)
            status = search.tell(values)
            # fcmaes turns its exceptions into this status.
            assert status != -1
        return Outcome(evaluations, values.min())

    return run
