"""Seasons, trends, proportional growth, and peaks that come back on the same dates."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import correlate

from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.compiled.policy import kernel
from swarmfit.forecast.series.outliers import robust_effect
from swarmfit.forecast.series.statistics import mean_of, middle

LONGEST_SEASON, FEWEST_FOR_SEASON = 400, 24
SEASON_PROOF = 3.0  # Standard errors, for a length that was searched for.
FEWEST_FOR_FFT = 500
KPSS_LIMIT = 0.463  # The test's 5% point.

FEWEST_DAYS, MOST_DAYS = 90, 5 * 366
FAR = 2.0  # Times the usual difference between years: 3.6 standard deviations of one year.
USUAL_SHARE = 0.8
CLOSED = 0.05  # With a smaller factor, a day's value says nothing of the series' level.
FAR_OFFSET = 1000.0  # So far from zero, in ranges of the series, factors act as sums.

# A calendar gives each date's *turn* (its year or its month) and its place within that turn.
Calendar = Callable[[pd.DatetimeIndex], tuple[pd.Index, pd.Index]]


def autocorrelation(values: Vector) -> Vector:
    centred = values - values.mean()
    convolve = correlate if len(values) > FEWEST_FOR_FFT else np.correlate
    products = convolve(centred, centred, "full")[len(values) - 1 :]
    return products / products[0] if products[0] > 0 else 0 * products


def find_season(values: Vector) -> tuple[int, ...]:
    """The length of a season that repeats three times or more, if there is one."""
    if len(values) < FEWEST_FOR_SEASON:
        return ()
    changes = np.diff(values[-12 * LONGEST_SEASON :])
    if np.ptp(changes) <= 1e-9 * np.abs(values).max():
        return ()
    likeness = autocorrelation(changes)[: min(len(values) // 3, LONGEST_SEASON) + 2]
    lags = np.arange(2, len(likeness) - 1)
    peaks = lags[(likeness[lags] > likeness[lags - 1]) & (likeness[lags] >= likeness[lags + 1])]
    peaks = peaks[likeness[peaks] > max(0.3, SEASON_PROOF / np.sqrt(len(changes)))]
    if not len(peaks):
        return ()
    # A multiple of the season is as alike as the season itself.
    return (int(peaks[likeness[peaks] > 0.85 * likeness[peaks].max()][0]),)


@kernel
def remove_season(values: Vector, memory: float, effects: Vector, rest: Vector) -> None:
    """Write what each place in the season adds, place 0 being the first value's, and the rest.

    A season counts `memory` times as much as the next, and effects are shrunk by their share of
    noise. Unless the season is 1, the values must span two.
    """
    count, season, half = len(values), len(effects), len(effects) // 2
    totals, window = np.empty(season), mean_of(values[count - 2 * half - 1 :]) * (2 * half + 1)
    for phase in range(season):
        effects[phase], totals[phase] = 0.0, 0.0
    weight, weight_squares, squares = 1.0, 0.0, 0.0
    for place in range(count - half - 1, half - 1, -1):
        ends = 0.0 if season % 2 else (values[place - half] + values[place + half]) / 2
        deviation, phase = values[place] - (window - ends) / season, place % season
        effects[phase] += weight * deviation
        totals[phase] += weight
        squares += weight * deviation * deviation
        weight_squares += weight * weight * (phase == 0)
        window += values[place - half - 1] - values[place + half]
        if (count - half - place) % season == 0:
            weight *= memory
    for phase in range(season):
        effects[phase] /= totals[phase]
    centre, signal = mean_of(effects), 0.0
    for phase in range(season):
        effect = effects[phase] - centre
        squares -= totals[phase] * effect * (2 * effects[phase] - effect)
        effects[phase], signal = effect, signal + effect * effect
    repeats = totals[0] * totals[0] / weight_squares
    noise = squares / mean_of(totals) / season / max(repeats - 1, 0.5)
    kept = max(0.0, 1 - noise * (season - 1) / signal) if signal > 0 else 1.0
    for phase in range(season):
        effects[phase] *= kept
    for time in range(count):
        rest[time] = values[time] - effects[time % season]


def main_season(cycles: tuple[int, ...], count: int) -> int:
    """The longest that has come three times, or else the shortest."""
    return max((cycle for cycle in cycles if count >= 3 * cycle), default=(*cycles, 1)[0])


def has_trend(values: Vector) -> bool:
    """Whether the level wanders or drifts, by the KPSS test with a long memory."""
    count, centred = len(values), values - values.mean()
    if not np.ptp(values):
        return False
    reach = count // 10 + 1
    weights = 1 - np.arange(1, reach) / reach
    long_run = centred.var() * (1 + 2 * weights @ autocorrelation(values)[1:reach])
    return bool(np.sum(centred.cumsum() ** 2) > KPSS_LIMIT * count**2 * long_run)


def is_proportional(values: Vector, season: int) -> bool:
    """Whether changes are steadier as ratios than as differences, by Box and Cox's likelihood."""
    if values.min() <= 0:
        return False
    logs, lag = np.log(values), season if len(values) >= 3 * season else 1
    ratios, changes = (each[lag:] - each[:-lag] for each in (logs, values))
    return bool(ratios.std() * np.exp(logs[lag:].mean()) < changes.std())


# Peaks and dips that come back on the same dates, in a series of days or shorter steps.
#
# Each day is set against the running median of the days around it. Where the same dates stand out
# in year after year, by far more than the years differ, they get a factor.


def _date(days: pd.DatetimeIndex) -> tuple[pd.Index, pd.Index]:
    return days.year, days.day_of_year - 1 - (days.is_leap_year & (days.day_of_year >= 60))


def _day_of_month(days: pd.DatetimeIndex) -> tuple[pd.Index, pd.Index]:
    """The last three days count from the month's end."""
    left = days.days_in_month - days.day
    return 12 * days.year + days.month, (days.day - 1).where(left > 2, 30 - left)


def _weekday_of_month(days: pd.DatetimeIndex) -> tuple[pd.Index, pd.Index]:
    """Such as the fourth Thursday of November."""
    return days.year, 35 * (days.month - 1) + 7 * ((days.day - 1) // 7) + days.day_of_week


@dataclass(frozen=True)
class Band:
    """Finds effects that last more than half of `smoothing` days and less than half of `window`."""

    calendar: Calendar
    places: int
    smoothing: int
    window: int
    fewest_turns: int = 2


BANDS = (
    Band(_date, 365, 29, 365),
    Band(_date, 365, 7, 91),
    Band(_day_of_month, 31, 1, 21, fewest_turns=3),
    Band(_date, 365, 1, 21),
    Band(_weekday_of_month, 420, 1, 21),
)


@dataclass(frozen=True, eq=False)
class DateEffects:
    """`tables` has a factor for each place in a band's calendar. It applies to value + `offset`."""

    tables: list[tuple[Band, Vector]]
    offset: float

    def factors(self, times: pd.DatetimeIndex) -> Vector:
        rows, days = pd.factorize(times.tz_localize(None).normalize())
        each = [table[band.calendar(days)[1]] for band, table in self.tables]
        return np.prod(each, axis=0)[rows]

    def removed(self, values: Vector, factors: Vector) -> Vector:
        return _divided(values + self.offset, factors) - self.offset

    def restored(self, values: Vector, factors: Vector) -> Vector:
        return (values + self.offset) * factors - self.offset


def find_date_effects(
    values: Vector, drivers: Matrix, times: pd.DatetimeIndex
) -> DateEffects | None:
    """`values` has NaN for gaps. What the drivers explain is left to them."""
    days, table = _daily_means(np.column_stack([values, drivers]), times)
    seen = table[~np.isnan(table[:, 0]), 0]
    if len(days) < FEWEST_DAYS or not len(seen) or not np.ptp(seen):
        return None
    daily = table[:, 0] - robust_effect(table[:, 0], table[:, 1:], 7)
    is_ratio = np.nanmin(values) >= 0 and np.quantile(seen, 0.4) > 0
    offset = 0.0 if is_ratio else FAR_OFFSET * np.ptp(seen) - seen.min()
    daily = _without_weekdays(daily + offset)
    tables = []
    for band in BANDS:
        turns, places = map(np.asarray, band.calendar(days))
        # A long effect that is known for only a part of the year would break off at the origin.
        if len(days) < (band.fewest_turns - (band.smoothing == 1)) * min(band.places, 365):
            continue
        smooth, effects = _running(daily, band.smoothing), np.zeros(band.places)
        for _ in range(2):  # The level is truer once the effects are out of it.
            level = _running(_divided(daily, 1 + effects[places]), band.window)
            if not (effects := _recurring(_ratios(smooth, level) - 1, turns, places, band)).any():
                break
        else:
            tables.append((band, np.maximum(1 + effects, 0)))
            daily = _divided(daily, 1 + effects[places])
    return DateEffects(tables, float(offset)) if tables else None


def _recurring(changes: Vector, turns: Indices, places: Indices, band: Band) -> Vector:
    """The median change over the years or months, in each stretch of days where it gets large."""
    table = np.full((band.places, turns[-1] - turns[0] + 1), np.nan)
    table[places, turns - turns[0]] = changes
    effects = np.array([middle(row, 0.0, band.fewest_turns) for row in table.copy()])
    differences = np.abs(np.diff(table))
    differences = differences[differences > 1e-12]
    usual = np.quantile(differences, USUAL_SHARE) if len(differences) else 0
    is_far = np.abs(effects) > FAR * usual + 1e-9
    if band.window == band.places:  # Half of a yearly wave would be worse than none.
        return effects * is_far.any()
    signs = np.sign(effects)
    is_start = signs != np.roll(signs, 1)
    stretches = is_start.cumsum() % max(is_start.sum(), 1)  # The last may go on into the first.
    return effects * np.isin(stretches, stretches[is_far])


def _daily_means(table: Matrix, times: pd.DatetimeIndex) -> tuple[pd.DatetimeIndex, Matrix]:
    """A row for each of the latest days of the calendar; NaN for one that is not nearly whole."""
    days = times.tz_localize(None).to_numpy().astype("M8[D]")
    is_known = ~np.isnan(table[:, 0])
    rows, count = (days - days[0]).astype(int), int((days[-1] - days[0]).astype(int)) + 1
    counts = np.bincount(rows, is_known, count)
    counts[counts < max(0.9 * np.median(counts), 1)] = np.nan
    sums = [np.bincount(rows, np.where(is_known, column, 0), count) for column in table.T]
    means = np.column_stack(sums) / counts[:, np.newaxis]
    return pd.DatetimeIndex(days[0] + np.arange(count))[-MOST_DAYS:], means[-MOST_DAYS:]


def _without_weekdays(daily: Vector) -> Vector:
    ratios = _ratios(daily, _running(daily, 21))
    weeks = np.r_[ratios, np.full(-len(daily) % 7, np.nan)].reshape(-1, 7)
    return _divided(daily, np.resize([middle(day, 1.0, 1) for day in weeks.T.copy()], len(daily)))


def _running(daily: Vector, window: int) -> Vector:
    if window == 1:
        return daily
    return pd.Series(daily).rolling(window, min_periods=1, center=True).median().to_numpy()


def _ratios(values: Vector, levels: Vector) -> Vector:
    return values / np.where(levels > 0, levels, np.nan)


def _divided(values: Vector, factors: Vector) -> Vector:
    return values / np.where(factors > CLOSED, factors, np.nan)
