"""The base class of these benchmarks, and the front shapes that DTLZ and WFG share."""

from collections.abc import Callable
from typing import Any

from swarmfit.checks import whole
from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.vectors import if_less, polynomial
from swarmfit.compiled.vmath import SINPI_SERIES, power
from swarmfit.engine.problem import BatchProblem
from swarmfit.errors import InputError

DEFAULT_OBJECTIVES = 3
LARGEST_FRONT = 10**6


class TradeoffProblem(BatchProblem):
    """`front` turns a size into the values of the true front, where that is known."""

    def __init__(
        self, *arguments: Any, front: Callable[[int], Matrix | None], **keywords: Any
    ) -> None:
        super().__init__(*arguments, **keywords)
        self.front = front

    def reference_front(self, size: int = 1000) -> Matrix | None:
        return self.front(whole("size", size, least=2, most=LARGEST_FRONT))


def refuse_shift(name: str, shift: int | None) -> None:
    if shift is not None:
        raise InputError(f"{name} has several objectives, so it cannot be shifted.")


def objective_count(name: str, objectives: int | None) -> int:
    if objectives is not None and objectives < 2:
        raise InputError(f"{name} needs at least 2 objectives, not {objectives}.")
    return objectives or DEFAULT_OBJECTIVES


def dimension(name: str, dim: int | None, objectives: int, position: int, distance: int) -> int:
    """The first variables give the position along the front, the others the distance from it."""
    if dim is not None and dim <= position:
        raise InputError(
            f"{name} with {objectives} objectives needs at least {position + 1} dimensions, "
            f"not {dim}."
        )
    return dim or position + distance


@kernel(inline=True)
def raised(base: float, index: float) -> float:
    """A power that is exact at 0. `power` treats 0 as 1e-308, whose high roots are far from 0."""
    return if_less(0.0, base, power(base, index), 0.0)


@kernel(inline=True)
def quarter_sine(x: float) -> float:
    """sin(πx / 2) for `x` from 0 to 1. Unlike `sin_turns`, it keeps its digits near 0."""
    return x / 2 * polynomial(x * x / 4, SINPI_SERIES)


# A shape finds its position in ``out[1:]``, with the first variable last, and overwrites `out`.


@kernel(inline=True, allocates=False)
def onto_plane(total: float, out: Vector) -> None:
    for m in range(len(out) - 1, 0, -1):
        out[m], total = total * (1 - out[m]), total * out[m]
    out[0] = total


@kernel(inline=True, allocates=False)
def onto_sphere(radius: float, out: Vector) -> None:
    for m in range(len(out) - 1, 0, -1):
        out[m], radius = radius * quarter_sine(out[m]), radius * quarter_sine(1 - out[m])
    out[0] = radius
