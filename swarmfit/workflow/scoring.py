"""From a model's answers to everything that is reported about them."""

from typing import Any

import pandas as pd
from sklearn.metrics import confusion_matrix

from swarmfit.workflow.metrics import (
    class_metrics,
    metrics_by_class,
    over_targets,
    regression_metrics,
    roc_curves,
)
from swarmfit.workflow.results import Metrics, Part
from swarmfit.workflow.samples import Samples
from swarmfit.workflow.trials import Answers


def classes_of(samples: Samples) -> list[Any]:
    """The labels in order, with any that only the test rows have. Regression has none."""
    if samples.task == "regression":
        return []
    given = [samples.rows] if samples.own_test is None else [samples.rows, samples.own_test]
    return sorted({label for rows in given for label in rows.targets.iloc[:, 0].tolist()})


def score(answers: Answers, classes: list[Any]) -> Metrics:
    return _findings(answers, classes)["metrics"]


def make_part(own: Answers, linear: Answers, naive: Answers, classes: list[Any]) -> Part:
    return Part(
        actual=own.actual,
        predicted=own.predicted,
        baseline_predicted=linear.predicted,
        baseline_metrics=score(linear, classes),
        naive_metrics=score(naive, classes),
        **_findings(own, classes),
    )


def _findings(answers: Answers, classes: list[Any]) -> dict[str, Any]:
    """The fields of `Part` that depend on the task."""
    if not classes:
        actual, predicted = answers.actual, answers.predicted
        by_target = {name: regression_metrics(actual[name], predicted[name]) for name in actual}
        errors = predicted - actual
        return {
            "metrics": over_targets(list(by_target.values())),
            "by_target": by_target,
            "errors": errors,
            "percent_errors": 100 * errors / actual.where(actual != 0),
        }
    actual, predicted = answers.actual.iloc[:, 0], answers.predicted.iloc[:, 0]
    chances = answers.probabilities
    if chances is not None:
        chances = chances.reindex(columns=classes, fill_value=0.0)
    curves = roc_curves(actual, chances)
    by_class = metrics_by_class(actual, predicted, classes, curves)
    if len(classes) == 2:
        curves.pop(str(classes[0]), None)
    counts = confusion_matrix(actual, predicted, labels=classes)
    return {
        "metrics": class_metrics(actual, predicted, by_class),
        "probabilities": chances,
        "confusion": pd.DataFrame(counts, classes, classes),
        "by_class": by_class,
        "roc": curves,
    }
