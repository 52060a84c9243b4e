"""A local search along equalities: sequential quadratic programming on finite differences.

It follows Powell (1978), with a damped BFGS update, a penalty line search and second-order
corrections, and ends with Newton steps onto the constraints. Each variable is measured by its
range and each constraint by its gradient, so their units do not matter.

SciPy's SLSQP cannot wait for its evaluations. This one is a generator: it yields a `Request`,
and is sent a row for each point, with the value and then the constraints (≤ 0).
"""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.linalg import norm
from numpy.typing import NDArray

from swarmfit.compiled.arrays import Indices, Matrix, Vector

MOST_ITERATIONS, MOST_TRIALS, MOST_LANDINGS, MOST_SETBACKS = 100, 8, 12, 3
LANDING = 3  # The usual cost of the final Newton steps, in iterations.
MOST_ROWS = 600  # A step takes account of at most this many constraints, the nearest ones.
FIRST_STEP, LEAST_STEP = 0.25, 3e-8  # Shares of the box, as are all distances here.
ROUNDED_PROBE = 2e-4
NEARBY = 1e-4  # Slopes hold within this distance of where they were measured.
# The linearised constraints may be inconsistent, so they may be violated at a cost. Leaving the box
# costs far more.
ELASTICITY, BOX_ELASTICITY = 1e-5, 1e-7
# An equality holds to this, in its own units, but within these shares of the size of its terms.
USUAL_TOLERANCE, LEAST_SHARE, MOST_SHARE = 1e-6, 1e-14, 1e-7


class Request(NamedTuple):
    points: Matrix
    tolerance: Any = 0.0  # By how much each constraint may pass zero at these points.


Returned = TypeVar("Returned")
Steps: TypeAlias = Generator[Request, Matrix, Returned]


def has_few_digits(value: float) -> bool:
    """Whether the value looks as if it was printed, or computed in single precision."""
    return value != 0 and value in (float(f"{value:.7e}"), float(np.float32(value)))


@dataclass
class LocalSearch:
    x: Vector
    outcome: Vector
    axes: Indices  # The coordinates that may move.
    lower: Vector  # These three are those of the axes.
    upper: Vector
    is_logarithmic: NDArray[np.bool_]
    is_exact: NDArray[np.bool_]  # The constraints that no point could meet without a tolerance.
    probe: float  # The step of the differences.
    # If true, stop at once when no constraint has a gradient, as with a pass/fail test.
    needs_slopes: bool

    def __post_init__(self) -> None:
        self.width = self.upper - self.lower

    def solve(self, allowance: float) -> Steps[tuple[Vector, Vector, NDArray[np.bool_]]]:
        """Return the last point, its outcome, and which constraints respond to the axes."""
        yield from self.measure()
        if self.is_rounded and self.probe < ROUNDED_PROBE:
            self.probe = ROUNDED_PROBE
            yield from self.measure()
        if self.needs_slopes and not self.responds.any():
            return self.x, self.outcome, self.responds
        tolerance = self.is_exact * self.tolerances()[1]
        if np.all(self.outcome[1:] <= tolerance) and np.any(self.outcome[1:] > 0):
            yield Request(self.x[np.newaxis], tolerance)  # Only now is it known to be feasible.
        # Keep some of the allowed evaluations for the final Newton steps.
        iterations = min(int(allowance / (len(self.axes) + 4)) - LANDING, MOST_ITERATIONS)
        iterations -= yield from self.descend(iterations)
        is_stranded = self.distance(self.outcome[1:]) > NEARBY
        yield from self.land()
        # Newton steps may cross a flat on which the descent gave up.
        if is_stranded and self.distance(self.outcome[1:]) < NEARBY and iterations > LANDING:
            yield from self.measure()
            yield from self.descend(iterations - LANDING)
            yield from self.land()
        return self.x, self.outcome, self.responds

    def measure(self) -> Steps[None]:
        """Take the slopes at `x`, by forward differences."""
        here = self.x[self.axes]
        # In a box that is far too wide, the variables' own sizes are the better guide.
        sizes = np.clip(abs(here) / self.width, 1e-8, 1.0)
        self.zoom = sizes.max()
        guide = np.sqrt(np.maximum(sizes, 1e-4 * self.zoom))
        step = np.clip(self.probe * guide * self.width, 1e-12 * abs(here), self.width / 2)
        there = np.where(here + step <= self.upper, here + step, here - step)
        points = np.tile(self.x, (len(here), 1))
        points[np.arange(len(here)), self.axes] = there
        outcomes = yield Request(points)
        self.is_rounded = all(map(has_few_digits, outcomes[:, 0].tolist()))
        slopes = (outcomes - self.outcome).T * (self.width / (there - here))
        slopes[~np.isfinite(slopes)] = 0.0
        self.gradient, self.jacobian = slopes[0], slopes[1:]
        steepness = norm(self.jacobian, axis=1)
        self.responds = steepness > 0
        self.steepness = np.where(self.responds, steepness, np.inf)
        self.normals = self.jacobian / self.steepness[:, np.newaxis]

    def distance(self, excesses: Vector) -> float:
        """About how far a point is from meeting the constraints that respond to the axes."""
        return float(norm(np.maximum(excesses / self.steepness, 0.0)))

    def tolerances(self) -> tuple[Vector, Vector]:
        """For each constraint near `x`: its tolerance, and what rounding can do to it."""
        slopes = abs(self.jacobian) / self.width
        sizes = np.maximum(abs(self.x[self.axes]), self.is_logarithmic)
        rounding = LEAST_SHARE * (slopes @ sizes)
        most = MOST_SHARE * (slopes @ np.clip(sizes, 1e-9 * self.width, self.width))
        return self.is_exact * np.maximum(np.minimum(USUAL_TOLERANCE, most), rounding), rounding

    def moved(self, x: Vector, step: Vector) -> Vector:
        point, there = x.copy(), x[self.axes] + step * self.width
        # A step that all but reaches a bound was meant to, and a constraint may allow nothing else.
        shortfall = ELASTICITY * abs(step) * self.width
        there = np.where(there < self.lower + shortfall, self.lower, there)
        point[self.axes] = np.where(there > self.upper - shortfall, self.upper, there)
        return point

    def step(
        self, x: Vector, excesses: Vector, gradient: Vector, root: Matrix
    ) -> tuple[Vector, Vector]:
        """The quadratic program's step from `x`, and its multipliers.

        ``root @ root.T`` is the inverse Hessian. The program's dual is a problem of
        non-negative least squares.
        """
        from scipy.optimize import nnls

        gaps = np.where(self.responds, excesses / self.steepness, -np.inf)
        rows = np.argsort(-gaps)[: min(MOST_ROWS, np.count_nonzero(np.isfinite(gaps)))]
        place = (x[self.axes] - self.lower) / self.width
        normals = np.vstack([self.normals[rows] @ root, root, -root])
        lengths, pull = norm(normals, axis=1), gradient @ root
        gaps = np.concatenate([gaps[rows], place - 1, -place]) / lengths
        reach, multipliers = max(norm(pull), gaps.max()), np.zeros(len(excesses))
        if not 0 < reach < np.inf:
            return np.zeros(len(place)), multipliers
        normals /= lengths[:, np.newaxis]
        give = np.where(np.arange(len(gaps)) < len(rows), ELASTICITY, BOX_ELASTICITY)
        wanted = np.concatenate([-pull / reach, np.maximum(gaps / reach, -1e4) / give])
        try:
            forces = reach * nnls(np.vstack([normals.T, np.diag(give)]), wanted)[0]
        except RuntimeError:  # The solver failed to converge.
            return np.zeros(len(place)), multipliers
        multipliers[rows] = (forces / lengths)[: len(rows)]
        return np.clip(-root @ (pull + forces @ normals), -place, 1 - place), multipliers

    def projected(self, x: Vector, excesses: Vector) -> Vector:
        """The nearest point at which the constraints' linear models hold."""
        count = len(self.axes)
        return self.moved(x, self.step(x, excesses, np.zeros(count), np.eye(count))[0])

    def descend(self, most_iterations: int) -> Steps[int]:
        """Go towards a local optimum, and count the steps. The slopes stay those at `x`."""
        hessian = np.eye(len(self.axes)) * (norm(self.gradient) / FIRST_STEP or 1.0)
        for iteration in range(most_iterations):
            curvatures, directions = np.linalg.eigh(hessian)
            root = directions / np.sqrt(np.maximum(curvatures, 1e-14 * curvatures[-1]))
            step, multipliers = self.step(self.x, self.outcome[1:], self.gradient, root)
            distance = self.distance(self.outcome[1:])
            remainder = self.distance(self.outcome[1:] + self.jacobian @ step)
            # The multipliers of models that contradict each other say nothing of curvature.
            is_consistent = remainder < 1e-3 * distance + 1e-6 * self.zoom
            if not is_consistent and remainder > 0.99 * distance:
                return iteration
            before, weights = self.x, is_consistent * multipliers / self.steepness
            slope = self.gradient + weights @ self.jacobian
            if not (yield from self.search_line(step, 2 * float(norm(multipliers)))):
                return iteration
            yield from self.measure()
            if is_consistent:
                change = self.gradient + weights @ self.jacobian - slope
                move = (self.x - before)[self.axes] / self.width
                if not iteration and move @ change > 0.01 * (move @ hessian @ move):
                    hessian = np.eye(len(move)) * (move @ change) / (move @ move)
                hessian = updated(hessian, move, change)
        return max(most_iterations, 0)

    def search_line(self, step: Vector, penalty: float) -> Steps[bool]:
        has_value = np.isfinite(self.outcome[0])

        def merit(outcome: Vector) -> float:
            return penalty * self.distance(outcome[1:]) + (outcome[0] if has_value else 0.0)

        bar, least = merit(self.outcome), LEAST_STEP * self.zoom
        for _ in range(MOST_TRIALS):
            if abs(step).max() < least:
                break
            point = self.moved(self.x, step)
            [outcome] = yield Request(point[np.newaxis])
            if not merit(outcome) < bar and least < self.distance(outcome[1:]) < np.inf:
                point = self.projected(point, outcome[1:])
                [outcome] = yield Request(point[np.newaxis])
            if merit(outcome) < bar:
                self.x, self.outcome = point, outcome
                return True
            step = 0.3 * step
        return False

    def land(self) -> Steps[None]:
        """Take Newton steps onto the constraints, until they hold."""
        setbacks = 0
        for _ in range(MOST_LANDINGS):
            tolerance, rounding = self.tolerances()
            # An inequality gets no tolerance, so aim just inside it.
            point = self.projected(self.x, self.outcome[1:] + ~self.is_exact * rounding)
            is_nearby = np.all(abs(point - self.x)[self.axes] <= NEARBY * self.zoom * self.width)
            [outcome] = yield Request(point[np.newaxis], tolerance * is_nearby)
            if not np.isfinite(outcome[1:]).all():
                break
            setbacks += not self.distance(outcome[1:]) < 0.7 * self.distance(self.outcome[1:])
            self.x, self.outcome = point, outcome
            holds = outcome[1:] <= tolerance * is_nearby
            if holds[self.responds].all() or setbacks == MOST_SETBACKS:
                break
            if not is_nearby:
                yield from self.measure()


def updated(hessian: Matrix, move: Vector, change: Vector) -> Matrix:
    """BFGS's update, damped so that the curvature stays positive."""
    image = hessian @ move
    expected, found = move @ image, move @ change
    if found < 0.2 * expected:
        share = 0.8 * expected / (expected - found)
        change, found = share * change + (1 - share) * image, 0.2 * expected
    new = hessian + np.outer(change, change / found) - np.outer(image, image / expected)
    return new if np.isfinite(new).all() else hessian
