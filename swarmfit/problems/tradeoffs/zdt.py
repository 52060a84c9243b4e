"""The real-valued problems of Zitzler, Deb and Thiele (2000), with two objectives."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.vmath import exp, sin_turns, sinpi_squared
from swarmfit.engine.problem import Problem
from swarmfit.problems.engineering import evaluate_designs, formulas_of
from swarmfit.problems.tradeoffs.fronts import through, traced
from swarmfit.problems.tradeoffs.shared import TradeoffProblem, dimension, refuse_shift


@kernel(inline=True, reorder=True, allocates=False)
def mean_of_rest(x: Vector) -> float:
    total = 0.0
    for j in range(1, len(x)):
        total += x[j]
    return total / (len(x) - 1)


@kernel(allocates=False)
def convex(x: Vector, out: Vector) -> None:
    g = 1 + 9 * mean_of_rest(x)
    out[0], out[1] = x[0], g - math.sqrt(x[0] * g)


@kernel(allocates=False)
def concave(x: Vector, out: Vector) -> None:
    g = 1 + 9 * mean_of_rest(x)
    out[0], out[1] = x[0], g - x[0] ** 2 / g


@kernel(allocates=False)
def broken(x: Vector, out: Vector) -> None:
    convex(x, out)
    out[1] -= x[0] * sin_turns(5 * x[0])


@kernel(reorder=True, allocates=False)
def multimodal(x: Vector, out: Vector) -> None:
    g = 1.0
    for j in range(1, len(x)):
        g += x[j] ** 2 + 20 * sinpi_squared(2 * x[j])  # 10 - 10 cos(4πx), which cannot fall below 0
    out[0], out[1] = x[0], g - math.sqrt(x[0] * g)


@kernel(allocates=False)
def uneven(x: Vector, out: Vector) -> None:
    first = 1 - exp(-4 * x[0]) * sinpi_squared(6 * x[0]) ** 3
    g = 1 + 9 * math.sqrt(math.sqrt(mean_of_rest(x)))
    out[0], out[1] = first, g - first**2 / g


@dataclass(frozen=True)
class ZDT:
    """Makes a problem. The first variable, from 0 to `reach`, passes over all of its front."""

    name: str
    function: Callable[[Vector, Vector], None]
    dim: int
    others: tuple[float, float] = (0, 1)
    reach: float = 1

    def __call__(self, dim: int | None, shift: int | None, objectives: int | None) -> Problem:
        refuse_shift(self.name, shift)
        bounds = [(0, 1), *[self.others] * (dimension(self.name, dim, 2, 1, self.dim - 1) - 1)]
        data = formulas_of(self.function)
        return TradeoffProblem(
            evaluate_designs, bounds, self.name, objectives=2, data=data, front=self.front
        )

    def front(self, size: int) -> Matrix:
        smallest = self(dim=2, shift=None, objectives=2)
        return traced(smallest.outcomes, partial(through, [(0, 0), (self.reach, 0)]), size)


zdt1 = ZDT("zdt1", convex, 30)
zdt2 = ZDT("zdt2", concave, 30)
zdt3 = ZDT("zdt3", broken, 30)
zdt4 = ZDT("zdt4", multimodal, 10, others=(-5, 5))
# Its first objective is least where tan(6πx) = 9π, and then passes over the same values again.
zdt6 = ZDT("zdt6", uneven, 10, reach=math.atan(9 * math.pi) / (6 * math.pi))
