"""The problems of Deb, Thiele, Laumanns and Zitzler (2005), for any number of objectives.

With M objectives, the first M - 1 variables give the position, and the other k the distance g.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.vmath import sinpi_squared
from swarmfit.engine.problem import Problem
from swarmfit.problems.engineering import evaluate_designs, formulas_of
from swarmfit.problems.tradeoffs.fronts import along, plane, sphere
from swarmfit.problems.tradeoffs.shared import (
    TradeoffProblem,
    dimension,
    objective_count,
    onto_plane,
    onto_sphere,
    raised,
    refuse_shift,
)


@kernel(inline=True, reorder=True, allocates=False)
def bowl(x: Vector, out: Vector) -> float:
    rest, g = x[len(out) - 1 :], 0.0
    for j in range(len(rest)):
        g += (rest[j] - 0.5) ** 2
    return g


@kernel(inline=True, reorder=True, allocates=False)
def rippled_bowl(x: Vector, out: Vector) -> float:
    rest, g = x[len(out) - 1 :], 0.0
    for j in range(len(rest)):
        offset = rest[j] - 0.5
        g += offset**2 + 2 * sinpi_squared(10 * offset)  # 1 - cos(20πx), which cannot fall below 0
    return 100 * g


@kernel(inline=True, allocates=False)
def take_position(x: Vector, out: Vector) -> None:
    for m in range(1, len(out)):
        out[m] = x[len(out) - 1 - m]


@kernel(inline=True, allocates=False)
def onto_arc(g: float, x: Vector, out: Vector) -> None:
    """All angles but the first close in on 45° as g falls."""
    take_position(x, out)
    for m in range(1, len(out) - 1):
        out[m] = (0.5 + g * out[m]) / (1 + g)
    onto_sphere(1 + g, out)


@kernel(inline=True)
def wave(x: float) -> float:
    """x (1 + sin 3πx)"""
    return 2 * x * sinpi_squared(1.5 * x + 0.25)


@kernel(allocates=False)
def rippled_plane(x: Vector, out: Vector) -> None:
    take_position(x, out)
    onto_plane(0.5 * (1 + rippled_bowl(x, out)), out)


@kernel(allocates=False)
def smooth_sphere(x: Vector, out: Vector) -> None:
    take_position(x, out)
    onto_sphere(1 + bowl(x, out), out)


@kernel(allocates=False)
def rippled_sphere(x: Vector, out: Vector) -> None:
    take_position(x, out)
    onto_sphere(1 + rippled_bowl(x, out), out)


@kernel(allocates=False)
def biased_sphere(x: Vector, out: Vector) -> None:
    take_position(x, out)
    for m in range(1, len(out)):
        out[m] = (out[m] ** 10) ** 10
    onto_sphere(1 + bowl(x, out), out)


@kernel(allocates=False)
def smooth_arc(x: Vector, out: Vector) -> None:
    onto_arc(bowl(x, out), x, out)


@kernel(reorder=True, allocates=False)
def steep_arc(x: Vector, out: Vector) -> None:
    rest, g = x[len(out) - 1 :], 0.0
    for j in range(len(rest)):
        g += raised(rest[j], 0.1)
    onto_arc(g, x, out)


@kernel(reorder=True, allocates=False)
def patches(x: Vector, out: Vector) -> None:
    last = len(out) - 1
    rest, total, waves = x[last:], 0.0, 0.0
    for j in range(len(rest)):
        total += rest[j]
    for m in range(last):
        out[m] = x[m]
        waves += wave(x[m])
    out[last] = len(out) * (2 + 9 * total / len(rest)) - waves


def plane_front(objectives: int, size: int) -> Matrix:
    return plane(objectives, size) / 2


def arc_front(objectives: int, size: int) -> Matrix | None:
    if objectives > 3:
        return None  # Points off the arc are optimal too (Ishibuchi, Masuda and Nojima, 2016).
    sines = np.sin(np.linspace(0, math.pi / 2, size))
    return np.column_stack([*[sines / math.sqrt(objectives - 1)] * (objectives - 1), sines[::-1]])


def patches_front(objectives: int, size: int) -> Matrix:
    """A point is optimal if each of its variables would be so with two objectives."""
    # There are 2^(M-1) patches, too many for a grid. Multiples of primes' roots fill a cube evenly.
    primes = [n for n in range(2, objectives**2) if all(n % d for d in range(2, n))]
    others = np.outer(np.arange(size), np.sqrt(primes[: objectives - 2])) % 1
    shares = np.column_stack([np.linspace(0, 1, size), others])
    shares[-1] = 1
    waves = np.vectorize(wave)
    position = along(lambda x: np.column_stack([x, -waves(x)]), shares)
    return np.column_stack([position, 2 * objectives - waves(position).sum(axis=1)])


@dataclass(frozen=True)
class DTLZ:
    """Makes a problem, which by default has `distance` variables for the distance."""

    name: str
    function: Callable[[Vector, Vector], None]
    distance: int
    front: Callable[[int, int], Matrix | None]

    def __call__(self, dim: int | None, shift: int | None, objectives: int | None) -> Problem:
        refuse_shift(self.name, shift)
        count = objective_count(self.name, objectives)
        bounds = [(0, 1)] * dimension(self.name, dim, count, count - 1, self.distance)
        data, front = formulas_of(self.function), partial(self.front, count)
        return TradeoffProblem(
            evaluate_designs, bounds, self.name, objectives=count, data=data, front=front
        )


dtlz1 = DTLZ("dtlz1", rippled_plane, 5, plane_front)
dtlz2 = DTLZ("dtlz2", smooth_sphere, 10, sphere)
dtlz3 = DTLZ("dtlz3", rippled_sphere, 10, sphere)
dtlz4 = DTLZ("dtlz4", biased_sphere, 10, sphere)
dtlz5 = DTLZ("dtlz5", smooth_arc, 10, arc_front)
dtlz6 = DTLZ("dtlz6", steep_arc, 10, arc_front)
dtlz7 = DTLZ("dtlz7", patches, 20, patches_front)
