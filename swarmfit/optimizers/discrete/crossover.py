"""A genetic algorithm's operators for flags, choices and orders."""

import numpy as np

from swarmfit.compiled.arrays import Vector
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import Stream, below, uniform
from swarmfit.engine.contract import CHOICE, INTEGER, PERMUTATION, Task
from swarmfit.optimizers.discrete import moves
from swarmfit.optimizers.discrete.moves import MoveSpace


@kernel(inline=True)
def is_unordered(layout: MoveSpace, j: int) -> bool:
    is_flag = layout.kinds[j] == INTEGER and layout.high[j] - layout.low[j] == 1
    return bool(is_flag or layout.kinds[j] == CHOICE)


def discrete_layout(task: Task) -> MoveSpace | None:
    layout = moves.new_layout(task)
    has_any = len(layout.in_orders) or any(is_unordered(layout, j) for j in layout.others)
    return layout if has_any else None


@kernel
def cross_orders(rng: Stream, one: Vector, other: Vector, order: Vector) -> None:
    """A stretch of one parent's order stays in place, and the rest follows the other's."""
    first, second, size = (
        np.argsort(one, kind="mergesort"),
        np.argsort(other, kind="mergesort"),
        len(order),
    )
    start, length = below(rng, size), 1 + below(rng, size)
    is_placed, place = np.zeros(size, np.bool_), (start + length) % size
    for k in range(start, start + length):
        order[k % size], is_placed[first[k % size]] = first[k % size], True
    for k in range(start + length, start + length + size):
        if not is_placed[second[k % size]]:
            order[place], place = second[k % size], (place + 1) % size


@kernel
def recombine(
    layout: MoveSpace, rng: Stream, one: Vector, other: Vector, child: Vector, rate: float
) -> None:
    """Replace those genes of `child`. Each mutates with the chance `rate`."""
    for j in layout.others:
        if is_unordered(layout, j):
            child[j] = moves.nearest_value(layout, j, one[j] if uniform(rng) < 0.5 else other[j])
            if uniform(rng) < rate:
                moves.change(layout, rng, child, j)
    if not len(layout.in_orders):
        return
    values = child.copy()
    for j in range(len(child)):
        if layout.kinds[j] == PERMUTATION and j == layout.first[j]:
            end = layout.last[j] + 1
            cross_orders(rng, one[j:end], other[j:end], values[j:end])
    if uniform(rng) < rate * len(layout.in_orders):
        moves.reorder(layout, rng, values, below(rng, moves.CARRY))
    moves.place(layout, values, child)
