"""What regressors share: a log scale for skewed targets, a floor at zero, and intervals."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from swarmfit.checks import check_level, check_numbers, choose
from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.compiled.threads import one_blas_thread
from swarmfit.errors import InputError
from swarmfit.models.base import Learner
from swarmfit.models.docstrings import fill_docstring
from swarmfit.models.intervals import (
    RECORDS,
    CalibrationRows,
    Intervals,
    cross_validated,
    interval_table,
)
from swarmfit.models.outliers import ordinary_rows
from swarmfit.models.rows import is_learned_by_heart
from swarmfit.models.scaling import Scaling

TRANSFORMS = {name: name for name in ("auto", "log", "none")}
LEAST_ROWS = 20  # Fewer say little of a target's sign or of its skew.
STRAIGHT = 1e4  # A width of this many target ranges makes the logarithm practically linear.
REACH = 1.5  # The cap on predictions, in target ranges, so that the exponential cannot run away.
CEILINGS = np.linspace(1, 0.5, 11)  # The caps to try, as fractions of the highest.
LITTLE_NOISE = 0.01  # As a share of the variance.
MOST = 2 / 3  # The quantile of the absolute errors by which two models are compared.
NEARER, FAR_NEARER = 1.5, 3.0  # Ratios between two models' quantiles.


class LogRule(NamedTuple):
    """When a log scale is tried, and when it is taken."""

    least_skew: float
    most_error: float  # The product of the ratios of the RMSE and of the MAE.
    width: float  # In medians. Taking logs of the smallest values too harms the large ones' fit.
    keeps_top: bool  # Never cap below the largest target, which would make the top values equal.


CLEARLY_BETTER = LogRule(2.0, 0.8, 4.0, False)  # An exponential distribution has this skewness.
BETTER = LogRule(1.0, 0.99, 1.5, True)  # For a blend, whose validation can show a small gain.


@dataclass(frozen=True, eq=False)
class LogScale:
    """Each target is fitted as ``t = log((y - origin) / width)``.

    It is predicted as ``origin + gain * width * exp(min(t, ceiling))``. The mean of logarithms is
    less than the logarithm of the mean, and `gain` makes up for that.
    """

    origin: Vector
    width: Vector
    ceiling: Vector
    gain: Vector

    @classmethod
    def of(cls, y: Matrix, weights: Vector, logged: NDArray[np.bool_], rule: LogRule) -> Self:
        """Nearly straight among the usual values and a logarithm beyond, whatever the units."""
        is_mirrored = skewness(y, weights) < -rule.least_skew
        end = np.where(is_mirrored, y.max(axis=0), y.min(axis=0))
        span, typical = np.ptp(y, axis=0), np.ones(y.shape[1])
        for column in np.flatnonzero(span):
            gaps = abs(y[:, column] - end[column])
            middle = np.quantile(gaps, 0.5, weights=weights * (gaps > 0), method="inverted_cdf")
            typical[column] = rule.width * middle if logged[column] else STRAIGHT * span[column]
        width = np.where(is_mirrored, -typical, typical)
        return cls(end - width, width, np.log1p(REACH * span / typical), np.ones_like(width))

    def apply(self, y: Matrix) -> Matrix:
        return np.log((y - self.origin) / self.width)

    def undo(self, logs: Matrix) -> Matrix:
        return self.origin + self.gain * self.width * np.exp(np.minimum(logs, self.ceiling))

    def corrected(self, logs: Matrix, never_negative: NDArray[np.bool_]) -> Matrix:
        """``apply(undo(logs))`` with a floor at zero between them, but with no underflow."""
        logs = np.minimum(logs, self.ceiling) + np.log(self.gain)
        with np.errstate(divide="ignore", invalid="ignore"):
            zero = self.apply(np.zeros_like(self.origin))  # NaN if the scale never gets there.
        return np.where(never_negative & (self.width * (logs - zero) < 0), zero, logs)

    def invert(self, logs: Matrix) -> Matrix:
        """The exact inverse of `apply`, with no gain and no ceiling."""
        with np.errstate(over="ignore"):
            return self.origin + self.width * np.exp(logs)

    def matched(self, logs: Matrix, predicted: Matrix, weights: Vector) -> Self:
        """With the gain that gives the predictions the targets' mean."""
        found = weights @ np.exp(np.minimum(predicted, self.ceiling))
        return replace(self, gain=weights @ np.exp(logs) / found)


class HeldOut(NamedTuple):
    """Rows that a model was not trained on."""

    targets: Matrix
    predicted: Matrix
    weights: Vector


def skewness(y: Matrix, weights: Vector) -> Vector:
    return np.average(Scaling.standard(y, weights).apply(y) ** 3, axis=0, weights=weights)


def is_nearer(truth: Matrix, predicted: Matrix, other: Matrix, factor: float) -> bool:
    """Whether `predicted` is `factor` times closer than `other` on most rows.

    That is the sign of a nearly exact fit. Its mean error may still be the larger one, because
    held-out rows in a long tail lie beyond all the training rows.
    """
    ours, theirs = (np.quantile(abs(each - truth), MOST, axis=0) for each in (predicted, other))
    return bool(np.all(factor * ours < theirs))


def validated_log_scale(
    y: Matrix, weights: Vector, validate: Callable[[Matrix], HeldOut], rule: LogRule
) -> LogScale | None:
    """A log scale for skewed targets, or None unless it lowers the errors in their own units."""
    has_sizes = np.array([len(np.unique(column)) > 2 for column in y.T])
    is_skewed = has_sizes & (abs(skewness(y, weights)) > rule.least_skew)
    if not is_skewed.any():
        return None
    scale, units = LogScale.of(y, weights, is_skewed, rule), Scaling.standard(y, weights)
    truth, plain, shares = validate(y)

    def errors(predicted: Matrix, power: int = 2) -> Vector:
        return shares * (abs((predicted - truth) / units.spread) ** power).sum(axis=1)

    # If the fit is nearly exact, logs would trade accuracy in large values for digits in small.
    ordinary = ordinary_rows(errors(plain))
    mean = np.average(truth[ordinary], axis=0, weights=shares[ordinary])
    if errors(plain)[ordinary].sum() < LITTLE_NOISE * errors(mean)[ordinary].sum():
        return None
    logs = validate(scale.apply(y))
    # An exponential turns noise among the largest values into overshoots, which a ceiling stops.
    ceilings = np.outer(CEILINGS, scale.ceiling)
    if rule.keeps_top:
        ceilings = np.maximum(ceilings, logs.targets.max(axis=0))
    scales = [replace(scale, ceiling=ceiling).matched(*logs) for ceiling in ceilings]
    scale = min(scales, key=lambda each: errors(each.undo(logs.predicted)).sum())
    logged = scale.undo(logs.predicted)
    # Logs favour the many small values. If even those get worse, the plain fit is nearly exact.
    if is_nearer(truth, plain, logged, NEARER):
        return None
    # The squared error matters most, but a few rows decide it, so the absolute error counts too.
    ratios = [
        (errors(logged, power).sum() / errors(plain, power).sum()) ** (1 / power)
        for power in (1, 2)
    ]
    return scale if np.prod(ratios) < rule.most_error else None


class Regressor(RegressorMixin, Learner):  # type: ignore[misc]
    """A model of one or several numbers, whose outputs may be on a log scale.

    ``_outputs(X)`` has a column for each target, on the scale that it was fitted on.
    """

    _records = (*Learner._records, LogScale, *RECORDS)

    def _transform_targets(
        self,
        y: Matrix,
        weights: Vector,
        is_free: bool,
        validate: Callable[[Matrix], HeldOut] | None,
        rule: LogRule = CLEARLY_BETTER,
    ) -> Matrix:
        """The targets to fit. "auto" acts only if `is_free`: the user has not fixed the model.

        ``validate(targets)`` tries a model on `targets`; without it no log scale is tried.
        """
        self.__dict__.pop("_calibration", None)  # Or a copy would calibrate on an earlier fit.
        stated = "none" if self.target_transform is None else self.target_transform
        asked = choose("target_transform", stated, TRANSFORMS)
        is_open = asked == "auto" and is_free and len(y) >= LEAST_ROWS
        self.never_negative_ = (y.min(axis=0) >= 0) & (is_open or asked == "log")
        self.log_scale_ = None
        if asked == "log":
            self.log_scale_ = LogScale.of(y, weights, np.full(y.shape[1], True), rule)
        elif is_open and validate:
            self.log_scale_ = validated_log_scale(y, weights, validate, rule)
        return y if self.log_scale_ is None else self.log_scale_.apply(y)

    def _amounts(self, outputs: Matrix) -> Any:
        """In the targets' own units and shape."""
        if self.log_scale_ is not None:
            outputs = self.log_scale_.undo(outputs)
        outputs = self._floored(outputs)
        return outputs[:, 0] if self.flat_target_ else outputs

    def _floored(self, amounts: Matrix) -> Matrix:
        """In place."""
        return np.maximum(amounts, 0.0, out=amounts, where=self.never_negative_)

    @fill_docstring()
    def predict(self, X: Any) -> Any:
        """Predict the targets.

        $rows

        Returns
        -------
        ndarray
            A value for each row, or a column for each target if `y` was two-dimensional.
        """
        rows = self._read_inputs(X)  # First, so that an unfitted model says that it is.
        return self._amounts(self._outputs(rows))

    @fill_docstring()
    def predict_interval(self, X: Any, level: float = 90) -> Any:
        """Predict the targets, each with a prediction interval.

        The intervals are calibrated on held-out training rows. They are wider where the data are
        noisy or sparse.

        $rows
        level
            The percentage of new rows whose targets should lie within their intervals. It is
            between 1 and 100.

        Returns
        -------
        DataFrame
            The columns ``prediction``, ``lower`` and ``upper``, with the index of `X` if it has
            one. Several targets each get the three columns, named like ``lower_strength``, or like
            ``lower_0`` if the targets have no names.

        Examples
        --------
        >>> X = np.random.default_rng(0).normal(size=(100, 2))
        >>> model = sf.KELMRegressor(random_state=0).fit(X[:, :1], X.sum(axis=1))
        >>> list(model.predict_interval([[0.5]], level=80))
        ['prediction', 'lower', 'upper']
        """
        rows, level = self._read_inputs(X), check_level(level)
        if self.intervals_ is None:
            raise InputError(
                "This model has no intervals: it was saved by swarmfit 0.1, or none of its "
                "training rows could be held out. Fit it again, on at least two different rows."
            )
        self.intervals_.warn_if_unproven(level)
        outputs = self._outputs(rows)

        def predict(others: Matrix) -> Matrix:
            return self._final_outputs(self._outputs(others))

        with one_blas_thread():
            ends = self.intervals_.bounds(rows, self._final_outputs(outputs), predict, level)
        if self.log_scale_ is not None:
            ends = np.sort(self.log_scale_.invert(ends), axis=0)  # A mirrored scale swaps them.
        lower, upper = self._floored(ends)
        predicted = self._amounts(outputs).reshape(outputs.shape)
        lower, upper = np.minimum(lower, predicted), np.maximum(upper, predicted)  # For rounding.
        return interval_table(X, predicted, lower, upper, self.target_names_)

    def _final_outputs(self, outputs: Matrix) -> Matrix:
        """What `predict` makes of `outputs`, but on the scale that they were fitted on."""
        if self.log_scale_ is None:
            return self._floored(outputs.copy())
        return self.log_scale_.corrected(outputs, self.never_negative_)

    def _calibrate_later(self, rows: CalibrationRows) -> None:
        """Store the rows for `intervals_`. It is lazy, as models in a search never need it."""
        self.__dict__.pop("intervals_", None)
        self._calibration = rows, self.get_params(deep=False)

    @cached_property
    def intervals_(self) -> Intervals | None:
        """The calibration of the intervals. Its first use computes it and frees the stored rows."""
        check_is_fitted(self)
        if (waiting := vars(self).get("_calibration")) is None:
            return vars(self).get("intervals_")
        rows, parameters = waiting
        predicted = rows.predicted
        if predicted is None or is_learned_by_heart(rows.X, rows.targets):
            plain = parameters | {"target_transform": None, "drop_outliers": False}
            predicted = cross_validated(type(self)(**plain), rows)
        with one_blas_thread():
            # Set before the rows go, as another thread may ask meanwhile.
            self.intervals_ = Intervals.learn(rows, self._final_outputs(predicted))
        self.__dict__.pop("_calibration", None)
        return self.intervals_

    def __getstate__(self) -> Any:
        if "_calibration" in vars(self):
            _ = self.intervals_  # So that a pickle has the summary, and not the rows.
        return super().__getstate__()

    def get_state(self) -> dict[str, Any]:
        _ = self.intervals_
        return super().get_state()

    def _migrate(self) -> None:
        super()._migrate()
        self.__dict__.setdefault("log_scale_", None)
        self.__dict__.setdefault("intervals_", None)
        self.__dict__.setdefault(
            "never_negative_", np.zeros(len(self.target_scaling_.centre), bool)
        )

    def _check_learned(self) -> None:
        super()._check_learned()
        shape = self.target_scaling_.centre.shape
        if self.never_negative_.shape != shape or self.never_negative_.dtype != bool:
            raise InputError("never_negative_ must hold True or False for each target")
        if self.log_scale_ is not None:
            for part in ("origin", "width", "ceiling", "gain"):
                check_numbers("log_scale_", getattr(self.log_scale_, part), shape)
        if self.intervals_ is not None:
            self.intervals_.check("intervals_", self.n_features_in_, *shape)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def without_intervals(model: Any) -> Any:
    """Turn off the intervals of a model inside another, so that saving does not calibrate them."""
    if isinstance(model, Regressor):
        model.intervals_ = None
        model.__dict__.pop("_calibration", None)
    return model
