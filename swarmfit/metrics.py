"""Scores of predictions. An undefined metric is None, where scikit-learn would give a number."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import sklearn  # It loads its metrics on first use, and predicting needs none.
from numpy.typing import ArrayLike, NDArray

from swarmfit.compiled.arrays import Indices, Matrix, Vector
from swarmfit.errors import InputError

Metrics = dict[str, float | None]
"""Scores under the keys of `METRIC_TITLES`, in the order in which to show them."""

METRIC_TITLES = {
    "rmse": "RMSE",
    "mae": "MAE",
    "mse": "MSE",
    "mape": "MAPE %",
    "mbe": "MBE",
    "r": "R",
    "r2": "R²",
    "rpd": "RPD",
    "sae": "Summed absolute error",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "auc": "AUC",
    "average_precision": "Average precision",
    "mcc": "MCC",
    "log_loss": "Log loss",
    "brier": "Brier score",
}
LEAST_CHANCE = 1e-15
ROUNDING = 1e-12  # An error this small, relative to the values, is rounding.
LEAST_BIAS = 1e-7  # In the targets' standard deviations. Boosting sums its errors in float32.
MOST_BINS, BIN_ROWS = 10, 15


def matthews_correlation(counts: Any) -> Any:
    """From a confusion matrix in the first two axes. A constant prediction scores 0."""
    counts = np.asarray(counts, float)
    total, actual, predicted = counts.sum(axis=(0, 1)), counts.sum(axis=1), counts.sum(axis=0)
    variances = (np.maximum(total**2 - (it**2).sum(axis=0), 0) for it in (actual, predicted))
    spread = np.sqrt(math.prod(variances))
    covariance = np.trace(counts) * total - (actual * predicted).sum(axis=0)
    return covariance / np.where(spread > 0, spread, np.inf)


COUNT_SCORES: dict[str, Callable[[Any, Any, Any, Any], Any]] = {
    "f1": lambda tp, fp, fn, tn: 2 * tp / (2 * tp + fp + fn),
    "balanced_accuracy": lambda tp, fp, fn, tn: (tp / (tp + fn) + tn / (tn + fp)) / 2,
    "mcc": lambda tp, fp, fn, tn: matthews_correlation([[tp, fn], [fp, tn]]),
    "accuracy": lambda tp, fp, fn, tn: (tp + tn) / (tp + fp + fn + tn),
}
"""Scores of two classes, from counts of true and false positives and negatives."""


@dataclass(frozen=True)
class Spread:
    """A metric's mean and sample standard deviation over folds or runs."""

    mean: float | None
    deviation: float | None


@dataclass(frozen=True, eq=False)
class Roc:
    """One class against the others."""

    false_positive_rate: Vector
    true_positive_rate: Vector
    auc: float


@dataclass(frozen=True, eq=False)
class PrecisionRecall:
    """One class against the others. `share` is its frequency, and so a random guess's precision."""

    recall: Vector
    precision: Vector
    average_precision: float
    share: float


def metric_in_words(metric: str) -> str:
    title = METRIC_TITLES[metric]
    return title if title.isupper() else title.lower()


def percentage_error(errors: Any, actual: Any) -> float | None:
    """The MAPE, in percent."""
    return float(100 * np.mean(np.abs(errors / actual))) if actual.all() else None


def regression_metrics(actual: ArrayLike, predicted: ArrayLike) -> Metrics:
    """MBE is the mean of predicted minus actual. RPD is the sample deviation over the RMSE."""
    actual, predicted = np.asarray(actual, dtype=float), np.asarray(predicted, dtype=float)
    if not np.isfinite(predicted).all():
        raise InputError("The model predicts values that are not finite. Check for huge inputs.")
    # Not by the variance, which rounding can leave just above zero for a constant column.
    varies, noise = bool(np.ptp(actual)), ROUNDING * np.abs(actual).mean()
    if np.abs(predicted - actual).max() < noise:
        predicted = actual
    errors = predicted - actual
    with np.errstate(all="ignore"):
        rmse = np.float64(sklearn.metrics.root_mean_squared_error(actual, predicted))
        r2 = sklearn.metrics.r2_score(actual, predicted, force_finite=False) if varies else np.nan
        return _defined(
            {
                "rmse": rmse,
                "mae": sklearn.metrics.mean_absolute_error(actual, predicted),
                "mse": rmse**2,
                "mape": percentage_error(errors, actual),
                "mbe": without_rounding(errors.mean(), max(noise, LEAST_BIAS * actual.std())),
                "r": np.corrcoef(actual, predicted)[0, 1] if varies and np.ptp(predicted) else None,
                "r2": without_rounding(r2, ROUNDING) if varies else None,
                "rpd": actual.std(ddof=1) / rmse if varies else None,
                "sae": np.abs(errors).sum(),
            }
        )


def without_rounding(values: Any, noise: float) -> Any:
    """Zero in place of a figure such as -1.4e-16."""
    return np.where(np.abs(values) < noise, 0.0, values)


def over_targets(scores: Sequence[Metrics]) -> Metrics:
    """Each metric's mean over the targets, except that the summed error is added up."""
    means = mean_metrics(scores)
    return means | {"sae": means["sae"] and len(scores) * means["sae"]}


def mean_metrics(scores: Sequence[Metrics]) -> Metrics:
    return {name: spread.mean for name, spread in spread_of(scores).items()}


def spread_of(scores: Sequence[Metrics]) -> dict[str, Spread]:
    """A metric that is undefined in any case has no mean, as skipping that case would bias it."""
    table = pd.DataFrame(scores, dtype=float)
    # Subtract the first score, so that equal scores give exactly 0 and not a rounding error.
    deviations = _defined((table - table.iloc[0]).std(skipna=False))
    means = _defined(table.mean(skipna=False))
    return {name: Spread(means[name], deviations[name]) for name in table}


def roc_curves(actual: Indices, probabilities: pd.DataFrame | None) -> dict[str, Roc]:
    """Here and below, `actual` holds each row's class as an index into the classes."""
    curves = {}
    for label, is_member, chances in _against_the_rest(actual, probabilities):
        false_rate, true_rate, _ = sklearn.metrics.roc_curve(is_member, chances)
        curves[label] = Roc(
            false_rate, true_rate, float(sklearn.metrics.auc(false_rate, true_rate))
        )
    return curves


def precision_recall_curves(
    actual: Indices, probabilities: pd.DataFrame | None
) -> dict[str, PrecisionRecall]:
    curves = {}
    for label, is_member, chances in _against_the_rest(actual, probabilities):
        precision, recall, _ = sklearn.metrics.precision_recall_curve(is_member, chances)
        average = float(-np.diff(recall) @ precision[:-1])
        curves[label] = PrecisionRecall(recall, precision, average, float(is_member.mean()))
    return curves


def calibration_curves(
    actual: Indices, probabilities: pd.DataFrame | None
) -> dict[str, pd.DataFrame]:
    """By bin: the mean ``predicted`` probability, the ``observed`` share, and the ``rows``."""
    curves = {}
    for label, is_member, chances in _against_the_rest(actual, probabilities):
        bins = np.clip(len(chances) // BIN_ROWS, 2, MOST_BINS)
        edges = np.quantile(chances, np.arange(1, bins) / bins)
        _, places, rows = np.unique(
            np.searchsorted(edges, chances), return_inverse=True, return_counts=True
        )
        predicted, observed = (np.bincount(places, each) / rows for each in (chances, is_member))
        curves[label] = pd.DataFrame({"predicted": predicted, "observed": observed, "rows": rows})
    return curves


def _against_the_rest(
    actual: Indices, probabilities: pd.DataFrame | None
) -> Iterator[tuple[str, NDArray[np.bool_], Vector]]:
    """Each class that some rows have and others lack, with those rows and its probabilities."""
    for place, (label, chances) in enumerate(
        () if probabilities is None else probabilities.items()
    ):
        if (is_member := actual == place).any() and not is_member.all():
            yield str(label), is_member, chances.to_numpy()


def probability_metrics(actual: Indices, chances: Matrix | None) -> Metrics:
    """With two classes, the Brier score is that of one class. With more, it is summed over them."""
    if chances is None:
        return {"log_loss": None, "brier": None}
    truths = actual[:, np.newaxis] == np.arange(chances.shape[1])
    brier = np.square(chances - truths).sum(axis=1).mean() / (2 if chances.shape[1] == 2 else 1)
    log_loss = -np.log(np.maximum(chances[truths], LEAST_CHANCE)).mean()
    scores = {"log_loss": log_loss, "brier": brier}
    return _defined({name: without_rounding(it, ROUNDING) for name, it in scores.items()})


def metrics_by_class(
    actual: Indices,
    predicted: Indices,
    classes: Sequence[Any],
    curves: Mapping[str, Roc],
    precisions: Mapping[str, PrecisionRecall],
) -> dict[str, Metrics]:
    *scores, _ = sklearn.metrics.precision_recall_fscore_support(
        actual, predicted, labels=range(len(classes)), average=None, zero_division=np.nan
    )
    return {
        label: _defined(dict(zip(("precision", "recall", "f1"), values, strict=True)))
        | {"auc": curves[label].auc if label in curves else None}
        | {"average_precision": precisions[label].average_precision if label in curves else None}
        for label, *values in zip(map(str, classes), *scores, strict=True)
    }


def class_metrics(
    actual: Indices, predicted: Indices, by_class: dict[str, Metrics], positive: Any
) -> Metrics:
    """The precision, recall, F1 and AUC of the positive class or, without one, their means."""
    scores = list(by_class.values())
    present = mean_metrics([scores[place] for place in pd.unique(actual)])
    overall = {
        "accuracy": float(sklearn.metrics.accuracy_score(actual, predicted)),
        "balanced_accuracy": present["recall"],
    }
    return overall | (present if positive is None else by_class[str(positive)])


def _defined(values: Mapping[str, Any]) -> Metrics:
    return {
        name: float(value) if value is not None and np.isfinite(value) else None
        for name, value in values.items()
    }
