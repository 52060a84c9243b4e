"""Prediction intervals for any regressor, from its predictions of held-out rows.

This is normalised conformal prediction (Lei et al. 2018) on cross-validated errors: a width model
says how large a row's error should be, and a quantile of ``error / width`` sets the level. The
width model is cross-fitted, so no row is scored by a width that was fitted to its own error.

Held-out rows cannot test inputs outside the training range. The widening there is a rule of thumb.
"""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit
from sklearn.base import clone

from swarmfit.checks import check_numbers, positive, real
from swarmfit.compiled.arrays import Floats, Indices, Matrix, Vector
from swarmfit.errors import InputError
from swarmfit.models.rows import design_effect, inner_groups
from swarmfit.models.scaling import Scaling
from swarmfit.networks.training.samples import distinct_rows

FOLDS = 5
ENOUGH_HELD_OUT = 1000  # Rows. Folds beyond these are not refitted.
MOST_REFITTED_ROWS = 20_000
MOST_ROWS = 4000  # More would hardly move a quantile.
MOST_SCORES = 500
BATCH_ROWS = 4096

MOST_UNITS, ROWS_PER_UNIT = 64, 3
USUAL = 0.99  # The quantile beyond which a row is unlike the training rows.
TREND_SHARE = 0.6  # A 90% interval then reaches back to the prediction at the table's edge.
FARTHEST = 1e6  # In standard deviations, so that no square overflows.

MOST_OWN_TERMS = 100  # Of more inputs, the width model sees only random combinations.
LEAST_WAVE_ROWS = 150  # With fewer, terms for interactions fit only noise.
KNOTS, BENDS = 17, np.array([-0.6, -0.2, 0.2, 0.6])
PENALTIES = np.array([1e4, 1000, 300, 100, 30, 10])
# The logarithm of an error near zero is mere noise, so a share of the mean error is added first.
# That flattens the widths, and a power restores them.
SOFTENING, POWER = 0.2, 1.2
# The two sides are drawn towards equal lengths, by a prior that is worth this many rows.
EVEN_ROWS, MOST_TILT = 100, 0.8


class IntervalWarning(UserWarning):
    """The held-out rows are too few to calibrate the level that was asked for."""


class CalibrationRows(NamedTuple):
    """Training rows, each with its prediction by a model that was trained without it.

    Attributes
    ----------
    X
        The inputs, in their own units.
    targets, predicted
        A column for each target, on the scale of the regressor's ``_outputs``: logarithms, if it
        has a `log_scale_`. `predicted` is None if the fit held no rows out.
    weights
        Positive, on any scale.
    groups
        None, or a number for each row, shared by rows that were held out together.
    """

    X: Matrix
    targets: Matrix
    predicted: Matrix | None
    weights: Vector
    groups: Indices | None

    def take(self, rows: Any) -> Self:
        parts: list[Any] = [None if part is None else part[rows] for part in self]
        return type(self)(*parts)

    def units(self) -> Indices:
        """A random number for each row. The rows of a group share one, and so do duplicates."""
        units = inner_groups(self.X, self.targets, self.groups)
        units = np.arange(len(self.X)) if units is None else units
        return np.random.default_rng(0).permutation(units.max() + 1)[units]


def cross_validated(model: Any, rows: CalibrationRows) -> Matrix:
    """Predictions by clones of `model` that were fitted to the other rows. Some may be NaN."""
    folds, predicted = rows.units() % FOLDS, np.full(rows.targets.shape, np.nan)
    for fold in range(folds.max() + 1):
        is_held = folds == fold
        if is_held.all() or np.count_nonzero(folds < fold) >= ENOUGH_HELD_OUT:
            break
        X, y, _, weights, groups = rows.take(~is_held)
        keywords = {"sample_weight": weights} if np.any(weights != 1) else {}
        # A fold may diverge where the whole table did not, and that must not stop a save.
        with suppress(InputError):
            twin = clone(model).set_params(random_state=fold).fit(X, y, groups=groups, **keywords)
            predicted[is_held] = twin.predict(rows.X[is_held])
    return predicted


def quantiles(values: Vector, shares: Any, weights: Vector) -> Vector:
    return np.quantile(values, shares, weights=weights, method="inverted_cdf")


def relu_units(X: Matrix, layer: Matrix) -> Matrix:
    return np.column_stack([np.maximum(X @ layer[:-1] + layer[-1], 0), np.ones(len(X))])


def inverse_root(units: Matrix, weights: Vector) -> Matrix:
    """R such that a row's leverage in a ridge regression on `units` is ``|row @ R|²``."""
    return np.linalg.cholesky(np.linalg.inv((units.T * weights) @ units + np.eye(units.shape[1])))


def leverages(units: Matrix, root: Matrix) -> Vector:
    return np.square(units @ root).sum(axis=1)


def excess(X: Matrix, ends: Matrix) -> Vector:
    """How far each scaled row is outside the inputs' ranges: the root mean square, after asinh."""
    return np.sqrt(np.square(np.arcsinh(X - X.clip(*ends))).mean(axis=1))


def ends_of(X: Matrix) -> Matrix:
    return np.array([X.min(axis=0), X.max(axis=0)])


@dataclass(frozen=True, eq=False)
class Support:
    """Where the training inputs are, without the rows themselves.

    A point's leverage in a regression on random ReLU units is high where the rows are thin.

    Attributes
    ----------
    ends
        The lowest and the highest of each scaled input.
    layer, root
        The units' weights, with the biases as the last row, and their `inverse_root`.
    usual_leverage, usual_excess
        The values that nearly all held-out rows stay below. The calibration covers up to these.
    """

    scaling: Scaling
    ends: Matrix
    layer: Matrix
    root: Matrix
    usual_leverage: float
    usual_excess: float

    @classmethod
    def learn(cls, X: Matrix, weights: Vector, folds: Indices) -> tuple[Self, Vector]:
        """The support, and each row's leverage when its fold is held out."""
        scaling = Scaling.standard(X)
        X, count = scaling.apply(X), min(MOST_UNITS, max(2, len(X) // ROWS_PER_UNIT))
        layer = np.random.default_rng(0).normal(size=(X.shape[1] + 1, count))
        layer[:-1] /= np.sqrt(np.count_nonzero(scaling.stretch) or 1)
        units, (leverage, outside) = relu_units(X, layer), np.empty((2, len(X)))
        for held in (folds == fold for fold in np.unique(folds)):
            rest = weights * ~held
            leverage[held] = leverages(units[held], inverse_root(units, rest / rest.mean()))
            outside[held] = excess(X[held], ends_of(X[~held]))
        usual = (float(quantiles(each, USUAL, weights)) for each in (leverage, outside))
        support = cls(scaling, ends_of(X), layer, inverse_root(units, weights), *usual)
        return support, leverage.clip(max=support.usual_leverage)

    def place(self, X: Matrix) -> tuple[Matrix, Vector, Vector]:
        """Scaled inputs and their leverage, clipped to the usual range, and the distance beyond it.

        The distance is about how many standard deviations the target may have moved meanwhile.
        """
        with np.errstate(over="ignore"):
            X = self.scaling.apply(X).clip(-FARTHEST, FARTHEST)
        leverage = leverages(relu_units(X, self.layer), self.root)
        outside = excess(X, self.ends) - self.usual_excess
        # Each input may be within its range, and their combination still be new.
        apart = np.log(leverage / self.usual_leverage) / 2
        return (
            X.clip(*self.ends),
            leverage.clip(max=self.usual_leverage),
            np.maximum(outside, apart).clip(0),
        )

    def terms(self, within: Matrix, leverage: Vector) -> Matrix:
        """What the size of an error may depend on, beside the prediction."""
        tamed, units = 2 * np.tanh(within / 2), self.layer.shape[1]
        terms = [np.log(leverage)]
        if (inputs := tamed.shape[1]) <= MOST_OWN_TERMS:
            terms += [tamed / np.sqrt(inputs), tamed**2 / np.sqrt(4 * inputs)]
        if units * ROWS_PER_UNIT >= LEAST_WAVE_ROWS:
            phases = 1.5 * tamed @ self.layer[:-1] + np.pi * self.layer[-1]
            terms.append(np.cos(phases) * 2 / np.sqrt(units))
        return np.column_stack(terms)

    def check(self, name: str, inputs: int) -> None:
        self.scaling.check(name, inputs)
        units = len(self.root) - 1
        check_numbers(name, self.ends, (2, inputs))
        check_numbers(name, self.layer, (inputs + 1, units))
        check_numbers(name, self.root, (units + 1, units + 1))
        positive(name, self.usual_leverage)
        real(name, self.usual_excess, least=0)


def ridge(terms: Matrix, values: Vector, weights: Vector) -> Vector:
    """The coefficients and then the intercept, at the penalty that GCV prefers.

    The `weights` add up to the number of independent rows.
    """
    rows = weights.sum()
    means, mean = weights @ terms / rows, weights @ values / rows
    roots = np.sqrt(weights)
    terms, values = (terms - means) * roots[:, np.newaxis], (values - mean) * roots
    variances, axes = np.linalg.eigh(terms.T @ terms)
    penalised = variances[:, np.newaxis] + PENALTIES
    tries = axes @ ((values @ terms @ axes)[:, np.newaxis] / penalised)
    errors = np.square(terms @ tries - values[:, np.newaxis]).sum(axis=0)
    spare = np.maximum(rows - 1 - variances @ (1 / penalised), 1e-6)
    best = tries[:, np.argmin(errors / spare**2)]
    return np.append(best, mean - means @ best)


@dataclass(frozen=True, eq=False)
class Width:
    """A log-linear model of the size of errors.

    Attributes
    ----------
    limits
        The range of its logarithm over the training rows, which it does not leave.
    tilt
        The side above the prediction is ``1 + tilt`` sizes long, and the side below ``1 - tilt``.
    """

    coefficients: Vector
    limits: Vector
    tilt: float

    @classmethod
    def learn(cls, terms: Matrix, errors: Vector, weights: Vector) -> Self:
        usual = np.average(abs(errors), weights=weights) or 1.0
        coefficients = POWER * ridge(terms, np.log(abs(errors) / usual + SOFTENING), weights)
        logs = terms @ coefficients[:-1] + coefficients[-1]
        low, high = quantiles(errors / np.exp(logs), [0.05, 0.95], weights)
        tilt = np.clip((high + low) / (abs(high) + abs(low) or 1), -MOST_TILT, MOST_TILT)
        trust = weights.sum() / (weights.sum() + EVEN_ROWS)
        return cls(coefficients, np.array([logs.min(), logs.max()]), float(trust * tilt))

    def sides(self, terms: Matrix) -> Matrix:
        """A row for the side below the prediction, and one for the side above."""
        logs = (terms @ self.coefficients[:-1] + self.coefficients[-1]).clip(*self.limits)
        return np.outer([1 - self.tilt, 1 + self.tilt], np.exp(logs))


def prediction_terms(predicted: Vector, knots: Vector, spread: float) -> Matrix:
    """A broken line in the prediction's rank, and its size."""
    rank = np.interp(predicted, knots, np.linspace(-1, 1, KNOTS))
    size = np.arcsinh((predicted.clip(knots[0], knots[-1]) - knots[KNOTS // 2]) / (spread or 1))
    return np.column_stack([2 * rank, size, abs(rank[:, np.newaxis] - BENDS)])


def observation_count(errors: Vector, weights: Vector, units: Indices) -> float:
    """Kish's effective sample size, reduced where the rows of a group have similar errors."""
    column, rows = errors[:, np.newaxis], weights.sum() ** 2 / (weights @ weights)
    return max(float(rows) / design_effect(column, column, units), 1.0)


@dataclass(frozen=True, eq=False)
class TargetErrors:
    """What is known of one target's errors.

    Attributes
    ----------
    knots, spread
        Quantiles of the predictions, and the target's standard deviation.
    scores, shares
        Quantiles of the held-out errors over their widths, and the share of rows below each.
    observations
        How many independent rows the scores are worth.
    """

    knots: Vector
    spread: float
    width: Width
    scores: Vector
    shares: Vector
    observations: float

    @classmethod
    def learn(
        cls,
        target: Vector,
        predicted: Vector,
        terms: Matrix,
        leverage: Vector,
        weights: Vector,
        units: Indices,
    ) -> Self:
        knots = np.quantile(predicted, np.linspace(0, 1, KNOTS))
        spread = float(Scaling.standard(target[:, np.newaxis], weights).stretch[0])
        terms = np.hstack([terms, prediction_terms(predicted, knots, spread)])
        errors = (target - predicted) / np.sqrt(1 + leverage)  # As for a linear model's new rows.
        count, folds = observation_count(errors, weights, units), units % FOLDS
        weights, scores = weights * (count / weights.sum()), np.empty(len(errors))
        for held in (folds == fold for fold in np.unique(folds)):
            width = Width.learn(terms[~held], errors[~held], weights[~held])
            below, above = width.sides(terms[held])
            scores[held] = np.maximum(-errors[held] / below, errors[held] / above)
        order = np.argsort(scores)
        shares = (np.cumsum(weights[order]) - weights[order] / 2) / count
        # Closer together towards the end, where the usual levels are.
        places = np.sqrt(np.linspace(0, 1, MOST_SCORES)) * (len(order) - 1)
        kept = np.unique(places.round().astype(int))
        width = Width.learn(terms, errors, weights)
        return cls(knots, spread, width, scores[order][kept], shares[kept], count)

    @property
    def highest_share(self) -> float:
        """The chance that a new row's score is below the highest one seen."""
        return self.observations / (self.observations + 1)

    def score_at(self, share: float) -> float:
        """The conformal quantile. Beyond the highest score, Student's t supplies the tail."""
        if share <= self.highest_share:
            return float(np.interp(share / self.highest_share, self.shares, self.scores))
        wanted, seen = stdtrit(self.observations, (1 + np.array([share, self.highest_share])) / 2)
        return float(self.scores[-1] * wanted / seen)

    def sides(self, predicted: Vector, terms: Matrix, share: float) -> Matrix:
        terms = np.hstack([terms, prediction_terms(predicted, self.knots, self.spread)])
        return self.score_at(share) * self.width.sides(terms)

    def check(self, name: str, terms: int) -> None:
        check_numbers(name, self.knots, (KNOTS,))
        own = prediction_terms(self.knots, self.knots, real(name, self.spread, least=0)).shape[1]
        check_numbers(name, self.width.coefficients, (terms + own + 1,))
        check_numbers(name, self.width.limits, (2,))
        real(name, self.width.tilt, -MOST_TILT, MOST_TILT)
        for part in (self.scores, self.shares):
            check_numbers(name, part, (max(len(self.scores), 1),))
        real(name, self.observations, least=1)


@dataclass(frozen=True, eq=False)
class Intervals:
    """All that a regressor keeps for its intervals: no rows, but quantiles and coefficients."""

    support: Support
    targets: list[TargetErrors]

    @classmethod
    def learn(cls, rows: CalibrationRows, predicted: Matrix) -> Self | None:
        """None if fewer than two different rows have a prediction."""
        usable = np.flatnonzero(np.isfinite(predicted).all(axis=1))
        usable = np.random.default_rng(0).permutation(usable)[:MOST_ROWS]
        rows, predicted = rows.take(usable), predicted[usable]
        if len(distinct_rows(rows.X, rows.targets)[0]) < 2:
            return None
        units, weights = rows.units(), rows.weights / rows.weights.mean()
        support, leverage = Support.learn(rows.X, weights, units % FOLDS)
        terms = support.terms(support.scaling.apply(rows.X), leverage)
        columns = zip(rows.targets.T, predicted.T, strict=True)
        targets = [TargetErrors.learn(*pair, terms, leverage, weights, units) for pair in columns]
        return cls(support, targets)

    def bounds(
        self, X: Matrix, predicted: Matrix, predict: Callable[[Matrix], Matrix], level: float
    ) -> NDArray[np.float64]:
        """The lower and the upper ends, on the scale of `predicted`, which is ``predict(X)``."""
        batches = (slice(row, row + BATCH_ROWS) for row in range(0, len(X), BATCH_ROWS))
        margins = [
            self._margins(X[rows], predicted[rows], predict, level / 100) for rows in batches
        ]
        below, above = np.concatenate(margins, axis=1)
        return np.array([predicted - below, predicted + above])

    def _margins(
        self, X: Matrix, predicted: Matrix, predict: Callable[[Matrix], Matrix], share: float
    ) -> Floats:
        within, leverage, distance = self.support.place(X)
        terms = self.support.terms(within, leverage)
        pairs = zip(self.targets, predicted.T, strict=True)
        noise = np.stack([target.sides(column, terms, share) for target, column in pairs], axis=2)
        noise *= np.sqrt(1 + leverage)[:, np.newaxis]
        drift = np.outer(distance, [target.spread for target in self.targets])
        if (is_far := distance > 0).any():
            # A trend that the model extrapolates may in truth end at the last training rows.
            trend = predicted[is_far] - predict(self.support.scaling.undo(within[is_far]))
            drift[is_far] = np.hypot(drift[is_far], TREND_SHARE * trend)
        return np.hypot(noise, ndtri((1 + share) / 2) * drift)

    def warn_if_unproven(self, level: float) -> None:
        least = min(self.targets, key=lambda target: target.observations)
        if level > 100 * least.highest_share + 1e-9:
            warnings.warn(
                f"The model's held-out rows count as {least.observations:,.0f} observations, "
                "enough to calibrate intervals up to "
                f"{np.floor(1000 * least.highest_share) / 10:g}%. "
                f"The {level:g}% intervals assume that the errors have a normal tail.",
                IntervalWarning,
                stacklevel=3,
            )

    def check(self, name: str, inputs: int, outputs: int) -> None:
        self.support.check(name, inputs)
        if len(self.targets) != outputs:
            raise InputError(f"{name} must describe {outputs} targets")
        terms = self.support.terms(self.support.ends, np.ones(2)).shape[1]
        for target in self.targets:
            target.check(name, terms)


RECORDS = Intervals, Support, TargetErrors, Width


def interval_table(
    X: Any, predicted: Matrix, lower: Matrix, upper: Matrix, names: list[str] | None
) -> Any:
    """A DataFrame with the index of `X`. Several targets' columns end in their names."""
    import pandas as pd

    count = predicted.shape[1]
    suffixes = [""] if count == 1 else [f"_{name}" for name in names or range(count)]
    return pd.DataFrame(
        np.stack([predicted, lower, upper], axis=2).reshape(len(predicted), -1),
        index=X.index if isinstance(X, pd.DataFrame) else None,
        columns=[part + suffix for suffix in suffixes for part in ("prediction", "lower", "upper")],
    )
