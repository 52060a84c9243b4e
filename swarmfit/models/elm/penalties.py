"""The best penalty for one Gram matrix or one set of features, from a few Cholesky factors.

A factorisation gives the leave-one-out error of one penalty, at a small fraction of the cost of
the eigendecomposition that gives them all. Penalties are tried in pairs, whatever the number of
cores, so that the result does not depend on that number. A *rung* is a step on the penalties'
log scale, with four to a factor of ten. A *valley* is a minimum of the error along that scale.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from swarmfit.compiled.arrays import Floats, Matrix
from swarmfit.compiled.threads import share_out
from swarmfit.models.elm import ridge
from swarmfit.models.elm.ridge import BAND, PENALTIES, NotDefiniteError, RidgeRows

RUNGS_PER_DECADE = 4
WORTHWHILE_GAIN = 2e-3  # A smaller share of the error does not pay for another factor.
LEAST_WALL = 3e-4  # A smaller rise of the error may be rounding.
MOST_STRIDE = 6  # Rungs. A longer one could pass over a valley.
FIRST_REACH = 3  # Rungs beyond the best so far. It doubles with each pair.

# As shares of the Gram matrix's largest entry.
LEAST_SINGLE_PENALTY = 3e-4  # From here up, single precision ranks as double does.
SINGLE_FLOOR = 1e-9  # Added to every entry, as subnormal numbers would slow the factorisation.
MOST_SINGLE_LEVERAGE = 0.9


class System(NamedTuple):
    residuals: Callable[[float], Matrix]
    """The leave-one-out residuals at a penalty."""
    trace: float


class Valley(NamedTuple):
    """The least error over the penalties, and where it is."""

    error: float
    rung: float
    bend: float
    """Of the error's logarithm: it rises by `bend` times the square of the rungs from `rung`."""

    @property
    def C(self) -> float:
        return 1 / penalty_at(round(self.rung))


def rung_of(C: float) -> float:
    return -RUNGS_PER_DECADE * math.log10(C)


def penalty_at(rung: float) -> float:
    return 10 ** (rung / RUNGS_PER_DECADE)


def factored(matrix: Matrix, rows: RidgeRows, has_bias: bool, threads: int) -> System:
    """The system for a Gram matrix or for tall features. It may overwrite `matrix`."""
    if len(matrix) == matrix.shape[1]:
        return gram_system(matrix, rows, has_bias)
    return feature_system(matrix, rows, has_bias, threads)


def gram_system(gram: Matrix, rows: RidgeRows, has_bias: bool) -> System:
    largest = gram.diagonal().max() or 1.0

    def residuals(penalty: float) -> Matrix:
        is_single = penalty >= LEAST_SINGLE_PENALTY * largest
        scaled = np.empty(gram.shape, np.float32 if is_single else float)
        np.multiply(gram, 1 / largest, out=scaled)
        if is_single:
            scaled += SINGLE_FLOOR
        solution = ridge.solve_gram(scaled, rows.targets, largest / penalty, has_bias, rows.groups)
        return rows.targets - solution.left_out(np.arange(len(gram)))

    return System(residuals, gram.trace())


def feature_system(hidden: Matrix, rows: RidgeRows, has_bias: bool, threads: int) -> System:
    count, width = hidden.shape
    mean = hidden.mean(axis=0) * has_bias
    targets = rows.targets - rows.targets.mean(axis=0) * has_bias
    single, scatters = np.empty(hidden.shape, np.float32), np.empty((2, width, width))

    def prepare(half: int) -> None:
        part = slice(half * count // 2, (half + 1) * count // 2)
        hidden[part] -= mean
        np.matmul(hidden[part].T, hidden[part], out=scatters[half])
        with np.errstate(over="ignore"):
            single[part] = hidden[part]

    share_out(prepare, 2, threads)
    scatter, moments = scatters.sum(axis=0), (targets.T @ hidden).T

    def residuals(penalty: float) -> Matrix:
        whitening = scatter.copy()
        errors = targets - hidden @ ridge.solve_penalised(whitening, penalty, moments)
        with np.errstate(over="ignore", invalid="ignore"):
            roots = times_upper(single, whitening.astype(np.float32))
            residuals = ridge.left_out_residuals(errors, roots, has_bias / count, rows.groups)
            leverage = np.vecdot(roots, roots).astype(float)
        if rows.groups is not None:
            leverage = np.bincount(rows.groups, leverage)[rows.groups]
        # One minus a high leverage has lost too many digits.
        high = np.flatnonzero(~(leverage <= MOST_SINGLE_LEVERAGE))
        groups = None if rows.groups is None else rows.groups[high]
        roots = times_upper(hidden[high], whitening)
        residuals[high] = ridge.left_out_residuals(errors[high], roots, has_bias / count, groups)
        return residuals

    return System(residuals, scatter.trace() + count * mean @ mean)


def times_upper(left: Floats, upper: Floats) -> Floats:
    """``left @ upper`` without the zeros. SciPy's triangular product would hold the GIL."""
    product = np.empty(left.shape, left.dtype)
    for stop in range(BAND, len(upper) + BAND, BAND):
        band = slice(stop - BAND, stop)
        np.matmul(left[:, :stop], upper[:stop, band], out=product[:, band])
    return product


def log_error(system: System, rung: float) -> float:
    try:
        residuals = system.residuals(penalty_at(rung))
    except NotDefiniteError:
        return math.inf
    with np.errstate(over="ignore"):
        error = np.square(residuals).mean() + np.finfo(float).tiny
    return math.log(error) if np.isfinite(error) else math.inf


def find_valley(
    system: System, C: float | None, guess: float, rival: Valley | None, threads: int
) -> Valley:
    """Search from the rung `guess`, unless `C` is given. Stop early if `rival` is far better."""
    ends = PENALTIES[[0, -1]] * (system.trace or 1)
    highest, lowest = (round(rung_of(1 / penalty)) for penalty in ends)
    if C is not None:
        return Valley(math.exp(log_error(system, max(rung_of(C), lowest))), rung_of(C), 0.0)
    logs: dict[int, float] = {}

    def try_rungs(rungs: Sequence[int]) -> None:
        def try_one(index: int) -> None:
            logs[rungs[index]] = log_error(system, rungs[index])

        share_out(try_one, len(rungs), threads)

    aim, reach = round(guess), FIRST_REACH
    while True:
        aim = min(max(aim, lowest + 1), highest - 1)
        pair = [rung for rung in (aim - 1, aim + 1) if rung not in logs]
        if len(pair) == 1:  # It goes on in the same direction.
            pair += {min(max(3 * pair[0] - 2 * aim, lowest), highest)} - {*logs, *pair}
        try_rungs(pair)
        best = min(sorted(logs, reverse=True), key=logs.__getitem__)  # The strongest wins a tie.
        limits = max(best - reach, lowest), min(best + reach, highest)
        rung, gain, bend = extrapolate(logs, best, limits, rival.bend if rival else 0.0)
        is_near = abs(rung - best) <= 1 and bend > 0
        is_hopeless = rival and rung not in limits and math.exp(logs[best] - 2 * gain) > rival.error
        # Towards no penalty the error levels off, so a minimum needs a rise at a stronger penalty.
        has_wall = any(each > best and logs[each] > logs[best] + LEAST_WALL for each in logs)
        is_falling = rung > best + 1 and gain > WORTHWHILE_GAIN
        if pair and not (has_wall or is_falling or highest in logs):
            aim, reach = max(logs) + min(reach, MOST_STRIDE), 2 * reach
            continue
        if is_near:
            return Valley(math.exp(logs[best] - gain), rung, bend)
        if not pair or is_hopeless or (gain < WORTHWHILE_GAIN / 2 and len(logs) > 2):
            return Valley(math.exp(logs[best]), rung if is_hopeless else best, bend)
        aim, reach = round(rung), 2 * reach


def extrapolate(
    logs: dict[int, float], best: int, limits: tuple[int, int], bend: float
) -> tuple[float, float, float]:
    """The lowest rung of a parabola through `best`, what it gains on `best`, and its bend.

    Three rungs determine the bend. With only two, the argument `bend` is used.
    """
    if logs[best] == math.inf:
        return limits[1], math.inf, 0.0
    rungs = sorted(logs)
    first = max(min(rungs.index(best) - 1, len(rungs) - 3), 0)
    others = [rung for rung in rungs[first : first + 3] if rung != best and logs[rung] < math.inf]
    if not others:
        return limits[1], math.inf, 0.0
    slopes = [(logs[rung] - logs[best]) / (rung - best) for rung in others]
    if len(others) == 2:
        bend = max((slopes[1] - slopes[0]) / (others[1] - others[0]), 0.0)
    slope = slopes[0] - bend * (others[0] - best)
    step = -slope / (2 * bend) if bend else -math.copysign(math.inf, slope)
    rung = min(max(best + step, limits[0]), limits[1])
    return rung, -(rung - best) * (slope + bend * (rung - best)), bend
