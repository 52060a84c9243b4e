"""The functions of `ioh` as problems."""

from functools import partial
from threading import Lock
from types import SimpleNamespace
from typing import Any

import ioh
import numpy as np

import swarmfit as sf
from swarmfit.checks import whole
from swarmfit_ioh import SUITES

MOST_BBOB_DIMENSIONS = 1000  # Its rotations are dense matrices.
CEC_DIMENSIONS = 10, 20
CEC_FIRST_ID = 1000
CEC_HYBRIDS = 6, 7, 8  # The others are also defined in two dimensions.


class IohProblem(sf.Problem):
    def __init__(self, name: str, family: str, number: int, instance: int, dim: int) -> None:
        self.recipe = name, family, number, instance, dim
        self.function = ioh.get_problem(number, instance, dim, getattr(ioh.ProblemClass, family))
        # The function keeps its latest point in itself, so threads must take turns.
        self.lock = Lock()
        box, best = self.function.bounds, self.function.optimum
        super().__init__(np.column_stack([box.lb, box.ub]), name, best.y)
        self.solution = np.array(best.x)

    def evaluate(self, points: sf.Matrix, outcomes: sf.Matrix) -> None:
        if len(points):
            with self.lock:
                outcomes[:, 0] = self.function(points)

    def __reduce__(self) -> Any:
        # The C++ object cannot be pickled, so a worker builds its own.
        return IohProblem, self.recipe


def bbob(name: str, number: int, dim: int, shift: int | None) -> IohProblem:
    """`shift` is the number of the instance."""
    dim = whole(f"For {name}, dim", dim, least=2, most=MOST_BBOB_DIMENSIONS)
    instance = 1 if shift is None else whole(f"For {name}, shift", shift, least=0, most=10**5)
    return IohProblem(name, "BBOB", number, instance, dim)


def cec2022(name: str, number: int, dim: int, shift: int | None) -> IohProblem:
    dim = CEC_DIMENSIONS[0] if dim == sf.DEFAULT_DIM else dim
    allowed = CEC_DIMENSIONS if number in CEC_HYBRIDS else (2, *CEC_DIMENSIONS)
    if dim not in allowed:
        raise ValueError(f"For {name}, dim must be {' or '.join(map(str, allowed))}, not {dim}.")
    if shift is not None:
        raise ValueError(f"{name} has one fixed shift of its own. Leave shift out.")
    return IohProblem(name, "CEC2022", CEC_FIRST_ID + number, 1, dim)


MAKERS = SimpleNamespace(
    **{
        name: partial(make, name, number)
        for suite, make in (("bbob", bbob), ("cec2022", cec2022))
        for number, name in enumerate(SUITES[suite], start=1)
    }
)
