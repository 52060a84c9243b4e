"""A wrapper for searching integers with a real-valued method, which looks up known points."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from swarmfit.compiled.arrays import Indices, Matrix, Vector, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import State
from swarmfit.engine import contract
from swarmfit.engine.contract import CONVERGED, ITERATED, Batch, Optimizer, Scores, Task
from swarmfit.engine.wrapping import Embedded, ask_inner, embedded, tell_inner
from swarmfit.optimizers.discrete import LONGEST_WALK, memory, moves

# Limits on lookups: in a row, and per evaluation. Beyond them, a new point near the best one is
# evaluated, so that the run advances.
MOST_FREE, FREE_EACH = 5000, 10


class Lookup(State):
    inner: Embedded
    layout: moves.MoveSpace
    known: memory.KnownPoints
    unseen: float
    points: Matrix  # The method's batch.
    scores: Scores
    rows: Indices  # Each point's row in the batch of new points, or -1.
    best: Vector
    best_score: Scores
    size: int = 0  # Zero while the point being evaluated is not one of the method's.
    credit: int = MOST_FREE
    has_converged: bool = False


def init(inner: Optimizer, task: Task, options: Any) -> tuple[Lookup, int]:
    state, capacity = inner.init(task, options)
    layout, points = moves.new_layout(task), np.zeros((capacity, task.dim))
    count = moves.point_count(layout)
    lookup = Lookup(
        inner=embedded(inner, state, contract.new_batch(task, points, False)),
        layout=layout,
        known=memory.new_memory(min(task.budget, count)),
        unseen=count,
        points=points,
        scores=contract.unscored(capacity),
        rows=np.zeros(capacity, np.int64),
        best=layout.low,
        best_score=contract.unscored(1),
    )
    return lookup, capacity


@kernel(allocates=False)
def sift(lookup: Lookup, batch: Batch) -> int:
    """Keep the method's batch, and leave only its new points."""
    count, layout, known = 0, lookup.layout, lookup.known
    for i in range(lookup.size):
        point, values = lookup.points[i], batch.points[count]
        for j in range(len(point)):
            x = batch.points[i, j]
            point[j] = min(x, batch.upper[j]) if x > batch.lower[j] else batch.lower[j]
            values[j] = moves.nearest_value(layout, j, point[j])
        is_new = memory.note(known, values)
        score = known.scores[memory.slot_of(known, memory.key_of(values))]
        if is_new:  # Until it has a score, its row stands in.
            score.value, score.violation, count = count, -1.0, count + 1
        lookup.scores[i], lookup.rows[i] = score, int(score.value) if score.violation < 0 else -1
    return count


@kernel
def answer(lookup: Lookup, batch: Batch) -> int:
    batch.size = lookup.size
    copy(lookup.points[: lookup.size], batch.points)
    copy(lookup.scores[: lookup.size], batch.scores)
    return tell_inner(lookup.inner, batch)


@kernel
def ask(lookup: Lookup, batch: Batch) -> int:
    while lookup.credit > 0 and not lookup.has_converged:
        lookup.size = ask_inner(lookup.inner, batch)
        count = sift(lookup, batch)
        lookup.credit -= lookup.size - count
        if count:
            return count
        lookup.has_converged = answer(lookup, batch) == CONVERGED
    lookup.size = 0
    copy(lookup.best, batch.points[0])
    for _ in range(LONGEST_WALK):
        moves.apply(lookup.layout, batch.rng, batch.points[0], moves.CHANGE)
        if memory.note(lookup.known, batch.points[0]):
            break
    return 1


@kernel
def tell(lookup: Lookup, batch: Batch) -> int:
    count, known = batch.size, lookup.known
    for row in range(count):
        point, score = batch.points[row], batch.scores[row]
        if memory.holds(known, point):
            known.scores[memory.slot_of(known, memory.key_of(point))] = score
        if contract.better(batch, score, lookup.best_score[0]):
            copy(point, lookup.best)
            lookup.best_score[0] = score
    for i in range(lookup.size):
        if lookup.rows[i] >= 0:
            lookup.scores[i] = batch.scores[lookup.rows[i]]
    verdict = answer(lookup, batch) if lookup.size else ITERATED
    lookup.unseen, batch.size = lookup.unseen - count, count
    lookup.credit = min(lookup.credit + FREE_EACH * count, MOST_FREE)
    has_ended, lookup.has_converged = lookup.has_converged or lookup.unseen < 1, False
    return CONVERGED if has_ended else verdict


def with_lookup(inner: Optimizer) -> Optimizer:
    return replace(inner, init=partial(init, inner), ask=ask, tell=tell, is_thorough=True)
