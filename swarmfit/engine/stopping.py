"""When a run stops: its limits, and the check that it has not merely reached a plateau."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from swarmfit.checks import positive, real, whole
from swarmfit.compiled.arrays import Vector
from swarmfit.compiled.random import fill_uniform
from swarmfit.compiled.state import State
from swarmfit.engine.contract import CONVERGED, ITERATED, Batch
from swarmfit.engine.record import Record
from swarmfit.engine.space import Space

EVALS_PER_DIMENSION = 10_000
ENDLESS = 2**62

RESTART = 3  # A further answer that `Survey.tell` may give.
NEAR_POINTS, NEAR = 8, 1e-3  # Their number, and their distance as a share of the box.
LEAST_POINTS, SHARE = 200, 0.1  # Further points: at least so many, and this share of the run's.
MOST_AT_ONCE = 100
# Draws per point of a finite space, after which a given point is unlikely to be unseen.
COVERAGE = 7
SAME_VALUE = 1e-13  # Relative.


@dataclass
class Limits:
    max_evals: int | None = None
    max_iter: int | None = None
    max_time: float | None = None
    target: float | None = None
    stall: int | None = None
    tol: float | None = None

    def __post_init__(self) -> None:
        checks: dict[str, Any] = {"max_time": positive, "target": real, "tol": positive}
        for name, value in vars(self).items():
            if value is not None:
                setattr(self, name, checks.get(name, whole)(name, value))

    @property
    def has_budget(self) -> bool:
        return bool(self.max_evals or self.max_iter or self.max_time)

    @property
    def paced_by_time(self) -> bool:
        return self.has_budget and not (self.max_evals or self.max_iter)

    @property
    def open_ended(self) -> bool:
        """Whether a run may end as soon as it has converged."""
        return not self.has_budget and self.target is None

    def planned_evals(self, dim: int) -> int:
        return self.max_evals or EVALS_PER_DIMENSION * dim

    def most_evals(self, dim: int) -> int:
        return self.max_evals or (ENDLESS if self.has_budget else self.planned_evals(dim))


# A survey checks a run that seems to have converged, since a plateau looks the same.
#
# A few points near the best one show whether the objective is flat there. If it is, random points
# show whether the plateau is broad. On a broad plateau, random sampling goes on until a better
# point turns up, and the optimizer then starts again from there.


class Survey(State):
    centre: Vector
    value: float  # The centre's.
    violation: float
    point_count: float  # Of the space.
    drawn: int = 0
    is_flat: bool = False
    is_broad: bool = False

    def are_anywhere(self, count: int) -> NDArray[np.bool_]:
        """Which of the next points are drawn from the whole box, and not around the centre."""
        numbers = self.drawn + np.arange(count)
        return (numbers >= NEAR_POINTS) & (numbers % 2 == 1) | self.is_broad

    def ask(self, batch: Batch) -> int:
        is_near = self.drawn < NEAR_POINTS
        count = min(len(batch.points), NEAR_POINTS - self.drawn if is_near else MOST_AT_ONCE)
        points, width = batch.points[:count], batch.upper - batch.lower
        fill_uniform(batch.rng, points)
        # The next step down of a staircase may be at any distance.
        exponents = np.ones((count, 1))
        if not is_near:
            fill_uniform(batch.rng, exponents)
        around = self.centre + NEAR**exponents * (2 * points - 1) * width
        anywhere = self.are_anywhere(count)[:, np.newaxis]
        points[:] = np.where(anywhere, batch.lower + points * width, around)
        return count

    def tell(self, batch: Batch, record: Record) -> int:
        scores = batch.scores[: batch.size]
        if self.violation:
            level, heights = self.violation, scores["violation"]
        else:
            level, heights = self.value, np.where(scores["violation"], np.inf, scores["value"])
        margin = SAME_VALUE * abs(level) if math.isfinite(level) else 0.0
        if heights.min() < level - margin:
            return RESTART
        ties = heights <= level + margin
        self.is_flat |= ties.any()
        self.is_broad |= (ties & self.are_anywhere(batch.size)).any()
        self.drawn += batch.size
        if self.is_broad:
            return CONVERGED if self.drawn > COVERAGE * self.point_count else ITERATED
        if self.drawn < (max(LEAST_POINTS, SHARE * record.nfev) if self.is_flat else NEAR_POINTS):
            return ITERATED
        # An infeasible point is not a solution, so the search starts again.
        return RESTART if self.violation else CONVERGED


def new_survey(space: Space, record: Record) -> Survey:
    return Survey(
        centre=space.coordinates(record.best_point),
        value=record.best_value,
        violation=record.best_violation,
        point_count=space.point_count,
    )
