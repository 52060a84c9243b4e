"""What a search returns."""

from dataclasses import dataclass, field
from typing import Any

from swarmfit.compiled.arrays import Indices, Vector


@dataclass(frozen=True, eq=False)
class History:
    """The best feasible value against evaluations, as steps: ``best[k]`` from ``evals[k]`` on.

    The last entry is the result. Improvements that lie within a thousandth of the evaluations
    so far share one entry.
    """

    evals: Indices
    best: Vector


@dataclass(frozen=True, eq=False)
class Result:
    """The best point that a search evaluated.

    Attributes
    ----------
    x
        The point: an array, or a dict if the bounds were one.
    fun
        Its value.
    nfev, nit
        The evaluations made, and the iterations finished.
    success
        The point is feasible, has a value, and the run was not interrupted.
    message
        Why the run stopped, and what is wrong if `success` is false.
    violation
        The sum of the amounts by which the point breaks its constraints.
    """

    x: Any
    fun: float
    nfev: int
    nit: int
    success: bool
    message: str
    violation: float
    history: History = field(repr=False)
