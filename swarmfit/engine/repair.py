"""Steps onto equality constraints, which a search by comparisons alone would almost never hit.

Now and then the best point is moved by Newton steps on its violation, with a finite-difference
gradient. The optimizer is not told: the repaired points only count towards the result.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.compiled.state import State
from swarmfit.engine.contract import CONTINUE, ITERATED, Batch, Optimizer, Scores, Task
from swarmfit.engine.scores import better, rank, unscored

INTERVAL = 0.12  # The share of the budget between two repairs.
MOST_SHARE = 0.2  # Of the evaluations.
MOST_STEPS = 16
PLANES = 6  # With several constraints, one linear model at a time would zigzag between them.
PROBE = 1e-8  # A share of the box.
SWEEPS = 200


class Repair(State):
    inner: State
    margin: float  # How far inside the feasible band to aim.
    best: Vector
    best_score: Scores
    kept_points: Matrix  # The optimizer's last batch, which it may read again.
    point: Vector
    gradient: Vector
    normals: Matrix  # Linear models of the violation: feasible where normal @ x <= offset.
    offsets: Vector
    violation: float = 0.0
    due: float = INTERVAL
    steps_left: int = 0
    probed: int = 0  # Coordinates so far; -1 while the point itself is evaluated.
    credit: float = 0.0  # Evaluations that repairs may still spend.


def with_repair(optimizer: Optimizer, tolerance: float) -> Optimizer:
    return replace(
        optimizer,
        init=partial(init, optimizer, tolerance),
        ask=partial(ask, optimizer),
        tell=partial(tell, optimizer),
    )


def init(optimizer: Optimizer, tolerance: float, task: Task, options: Any) -> tuple[Repair, int]:
    inner, capacity = optimizer.init(task, options)
    repair = Repair(
        inner=inner,
        margin=tolerance / 2,
        best=task.lower,
        best_score=unscored(1),
        kept_points=np.zeros((capacity, task.dim)),
        point=task.lower,
        gradient=np.zeros(task.dim),
        normals=np.zeros((PLANES, task.dim)),
        offsets=np.zeros(PLANES),
    )
    return repair, capacity


def ask(optimizer: Optimizer, repair: Repair, batch: Batch) -> int:
    if not repair.steps_left:
        return optimizer.ask(repair.inner, batch)
    if repair.probed < 0:
        batch.points[0] = repair.point
        return 1
    axes = np.arange(repair.probed, min(repair.probed + len(batch.points), len(repair.point)))
    inwards = np.where(2 * repair.point < batch.lower + batch.upper, PROBE, -PROBE)
    batch.points[: len(axes)] = repair.point
    batch.points[axes - axes[0], axes] += (inwards * (batch.upper - batch.lower))[axes]
    return len(axes)


def tell(optimizer: Optimizer, repair: Repair, batch: Batch) -> int:
    if repair.steps_left:
        repair.credit -= batch.size
        take_step(repair, batch)
        if not repair.steps_left:
            batch.points = repair.kept_points
        return CONTINUE
    repair.credit += MOST_SHARE * batch.size
    first = rank(batch, batch.scores[: batch.size])[0]
    if better(batch, batch.scores[first], repair.best_score[0]):
        repair.best, repair.best_score = batch.points[first], batch.scores[first]
    verdict = optimizer.tell(repair.inner, batch)
    if verdict == ITERATED and batch.progress >= repair.due and repair.credit > 0:
        repair.due = batch.progress + INTERVAL
        if 0 < repair.best_score[0].violation < np.inf:
            repair.point, repair.violation = repair.best, repair.best_score[0].violation
            repair.kept_points, repair.steps_left, repair.probed = batch.points, MOST_STEPS, 0
            repair.normals, repair.offsets = np.zeros(1), np.zeros(1)
    return verdict


def take_step(repair: Repair, batch: Batch) -> None:
    violations = batch.scores["violation"][: batch.size]
    if not np.all((violations > 0) & (violations < np.inf)):
        repair.steps_left = 0
    elif repair.probed < 0:
        repair.violation, repair.probed = violations[0], 0
        repair.steps_left -= 1
    else:
        axes = repair.probed + np.arange(batch.size)
        moves = batch.points[np.arange(batch.size), axes] - repair.point[axes]
        repair.gradient[axes] = (violations - repair.violation) / np.where(moves, moves, np.inf)
        repair.probed += batch.size
        if repair.probed == len(repair.point):
            repair.probed = -1
            project(repair, batch)


def project(repair: Repair, batch: Batch) -> None:
    """Move the point until the latest linear models, and the box, all hold."""
    repair.normals = np.vstack([repair.normals[1:], repair.gradient])
    newest = repair.gradient @ repair.point - repair.violation - repair.margin
    repair.offsets = np.append(repair.offsets[1:], newest)
    x, metric = repair.point.copy(), (batch.upper - batch.lower) ** 2
    planes = [plane for plane in zip(repair.normals, repair.offsets, strict=True) if plane[0].any()]
    for _ in range(SWEEPS):
        before = x
        for normal, offset in planes:
            if (excess := normal @ x - offset) > repair.margin / 10:
                step = excess * metric * normal / (metric @ normal**2)
                x = np.clip(x - step, batch.lower, batch.upper)
        if np.array_equal(x, before):
            break
    if np.array_equal(x, repair.point):
        repair.steps_left = 0
    repair.point = x
