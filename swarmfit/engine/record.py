"""What the driver keeps of a run, and the result that is made from it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from swarmfit.compiled.arrays import Indices, Matrix, Vector, copy
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.random import keyed_uniform
from swarmfit.compiled.state import State
from swarmfit.engine.contract import Score, Scores

# Improvements within a thousandth of the run's length share an entry, which bounds the history.
HISTORY_RESOLUTION = 1000
# Witnesses are points that are kept to detect a changed objective. Their rows are: the best point;
# the latest of the worst, which lies at the edge of any penalty; the first few points; and the
# latest few whose evaluation number is a power of two.
BEST, WORST, FIRST, LATER, WITNESSES = 0, 1, 2, 6, 9
NO_TOLERANCES = np.zeros(0)


@dataclass(frozen=True, eq=False)
class History:
    """The convergence curve of a run: the best feasible value against evaluations.

    It is a step function, whose value is ``best[k]`` from ``evals[k]`` on. The last entry is the
    result. Improvements that are closer together than a thousandth of the evaluations so far share
    one entry, so the length grows only with the logarithm of the budget.

    Attributes
    ----------
    evals
        The number of evaluations at each improvement.
    best
        The best value at that time.

    Examples
    --------
    >>> history = sf.minimize(lambda x: x @ x, [(-5, 5)] * 2, "pso", max_evals=600, seed=0).history
    >>> int(history.evals[-1]), bool(np.all(np.diff(history.best) <= 0))
    (600, True)
    """

    evals: Indices
    best: Vector


@dataclass(frozen=True, eq=False)
class Result:
    """The result of a search. As in SciPy, ``result["x"]`` is ``result.x``.

    Attributes
    ----------
    x
        The best point that was evaluated: an array, or a dict if the bounds were a dict.
    fun
        Its value.
    nfev, nit
        The numbers of evaluations made and of iterations finished.
    success
        Whether the point is feasible and has a value, and the run was neither interrupted nor lost
        on a plateau. It does not mean that the point is the global optimum.
    message
        Why the run stopped, and what is wrong if `success` is false.
    violation
        The sum of the amounts by which the point breaks its constraints.
    history
        The convergence curve, as a `History`.
    fun_stderr
        Under noise, `x` is a recommended point, `fun` is the mean of new evaluations there, and
        this is the standard error of that mean. Otherwise it is None.
    stderr
        From `least_squares`, the standard error of each parameter. Otherwise it is None.

    Examples
    --------
    >>> result = sf.minimize(lambda x: x @ x, [(-5, 5)] * 2, "pso", max_evals=600, seed=0)
    >>> result.x.shape, result["nfev"], result.message
    ((2,), 600, 'Spent the budget of evaluations.')
    """

    x: Any
    fun: float
    nfev: int
    nit: int
    success: bool
    message: str
    violation: float
    history: History = field(repr=False)
    fun_stderr: float | None = field(default=None, repr=False)
    stderr: Any = field(default=None, repr=False)

    def keys(self) -> list[str]:
        return [each.name for each in fields(self)]

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(name)
        return getattr(self, name)

    def __contains__(self, name: object) -> bool:
        return name in self.keys()

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())


class Record(State):
    sign: float  # -1 when maximizing.
    noise: float
    noise_key: int
    best_point: Vector
    witness_points: Matrix  # To be evaluated again before stored work is reused; NaN if unused.
    witness_outcomes: Matrix  # As `summarize` gives them.
    history_evals: Indices
    history_values: Vector
    objectives: int = 1  # With several, the best point is that of the first.
    residuals: int = 0  # This many of an outcome's last columns are residuals, not constraints.
    nfev: int = 0
    without_value: int = 0  # The evaluations that gave NaN.
    best_value: float = math.inf  # As optimizers see it.
    best_violation: float = math.inf
    best_returned: float = math.nan  # As the objective gave it.
    worst_value: float = -math.inf
    improved_at: int = 0
    history_length: int = 0
    entry_closes_at: int = 0
    has_varied: bool = False  # Two points that have a value have scored differently.


def new_record(dim: int, most_evals: int, sign: float, noise: float, noise_key: int) -> Record:
    log_growth = math.log(max(1.0, most_evals / HISTORY_RESOLUTION))
    entries = min(most_evals, int((HISTORY_RESOLUTION + 1) * (1 + log_growth)) + 2)
    return Record(
        sign=sign,
        noise=noise,
        noise_key=noise_key,
        best_point=np.zeros(dim),
        witness_points=np.full((WITNESSES, dim), np.nan),
        witness_outcomes=np.zeros((WITNESSES, 2)),
        history_evals=np.zeros(entries, np.int64),
        history_values=np.zeros(entries),
    )


def history_of(record: Record, result: float) -> History:
    evals, values, count = record.history_evals, record.history_values, record.history_length
    count -= bool(count and evals[count - 1] == record.nfev)
    return History(
        np.concatenate([evals[:count], [record.nfev]]), np.concatenate([values[:count], [result]])
    )


@kernel(allocates=False)
def enter_all(
    record: Record, points: Matrix, outcomes: Matrix, tolerances: Vector, scores: Scores
) -> None:
    # A separate loop, so that the usual case is compiled without the code for further columns.
    if outcomes.shape[1] == 1:
        for row in range(len(outcomes)):
            enter(record, points[row], outcomes[row, :1], tolerances, scores[row])
        return
    for row in range(len(outcomes)):
        enter(record, points[row], outcomes[row], tolerances, scores[row])


@kernel(inline=True, allocates=False)
def enter(record: Record, point: Vector, outcome: Vector, tolerances: Vector, score: Score) -> None:
    """Count an evaluation, and write its `score`.

    `outcome` is the values, then the constraints. `tolerances` has one for each, or is empty.
    """
    record.nfev += 1
    returned = outcome[0]
    if record.nfev <= LATER - FIRST or not record.nfev & (record.nfev - 1):
        keep_sample(record, point, outcome)
    if record.noise:
        returned += record.noise * keyed_uniform(record.noise_key, record.nfev)
    value, violation = record.sign * returned, 0.0
    if len(outcome) > 1:
        if record.objectives > 1:
            for index in range(record.objectives):
                value = value if math.isfinite(outcome[index]) else math.nan
        excesses = outcome[record.objectives :]
        for index in range(len(excesses) - record.residuals):
            if not excesses[index] <= (tolerances[index] if len(tolerances) else 0.0):
                violation += excesses[index] if excesses[index] > 0.0 else math.inf
    if not value < math.inf:
        record.without_value += math.isnan(value)
        # A feasible point without a value must not outrank the points that have one.
        value, violation = math.inf, violation if violation > 0.0 else math.inf
    score.value, score.violation = value, violation
    if value >= record.worst_value:
        record.worst_value = value
        keep_witness(record, WORST, point, outcome)
    if not record.has_varied and value < math.inf and record.best_value < math.inf:
        record.has_varied = value != record.best_value or violation != record.best_violation
    if record.nfev == 1 or is_best(record, value, violation):
        record.best_value, record.best_violation = value, violation
        record.best_returned, record.improved_at = returned, record.nfev
        copy(point, record.best_point)
        keep_witness(record, BEST, point, outcome)
        if violation == 0.0:
            extend_history(record)


@kernel(allocates=False)
def keep_sample(record: Record, point: Vector, outcome: Vector) -> None:
    row = FIRST + record.nfev - 1
    if row >= LATER:
        row = LATER + round(math.log2(record.nfev)) % (WITNESSES - LATER)
    keep_witness(record, row, point, outcome)


@kernel(allocates=False)
def keep_witness(record: Record, row: int, point: Vector, outcome: Vector) -> None:
    copy(point, record.witness_points[row])
    record.witness_outcomes[row, 0], record.witness_outcomes[row, 1] = summarize(outcome)


@kernel(allocates=False)
def summarize(outcome: Vector) -> tuple[float, float]:
    """The value without noise, and one number for the constraints."""
    total = 0.0
    for index in range(1, len(outcome)):
        # In a plain sum, the two sides of an equality would cancel.
        total += index * outcome[index]
    return outcome[0], total


@kernel(inline=True)
def is_best(record: Record, value: float, violation: float) -> bool:
    if violation == record.best_violation:
        return value < record.best_value
    return violation < record.best_violation


@kernel(inline=True)
def extend_history(record: Record) -> None:
    if record.nfev > record.entry_closes_at:
        record.history_length += 1
        record.entry_closes_at = record.nfev + record.nfev // HISTORY_RESOLUTION
    record.history_evals[record.history_length - 1] = record.nfev
    record.history_values[record.history_length - 1] = record.best_returned
