"""Small changes to discrete variables, which also keep a point from being evaluated twice."""

import math

import numpy as np
from numpy.typing import NDArray

from swarmfit.compiled.arrays import Vector
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import Stream, below
from swarmfit.compiled.sorting import order_of
from swarmfit.compiled.state import State
from swarmfit.engine.contract import PERMUTATION, REAL, Task
from swarmfit.optimizers.discrete import LONGEST_WALK, memory, moves
from swarmfit.optimizers.discrete.crossover import is_unordered
from swarmfit.optimizers.discrete.moves import MoveSpace

NONE = -1
STEPS = moves.REVERSE, moves.INSERT, moves.SWAP, moves.CHANGE, moves.EXCHANGE


class Stepper(State):
    layout: MoveSpace
    is_number: NDArray[np.bool_]  # For each coordinate: differences mean something there.
    known: memory.KnownPoints
    is_countable: bool
    point_count: float  # Infinite if they would not all be remembered.


def new_stepper(task: Task) -> Stepper:
    layout = moves.new_layout(task)
    count, is_number = moves.point_count(layout), np.ones(task.dim, bool)
    is_countable = bool(task.kinds.any()) and REAL not in layout.kinds[layout.others]
    if task.kinds.any():
        is_number[:] = False
        is_number[layout.others] = [not is_unordered(layout, j) for j in layout.others]
    return Stepper(
        layout=layout,
        is_number=is_number,
        known=memory.new_memory(min(task.budget, count) * is_countable),
        is_countable=is_countable,
        point_count=count if is_countable and count < memory.MOST_SLOTS / 4 else math.inf,
    )


def allowed(layout: MoveSpace) -> NDArray[np.bool_]:
    """Which of `STEPS` the variables allow."""
    has_others = (layout.kinds[layout.others] != REAL).any()
    return np.where(np.array(STEPS) < moves.CHANGE, len(layout.in_orders) > 0, has_others)


@kernel
def finish(stepper: Stepper, rng: Stream, kin: Vector, point: Vector, step: int) -> int:
    """Give `point` the flags, choices and orders of `kin`, and take one of `STEPS`, or `NONE`.

    Where points can be counted, it goes on to one that is new, and returns 1 if it has found one.
    """
    layout, values = stepper.layout, np.empty(len(point))
    for j in range(len(point)):
        point[j] = point[j] if stepper.is_number[j] else kin[j]
        values[j] = moves.nearest_value(layout, j, point[j])
    for j in range(len(point)):
        if layout.kinds[j] == PERMUTATION and j == layout.first[j]:
            for place, item in enumerate(order_of(point[j : layout.last[j] + 1])):
                values[j + place] = item
    taken, free = 0, len(layout.in_orders) + len(layout.others)
    if step != NONE:
        taken += 1
        moves.apply(layout, rng, values, STEPS[step])
    is_new = stepper.is_countable and memory.note(stepper.known, values)
    while stepper.is_countable and free and not is_new and taken < LONGEST_WALK:
        pick = below(rng, free)
        if pick < len(layout.others):
            moves.change(layout, rng, values, layout.others[pick])
        else:
            moves.reorder(layout, rng, values, below(rng, moves.CARRY))
        is_new, taken = memory.note(stepper.known, values), taken + 1
    if taken:
        moves.place(layout, values, point)
    return int(is_new)
