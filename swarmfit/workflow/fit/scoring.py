"""Fitting on each split, scoring the predictions, and measuring the inputs' importance."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.stats import binom
from sklearn.base import is_classifier
from sklearn.inspection import permutation_importance
from sklearn.metrics import confusion_matrix

from swarmfit import metrics
from swarmfit.compiled.arrays import Matrix
from swarmfit.metrics import LEAST_CHANCE, Metrics, PrecisionRecall, Roc
from swarmfit.workflow.fit.samples import Rows, Samples
from swarmfit.workflow.fit.split import Split
from swarmfit.workflow.table_model import TableModel, interval_columns

REPEATS = 5
MOST_ROWS = 1000


@dataclass(frozen=True)
class Answers:
    """What a model says of some rows, beside the truth."""

    actual: pd.DataFrame
    predicted: pd.DataFrame
    probabilities: pd.DataFrame | None
    seconds: float

    @classmethod
    def of(cls, model: TableModel, rows: Rows) -> Self:
        start = perf_counter()
        values = model.predict(rows.inputs)
        seconds = perf_counter() - start
        index, chances = rows.targets.index, None
        if hasattr(model, "predict_proba"):
            chances = pd.DataFrame(model.predict_proba(rows.inputs), index, model.classes_)
        return cls(
            rows.targets, pd.DataFrame(values, index, rows.targets.columns), chances, seconds
        )

    def at(self, rows: pd.Index) -> Self:
        chances = None if self.probabilities is None else self.probabilities.loc[rows]
        return type(self)(self.actual.loc[rows], self.predicted.loc[rows], chances, self.seconds)

    @classmethod
    def pooled(cls, several: Sequence[Self], order: pd.Index) -> Self:
        """Answers for different rows as one, in the order that those have in `order`."""

        def joined(frames: list[Any]) -> pd.DataFrame:
            # A fold that trained without some class gives it a probability of 0.
            whole = pd.concat(frames).fillna(0)
            return whole.loc[order[order.isin(whole.index)]]

        chances = [each.probabilities for each in several]
        return cls(
            joined([each.actual for each in several]),
            joined([each.predicted for each in several]),
            None if chances[0] is None else joined(chances),
            sum(each.seconds for each in several),
        )


@dataclass(frozen=True)
class SplitFit:
    """One fitted model, and its answers for the test rows of its split."""

    split: Split
    model: TableModel
    train_seconds: float
    answers: Answers


def run_trial(estimator: Any, samples: Samples, split: Split, **deciding: Any) -> SplitFit:
    """The test rows are only ever predicted. `deciding` is how a `TableModel` picks a class."""
    targets, groups = split.train.targets, samples.groups
    start = perf_counter()
    model = TableModel(estimator, tuple(samples.categories), **deciding)
    model.fit(
        split.train.inputs,
        targets.iloc[:, 0] if targets.shape[1] == 1 else targets,
        # The models keep equal rows together by themselves.
        groups=groups.numbers[targets.index].to_numpy() if groups and groups.subject else None,
    )
    model.expect(split.test.inputs)  # A rare category may fall only among the test rows.
    return SplitFit(split, model, perf_counter() - start, Answers.of(model, split.test))


def held_out_answers(trials: Sequence[SplitFit], samples: Samples) -> Answers:
    if len(trials) == 1:
        return trials[0].answers
    return Answers.pooled([trial.answers for trial in trials], samples.rows.targets.index)


@dataclass(frozen=True, eq=False)
class Part:
    """The training rows or the test rows, in the table's order, or in time order if it has one.

    Attributes
    ----------
    actual, predicted, baseline_predicted, boosting_predicted
        A column for each target.
    metrics, baseline_metrics, boosting_metrics, naive_metrics
        Of the model, of the linear baseline, of gradient boosting, and of always answering the
        training rows' mean or commonest class. With several targets, their means; the summed error
        is their sum.
    by_target
        Regression: the model's metrics for each target.
    errors, percent_errors
        Regression: predicted minus actual, and that in percent of actual, NaN where it is zero.
    probabilities
        Classes: a column for each, unless the model gives none.
    confusion
        Classes: counts, with a row for each actual class and a column for each predicted one.
    by_class
        Classes: each one's precision, recall, F1, AUC and average precision, by its label as text.
    roc, precision_recall, calibration
        Classes: by label as text. Of two classes only the positive one has a curve, and a class
        that these rows lack has none.
    """

    actual: pd.DataFrame
    predicted: pd.DataFrame
    baseline_predicted: pd.DataFrame
    boosting_predicted: pd.DataFrame
    metrics: Metrics
    baseline_metrics: Metrics
    boosting_metrics: Metrics
    naive_metrics: Metrics
    by_target: dict[str, Metrics] = field(default_factory=dict)
    errors: pd.DataFrame | None = None
    percent_errors: pd.DataFrame | None = None
    probabilities: pd.DataFrame | None = None
    confusion: pd.DataFrame | None = None
    by_class: dict[str, Metrics] = field(default_factory=dict)
    roc: dict[str, Roc] = field(default_factory=dict)
    precision_recall: dict[str, PrecisionRecall] = field(default_factory=dict)
    calibration: dict[str, pd.DataFrame] = field(default_factory=dict)


@dataclass(frozen=True)
class Classes:
    """The labels in order, and of two the one to detect. Regression has none."""

    labels: list[Any]
    positive: Any = None


def classes_of(samples: Samples) -> Classes:
    """With any that only the test rows have."""
    if samples.task == "regression":
        return Classes([])
    given = [samples.rows] if samples.own_test is None else [samples.rows, samples.own_test]
    labels = sorted({label for rows in given for label in rows.targets.iloc[:, 0].tolist()})
    return Classes(labels, samples.positive)


def score(answers: Answers, classes: Classes) -> Metrics:
    return _findings(answers, classes.labels, classes.positive)["metrics"]


def make_part(answers: Sequence[Answers], classes: Classes) -> Part:
    own, linear, boosting, naive = answers
    return Part(
        actual=own.actual,
        predicted=own.predicted,
        baseline_predicted=linear.predicted,
        baseline_metrics=score(linear, classes),
        boosting_predicted=boosting.predicted,
        boosting_metrics=score(boosting, classes),
        naive_metrics=score(naive, classes),
        **_findings(own, classes.labels, classes.positive),
    )


def _findings(answers: Answers, classes: list[Any], positive: Any) -> dict[str, Any]:
    """The fields of `Part` that depend on the task."""
    if not classes:
        actual, predicted = answers.actual, answers.predicted
        by_target = {
            name: metrics.regression_metrics(actual[name], predicted[name]) for name in actual
        }
        errors = predicted - actual
        return {
            "metrics": metrics.over_targets(list(by_target.values())),
            "by_target": by_target,
            "errors": errors,
            "percent_errors": 100 * errors / actual.where(actual != 0),
        }
    chances = answers.probabilities
    if chances is not None:
        chances = chances.reindex(columns=classes, fill_value=0.0)
    # As places in `classes`, because scikit-learn would sort labels of text for every metric.
    actual, predicted = (
        pd.Index(classes).get_indexer(each.iloc[:, 0])
        for each in (answers.actual, answers.predicted)
    )
    rocs = metrics.roc_curves(actual, chances)
    precisions = metrics.precision_recall_curves(actual, chances)
    by_class = metrics.metrics_by_class(actual, predicted, classes, rocs, precisions)
    curves: dict[str, dict[str, Any]] = {"roc": rocs, "precision_recall": precisions}
    curves["calibration"] = metrics.calibration_curves(actual, chances)
    if positive is not None:
        curves = {
            name: {label: curve for label, curve in each.items() if label == str(positive)}
            for name, each in curves.items()
        }
    counts = confusion_matrix(actual, predicted, labels=range(len(classes)))
    return {
        "metrics": metrics.class_metrics(actual, predicted, by_class, positive)
        | {"mcc": float(metrics.matthews_correlation(counts))}
        | metrics.probability_metrics(actual, None if chances is None else chances.to_numpy()),
        "probabilities": chances,
        "confusion": pd.DataFrame(counts, classes, classes),
        "by_class": by_class,
        **curves,
    }


@dataclass(frozen=True, eq=False)
class Coverage:
    """A model's prediction intervals, and how they did on the test rows.

    Attributes
    ----------
    level
        The percentage of new rows that they should hold.
    bounds
        Under "train" and "test", as in `FitResult.parts`: the `interval_columns`.
    by_target
        The ``coverage`` in percent of the test rows, and the intervals' ``mean_width``.
    by_chance
        Right intervals have a coverage in this range on 95% of sets of so many independent rows.
    """

    level: float
    bounds: dict[str, pd.DataFrame]
    by_target: pd.DataFrame
    by_chance: tuple[float, float]
    notes: list[str]


def interval_coverage(
    final: SplitFit, trials: Sequence[SplitFit], actual: pd.DataFrame, level: float
) -> Coverage:
    """Each trial's model on its own test rows, whose targets together are `actual`."""
    fitted, notes = interval_columns(final.model, final.split.train.inputs, level)
    by_trial = [interval_columns(each.model, each.split.test.inputs, level)[0] for each in trials]
    tested = pd.concat(by_trial).loc[actual.index]
    lower, upper = tested.to_numpy()[:, ::2], tested.to_numpy()[:, 1::2]
    # An exact model's interval has no width, and rounding alone would decide what is in it.
    slack = metrics.ROUNDING * actual.abs().mean()
    is_held = (actual + slack >= lower) & (actual - slack <= upper)
    widths = metrics.without_rounding((upper - lower).mean(axis=0), slack.to_numpy())
    by_target = pd.DataFrame({"coverage": 100 * is_held.mean(), "mean_width": widths})
    low, high = 100 * np.array(binom.interval(0.95, len(actual), level / 100)) / len(actual)
    return Coverage(level, {"train": fitted, "test": tested}, by_target, (low, high), notes)


@dataclass(frozen=True, eq=False)
class Importance:
    """How much worse the test score gets when one input column is shuffled.

    `table` has a row for each input, the most important first, with ``mean`` and ``deviation``.
    `measure` is an axis label, such as "Rise in test RMSE".
    """

    table: pd.DataFrame
    measure: str


def input_importance(trials: Sequence[SplitFit], seed: int) -> Importance:
    """Each trial's model on its own test rows. A category's features are shuffled together.

    The trials share `MOST_ROWS` of those rows, which bounds the time for a large table.
    """
    rises = np.hstack([_rises(trial, max(MOST_ROWS // len(trials), 2), seed) for trial in trials])
    model = trials[0].model
    table = pd.DataFrame(
        {"mean": rises.mean(axis=1), "deviation": rises.std(axis=1, ddof=1)}, model.encoding_.names
    )
    measure = "RMSE"
    if is_classifier(model):
        measure = "log loss" if hasattr(model, "predict_proba") else "error rate"
    ranked = table.sort_values("mean", ascending=False, kind="stable")
    return Importance(ranked, f"Rise in test {measure}")


def _rises(trial: SplitFit, most_rows: int, seed: int) -> Matrix:
    test = trial.split.test
    sample = np.random.default_rng(seed).permutation(len(test))[:most_rows]
    codes = trial.model.encoding_.codes(test.inputs.iloc[sample], takes_unknown=True)
    actual = test.targets.to_numpy()[sample]
    rises = permutation_importance(
        trial.model,
        codes,
        actual,
        scoring=lambda model, codes, actual: -_loss(model, codes, actual),
        n_repeats=REPEATS,
        random_state=seed,
    ).importances
    size = 1 if is_classifier(trial.model) else np.abs(actual).mean()
    return metrics.without_rounding(rises, metrics.ROUNDING * size)


def _loss(model: TableModel, codes: Matrix, actual: Any) -> float:
    # In NumPy, as scikit-learn's metrics take longer to check these rows than the model to predict.
    features, estimator = model.encoding_.expand(codes), model.predictor
    if hasattr(model, "predict_proba"):
        chances = (estimator.predict_proba(features) * (actual == model.classes_)).sum(axis=1)
        return float(-np.log(np.maximum(chances, LEAST_CHANCE)).mean())
    predicted = estimator.predict(features).reshape(actual.shape)
    if is_classifier(model):
        return float(np.mean(predicted != actual))
    return float(np.sqrt(np.mean((predicted - actual) ** 2, axis=0)).mean())
