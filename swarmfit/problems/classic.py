"""The classic benchmark functions as problems: each one's box and optimum."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmfit.compiled.arrays import Matrix, Vector, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.routine import EVALUATE, Routine, call, point_routine
from swarmfit.compiled.state import State
from swarmfit.compiled.threads import one_blas_thread
from swarmfit.engine.problem import CompiledProblem, Problem, RoutineProblem
from swarmfit.errors import InputError
from swarmfit.problems import functions
from swarmfit.registry.builtins import CLASSIC

SHIFT_MARGIN = 0.1  # A shifted optimum stays this fraction of the box away from each side.

SCALABLE = CLASSIC[:13]
# Rotating a sphere changes nothing. Rotating F8 would move most of its box to where its formula is
# not valid.
UNTURNED = ("sphere", "smooth_step", "schwefel")
MOST_DIMENSIONS = 2000  # A rotation is a dense matrix.


@dataclass(frozen=True)
class Classic:
    """Makes the problem of a function. It scales if `solution` is one number for every axis."""

    function: Callable[[Vector], float]
    box: Any
    solution: float | tuple[float, ...] = 0.0
    optimum: float = 0.0  # For each dimension, if the function scales.
    noise: float = 0.0
    least_dim: int = 1

    def __call__(self, dim: int, shift: int | None) -> CompiledProblem:
        name, optimum = "noisy_" * bool(self.noise) + self.function.__name__, self.optimum
        if isinstance(self.solution, tuple):
            dim = len(self.solution)
        elif dim < self.least_dim:
            raise InputError(f"{name} needs at least {self.least_dim} dimensions, not {dim}.")
        else:
            optimum *= dim
        box, offset = np.broadcast_to(self.box, (dim, 2)), np.zeros(dim)
        if shift is not None:
            shares = np.random.default_rng(shift).uniform(SHIFT_MARGIN, 1 - SHIFT_MARGIN, dim)
            offset = box[:, 0] + shares * (box[:, 1] - box[:, 0]) - self.solution
        problem = CompiledProblem(self.function, box, name, optimum, offset)
        problem.solution, problem.noise = offset + self.solution, self.noise
        return problem


sphere = Classic(functions.sphere, (-100, 100))
schwefel_2_22 = Classic(functions.schwefel_2_22, (-10, 10))
schwefel_1_2 = Classic(functions.schwefel_1_2, (-100, 100))
schwefel_2_21 = Classic(functions.schwefel_2_21, (-100, 100))
rosenbrock = Classic(functions.rosenbrock, (-30, 30), 1.0, least_dim=2)
smooth_step = Classic(functions.smooth_step, (-100, 100), -0.5)
step = Classic(functions.step, (-100, 100))
noisy_quartic = Classic(functions.quartic, (-1.28, 1.28), noise=1.0)
schwefel = Classic(functions.schwefel, (-500, 500), 420.96874636, -418.982887272434)
rastrigin = Classic(functions.rastrigin, (-5.12, 5.12))
ackley = Classic(functions.ackley, (-32, 32))
griewank = Classic(functions.griewank, (-600, 600))
penalized_1 = Classic(functions.penalized_1, (-50, 50), -1.0)
penalized_2 = Classic(functions.penalized_2, (-50, 50), 1.0)

foxholes = Classic(functions.foxholes, (-65.536, 65.536), (-31.97833, -31.97833), 0.998003837794)
kowalik = Classic(
    functions.kowalik, (-5, 5), (0.192833, 0.190836, 0.123117, 0.135766), 0.000307485987806
)
six_hump_camel = Classic(functions.six_hump_camel, (-5, 5), (0.089842, -0.712656), -1.03162845349)
branin = Classic(functions.branin, ((-5, 10), (0, 15)), (math.pi, 2.275), 0.39788735773)
goldstein_price = Classic(functions.goldstein_price, (-2, 2), (0, -1), 3.0)
hartmann_3 = Classic(functions.hartmann_3, (0, 1), (0.114614, 0.555649, 0.852547), -3.86278214782)
hartmann_6 = Classic(
    functions.hartmann_6,
    (0, 1),
    (0.201690, 0.150011, 0.476874, 0.275332, 0.311652, 0.657301),
    -3.32236801142,
)
shekel_5 = Classic(
    functions.shekel_5, (0, 10), (4.000037, 4.000133, 4.000037, 4.000133), -10.1531996791
)
shekel_7 = Classic(
    functions.shekel_7, (0, 10), (4.000573, 4.000689, 3.999490, 3.999606), -10.4029405668
)
shekel_10 = Classic(
    functions.shekel_10, (0, 10), (4.000747, 4.000593, 3.999663, 3.999510), -10.5364098167
)


class TurnedFunction(State):
    function: Routine
    rotation: Matrix
    solution: Vector
    own_solution: Vector  # Where the function itself is least.


@kernel
def evaluate_turned(turned: TurnedFunction, points: Matrix, outcomes: Matrix) -> None:
    z, rotation, solution = np.empty(points.shape[1]), turned.rotation, turned.solution
    for i in range(len(points)):
        copy(turned.own_solution, z)
        for j in range(len(z)):
            step = points[i, j] - solution[j]
            for k in range(len(z)):
                z[k] += step * rotation[j, k]
        outcomes[i, 0] = call(turned.function, z)


def random_rotation(dim: int, seed: int) -> Matrix:
    """Uniform over the orthogonal matrices."""
    with one_blas_thread():
        q, r = np.linalg.qr(np.random.default_rng([seed, dim]).standard_normal((dim, dim)))
    return np.ascontiguousarray(q * np.sign(np.diag(r)))


def shifted_problem(name: str, dim: int, seed: int) -> Problem:
    """Shift the optimum and rotate about it. No point then has a value below the optimum."""
    recipe: Classic = globals()[name]
    moved = recipe(dim, seed)
    if name in UNTURNED:
        return moved
    assert moved.solution is not None
    turned = TurnedFunction(
        function=point_routine(recipe.function),
        rotation=random_rotation(dim, seed),
        solution=moved.solution,
        own_solution=np.zeros(dim) + recipe.solution,
    )
    routine = Routine(evaluate_turned, EVALUATE, turned)
    problem = RoutineProblem(routine, moved.space, moved.name, moved.optimum)
    problem.solution, problem.noise = moved.solution, moved.noise
    return problem


def shifted_suite(dim: int) -> dict[str, Problem]:
    """The same thirteen problems in every study, whatever its seed."""
    if dim > MOST_DIMENSIONS:
        raise InputError(
            f"The shifted suite has at most {MOST_DIMENSIONS:,} dimensions, not {dim:,}. "
            "Beyond that, name the problems and give a shift, which does not rotate them."
        )
    return {
        f"f{number}_shifted": shifted_problem(name, dim, seed=number)
        for number, name in enumerate(SCALABLE, start=1)
    }
