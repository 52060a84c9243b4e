"""A compiled problem and its compiled constraints as one routine, all in machine code."""

from contextlib import suppress

import numpy as np

from swarmfit.compiled.arrays import Indices, Matrix, Vector, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.routine import EVALUATE, Routine, call, point_routine
from swarmfit.compiled.state import State
from swarmfit.engine.driver import UNEVEN
from swarmfit.engine.objective import Constraint
from swarmfit.errors import InputError


class Constrained(State):
    earlier: Routine  # The problem, with the constraints before this one.
    function: Routine
    count: int  # The number of values that the function returns.
    columns: Indices  # These three come from `Constraint.sides`.
    signs: Vector
    limits: Vector


@kernel
def evaluate(own: Constrained, points: Matrix, outcomes: Matrix) -> None:
    first = outcomes.shape[1] - len(own.columns)
    earlier = np.empty((len(points), first))
    call(own.earlier, points, earlier)
    x = np.empty(points.shape[1])  # The function gets a copy, which it may overwrite.
    for i in range(len(points)):
        copy(earlier[i], outcomes[i])
        copy(points[i], x)
        given = call(own.function, x)
        if isinstance(given, float):
            write_excesses(own, (given,), outcomes[i, first:])
        else:
            write_excesses(own, given, outcomes[i, first:])


@kernel(inline=True)
def write_excesses(own: Constrained, values: tuple[float, ...], excesses: Vector) -> None:
    if len(values) != own.count:
        raise InputError(UNEVEN)
    for side in range(len(excesses)):
        excesses[side] = own.signs[side] * (values[own.columns[side]] - own.limits[side])


def constrained(
    routine: Routine, width: int, constraints: list[Constraint], point: Vector
) -> tuple[Routine, int] | None:
    """Extend a routine, whose outcomes have `width` columns, with the constraints' values.

    Return the new routine and its width, or None if a constraint is not compiled. Each constraint
    is called once at `point`, to count its values.
    """
    functions = []
    with suppress(TypeError):
        for each in constraints:
            functions.append(point_routine(each.bare_function, several=True))
    if len(functions) < len(constraints):
        return None
    for each, function in zip(constraints, functions, strict=True):
        columns, signs, limits = each.sides(count := len(each.at(point.copy())))
        state = Constrained(
            earlier=routine,
            function=function,
            count=count,
            columns=columns,
            signs=signs,
            limits=limits,
        )
        routine, width = Routine(evaluate, EVALUATE, state), width + len(columns)
    return routine, width
