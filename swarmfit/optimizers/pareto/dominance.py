"""Sorting points into fronts, and the crowding distance within each.

Values have a row for each objective, and are all minimized. A point that equals an earlier one
counts as dominated by it, so that copies cannot fill a population.
"""

import math

import numpy as np

from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.sorting import order_of
from swarmfit.compiled.vectors import if_less, lanes, least, load, splat

LANES = lanes(np.float64)


@kernel
def sort_fronts(values: Matrix, violations: Vector, ranks: Indices, wanted: int) -> Indices:
    """Sort points into non-dominated fronts.

    Infeasible points come last, in order of violation, each in a front of its own (Deb et al.
    2002). The time is O(N log N) with two objectives, that much for each front with three, and
    O(N²) with more.

    Parameters
    ----------
    values
        A row for each objective, and a column for each point. All are minimized.
    violations
        Each point's violation.
    ranks
        Gets the number of each point's front, from 0.
    wanted
        How many points must be ranked exactly. The fronts after those may be merged.

    Returns
    -------
    Indices
        The points, front by front.
    """
    count = len(violations)
    feasible, others, keys = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count)
    size = 0
    for i in range(count):
        feasible[size], others[i - size], keys[size] = i, i, values[0, i]
        size += violations[i] == 0.0
    rows = order_of(keys[:size])
    for place in range(size):
        rows[place] = feasible[rows[place]]
    settle_ties(values, rows)
    # From here on, a point can be dominated only by those before it.
    rest, found = np.zeros((len(values) - 1, (size // LANES + 1) * LANES)), np.zeros(size, np.int64)
    for k in range(len(rest)):
        for place in range(size):
            rest[k, place] = values[k + 1, rows[place]]
    if len(rest) == 1:
        rank_by_bisection(rest[0, :size], found, keys)
    elif len(rest) == 2:
        rank_by_peeling(rest[0, :size], rest[1], found, wanted)
    else:
        rank_by_comparing(rest, found)
    starts, order, fronts = np.zeros(size + 2, np.int64), feasible, 0
    for place in range(size):
        starts[found[place] + 1] += 1
        fronts = max(fronts, found[place] + 1)
    for front in range(fronts):
        starts[front + 1] += starts[front]
    for place in range(size):
        order[starts[found[place]]], ranks[rows[place]] = rows[place], found[place]
        starts[found[place]] += 1
    for place in range(count - size):
        keys[place] = violations[others[place]]
    for place, other in enumerate(order_of(keys[: count - size])):
        order[size + place], ranks[others[other]] = others[other], fronts + place
    return order


@kernel(allocates=False)
def settle_ties(values: Matrix, rows: Indices) -> None:
    """Order the rows that are equal in the first objective by the next ones."""
    for place in range(1, len(rows)):
        row, hole = rows[place], place
        while hole and values[0, rows[hole - 1]] == values[0, row]:
            k, other = 1, rows[hole - 1]
            while k < len(values) - 1 and values[k, other] == values[k, row]:
                k += 1
            if values[k, other] <= values[k, row]:
                break
            rows[hole], hole = other, hole - 1
        rows[hole] = row


@kernel(allocates=False)
def rank_by_bisection(second: Vector, ranks: Indices, lowest: Vector) -> None:
    """Jensen (2003). `lowest` is room for each front's least value so far, which only rises."""
    fronts = 0
    for i in range(len(second)):
        low, left = 0, fronts
        while left:
            half = left // 2
            is_behind = lowest[np.uint64(low + half)] <= second[i]
            low, left = low + is_behind * (left - half), half
        ranks[i], lowest[low], fronts = low, second[i], max(fronts, low + 1)


@kernel
def rank_by_peeling(second: Vector, third: Vector, ranks: Indices, wanted: int) -> None:
    """A Fenwick tree gives the least third value among the points with a lesser second one."""
    count, front = len(second), 0
    places, left, tree = np.empty(count, np.int64), np.arange(count), np.empty(count + 1)
    for place, i in enumerate(order_of(second)):
        places[i] = place + 1
    remaining = count
    while remaining and count - remaining < wanted:
        for node in range(len(tree)):
            tree[node] = math.inf
        front, behind = front + 1, 0
        for i in left[:remaining]:
            node = places[i]
            while node and tree[node] > third[i]:
                node &= node - 1
            if node:
                ranks[i], left[behind], behind = front, i, behind + 1
                continue
            node = places[i]
            while node <= count and tree[node] > third[i]:
                tree[node], node = third[i], node + (node & -node)
        remaining = behind


@kernel
def rank_by_comparing(rest: Matrix, ranks: Indices) -> None:
    """Each point is a front behind the last of those that dominate it. Rows are whole vectors."""
    behind, stride = np.zeros(rest.shape[1]), rest.shape[1] // LANES  # 0 until it is known.
    for i in range(len(ranks)):
        last = zero = 0.0 * splat(behind, 0)
        for block in range(i // LANES + 1):
            found = load(behind, block)
            for k in range(len(rest)):
                own = splat(rest, k * rest.shape[1] + i)
                found = if_less(own, load(rest, k * stride + block), zero, found)
            last = if_less(last, found, found, last)
        ranks[i] = -least(zero - last)
        behind[i] = ranks[i] + 1


@kernel(allocates=False)
def front_at(order: Indices, ranks: Indices, place: int) -> tuple[int, int]:
    """Find the front that holds a given position of the sorted order.

    Parameters
    ----------
    order, ranks
        From `sort_fronts`.
    place
        A position in `order`.

    Returns
    -------
    start, end : int
        The front is ``order[start:end]``.
    """
    start = end = place
    while start and ranks[order[start - 1]] == ranks[order[place]]:
        start -= 1
    while end < len(order) and ranks[order[end]] == ranks[order[place]]:
        end += 1
    return start, end


@kernel
def crowding_distances(values: Matrix, front: Indices) -> Vector:
    """Compute the crowding distances within one front (Deb et al. 2002).

    Parameters
    ----------
    values
        A row for each objective, and a column for each point.
    front
        The front's points, in the order that `sort_fronts` gave.

    Returns
    -------
    Vector
        A distance for each point of `front`. Those at its ends get infinity.
    """
    count = len(front)
    distances, keys, order = np.zeros(count), np.empty(count), np.arange(count)
    for k in range(len(values)):
        for place in range(count):
            keys[place] = values[k, front[place]]
        if k and len(values) > 2:  # Along a curve, the second objective has the first one's order.
            order = order_of(keys)
        span = abs(keys[order[-1]] - keys[order[0]])
        if not span > 0:
            continue
        for place in range(1, count - 1):
            distances[order[place]] += abs(keys[order[place + 1]] - keys[order[place - 1]]) / span
        distances[order[0]] = distances[order[-1]] = math.inf
    return distances
