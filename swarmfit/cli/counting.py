"""Finding out how many objectives the user's function or program has.

A search for one objective starts as usual, and is called off if its first values are several. So
only a search for a front pays for an evaluation that it does not use.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from swarmfit import archive
from swarmfit.compiled.policy import is_compiled
from swarmfit.compiled.routine import point_routine
from swarmfit.engine.contract import MOST_OBJECTIVES
from swarmfit.engine.problem import Problem, as_numbers
from swarmfit.errors import InputError, InputTypeError


class Counted(BaseException):
    """Carries the number of objectives. It is not an Exception, so --on-error skip lets it pass."""


@dataclass
class Counting:
    """`function`, which raises `Counted` if its first values are at least `fewest`."""

    function: Callable[[Any], Any]
    fewest: int
    is_settled: bool = False

    def __call__(self, point: Any) -> Any:
        given = self.function(point)
        if not self.is_settled:
            with suppress(InputTypeError):  # The search will say what is wrong.
                values = as_numbers(given, "", "")
                # A lone NaN or infinity may stand for any number of values.
                self.is_settled = values.size != 1 or bool(np.isfinite(values).all())
                if self.is_settled and self.fewest <= values.size <= MOST_OBJECTIVES:
                    raise Counted(values.size)
        return given


def evident_count(objective: dict[str, Any], stated: int | None, kept: Path | None) -> int | None:
    """The number of objectives, if it is known without an evaluation."""
    fun = objective["fun"]
    if isinstance(fun, Problem):
        if stated not in (None, fun.objectives):
            raise InputError(f"{fun.name} has {fun.objectives} objectives, not {stated}.")
        return fun.objectives
    if stated is not None:
        return stated
    if is_compiled(fun):  # Behind `Counting`, it would be called from Python.
        if isinstance(objective["bounds"], Mapping):
            return 1  # The search refuses that.
        with suppress(TypeError):
            point_routine(fun)
            return 1
    count, has_values = _held_in(kept)
    return count if has_values or count != 1 else None


def count_by_a_call(objective: dict[str, Any], on_error: str, timeout: float | None) -> int:
    from swarmfit.engine.fronts.pareto import pareto

    counting: dict[str, Any] = objective | {"fun": Counting(objective["fun"], fewest=1)}
    try:
        pareto(**counting, on_error=on_error, timeout=timeout)
    except Counted as counted:
        return int(counted.args[0])
    raise AssertionError("pareto refuses a function that has no values to count.")


def clear_false_start(checkpoint: Path | None) -> None:
    """Empty the file that a search for one objective has left without a single value."""
    if checkpoint and _held_in(checkpoint) == (1, False):
        checkpoint.expanduser().write_bytes(b"")


def _held_in(checkpoint: Path | None) -> tuple[int | None, bool]:
    """The number of objectives of the run in a checkpoint, and whether any point had values."""
    if checkpoint is not None:
        from swarmfit.engine.checkpoint import KIND

        with suppress(OSError, ValueError, TypeError, LookupError):  # The search will name it.
            stored = archive.read(checkpoint.expanduser(), KIND)
            record = stored["run"]["record"]
            return int(stored["settings"]["objectives"]), record["nfev"] > record["without_value"]
    return None, False
