"""A local search on quadratic models, which rounded values, ripples and NaN do not stop.

It starts at `x0`, or at a random point near the middle of the box. Once it has converged it starts
again elsewhere, until the budget is spent. Without a stated budget it ends there.

Weakness: it evaluates one point at a time, and its own work grows with the cube of the dimension.
"""

import math
from dataclasses import dataclass

import numpy as np

from swarmfit.checks import positive
from swarmfit.compiled.arrays import Matrix, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import State
from swarmfit.engine.contract import (
    CONTINUE,
    CONVERGED,
    ITERATED,
    SQP_INTERVAL,
    Batch,
    Optimizer,
    Task,
    best_row,
)
from swarmfit.errors import InputError
from swarmfit.optimizers.local import region
from swarmfit.optimizers.operators.variation import scatter

MOST_DIMENSIONS = 300
START_RADIUS, WIDE_RADIUS = 0.1, 0.28  # With and without `x0`, as shares of the box.
MIDDLE = 0.1  # The share of each range from which the first point is drawn.


@dataclass
class LocalOptions:
    step: float | None = None  # The first radius, as a share of the box.

    def __post_init__(self) -> None:
        if self.step is not None:
            self.step = positive("step", self.step, most=0.5)


class Multistart(State):
    radius: float
    open_ended: bool
    starts: Matrix
    region: region.TrustRegion
    is_searching: bool = False


def first_points(task: Task) -> Matrix:
    """Far from the bounds, the first probes can look to both sides."""
    if len(task.starts):
        return task.starts
    return (1 - MIDDLE) * (task.lower + task.upper) / 2 + MIDDLE * task.population(1)


def first_radius(task: Task) -> float:
    return task.scale or (START_RADIUS if len(task.starts) else WIDE_RADIUS)


def init(task: Task, options: LocalOptions) -> tuple[Multistart, int]:
    if task.dim > MOST_DIMENSIONS:
        raise InputError(f"local takes at most {MOST_DIMENSIONS} dimensions. Use auto or sqp.")
    search = Multistart(
        radius=options.step or first_radius(task),
        open_ended=task.open_ended,
        starts=first_points(task),
        region=region.new_region(task.dim, np.flatnonzero(task.lower < task.upper)),
    )
    return search, max(2 * task.dim, len(task.starts))


@kernel
def ask(search: Multistart, batch: Batch) -> int:
    if search.is_searching:
        return region.ask(search.region, batch)
    if batch.size:
        scatter(batch, batch.points[:1])
        return 1
    copy(search.starts, batch.points)
    return len(search.starts)


@kernel
def tell(search: Multistart, batch: Batch) -> int:
    if not search.is_searching:
        first = best_row(batch)
        search.is_searching = (
            math.isfinite(batch.scores[first].value) and len(search.region.axes) > 0
        )
        region.restart(search.region, batch.points[first], batch.scores[first], search.radius)
        return CONTINUE if search.is_searching else ITERATED
    verdict = region.tell(search.region, batch, batch.size)
    search.is_searching = verdict != CONVERGED
    return verdict if search.is_searching or search.open_ended else ITERATED


LOCAL = Optimizer(
    LocalOptions,
    init,
    ask,
    tell,
    True,
    is_general=False,
    takes_points=False,
    sqp_interval=SQP_INTERVAL,
)
