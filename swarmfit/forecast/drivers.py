"""The drivers' effect on a series, from a regression with autocorrelated errors.

Forecasters take this effect out, forecast the rest, and put the future drivers' effect back. So a
known driver counts in full, however few of the backtest's forecasts have seen it move.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.forecast.series.past import TimeSeries

FEWEST_VALUES, MOST_VALUES = 6, 20_000
# ARMA(1,1) errors, from pure noise to a random walk, and then a level that wanders under noise.
ERRORS = ((0.0, 0.0), (0.5, 0.0), (0.8, 0.0), (1.0, 0.0), (1.0, 0.5), (1.0, 0.8))
MOST_SHAPED, MOST_TERMS = 12, 30
# What a term must gain in AICc, on top of a charge for being selected from many drivers.
PRICE, PRICE_OF_SHAPE = 2.0, 12.0
PRICE_OF_LOG = 6.0  # A log scale chosen by chance would extrapolate a line as an exponential.


@dataclass(frozen=True, eq=False)
class DriverEffect:
    """A sum of terms of the drivers, which is added to the series or to its logarithm.

    `low` and `high` are each driver's range in the fit.
    """

    is_log: bool
    slopes: Vector
    centre: float
    low: Vector
    high: Vector

    def removed(self, past: TimeSeries) -> Vector:
        effect = self._of(past.drivers)
        return past.values / np.exp(effect) if self.is_log else past.values - effect

    def restored(self, values: Vector, drivers: Matrix) -> Vector:
        """`values` belong to the last rows of `drivers`."""
        effect = self._of(drivers[-values.shape[-1] - 1 :])[-values.shape[-1] :]
        return values * np.exp(effect) if self.is_log else values + effect

    def line(self, past: TimeSeries, drivers: Matrix) -> Vector:
        """The forecast of a straight line through the effect, whose last error fades.

        `drivers` has the last known row, and then the future ones.
        """
        y, x = np.log(past.values) if self.is_log else past.values, self._of(past.drivers)
        y, x = y[-MOST_VALUES:], x[-MOST_VALUES:]
        level, slope = np.linalg.lstsq(np.column_stack([np.ones(len(x)), x]), y)[0]
        errors = y - level - slope * x
        kept = np.clip(errors[1:] @ errors[:-1] / max(errors @ errors, np.finfo(float).tiny), 0, 1)
        ahead = (level + slope * self._of(drivers) + errors[-1] * kept ** np.arange(len(drivers)))[
            1:
        ]
        return np.exp(ahead) if self.is_log else ahead

    def _of(self, drivers: Matrix) -> Vector:
        return _terms(drivers, self.low, self.high) @ self.slopes - self.centre


def _terms(drivers: Matrix, low: Vector, high: Vector) -> Matrix:
    """Each driver and, if there are few, also its previous value, its square and its logarithm."""
    spans = np.where(high > low, high - low, 1)
    plain = (drivers - (low + high) / 2) / spans
    if len(low) > MOST_SHAPED:
        return plain
    # Beyond the range that was seen, a parabola goes on as a line.
    inside = np.clip(plain, -0.5, 0.5)
    floors = np.where(low > 0, low / 4, 1)
    logs = np.log(np.maximum(drivers / floors, 1)) * (low > 0)
    return np.hstack(
        [plain, np.vstack([plain[:1], plain[:-1]]), inside * (2 * plain - inside), logs]
    )


def find_effect(past: TimeSeries) -> DriverEffect | None:
    """The scale, the errors, a trend, a season and the terms are those with the least AICc."""
    y, drivers = past.values[-MOST_VALUES:], past.drivers[-MOST_VALUES:]
    if not past.width or len(y) < FEWEST_VALUES or not np.ptp(y):
        return None
    low, high = drivers.min(axis=0), drivers.max(axis=0)
    terms = _terms(drivers, low, high)
    targets = [y, np.log(y)] if y.min() > 0 else [y]
    table = np.column_stack([terms, *targets])
    seasons = [1, *(cycle for cycle in past.cycles if len(y) >= 2 * cycle)]
    products, used = _cross_products(table - table.mean(axis=0), seasons)
    prices = np.full(terms.shape[1], PRICE + 2 * np.log(past.width))
    prices[past.width :] += PRICE_OF_SHAPE
    fits = []
    for is_log in range(len(targets)):
        kept = [*range(len(prices)), len(prices) + is_log]
        score, slopes = _best_terms(products[:, kept][:, :, kept], used, len(y) - 1, prices)
        score += is_log * (2 * targets[-1][1:].sum() + PRICE_OF_LOG)
        fits.append((score, bool(is_log), slopes))
    _, is_log, slopes = min(fits, key=lambda fit: fit[0])
    if not slopes.any():
        return None
    return DriverEffect(is_log, slopes, float(np.mean(terms @ slopes)), low, high)


def _cross_products(table: Matrix, seasons: list[int]) -> tuple[NDArray[np.float64], Vector]:
    """For each model of the errors, season and trend: the columns' products once those are taken
    out, and the number of parameters that this took.
    """
    steps = np.arange(len(table) - 1)
    products, used = [], []
    for (keep, forget), season in product(ERRORS, seasons):
        white = lfilter([1], [1, -forget], table[1:] - keep * table[:-1], axis=0)
        # The level at the start, which fades; and the trend, which a step turns into the mean.
        white = np.column_stack([white, forget**steps * (forget > 0), steps / len(steps)])
        if keep < 1 or season > 1:
            padded = np.vstack([white, np.zeros((-len(steps) % season, white.shape[1]))])
            sums = padded.reshape(-1, season, white.shape[1]).sum(axis=0)
            white -= (sums / np.bincount(steps % season)[:, np.newaxis])[steps % season]
        else:
            white[:, -1] = 1
        square = white.T @ white
        count = (keep < 1 or season > 1) * season + (0 < keep < 1) + 2 * (forget > 0)
        for column in (-2, -1):
            if square[column, column] > 0:
                square = square - np.outer(square[column], square[column]) / square[column, column]
            products.append(square[:-2, :-2])
            used.append(count + (column == -1))
    return np.array(products), np.array(used, float)


def _best_terms(
    products: NDArray[np.float64], used: Vector, rows: int, prices: Vector
) -> tuple[float, Vector]:
    """Forward selection in all models at once. The target is the last column of `products`."""
    models, left = np.arange(len(products)), products.copy()
    # Less than this of a column is rounding.
    floors = 1e-10 * np.diagonal(products, axis1=1, axis2=2).max(axis=0) + np.finfo(float).tiny
    paid, chosen, scores = np.zeros(len(models)), [], []
    for count in range(min(len(prices), MOST_TERMS, rows - 3) + 1):
        errors = np.maximum(left[:, -1, -1], floors[-1])
        free = used + count + 1
        with np.errstate(divide="ignore"):
            scores.append(
                rows * (np.log(errors) + 2 * free / np.maximum(rows - free - 1, 0)) + paid
            )
        sizes = np.diagonal(left, axis1=1, axis2=2)[:, :-1]
        sizes = np.where(sizes > floors[:-1], sizes, np.inf)
        after = np.maximum(errors[:, np.newaxis] - left[:, -1, :-1] ** 2 / sizes, floors[-1])
        picks = (rows * np.log(after) + prices).argmin(axis=1)
        column = left[models, picks] / np.sqrt(sizes[models, picks])[:, np.newaxis]
        left -= column[:, :, np.newaxis] * column[:, np.newaxis]
        paid = paid + prices[picks]
        chosen.append(picks)
    count, model = divmod(int(np.argmin(scores)), len(models))
    terms, slopes = np.array(chosen)[:count, model], np.zeros(len(prices))
    if count:
        square = products[model]
        slopes[terms] = np.linalg.lstsq(square[np.ix_(terms, terms)], square[terms, -1])[0]
    return float(scores[count][model]), slopes
