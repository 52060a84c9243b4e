"""What a fit found. Everything that a summary or a report shows is here, already computed.

Frames are indexed by the file's row numbers. Wherever a metric is undefined it is None.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from swarmfit.compiled.arrays import Indices, Vector
from swarmfit.workflow.table_model import TableModel

Task = Literal["regression", "classification"]
Metrics = dict[str, float | None]
"""By the keys of `METRIC_TITLES`, in the order to show them."""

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
}


@dataclass(frozen=True, eq=False)
class Roc:
    """One class against the others."""

    false_positive_rate: Vector
    true_positive_rate: Vector
    auc: float


@dataclass(frozen=True, eq=False)
class Part:
    """The training rows or the test rows, in the table's order, or in time order if it has one.

    Attributes
    ----------
    actual, predicted, baseline_predicted
        A column for each target.
    metrics, baseline_metrics, naive_metrics
        Of the model, of the linear baseline, and of always answering the training rows' mean or
        commonest class. With several targets, their means; the summed error is their sum.
    by_target
        Regression: the model's metrics for each target.
    errors, percent_errors
        Regression: predicted minus actual, and that in percent of actual, NaN where it is zero.
    probabilities
        Classes: a column for each, unless the model gives none.
    confusion
        Classes: counts, with a row for each actual class and a column for each predicted one.
    by_class
        Classes: each one's precision, recall, F1 and AUC, by its label as text.
    roc
        Classes: by label as text. Of two classes only the positive one has a curve, and a class
        that these rows lack has none.
    """

    actual: pd.DataFrame
    predicted: pd.DataFrame
    baseline_predicted: pd.DataFrame
    metrics: Metrics
    baseline_metrics: Metrics
    naive_metrics: Metrics
    by_target: dict[str, Metrics] = field(default_factory=dict)
    errors: pd.DataFrame | None = None
    percent_errors: pd.DataFrame | None = None
    probabilities: pd.DataFrame | None = None
    confusion: pd.DataFrame | None = None
    by_class: dict[str, Metrics] = field(default_factory=dict)
    roc: dict[str, Roc] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Curves:
    """How one model was trained. A stage that it lacks has empty arrays.

    Attributes
    ----------
    evaluations, best
        The swarm's best error as steps, up to its last evaluation.
    loss, validation_loss
        By epoch, from epoch 0.
    error_name
        What they measure, such as "Training MSE (scaled target)".
    """

    evaluations: Indices
    best: Vector
    loss: Vector
    validation_loss: Vector
    error_name: str


@dataclass(frozen=True)
class Spread:
    """A metric's mean and sample standard deviation over folds or runs."""

    mean: float | None
    deviation: float | None


@dataclass(frozen=True, eq=False)
class Fold:
    """One fold's test rows and scores."""

    train_rows: int
    rows: pd.Index
    metrics: Metrics
    baseline_metrics: Metrics


@dataclass(frozen=True, eq=False)
class Importance:
    """How much worse the test score gets when one input column is shuffled.

    `table` has a row for each input, the most important first, with ``mean`` and ``deviation``.
    `measure` is an axis label, such as "Rise in test RMSE".
    """

    table: pd.DataFrame
    measure: str


@dataclass(frozen=True, eq=False)
class Contender:
    """One entry of a comparison.

    Attributes
    ----------
    name, kind
        Such as "GWO-BP" and ``"swarm"``, "BP" and ``"plain"``, or "Linear" and ``"linear"``.
    runs, spread
        The test metrics for each seed, and each metric's mean and deviation over them.
    curves
        One for each seed.
    predicted
        The first seed's predictions for the rows of ``FitResult.parts["test"]``.
    train_seconds
        The median time of one fit.
    """

    name: str
    kind: Literal["swarm", "plain", "linear"]
    runs: list[Metrics]
    spread: dict[str, Spread]
    curves: list[Curves]
    predicted: pd.DataFrame
    train_seconds: float


@dataclass(frozen=True)
class Difference:
    """`first`'s metric minus `second`'s, seed by seed. It is clear if `mean` exceeds `margin`."""

    first: str
    second: str
    mean: float
    margin: float
    is_clear: bool
    sentence: str


@dataclass(frozen=True, eq=False)
class Comparison:
    """Contenders on the same splits. `metric` is the key that `differences` and `verdict` use."""

    metric: str
    seeds: list[int]
    contenders: list[Contender]
    differences: list[Difference]
    verdict: str


@dataclass(frozen=True)
class DataAccount:
    """How the table was read and used. Texts are ready to show.

    Attributes
    ----------
    file, reading
        The file's name, and a line on its layout.
    left_out
        Each column that is neither an input nor a target, with the reason.
    target_reason, task_reason, split
        Why these are the targets, why this is their task, and how the test rows were chosen.
    """

    file: str
    reading: str
    inputs: list[str]
    left_out: dict[str, str]
    task_reason: str
    split: str
    notes: list[str]
    target_reason: str = ""


@dataclass(frozen=True, eq=False)
class FitResult:
    """One run of `swarmfit fit`.

    Attributes
    ----------
    name, baseline_name, naive_name
        Such as "HHO-BP", "Linear" or "Logistic", and "Mean" or "Commonest class".
    description
        Titled lines on the model, such as ``{"Network": "HHO-BP, 7-8-1, tanh", "Trainer": ...}``.
    classes, positive
        The labels, and of two the one that precision, recall and F1 refer to. Of more, those
        metrics are means over the classes.
    parts
        Under "train" and "test". With folds, `model` was trained on every row, and "test" has
        each row's prediction by the fold that held it out.
    new_rows
        Rows whose target was empty, as `predict_rows` gives them. Often there are none.
    train_seconds, predict_seconds
        To fit `model`, and to predict the test rows.
    folds, fold_spread
        Empty without folds.
    command
        The command line that repeats the run.
    """

    model: TableModel
    name: str
    baseline_name: str
    naive_name: str
    description: dict[str, str]
    data: DataAccount
    task: Task
    targets: list[str]
    classes: list[Any]
    positive: Any
    parts: dict[str, Part]
    new_rows: pd.DataFrame
    train_seconds: float
    predict_seconds: float
    curves: Curves
    importance: Importance
    folds: list[Fold]
    fold_spread: dict[str, Spread]
    comparison: Comparison | None
    seed: int
    command: str
