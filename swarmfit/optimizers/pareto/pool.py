"""A population with its children, from which the next one is chosen."""

import math

import numpy as np

from swarmfit.compiled.arrays import Indices, Matrix, Vector, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import Stream
from swarmfit.compiled.sorting import order_of
from swarmfit.compiled.state import State
from swarmfit.engine.contract import Batch, Task
from swarmfit.optimizers.operators.swarm import fill_permutation
from swarmfit.optimizers.pareto.dominance import crowding_distances, front_at, sort_fronts


class Pool(State):
    """Its entries are the members, and then the points of the batch."""

    members: Matrix
    values: Matrix  # A row for each objective.
    violations: Vector  # Infinite where there is no entry, or it has no values.
    ranks: Indices
    standing: Vector  # The lesser wins a tournament.
    has_started: bool = False


def new_pool(task: Task, size: int) -> Pool:
    return Pool(
        members=task.population(size),
        values=np.full((task.objectives, 2 * size), math.inf),
        violations=np.full(2 * size, math.inf),
        ranks=np.zeros(2 * size, np.int64),
        standing=np.zeros(2 * size),
    )


@kernel(allocates=False)
def first_members(pool: Pool, batch: Batch) -> int:
    """The first ``ask``."""
    copy(pool.members, batch.points)
    return len(pool.members)


@kernel(allocates=False)
def admit(pool: Pool, batch: Batch) -> None:
    """Enter the batch's points after the members."""
    size = len(pool.members)
    for i in range(batch.size, size):
        pool.violations[size + i] = math.inf
    for i in range(min(batch.size, size)):
        has_values = batch.scores[i].value < math.inf
        pool.violations[size + i] = batch.scores[i].violation if has_values else math.inf
        for k in range(len(pool.values)):
            pool.values[k, size + i] = batch.outcomes[i, k]
    pool.has_started = True


@kernel(inline=True, allocates=False)
def is_no_worse(pool: Pool, one: int, other: int) -> bool:
    """Whether an entry has less violation, or as much and no objective that is worse."""
    worse = 0
    for k in range(len(pool.values)):
        worse += pool.values[k, one] > pool.values[k, other]
    own, theirs = pool.violations[one], pool.violations[other]
    return (own < theirs) | ((own == theirs) & (worse == 0))


@kernel(allocates=False)
def extent(values: Vector, entries: Indices) -> tuple[float, float]:
    """The least and the greatest of one objective's values, among these entries."""
    low, high = math.inf, -math.inf
    for entry in entries:
        low, high = min(low, values[entry]), max(high, values[entry])
    return low, high


@kernel
def ranked(pool: Pool) -> Indices:
    """The entries, front by front."""
    return sort_fronts(pool.values, pool.violations, pool.ranks, len(pool.members))


@kernel
def survive(pool: Pool, batch: Batch, chosen: Indices) -> None:
    """Make members of these entries, and of no others. `chosen` gets their new places."""
    size, work = len(pool.members), np.zeros((3, len(pool.members) + 1), np.int64)
    stays, holes, newcomers, arrived, free = work[0], work[1], work[2], 0, 0
    # Both lists are made without a branch, which the CPU could not predict.
    for place, entry in enumerate(chosen):
        stays[min(entry, size)], newcomers[arrived] = 1, place
        arrived += entry >= size
    for member in range(size):
        holes[free] = member
        free += 1 - stays[member]
    for i in range(arrived):
        replace_member(pool, batch, holes[i], chosen[newcomers[i]])
        chosen[newcomers[i]] = holes[i]
    for member in holes[arrived:free]:
        pool.violations[member] = math.inf


@kernel(inline=True, allocates=False)
def replace_member(pool: Pool, batch: Batch, member: int, entry: int) -> None:
    copy(batch.points[entry - len(pool.members)], pool.members[member])
    for k in range(len(pool.values)):
        pool.values[k, member] = pool.values[k, entry]
    pool.violations[member], pool.standing[member] = pool.violations[entry], pool.standing[entry]


@kernel
def tournaments(pool: Pool, rng: Stream, count: int) -> Indices:
    """So many winners of two: by dominance, and else by standing. All play equally often."""
    size = len(pool.members)
    winners, players, left = np.empty(count, np.int64), np.empty(size, np.int64), 0
    for place in range(count):
        if left < 2:
            fill_permutation(rng, players)
            left = size
        left -= 2
        one, other = players[left], players[left + 1]
        may_win = (pool.standing[other] < pool.standing[one]) | is_no_worse(pool, other, one)
        winners[place] = other if may_win & (not is_no_worse(pool, one, other)) else one
    return winners


@kernel
def keep_least_crowded(pool: Pool, batch: Batch) -> None:
    """NSGA-II's survival: whole fronts, and of the last one those with the most room."""
    order, size, end = ranked(pool), len(pool.members), 0
    while end < size:
        start, end = front_at(order, pool.ranks, end)
        front = order[start:end]
        if len(front) == 1:
            pool.standing[front[0]] = -math.inf
            continue
        keys = crowding_distances(pool.values, front)
        for place, entry in enumerate(front):
            keys[place] = pool.standing[entry] = -keys[place]
        if end > size:
            entries = front.copy()
            for place, other in enumerate(order_of(keys)):
                front[place] = entries[other]
    survive(pool, batch, order[:size])


@kernel(allocates=False)
def show_pool(method: State, batch: Batch, members: Matrix) -> int:
    """The ``population`` of a method whose state has a field `pool`."""
    pool: Pool = method.pool  # type: ignore[attr-defined]
    copy(pool.members, members)
    return len(pool.members)
