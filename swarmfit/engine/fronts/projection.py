"""Equalities with several objectives: points are moved onto them before ``tell`` sees them.

Slopes are measured at a few points, and Broyden's updates correct them along each point's way.
Where the equalities prove to be linear, points are moved before they are evaluated, at no cost.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.compiled.random import below
from swarmfit.compiled.state import State
from swarmfit.engine.contract import REAL, Batch, Scores, Task
from swarmfit.engine.driver import FEWEST_TO_JUDGE
from swarmfit.engine.equalities import NARROW, ROUNDING, mirrors, typical_sizes
from swarmfit.engine.sqp import LEAST_SHARE, MOST_SHARE, USUAL_TOLERANCE

MODELS, MOST_ROUNDS, MOST_FACES = 32, 8, 20
MOST_TO_JUDGE = 2000
PROBE = 1e-5  # A share of the box.
PROBING_SHARE = 0.2  # Extra evaluations for Jacobians, as a fraction of the optimizer's own.

Slopes = NDArray[np.float64]  # By point, equality and coordinate.


def find_equalities(excesses: Matrix, objectives: int) -> Indices | None:
    """For each equality: its two columns, and whether it lacks a tolerance of its own.

    None if these rows are not enough to tell.
    """
    if len(excesses) < FEWEST_TO_JUDGE:
        return None
    # Start points may all meet an equality, whose two sides then have not varied.
    if np.sum(np.ptp(excesses, axis=0) == 0) > 1 and len(excesses) < MOST_TO_JUDGE:
        return None
    gaps, partners = mirrors(excesses, typical_sizes(excesses))
    first = np.flatnonzero((gaps <= NARROW) & (partners > np.arange(len(gaps))))
    columns = objectives + first, objectives + partners[first]
    return np.column_stack([*columns, gaps[first] <= ROUNDING])


def newton_steps(points: Matrix, residuals: Matrix, slopes: Slopes, batch: Batch) -> Matrix:
    """The nearest points of the box at which linear models with these slopes are zero."""
    width = batch.upper - batch.lower
    is_free, ridge = np.ones(points.shape, bool), np.eye(slopes.shape[1])
    for _ in range(MOST_FACES):
        rises = slopes * (width * is_free)[:, np.newaxis]
        gram = rises @ rises.mT
        weights = np.linalg.solve(gram + ridge * (1e-13 * gram + 1e-200), residuals[..., None])
        wanted = points - width * (weights * rises).sum(axis=1)
        moved = np.where(np.isfinite(wanted), wanted, points).clip(batch.lower, batch.upper)
        residuals, points = residuals + (slopes @ (moved - points)[..., None])[..., 0], moved
        if np.array_equal(moved, wanted):
            break
        is_free &= moved == wanted
    return points


class Projector(State):
    sides: Indices  # As `find_equalities` gives them.
    objectives: int
    adds_tolerance: bool
    axes: Indices  # Those of the real variables.
    tolerances: Vector  # For each constraint.
    centres: Matrix  # Where slopes were measured,
    levels: Matrix  # and the residuals there.
    slopes: Slopes
    points: Matrix  # The optimizer's batch, as it has been moved so far.
    outcomes: Matrix
    scores: Scores
    own_slopes: Slopes
    trials: Matrix  # The next points of the first so many `rows`.
    rows: Indices
    moving: int = 0
    held: int = 0  # The size of that batch.
    rounds: int = 0
    models: int = 0
    probes_left: int = 0
    credit: float = 0.0
    is_linear: bool = False

    def residuals(self, outcomes: Matrix) -> Matrix:
        return (outcomes[:, self.sides[:, 0]] - outcomes[:, self.sides[:, 1]]) / 2

    def expected(self, points: Matrix) -> Matrix:
        return self.levels[0] + (points - self.centres[0]) @ self.slopes[0].T

    def predict(self, batch: Batch, count: int) -> None:
        if self.is_linear:
            points = np.nan_to_num(batch.points[:count]).clip(batch.lower, batch.upper)
            with np.errstate(all="ignore"):
                moved = newton_steps(points, self.expected(points), self.slopes[:1], batch)
            batch.points[:count] = moved

    def ask(self, batch: Batch) -> int:
        if not self.probes_left:
            batch.points[: self.moving] = self.trials[: self.moving]
            return self.moving
        axes, centre = self.next_axes(batch), self.centres[self.models % MODELS]
        steps = PROBE * (batch.upper - batch.lower)
        batch.points[: len(axes)] = centre
        inwards = np.where(centre + steps > batch.upper, -steps, steps)
        batch.points[np.arange(len(axes)), axes] += inwards[axes]
        return len(axes)

    def next_axes(self, batch: Batch) -> Indices:
        return self.axes[len(self.axes) - self.probes_left :][: len(batch.points)]

    def tell(self, batch: Batch) -> bool:
        """Say whether the optimizer's batch is ready, in which case it is back in `batch`."""
        with np.errstate(all="ignore"):
            if self.probes_left:
                self.measure(batch)
            elif self.held:
                self.update(batch)
            else:
                self.hold(batch)
            if not self.probes_left:
                self.plan(batch)
        if self.probes_left or self.moving:
            return False
        batch.size, self.held = self.held, 0
        batch.points, batch.outcomes, batch.scores = self.points, self.outcomes, self.scores
        return True

    def unmet(self) -> Indices:
        """The rows that miss an equality by a finite amount."""
        columns = self.sides[:, :2].ravel()
        excesses = self.outcomes[: self.held, columns] - self.tolerances[columns - self.objectives]
        return np.flatnonzero((excesses > 0).any(axis=1) & np.isfinite(excesses).all(axis=1))

    def hold(self, batch: Batch) -> None:
        self.held, self.rounds = batch.size, 0
        self.points, self.outcomes, self.scores = batch.points, batch.outcomes, batch.scores
        self.credit = min(self.credit + PROBING_SHARE * batch.size, 1.0)
        if len(unmet := self.unmet()) and self.credit > 0 and not self.is_linear:
            row, model = unmet[below(batch.rng, len(unmet))], self.models % MODELS
            self.centres[model] = self.points[row]
            self.levels[model] = self.residuals(self.outcomes)[row]
            self.probes_left, self.credit = len(self.axes), self.credit - len(self.axes)

    def measure(self, batch: Batch) -> None:
        axes, model = self.next_axes(batch), self.models % MODELS
        steps = (batch.points[: len(axes)] - self.centres[model]).sum(axis=1)
        rises = self.residuals(batch.outcomes[: len(axes)]) - self.levels[model]
        self.slopes[model][:, axes] = np.nan_to_num(rises.T / steps, posinf=0.0, neginf=0.0)
        self.probes_left -= len(axes)
        self.models += not self.probes_left
        if self.models == 1 and not self.probes_left:
            self.calibrate()

    def calibrate(self) -> None:
        """Set the tolerances by the first slopes, and see whether those explain the whole batch."""
        rows = self.unmet()
        points, residuals = self.points[rows], self.residuals(self.outcomes[rows])
        terms = abs(self.slopes[0]) @ abs(points).mean(axis=0)
        least = LEAST_SHARE * np.maximum(terms, typical_sizes(residuals))
        tolerances = np.maximum(np.minimum(USUAL_TOLERANCE, MOST_SHARE * terms), least)
        is_exact = self.sides[:, 2] * self.adds_tolerance
        self.tolerances[self.sides[:, :2].T - self.objectives] = tolerances * is_exact
        errors = abs(self.expected(points) - residuals)
        self.is_linear = len(rows) >= FEWEST_TO_JUDGE and bool((errors <= 1e-7 * terms).all())

    def update(self, batch: Batch) -> None:
        rows, outcomes = self.rows[: self.moving], batch.outcomes[: self.moving]
        width = (batch.upper - batch.lower).clip(1e-300)
        steps = batch.points[: self.moving] - self.points[rows]
        surprises = self.residuals(outcomes) - self.residuals(self.outcomes[rows])
        surprises -= (self.own_slopes[rows] @ steps[..., None])[..., 0]
        along = steps / width**2 / ((steps / width) ** 2).sum(axis=1, keepdims=True)
        changes = surprises[..., None] * along[:, np.newaxis]
        self.own_slopes[rows] += np.nan_to_num(changes, posinf=0.0, neginf=0.0)
        self.points[rows], self.outcomes[rows] = batch.points[: self.moving], outcomes
        self.scores[rows] = batch.scores[: self.moving]

    def plan(self, batch: Batch) -> None:
        rows, self.moving = self.unmet(), 0
        if self.rounds == MOST_ROUNDS or not (len(rows) and self.models):
            return
        points, width = self.points[rows], (batch.upper - batch.lower).clip(1e-300)
        if not self.rounds:
            gaps = (points[:, np.newaxis] - self.centres[: self.models]) / width
            self.own_slopes[rows] = self.slopes[(gaps**2).sum(axis=2).argmin(axis=1)]
        residuals = self.residuals(self.outcomes[rows])
        trials = newton_steps(points, residuals, self.own_slopes[rows], batch)
        moves = (trials != points).any(axis=1)
        self.moving, self.rounds = int(moves.sum()), self.rounds + 1
        self.rows[: self.moving], self.trials[: self.moving] = rows[moves], trials[moves]


def new_projector(sides: Any, task: Task, batch: Batch, adds_tolerance: bool) -> Projector:
    shape, tolerances = (len(sides), task.dim), np.zeros(task.constraints or 0)
    # A sum of integers has no gradient to scale its tolerance by, but it has rounding error.
    sizes = np.nan_to_num(abs(batch.outcomes[: batch.size, sides[:, 0]]), posinf=0.0)
    rounding = ROUNDING * sizes.max(axis=0, initial=0.0) * sides[:, 2] * adds_tolerance
    tolerances[sides[:, :2].T - task.objectives] = rounding
    return Projector(
        sides=sides,
        objectives=task.objectives,
        adds_tolerance=adds_tolerance,
        axes=np.flatnonzero((task.kinds == REAL) & (task.lower < task.upper)),
        tolerances=tolerances,
        centres=np.zeros((MODELS, task.dim)),
        levels=np.zeros((MODELS, len(sides))),
        slopes=np.zeros((MODELS, *shape)),
        points=batch.points,
        outcomes=batch.outcomes,
        scores=batch.scores,
        own_slopes=np.zeros((len(batch.points), *shape)),
        trials=batch.points,
        rows=np.zeros(len(batch.points), np.int64),
    )
