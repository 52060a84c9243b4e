"""What a whole run is asked to do, and swarmfit's side of it.

Every contender turns a `Case` into a function that makes one run and returns an `Outcome`.
"""

from typing import NamedTuple

import swarmfit as sf


class Case(NamedTuple):
    method: str
    problem: str
    dim: int
    pop_size: int
    evaluations: int

    @property
    def generations(self):
        """The number that follow the first population."""
        return self.evaluations // self.pop_size - 1

    def __str__(self):
        return f"{self.method}_{self.problem}_{self.dim}d"


class Outcome(NamedTuple):
    evaluations: int
    best: float


def prepare_swarmfit(case):
    shift = 1 if case.problem == "sphere" else None
    problem = sf.get_problem(case.problem, dim=case.dim, shift=shift)
    options = {"pop_size": case.pop_size}

    def run():
        result = sf.minimize(
            problem, method=case.method, options=options, max_evals=case.evaluations, seed=0
        )
        return Outcome(result.nfev, result.fun)

    run()  # compiles
    return run
