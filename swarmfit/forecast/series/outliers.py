"""Filling gaps, and finding outliers such as typing errors and periods with incomplete records.

A *jump* is the change between two values, minus what the trend, the season and the drivers explain.
An outlier is an unusually large jump that the next jump or two reverse. At the end of the series
nothing can have reversed it yet, so it may instead be the start of a new level.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.compiled.policy import kernel
from swarmfit.forecast.series.statistics import middle, ranked

FEWEST_VALUES = 6
FAR, CLEAR = 4.5, 9.0  # Times the usual jump; the first is about six standard deviations.
USUAL_SHARE, LEAST_USUAL = 0.8, 0.01  # The usual jump: a quantile, and at least 1% of the level.
NEARBY = 12  # Steps either side, whose jumps may be larger than the series' usual ones.
LONGEST_RUN = 2
SEASONS_COMPARED = 5
# Relative to the expected value: a partly recorded period, a doubled one, and a misplaced digit.
PART, DOUBLE, WILD = 0.7, 1.8, 5.0
ROWS_A_DRIVER, MOST_ROWS = 5, 2000


@dataclass(frozen=True, eq=False)
class Outliers:
    """`mended` has the expected value at each gap and outlier.

    The last `doubtful` values may be outliers or a new level. Unless `is_skipped` marks them they
    count as a new level, though `mended` replaces them too.
    """

    mended: Vector
    is_skipped: NDArray[np.bool_]
    doubtful: int = 0


def filled(values: Vector, season: int) -> Vector:
    """Interpolate a single gap between its neighbours, and a longer one between nearby seasons."""
    is_gap = np.isnan(values)
    if not is_gap.any() or is_gap.all():
        return np.nan_to_num(values)
    known = np.flatnonzero(~is_gap)
    result = np.interp(np.arange(len(values)), known, values[known])
    is_long = is_gap & (np.r_[is_gap[1:], False] | np.r_[False, is_gap[:-1]])
    for phase in np.unique(np.flatnonzero(is_long) % season) if season > 1 else ():
        if not is_gap[phase::season].all():
            across = filled(values[phase::season], 1)
            result[phase::season] = np.where(is_long[phase::season], across, result[phase::season])
    return result


def find_outliers(
    values: Vector, season: int, drivers: Matrix, observed: Vector, zeros_unbooked: int
) -> Outliers:
    """`values` has NaN for gaps. They are the `observed` ones without the dates' effects.

    Up to `zeros_unbooked` zeros at the end count as periods that are not recorded yet.
    """
    known = np.flatnonzero(~np.isnan(values))
    result, is_skipped = filled(values, season), np.zeros(len(values), bool)
    if len(known) < FEWEST_VALUES:
        return Outliers(result, is_skipped)
    seen = values[known]
    scales = [_Scale(values, season, drivers, observed, is_log=False)]
    if np.mean(seen > 0) > 2 / 3 and np.sum(seen < 0) <= 1:
        scales.append(_Scale(values, season, drivers, observed, is_log=True))
    runs, tail = _runs(scales, seen, max(NEARBY, season))
    if not (runs or tail < len(seen) or np.isnan(values[-1])):
        return Outliers(result, is_skipped)

    is_out = np.zeros(len(values), bool)
    for start, stop in [*runs, (tail, len(seen))]:
        is_out[known[start:stop]] = True
    expected = scales[-1].expected(is_out)
    is_replaced = is_out | (np.arange(len(values)) > known[-1])
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = values / expected
    is_wild = ~((shares > 1 / WILD) & (shares < WILD))
    for start, stop in runs:
        run = known[start:stop]
        # What has come only once in its place in the season may be that season's peak or dip.
        is_alone = run[0] < season and run[-1] + season >= len(values)
        is_skipped[run] = is_wild[run] if is_alone or start == 0 else True
        is_replaced[run] = is_skipped[run]
    last = known[tail:]
    if len(last) and not values[last].any():
        is_skipped[last] = len(last) <= max(LONGEST_RUN, zeros_unbooked)
    elif len(last) == 2 and _size(scales, tail, tail + 1) < FAR / 2:
        # Two values that agree are a new level, unless they are next to nothing or absurd.
        is_skipped[last] = not ((shares[last] > 1 / WILD) & (shares[last] < WILD**2)).all()
    elif len(last):  # So is a moderate change, or a rise in a series that is not steady.
        is_double = (shares[last] > DOUBLE) & (_size(scales, tail - 1, tail) > CLEAR)
        is_skipped[last] = (is_wild[last] | (shares[last] < PART) | is_double).any()
    doubtful = len(values) - last[0] if len(last) else 0
    return Outliers(np.where(is_replaced, expected, result), is_skipped, int(doubtful))


class _Scale:
    """The series as it is or as logarithms. `level` is what is left of its known values once
    the usual steps and the drivers are taken out.
    """

    def __init__(
        self, values: Vector, season: int, drivers: Matrix, observed: Vector, *, is_log: bool
    ) -> None:
        is_known = ~np.isnan(values)
        seen = values[is_known]
        self.season, self.is_log = season, is_log
        both = np.array([values, observed])
        scaled, raw = np.log(np.maximum(both, _floor(seen))) if is_log else both
        self.driven = robust_effect(scaled, drivers, season if len(values) > 3 * season else 0)
        self.rest = scaled - self.driven
        self.level = (self.rest - _course(self.rest, season, 2))[is_known]
        self.pull = (self.driven + raw - scaled)[is_known]
        # Zeros in a row tell nothing of how far the values move when there are some.
        self.is_live = (seen[1:] != 0) | (seen[:-1] != 0)
        self.jumps = np.empty(len(seen) - 1)
        self.usual = _measure_jumps(self.level, seen, is_log, self.jumps)

    def size(self, before: int, after: int) -> float:
        """The jump between two known values, in usual jumps."""
        near = slice(max(before - NEARBY, 0), after + NEARBY)
        usual = max(self.usual, _usual(self.jumps[near][self.is_live[near]], 4))
        # A driver or a date with a large effect does not have the same one each time.
        leeway = abs(self.pull[after] - self.pull[before])
        return float(max(abs(self.level[after] - self.level[before]) - leeway, 0) / usual)

    def expected(self, is_out: NDArray[np.bool_]) -> Vector:
        rest = np.where(is_out, np.nan, self.rest)
        course = _course(rest, self.season, 1)
        scaled = filled(rest - course, 1) + course + self.driven
        return np.exp(scaled) if self.is_log else scaled


def _floor(seen: Vector) -> float:
    """The value that replaces zero in logarithms. It is tiny, unless the series comes near zero."""
    smallest = float(seen[seen > 0].min())
    return smallest / (100 if smallest > np.median(np.abs(np.diff(seen))) else 2)


def _size(scales: list[_Scale], before: int, after: int) -> float:
    sizes = [scale.size(before, after) for scale in scales]
    return _joined(sizes[0], sizes[-1])


@kernel(allocates=False)
def _joined(plain: float, ratio: float) -> float:
    """Combine a jump's sizes as a difference and as a ratio.

    Noise near zero is large as a ratio, and noise at a peak is large as a difference. So a jump
    must be large on both scales, unless its ratio is too large for any noise.
    """
    return max(min(math.sqrt(plain * ratio), 2.2 * min(plain, ratio)), ratio / 2.5)


def _runs(scales: list[_Scale], seen: Vector, reach: int) -> tuple[list[tuple[int, int]], int]:
    """The runs of outliers among the known values, and where the doubtful last ones start."""
    count, level = len(seen), scales[-1].level
    plain, ratio = (scale.jumps / scale.usual for scale in (scales[0], scales[-1]))
    large = np.flatnonzero(np.maximum(plain, ratio) > FAR).tolist()
    runs: list[tuple[int, int]] = []
    settled = 0
    for start in (at + 1 for at in large if _joined(plain[at], ratio[at]) > FAR):
        if start <= settled or (size := _size(scales, start - 1, start)) <= FAR:
            continue
        half = abs(level[start] - level[start - 1]) / 2
        zeros = int(np.argmax(np.append(seen[start : start + 10 * reach], 1) != 0))
        # This jump may open a run, or close one whose first jump was smaller.
        spans = [
            (first, stop)
            for length in (*range(1, reach + 1), zeros + 1, zeros)
            for first, stop in ((start, start + length), (start - length, start))
            if settled < first < stop < count and abs(level[stop] - level[first - 1]) < half
        ]
        span = next((each for each in spans if _size(scales, each[0] - 1, each[1]) <= FAR), None)
        is_at_end = count - start <= LONGEST_RUN or reach >= zeros == count - start
        if span:
            settled = span[1]
            # Two outliers in a row are rare, so they need stronger evidence.
            length, is_clear = span[1] - span[0], size > CLEAR
            if np.count_nonzero(seen[slice(*span)]) <= 1 or (length <= LONGEST_RUN and is_clear):
                runs.append(span)
        elif is_at_end:
            return runs, int(start)
        elif start == 1 and scales[0].jumps[0] > CLEAR * scales[0].jumps[1]:  # No steep start.
            runs.append((0, 1))
    return runs, count


@kernel
def _measure_jumps(level: Vector, seen: Vector, is_log: bool, jumps: Vector) -> float:
    """Write the sizes of the level's jumps, and return the usual one."""
    work, largest, live = np.empty(len(seen)), 0.0, 0
    for time in range(len(seen)):
        work[time], largest = abs(seen[time]), max(largest, abs(seen[time]))
    typical = 0.0 if is_log else ranked(work, len(seen) // 2) or largest / 1e6
    for time in range(len(jumps)):
        jumps[time] = work[live] = abs(level[time + 1] - level[time])
        live += seen[time] != 0 or seen[time + 1] != 0
    # A few jumps are a poor guide, so it takes more to stand out among them.
    usual = _usual(work[:live], 3) * (1 + 50 / max(live, 5) / max(live, 5))
    return max(usual, LEAST_USUAL * (typical or 1.0))


@kernel(allocates=False)
def _usual(jumps: Vector, left_out: int) -> float:
    """A high quantile, below the `left_out` largest jumps if possible, but at least the median."""
    count = len(jumps)
    rank = min(int(USUAL_SHARE * count), max(count - 1 - left_out, count // 2))
    return ranked(jumps, rank if count >= FEWEST_VALUES - 1 else count - 1) if count else 0.0


@kernel
def _course(values: Vector, season: int, fewest: int) -> Vector:
    """The running sum of the usual steps: those at the same place in the nearest seasons."""
    count, course = len(values) - 1, np.empty(len(values))
    for time in range(count):
        course[time] = values[time + 1] - values[time]
    trend = middle(course[:count], 0.0, 1)
    padding = -count % season  # So that the last season is whole.
    seasons = (count + padding) // season
    steps = np.empty(min(SEASONS_COMPARED, seasons))
    course[0] = 0.0
    for time in range(count):
        row = (time + padding) // season
        first = min(max(row - len(steps) // 2, 0), seasons - len(steps))
        for near in range(len(steps) if season > 1 else 0):
            at = time + (first + near - row) * season
            steps[near] = values[at + 1] - values[at] if at >= 0 else np.nan
        course[time + 1] = course[time] + (middle(steps, trend, fewest) if season > 1 else trend)
    return course


@kernel
def mark_calm(
    values: Vector, counts: Indices, seasons: Indices, is_calm: NDArray[np.bool_]
) -> None:
    """For each count: whether so many of the first values, all positive, have no far jump.

    Without drivers, `find_outliers` would then find nothing in them.
    """
    logs, jumps, usual = np.empty(len(values)), np.empty((2, len(values))), np.empty(2)
    for time in range(len(values)):
        logs[time] = math.log(values[time])
    for row in range(len(counts)):
        count, is_calm[row] = counts[row], True
        if count < FEWEST_VALUES:
            continue
        for scale in range(2):
            scaled = logs[:count] if scale else values[:count]
            level = _course(scaled, seasons[row], 2)
            for time in range(count):
                level[time] = scaled[time] - level[time]
            usual[scale] = _measure_jumps(
                level, values[:count], scale > 0, jumps[scale][: count - 1]
            )
        for time in range(count - 1):
            is_calm[row] &= _joined(jumps[0, time] / usual[0], jumps[1, time] / usual[1]) <= FAR


def robust_effect(values: Vector, drivers: Matrix, season: int) -> Vector:
    """What the drivers add, by a least-absolute-error line through the steps.

    With a `season`, the step one season earlier is taken from each.
    """
    none = np.zeros(len(values))
    if not drivers.shape[1]:
        return none
    steps = np.diff(np.column_stack([values, drivers]), axis=0)
    if season > 1:
        steps = steps[season:] - steps[:-season]
    steps = steps[~np.isnan(steps.sum(axis=1))]
    sizes = np.abs(steps[:, 1:]).max(axis=0, initial=np.finfo(float).tiny)
    y, X = steps[:, 0], steps[:, 1:] / sizes
    if len(y) > MOST_ROWS:  # Those where the drivers move most, so that a rare flag is among them.
        rows = np.argpartition(np.abs(X).sum(axis=1), -MOST_ROWS)[-MOST_ROWS:]
        y, X = y[rows], X[rows]
    if len(y) < ROWS_A_DRIVER or not (spread := np.median(np.abs(y)) or np.abs(y).mean()):
        return none
    likeness = np.abs(np.clip(y, -3 * spread, 3 * spread) @ (X - X.mean(axis=0)))
    likeness /= X.std(axis=0) + np.finfo(float).eps
    chosen = np.argsort(-likeness)[: len(y) // ROWS_A_DRIVER]
    X, errors = np.column_stack([X[:, chosen], np.ones(len(y))]), y
    for _ in range(12):
        weighted = X.T / np.maximum(np.abs(errors), 0.05 * spread)
        slopes = np.linalg.lstsq(weighted @ X, weighted @ y)[0]
        errors = y - X @ slopes
    effect = drivers[:, chosen] @ (slopes[:-1] / sizes[chosen])
    return effect - np.nanmean(effect)
