"""A suite that has rules of its own, such as a competition's."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any


@dataclass(frozen=True)
class Suite:
    """A set of problems with its own number of runs and budget, such as a competition's.

    The arguments of `run_study` override both.

    Parameters
    ----------
    problems
        A list of problems or their names, a dict that names each, or a function of ``dim`` that
        returns either.
    runs
        The number of runs on each problem.
    max_evals
        A function that takes a problem's number of dimensions and returns its budget.

    Examples
    --------
    >>> suite = sf.Suite(["sphere", "ackley"], runs=3, max_evals=lambda dim: 100 * dim)
    >>> sf.run_study(["pso"], suite, dim=2, bias=False).results["nfev"].tolist()
    [200, 200, 200, 200, 200, 200]
    """

    problems: Any
    _: KW_ONLY
    runs: int | None = None
    max_evals: Callable[[int], int] | None = None
