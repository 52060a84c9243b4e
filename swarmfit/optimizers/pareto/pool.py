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
    """A population and its children, for several objectives. `new_pool` makes it.

    Its entries are numbered with the members first, and then the points of the batch.

    Attributes
    ----------
    members
        The population, one point in each row.
    values
        A row for each objective, and a column for each entry.
    violations
        Each entry's violation. It is infinite if the entry is empty or has no values.
    ranks
        Each entry's front, as `ranked` last set it.
    standing
        What decides a tournament if neither entry dominates. The smaller wins.
    has_started
        Whether a batch has been admitted.
    """

    members: Matrix
    values: Matrix
    violations: Vector
    ranks: Indices
    standing: Vector
    has_started: bool = False


def new_pool(task: Task, size: int) -> Pool:
    """Make a pool with a random first population.

    Parameters
    ----------
    task, size
        The `Task`, and the size of the population.

    Returns
    -------
    Pool
        To be stored as a field of the optimizer's state.
    """
    return Pool(
        members=task.population(size),
        values=np.full((task.objectives, 2 * size), math.inf),
        violations=np.full(2 * size, math.inf),
        ranks=np.zeros(2 * size, np.int64),
        standing=np.zeros(2 * size),
    )


@kernel(allocates=False)
def first_members(pool: Pool, batch: Batch) -> int:
    """Propose the members themselves. Use it for the first ``ask``.

    Parameters
    ----------
    pool, batch
        The pool, and the batch to write into.

    Returns
    -------
    int
        The number of points.
    """
    copy(pool.members, batch.points)
    return len(pool.members)


@kernel(allocates=False)
def admit(pool: Pool, batch: Batch) -> None:
    """Enter the batch's values and violations into the pool, after those of the members.

    Parameters
    ----------
    pool, batch
        The pool, and the evaluated batch.
    """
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
    """Test whether one entry weakly dominates another.

    Parameters
    ----------
    pool, one, other
        The pool, and the numbers of two entries.

    Returns
    -------
    bool
        Whether `one` has less violation, or the same violation and no worse objective.
    """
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
    """Sort the entries into fronts, and set ``pool.ranks``.

    Parameters
    ----------
    pool
        The pool.

    Returns
    -------
    Indices
        The entries, front by front.
    """
    return sort_fronts(pool.values, pool.violations, pool.ranks, len(pool.members))


@kernel
def survive(pool: Pool, batch: Batch, chosen: Indices) -> None:
    """Make the chosen entries the new population.

    Parameters
    ----------
    pool, batch
        The pool, and the batch that was admitted.
    chosen
        The entries to keep. Each is overwritten with its new index among the members.
    """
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
    """Replace one member by a point of the batch.

    Parameters
    ----------
    pool, batch
        The pool, and the batch that was admitted.
    member, entry
        The member's index, and the point's number as an entry.
    """
    copy(batch.points[entry - len(pool.members)], pool.members[member])
    for k in range(len(pool.values)):
        pool.values[k, member] = pool.values[k, entry]
    pool.violations[member], pool.standing[member] = pool.violations[entry], pool.standing[entry]


@kernel
def tournaments(pool: Pool, rng: Stream, count: int) -> Indices:
    """Select parents by binary tournaments, in which all members take part equally often.

    Dominance decides each one, and otherwise ``pool.standing``.

    Parameters
    ----------
    pool, rng
        The pool, and the run's random stream.
    count
        The number of tournaments.

    Returns
    -------
    Indices
        The winners' indices among the members.
    """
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
    """Choose the next population as NSGA-II does: by front, and then by crowding distance.

    Parameters
    ----------
    pool, batch
        The pool, and the batch that was admitted.
    """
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
    """Copy out the population. Use it as an optimizer's ``population``.

    Parameters
    ----------
    method, batch
        A state that has a field ``pool``, and the run's batch.
    members
        The array to fill.

    Returns
    -------
    int
        The number of members.
    """
    pool: Pool = method.pool  # type: ignore[attr-defined]
    copy(pool.members, members)
    return len(pool.members)
