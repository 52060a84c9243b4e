"""Small changes to a point, of the kinds that suit each variable.

A point is held as its *values*: whole numbers are whole, and a permutation is its order.
"""

import math

import numpy as np

from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import Stream, below, box_muller, uniform
from swarmfit.compiled.state import State
from swarmfit.engine.contract import CHOICE, INTEGER, PERMUTATION, REAL, Task

# Of an order, between any two places and then between near ones; and of the other variables.
REVERSE, INSERT, SWAP, CARRY, NEAR_REVERSE, NEAR_INSERT, NEAR_SWAP, CHANGE, EXCHANGE = range(9)
MOVES, NEAR, LONGEST_CARRIED = 9, 4, 3


class MoveSpace(State):
    """For each coordinate."""

    kinds: Indices
    first: Indices  # Its variable's span.
    last: Indices
    low: Vector
    high: Vector
    steps: Vector  # Of a real number, as a share of its range.
    in_orders: Indices  # The coordinates that can change: those of orders, and the others.
    others: Indices
    turn: int = 0  # Single changes take the others in turn, so that none is overlooked.


def new_layout(task: Task) -> MoveSpace:
    kinds = task.kinds if len(task.kinds) else np.full(task.dim, REAL)
    variables = task.variables if len(task.kinds) else np.arange(task.dim)
    first = np.searchsorted(variables, variables)
    last = np.searchsorted(variables, variables, "right") - 1
    margin, is_order = 0.5 * np.isin(kinds, (INTEGER, CHOICE)), kinds == PERMUTATION
    low, high = task.lower + margin, task.upper - margin
    return MoveSpace(
        kinds=kinds.astype(np.int64),
        first=first,
        last=last,
        low=low,
        high=high,
        steps=np.full(task.dim, 0.2),
        in_orders=np.flatnonzero(is_order & (first < last)),
        others=np.flatnonzero(~is_order & (low < high)),
    )


def point_count(layout: MoveSpace) -> float:
    counts = np.where(layout.kinds == REAL, np.inf, layout.high - layout.low + 1)[layout.others]
    places = layout.in_orders - layout.first[layout.in_orders] + 1.0
    return math.prod([*counts.tolist(), *places.tolist()], start=1.0)


def values_of(layout: MoveSpace, points: Matrix) -> Matrix:
    """Of points in the box."""
    values = np.where(layout.kinds == REAL, points, np.floor(points + 0.5))
    values = values.clip(layout.low, layout.high)
    for first in np.unique(layout.first[layout.kinds == PERMUTATION]):
        span = slice(first, layout.last[first] + 1)
        values[:, span] = np.argsort(points[:, span], axis=1, kind="stable")
    return values


@kernel(inline=True)
def nearest_value(layout: MoveSpace, j: int, x: float) -> float:
    """The value of coordinate `j` that lies nearest to `x`. An order's key stays a key."""
    is_whole = layout.kinds[j] in (INTEGER, CHOICE)
    return min(max(np.floor(x + 0.5) if is_whole else x, layout.low[j]), layout.high[j])


@kernel(allocates=False)
def place(layout: MoveSpace, values: Vector, point: Vector) -> None:
    """The inverse of `values_of`."""
    for j in range(len(values)):
        if layout.kinds[j] == PERMUTATION:
            first = layout.first[j]
            key = (2 * (j - first) + 1) / (layout.last[j] + 1 - first) - 1
            point[first + int(values[j])] = key
        else:
            point[j] = values[j]


@kernel(allocates=False)
def differ_discretely(layout: MoveSpace, one: Vector, other: Vector) -> bool:
    count = 0
    for j in range(len(one)):
        count += (one[j] != other[j]) & (layout.kinds[j] != REAL)
    return count > 0


@kernel(allocates=False)
def reverse(x: Vector, first: int, last: int) -> None:
    for step in range((last - first + 1) // 2):
        x[first + step], x[last - step] = x[last - step], x[first + step]


@kernel(allocates=False)
def reorder(layout: MoveSpace, rng: Stream, x: Vector, move: int) -> None:
    i = layout.in_orders[below(rng, len(layout.in_orders))]
    first, last = layout.first[i], layout.last[i]
    if move >= NEAR_REVERSE:
        first, last, move = max(first, i - NEAR), min(last, i + NEAR), move - NEAR_REVERSE
    j = first + below(rng, last - first)
    j += j >= i
    low, high = min(i, j), max(i, j)
    if move == SWAP:
        x[i], x[j] = x[j], x[i]
        return
    reverse(x, low, high)
    if move != REVERSE:  # The items at i end up at j, and those between keep their order.
        count = 1 if move == INSERT else min(2 + below(rng, LONGEST_CARRIED - 1), high - low)
        keeps_order = uniform(rng) < 0.5
        if i < j:
            reverse(x, low, high - count)
            reverse(x, high - count + 1, high if keeps_order else low)
        else:
            reverse(x, low + count, high)
            reverse(x, low, low + count - 1 if keeps_order else low)


@kernel(allocates=False)
def change(layout: MoveSpace, rng: Stream, x: Vector, j: int) -> None:
    low, high = layout.low[j], layout.high[j]
    if layout.kinds[j] == CHOICE:  # Its options have no order.
        new = low + below(rng, int(high - low))
        x[j] = new + (new >= x[j])
        return
    if layout.kinds[j] == REAL:
        step = layout.steps[j] * (high - low) * box_muller(uniform(rng), uniform(rng))[0]
    else:  # Mostly by one, and then every order of magnitude alike.
        step = np.floor((high - low + 1) ** (uniform(rng) ** 2))
        step = -step if x[j] == high or (x[j] > low and uniform(rng) < 0.5) else step
    x[j] = min(max(x[j] + step, low), high)


@kernel(allocates=False)
def apply(layout: MoveSpace, rng: Stream, x: Vector, move: int) -> int:
    """Return the coordinate, if one alone has changed, or else -1."""
    if move < CHANGE:
        reorder(layout, rng, x, move)
        return -1
    others = layout.others
    layout.turn += move == CHANGE
    i = others[layout.turn % len(others) if move == CHANGE else below(rng, len(others))]
    for _ in range(16 if move == EXCHANGE else 0):
        j = others[below(rng, len(others))]
        if x[i] != x[j] and layout.low[i] == layout.low[j] and layout.high[i] == layout.high[j]:
            if layout.kinds[i] == layout.kinds[j] == CHOICE:
                x[i], x[j] = x[j], x[i]
                return -1
            if layout.kinds[i] == layout.kinds[j] == INTEGER:  # One unit moves, and the sum stays.
                unit = 1.0 if x[i] > x[j] else -1.0
                x[i], x[j] = x[i] - unit, x[j] + unit
                return -1
    change(layout, rng, x, i)
    if move == EXCHANGE:  # There is nothing to exchange with, so any two change together.
        change(layout, rng, x, others[below(rng, len(others))])
    return i if move == CHANGE else -1
