"""The problems of Huband, Hingston, Barone and While (2006), for any number of objectives.

Each scales its variables to `y`, from 0 to 1, transforms them in place, and reduces each group to
one number. The groups lie between `edges`: M - 1 of them share the first k variables and give the
position, and the last has the other l and gives the distance.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.routine import VECTOR, Routine, call, signature_of
from swarmfit.compiled.state import State
from swarmfit.compiled.vectors import clip, if_less
from swarmfit.compiled.vmath import sin_turns, sinpi_squared
from swarmfit.engine.problem import Problem
from swarmfit.errors import InputError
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

BEST = 0.35  # Each shift moves its zero here.
DISTANCE_VARIABLES = 20

# The transformations. The paper picks their branches with floors, which lose digits near 0.


@kernel(inline=True)
def from_best(y: float) -> float:
    """0 at the best value, and 1 at either bound."""
    return (y - BEST) / if_less(y, BEST, -BEST, 1 - BEST)


@kernel(allocates=False)
def shift_linear(y: Vector) -> None:
    for j in range(len(y)):
        y[j] = from_best(y[j])


@kernel(allocates=False)
def shift_multimodal(y: Vector, hill: float) -> None:
    for j in range(len(y)):
        away = from_best(y[j])
        y[j] = (2 * sinpi_squared(30.5 * away) + hill * away**2) / (hill + 2)


@kernel(allocates=False)
def shift_deceptive(y: Vector) -> None:
    """A narrow well, from whose rim the ground falls to false minima at the bounds."""
    width, false_minimum = 0.001, 0.05
    for j in range(len(y)):
        away, room = abs(y[j] - BEST), if_less(y[j], BEST, BEST, 1 - BEST)
        outside = 1 - (1 - false_minimum) * (away - width) / (room - width)
        y[j] = if_less(away, width, away / width, outside)


@kernel(allocates=False)
def bias_flat(y: Vector) -> None:
    for j in range(len(y)):
        y[j] = min(y[j], 0.75) * (0.8 / 0.75) + max(y[j] - 0.85, 0.0) * (0.2 / 0.15)


@kernel(allocates=False)
def bias_by(y: Vector, means: Vector) -> None:
    """The power runs from 0.02 through 1 to 50, as the mean runs from 0 through 0.5 to 1."""
    for j in range(len(y)):
        y[j] = raised(y[j], 1 + (means[j] - 0.5) * if_less(means[j], 0.5, 1.96, 98.0))


@kernel(allocates=False)
def bias_by_later(y: Vector, count: int, means: Vector) -> None:
    total = 0.0
    for later in range(1, len(y)):
        total += y[len(y) - later]
        means[len(y) - later - 1] = total / later
    bias_by(y[:count], means)


@kernel(allocates=False)
def couple_pairs(y: Vector) -> None:
    """Both of a pair get its value, which leaves the mean as if there were one."""
    for j in range(0, len(y), 2):
        y[j] = y[j + 1] = (y[j] + y[j + 1] + 2 * abs(y[j] - y[j + 1])) / 3


# The reductions leave the distance in ``out[0]``, and after it the position, as shapes take it.


@kernel(reorder=True, allocates=False)
def reduce_to_means(y: Vector, edges: Indices, out: Vector) -> None:
    for m in range(len(out)):
        group, total = y[edges[m] : edges[m + 1]], 0.0
        for j in range(len(group)):
            total += group[j]
        out[-1 - m] = clip(total / len(group), 0.0, 1.0)


@kernel(reorder=True, allocates=False)
def reduce_weighted(y: Vector, edges: Indices, out: Vector) -> None:
    for m in range(len(out)):
        group, total = y[edges[m] : edges[m + 1]], 0.0
        for j in range(len(group)):
            total += (edges[m] + j + 1) * group[j]
        weights = len(group) * (edges[m] + edges[m + 1] + 1) / 2
        out[-1 - m] = clip(total / weights, 0.0, 1.0)


@kernel(reorder=True, allocates=False)
def reduce_coupled(y: Vector, edges: Indices, out: Vector) -> None:
    for m in range(len(out)):
        group, total = y[edges[m] : edges[m + 1]], 0.0
        for i in range(len(group)):
            gaps = 0.0
            for j in range(len(group)):
                gaps += abs(group[i] - group[j])
            total += group[i] + gaps
        half = (len(group) + 1) // 2
        out[-1 - m] = clip(total / (half * (1 + 2 * len(group) - 2 * half)), 0.0, 1.0)


# The shapes.


@kernel(inline=True)
def versine(x: float) -> float:
    """1 - cos(πx / 2)"""
    return 2 * sinpi_squared(x / 4)


@kernel(inline=True)
def mixed(x: float) -> float:
    return max(1 - x + sin_turns(5 * x) / (10 * math.pi), 0.0)


@kernel(inline=True)
def disconnected(x: float) -> float:
    return 1 - x + x * sinpi_squared(5 * x)


@kernel(inline=True, allocates=False)
def stretch(distance: float, out: Vector) -> None:
    for m in range(len(out)):
        out[m] = distance + 2 * (m + 1) * out[m]


@kernel(allocates=False)
def convex(last: float, out: Vector) -> None:
    """The last objective has a shape of its own."""
    distance, size = out[0], versine(out[-1])
    for m in range(len(out) - 2, 0, -1):
        out[m], size = size * versine(1 - out[m]), size * versine(out[m])
    out[0], out[-1] = size, last
    stretch(distance, out)


@kernel(allocates=False)
def concave(out: Vector) -> None:
    distance = out[0]
    for m in range(1, len(out)):
        out[m] = 1 - out[m]  # Sines and cosines have changed places since DTLZ.
    onto_sphere(1.0, out)
    stretch(distance, out)


# The problems. `spare` is as long as `y`.


@kernel(allocates=False)
def flat_and_biased(y: Vector, edges: Indices, spare: Vector, out: Vector) -> None:
    """WFG1, which rounding keeps from its true front.

    No float divided by 12, 24 or 48 is exactly 0.35, and the 50th root of the remainder is near
    0.5. So, as in pymoo, a search at the default size ends at least 0.069 from the front.
    """
    rest = y[edges[-2] :]
    shift_linear(rest)
    bias_flat(rest)
    for j in range(len(y)):
        y[j] = raised(y[j], 0.02)
    reduce_weighted(y, edges, out)
    convex(mixed(out[-1]), out)


@kernel(inline=True, allocates=False)
def reduce_pairs(y: Vector, edges: Indices, out: Vector) -> None:
    rest = y[edges[-2] :]
    shift_linear(rest)
    couple_pairs(rest)
    reduce_to_means(y, edges, out)


@kernel(allocates=False)
def broken(y: Vector, edges: Indices, spare: Vector, out: Vector) -> None:
    reduce_pairs(y, edges, out)
    convex(disconnected(out[-1]), out)


@kernel(allocates=False)
def degenerate(y: Vector, edges: Indices, spare: Vector, out: Vector) -> None:
    reduce_pairs(y, edges, out)
    distance = out[0]
    for m in range(1, len(out) - 1):
        out[m] = 0.5 + distance * (out[m] - 0.5)
    onto_plane(1.0, out)
    stretch(distance, out)


@kernel(allocates=False)
def multimodal(y: Vector, edges: Indices, spare: Vector, out: Vector) -> None:
    shift_multimodal(y, 10.0)
    reduce_to_means(y, edges, out)
    concave(out)


@kernel(allocates=False)
def deceptive(y: Vector, edges: Indices, spare: Vector, out: Vector) -> None:
    shift_deceptive(y)
    reduce_to_means(y, edges, out)
    concave(out)


@kernel(allocates=False)
def coupled(y: Vector, edges: Indices, spare: Vector, out: Vector) -> None:
    shift_linear(y[edges[-2] :])
    reduce_coupled(y, edges, out)
    concave(out)


@kernel(allocates=False)
def biased_position(y: Vector, edges: Indices, spare: Vector, out: Vector) -> None:
    bias_by_later(y, edges[-2], spare)
    shift_linear(y[edges[-2] :])
    reduce_to_means(y, edges, out)
    concave(out)


@kernel(allocates=False)
def biased_distance(y: Vector, edges: Indices, spare: Vector, out: Vector) -> None:
    rest, total = y[edges[-2] :], 0.0
    for earlier in range(1, len(y)):
        total += y[earlier - 1]
        spare[earlier] = total / earlier
    bias_by(rest, spare[edges[-2] :])
    shift_linear(rest)
    reduce_to_means(y, edges, out)
    concave(out)


@kernel(allocates=False)
def entangled(y: Vector, edges: Indices, spare: Vector, out: Vector) -> None:
    bias_by_later(y, len(y) - 1, spare)
    shift_deceptive(y[: edges[-2]])
    shift_multimodal(y[edges[-2] :], 95.0)
    reduce_coupled(y, edges, out)
    concave(out)


class Transitions(State):
    function: Routine
    edges: Indices


@kernel(allocates=False)
def transform_rows(steps: Transitions, points: Matrix, work: Matrix, outcomes: Matrix) -> None:
    y = work[0]
    for row in range(len(points)):
        for j in range(len(y)):
            y[j] = points[row, j] / (2 * (j + 1))
        call(steps.function, y, steps.edges, work[1], outcomes[row])


@kernel
def evaluate_transitions(steps: Transitions, points: Matrix, outcomes: Matrix) -> None:
    # Threads share the state, so the work space cannot be in it.
    transform_rows(steps, points, np.empty((2, points.shape[1])), outcomes)


def convex_front(last: Callable[[float], float], objectives: int, size: int) -> Matrix:
    """Copies of the convex shape with one objective less, which shrink as the last one grows."""

    def profile(x: Vector) -> Matrix:
        return np.column_stack([np.vectorize(versine)(x), np.vectorize(last)(x)])

    weights = plane(objectives, size)
    sizes, heights = profile(along(profile, 1 - weights[:, -1])).T
    # The size of the copy that the weights lie on, since (r - a)² + (r - b)² = r² at each step.
    reach = weights[:, 0]
    for weight in weights.T[1:-1]:
        reach = reach + weight + np.sqrt(2 * reach * weight)
    scales = np.divide(sizes, reach, out=np.zeros_like(sizes), where=reach > 0)
    return np.column_stack([weights[:, :-1] * scales[:, np.newaxis], heights])


def line_front(objectives: int, size: int) -> Matrix | None:
    # With more, points off the line are optimal too (Ishibuchi, Masuda and Nojima, 2016).
    return plane(objectives, size) if objectives == 2 else None


@dataclass(frozen=True)
class WFG:
    """Makes a problem. `shape` gives its front before the objectives are stretched."""

    name: str
    function: Callable[[Vector, Indices, Vector, Vector], None]
    shape: Callable[[int, int], Matrix | None] = sphere
    has_pairs: bool = False

    def __call__(self, dim: int | None, shift: int | None, objectives: int | None) -> Problem:
        refuse_shift(self.name, shift)
        count = objective_count(self.name, objectives)
        position = max(4, 2 * (count - 1))
        dim = dimension(self.name, dim, count, position, DISTANCE_VARIABLES)
        if self.has_pairs and (dim - position) % 2:
            raise InputError(
                f"{self.name} pairs the variables after the first {position}, "
                f"so it needs an even number of dimensions, not {dim}."
            )
        edges = np.array([*range(0, position + 1, position // (count - 1)), dim], np.int64)
        function = Routine(self.function, signature_of(None, VECTOR, edges, VECTOR, VECTOR))
        data, front = Transitions(function=function, edges=edges), partial(self.front, count)
        bounds = [(0, 2 * (j + 1)) for j in range(dim)]
        return TradeoffProblem(
            evaluate_transitions, bounds, self.name, objectives=count, data=data, front=front
        )

    def front(self, objectives: int, size: int) -> Matrix | None:
        shape = self.shape(objectives, size)
        return None if shape is None else shape * 2 * np.arange(1, objectives + 1)


wfg1 = WFG("wfg1", flat_and_biased, partial(convex_front, mixed))
wfg2 = WFG("wfg2", broken, partial(convex_front, disconnected), has_pairs=True)
wfg3 = WFG("wfg3", degenerate, line_front, has_pairs=True)
wfg4 = WFG("wfg4", multimodal)
wfg5 = WFG("wfg5", deceptive)
wfg6 = WFG("wfg6", coupled)
wfg7 = WFG("wfg7", biased_position)
wfg8 = WFG("wfg8", biased_distance)
wfg9 = WFG("wfg9", entangled)
