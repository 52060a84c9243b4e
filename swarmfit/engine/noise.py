"""Noisy objectives, whose best value is only the luckiest one.

A repeated point shows whether there is noise. If so, the end of the budget is kept back: first for
a race between the most promising points, by successive halving (Karnin et al. 2013), and then for
new evaluations of the winner. Their mean is unbiased, since they played no part in choosing it.
"""

import math

import numpy as np

from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.compiled.state import State
from swarmfit.engine import driver
from swarmfit.engine.contract import CONTINUE, Batch, rank
from swarmfit.engine.space import Space, distinct_rows
from swarmfit.engine.stopping import ENDLESS

MOST_CANDIDATES, MOST_ESTIMATES = 16, 300
RACE_SHARE = 0.1  # The race's fraction of the budget, if the method has no favourite point.
# Repeat a point after this many evaluations, and whenever their number has grown by this factor.
FIRST_REPEAT, SPACING = 4, 8
# A difference counts as rounding if it is within both these fractions: of the value, and of the
# range of all values.
OF_VALUE, OF_RANGE = 1e-5, 1e-6
# It also does within this fraction of the range, with the range capped at this size.
NEGLIGIBLE, USUAL_RANGE = 1e-13, 1e4
FEW_LEVELS, MOST_REPEATS = 10, 12  # Small counts often repeat by chance.
WAITING, REPEATING, RACING, ESTIMATING, DECIDED = range(5)


def estimate_evals(budget: int) -> int:
    return min(math.isqrt(budget), budget // 4, MOST_ESTIMATES)


def likeliest(
    run: driver.Run, space: Space, favourite: Vector | None, members: Matrix | None
) -> Matrix:
    """The candidates for the race, most promising first.

    If the method has a favourite and the whole batch is feasible, that is the only one.
    """
    scores = run.batch.scores[: run.evaluated]
    feasible = rank(run.batch, scores)[: np.count_nonzero(scores["violation"] == 0)]
    if favourite is not None and len(feasible) == len(scores):
        return favourite[np.newaxis]
    members = run.batch.points[feasible] if members is None else members
    centre = [members.mean(axis=0)] if len(members) else []
    first = centre if favourite is None else [favourite]
    points = np.vstack([space.coordinates(run.record.best_point), *first, *members])
    return points[distinct_rows(space.numbers(points))]


class Referee(State):
    most_evals: int  # The driver's own limit is lower, until the race begins.
    has_favourite: bool  # The method can name its most promising point.
    candidates: Matrix
    alive: Indices  # Their rows, best first.
    counts: Vector  # For each candidate's values: their count, mean and sum of squared deviations.
    means: Vector
    squares: Vector
    phase: int = WAITING
    living: int = 1
    turn: int = 0
    left: int = 0  # Evaluations of this round,
    spare: int = 0  # and of the later ones.
    estimates: int = 0
    status: int = driver.RUNNING  # Why the search itself ended.
    expected: float = 0.0  # The last value of the repeated point.

    @property
    def is_asking(self) -> bool:
        return WAITING < self.phase < DECIDED

    def reserve(self, budget: int) -> int:
        estimates = estimate_evals(budget)
        return estimates + (estimates // 2 if self.has_favourite else int(RACE_SHARE * budget))

    def expect_noise(self, run: driver.Run) -> None:
        run.batch.is_noisy, run.pause_after = True, ENDLESS
        if self.most_evals < ENDLESS and not self.status:
            run.max_evals = max(self.most_evals - self.reserve(self.most_evals), run.record.nfev)

    def repeat(self, run: driver.Run, space: Space) -> None:
        record = run.record
        run.pause_after = SPACING * record.nfev
        if math.isfinite(record.best_value):
            self.candidates[0], self.expected = (
                space.coordinates(record.best_point),
                record.best_value,
            )
            spread = record.worst_value - record.best_value
            is_count = record.best_value.is_integer() and spread in range(FEW_LEVELS + 1)
            self.phase, self.left, self.turn = REPEATING, 1, 0
            self.spare = min(MOST_REPEATS, record.nfev // 2) if is_count else 1

    def compare(self, run: driver.Run) -> None:
        """Check a repeated point for noise.

        The first repeat may differ because its coordinates were rounded, so a second must differ
        too.
        """
        value, spread = float(run.batch.scores[0]["value"]), run.record.worst_value - self.expected
        rounding = min(OF_VALUE * abs(self.expected), OF_RANGE * spread)
        rounding = max(rounding, NEGLIGIBLE * min(spread, USUAL_RANGE))
        differs, self.expected = rounding < abs(value - self.expected) < math.inf, value
        self.turn += 1
        if differs and self.turn > 1:
            self.expect_noise(run)
        goes_on = not run.batch.is_noisy and (differs or self.turn < self.spare)
        self.phase = REPEATING if goes_on else WAITING
        driver.conclude(run, CONTINUE)
        if run.status and run.status != driver.PAUSED:
            self.phase = WAITING

    def release(self, run: driver.Run) -> None:
        """Give the reserved budget back to the search, since no point is feasible yet."""
        if run.status == driver.OUT_OF_EVALS and run.record.nfev < self.most_evals:
            run.max_evals, run.status = self.most_evals, driver.RUNNING
            run.wanted = min(run.batch.size, run.evaluated + run.max_evals - run.record.nfev)

    def begin_race(self, run: driver.Run, candidates: Matrix) -> None:
        """Race the first candidates, as many as the budget can evaluate a few times each."""
        nfev, evals = run.record.nfev, self.most_evals - run.record.nfev
        if run.status != driver.OUT_OF_EVALS:
            evals = min(evals, max(self.reserve(nfev), 2))
        if not evals:
            return
        self.spare, self.estimates = evals, min(max(estimate_evals(nfev + evals), 1), evals)
        self.living = max(1, min(len(candidates), MOST_CANDIDATES, (evals - self.estimates) // 3))
        self.candidates[: self.living], self.status = candidates[: self.living], run.status
        run.max_evals, run.status, run.evaluated = self.most_evals, driver.RUNNING, run.wanted
        self.begin_round()

    def begin_round(self) -> None:
        if self.living > 1:
            rounds = math.ceil(math.log2(self.living))
            self.phase, self.left = RACING, max(1, (self.spare - self.estimates) // rounds)
        else:
            self.phase, self.left = ESTIMATING, self.spare
            self.counts = self.means = self.squares = np.zeros(MOST_CANDIDATES)
        self.spare -= self.left

    def rows(self, count: int) -> Indices:
        return self.alive[(self.turn + np.arange(count)) % self.living]

    def ask(self, batch: Batch) -> int:
        count = min(len(batch.points), self.left)
        batch.points[:count] = self.candidates[self.rows(count)]
        return count

    def tell(self, run: driver.Run) -> None:
        """A point that breaks a constraint or has no value is passed over."""
        if self.phase < RACING:
            self.compare(run)
            return
        size = run.batch.size
        for row, (value, violation) in zip(
            self.rows(size), run.batch.scores.tolist(), strict=False
        ):
            if not violation and math.isfinite(value):
                self.counts[row] += 1
                step = value - self.means[row]
                self.means[row] += step / self.counts[row]
                self.squares[row] += step * (value - self.means[row])
        self.turn, self.left = self.turn + size, self.left - size
        if not self.left and self.phase == RACING:
            alive = self.alive[: self.living]
            alive[:] = alive[np.lexsort([self.means[alive], self.counts[alive] == 0])]
            self.living = (self.living + 1) // 2
            self.begin_round()
        elif not self.left:
            self.phase, run.status = DECIDED, self.status

    def verdict(self) -> tuple[Vector, float, float, int] | None:
        """The winner, the mean of its values, that mean's standard error, and their number."""
        row = self.alive[0]
        if self.phase < ESTIMATING or not (count := int(self.counts[row])):
            return None
        error = math.sqrt(self.squares[row] / (count - 1) / count) if count > 1 else math.nan
        return self.candidates[row], float(self.means[row]), error, count


def new_referee(dim: int, most_evals: int, has_favourite: bool) -> Referee:
    numbers = np.zeros(MOST_CANDIDATES)
    return Referee(
        most_evals=most_evals,
        has_favourite=has_favourite,
        candidates=np.zeros((MOST_CANDIDATES, dim)),
        alive=np.arange(MOST_CANDIDATES),
        counts=numbers,
        means=numbers,
        squares=numbers,
    )
