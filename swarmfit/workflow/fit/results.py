"""What a fit found. Everything that a summary or a report shows is here, already computed.

Frames are indexed by the file's row numbers. Wherever a metric is undefined it is None.
"""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from swarmfit.metrics import METRIC_TITLES, Metrics, Spread
from swarmfit.workflow.columns.roles import Task
from swarmfit.workflow.fit.comparison import ModelComparison
from swarmfit.workflow.fit.description import Curves, model_record
from swarmfit.workflow.fit.explanations import Explanations
from swarmfit.workflow.fit.inspection import DataAccount
from swarmfit.workflow.fit.outliers import WildCell
from swarmfit.workflow.fit.scoring import Coverage, Importance, Part
from swarmfit.workflow.table_model import TableModel, joined, prediction_columns, with_gaps


@dataclass(frozen=True, eq=False)
class Fold:
    """One fold's test rows and scores."""

    train_rows: int
    rows: pd.Index
    metrics: Metrics
    baseline_metrics: Metrics
    boosting_metrics: Metrics


@dataclass(frozen=True, eq=False)
class Untwinned:
    """The test rows that have no near twin among the training rows, where many others do.

    `twins` and `rows` count those with and without one. With too few rows there are no scores.
    """

    twins: int
    rows: int
    metrics: Metrics | None
    baseline_metrics: Metrics | None
    boosting_metrics: Metrics | None


@dataclass(frozen=True, eq=False)
class SetAside:
    """Rows with a wild cell, which neither train nor count in any other score.

    Attributes
    ----------
    rows, given_test_rows
        The model's predictions for them, as `predict_rows` gives them.
    metrics
        The model's on the test rows with them, if the split put any there.
    """

    cells: list[WildCell]
    rows: pd.DataFrame
    given_test_rows: pd.DataFrame
    metrics: Metrics | None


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
    untwinned, set_aside
        None unless many test rows nearly repeat training rows; and unless a cell is wild.
    coverage
        None for classes, and for a model without intervals.
    new_rows
        Rows whose target was empty, as `predict_rows` gives them. Often there are none.
    train_seconds, predict_seconds
        To fit `model`, and to predict the test rows.
    folds, fold_spread
        Empty without folds.
    command
        The command line that repeats the run.
    methods
        A paragraph for a paper, on what was done.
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
    untwinned: Untwinned | None
    set_aside: SetAside | None
    coverage: Coverage | None
    new_rows: pd.DataFrame
    train_seconds: float
    predict_seconds: float
    curves: Curves
    importance: Importance
    explanations: Explanations
    folds: list[Fold]
    fold_spread: dict[str, Spread]
    comparison: ModelComparison | None
    seed: int
    command: str
    methods: str = ""

    def title_of(self, metric: str) -> str:
        """With the class that the metric refers to, if it is one."""
        is_of_one = self.positive is not None and metric in ("precision", "recall", "f1")
        return METRIC_TITLES[metric] + f" of {self.positive!r}" * is_of_one


def metrics_record(result: FitResult, family: str) -> dict[str, Any]:
    parts = result.parts
    record: dict[str, Any] = {name: part.metrics for name, part in parts.items()}
    record |= {
        "linear": {name: part.baseline_metrics for name, part in parts.items()},
        "gbm": {name: part.boosting_metrics for name, part in parts.items()},
        "naive": {name: part.naive_metrics for name, part in parts.items()},
        "task": result.task,
    }
    if result.classes:
        record |= {"classes": result.classes, "positive": result.positive}
        if (decision := result.model.decision_) and decision.threshold is not None:
            record["threshold"] = {"value": decision.threshold, "tuned_for": decision.tuned_for}
        record["by_class"] = {name: part.by_class for name, part in parts.items()}
        record["confusion"] = {name: _counts(part) for name, part in parts.items()}
    else:
        record["by_target"] = {name: part.by_target for name, part in parts.items()}
    if (coverage := result.coverage) is not None:
        means = {name: float(mean) for name, mean in coverage.by_target.mean().items()}
        by_target = coverage.by_target.to_dict(orient="index")
        record["intervals"] = {"level": coverage.level, **means, "by_target": by_target}
    if (part := result.untwinned) is not None:
        counts = {"test_rows": part.rows, "twin_rows": part.twins}
        record["no_twin"] = counts | _beside_baselines(part)
    if (aside := result.set_aside) is not None:
        record["set_aside"] = {"cells": list(map(asdict, aside.cells)), "test_with": aside.metrics}
    if result.folds:
        record["folds"] = [
            {"test_rows": len(fold.rows)} | _beside_baselines(fold) for fold in result.folds
        ]
        record["fold_spread"] = _spread(result.fold_spread)
    if result.comparison is not None:
        record["comparison"] = _comparison(result.comparison)
    if (shap := result.explanations.shap) is not None:
        record["shap"] = {
            output: {
                "base_value": float(shap.base[output]),
                "mean_absolute": values.abs().mean().to_dict(),
            }
            for output, values in shap.values.items()
        }
    rows = {f"{name}_rows": len(part.actual) for name, part in parts.items()}
    importance = result.importance.table.to_dict(orient="index")
    return record | {
        "importance": {"measure": result.importance.measure, "inputs": importance},
        "seconds": {"train": result.train_seconds, "predict": result.predict_seconds},
        "data": asdict(result.data.as_spelled()) | {"targets": result.targets} | rows,
        "model": model_record(family, result.model),
        "methods": result.methods,
        "seed": result.seed,
        "command": result.command,
    }


def _beside_baselines(part: Fold | Untwinned) -> dict[str, Any]:
    return {"test": part.metrics, "linear": part.baseline_metrics, "gbm": part.boosting_metrics}


def _counts(part: Part) -> Any:
    return None if part.confusion is None else part.confusion.to_numpy().tolist()


def _spread(spread: dict[str, Spread]) -> dict[str, Any]:
    return {name: asdict(each) for name, each in spread.items()}


def _comparison(comparison: ModelComparison) -> dict[str, Any]:
    contenders = {
        each.name: {
            "runs": each.runs,
            "spread": _spread(each.spread),
            "seconds": each.train_seconds,
        }
        for each in comparison.contenders
    }
    return {
        "metric": comparison.metric,
        "seeds": comparison.seeds,
        "contenders": contenders,
        "differences": [asdict(each) for each in comparison.differences],
        "verdict": comparison.verdict,
    }


def predictions_table(
    result: FitResult, cells: pd.DataFrame, test_cells: pd.DataFrame | None = None
) -> pd.DataFrame:
    """The user's rows with their set and predictions. Those of a test file come last."""
    train, test = (_added(result, name) for name in ("train", "test"))
    for number, fold in enumerate(result.folds, start=1):
        test.loc[fold.rows, "set"] = f"fold {number}"
    new = [result.new_rows.assign(set="new")] if len(result.new_rows) else []
    if (aside := result.set_aside) is not None:
        new.append(aside.rows.assign(set="set aside"))
        if len(aside.given_test_rows):
            test = pd.concat([test, aside.given_test_rows.assign(set="set aside")]).sort_index()
    if test_cells is None:
        # With folds every row also trains the final model, and the held-out prediction is kept.
        added = pd.concat([train.drop(test.index, errors="ignore"), test, *new])
        added = added[~added.index.duplicated()]
        return joined(cells, added.reindex(cells.index))
    first = pd.concat([train, *new]).reindex(cells.index)
    return joined(
        pd.concat([cells, test_cells.loc[test.index]], ignore_index=True),
        pd.concat([first, test], ignore_index=True),
    )


def _added(result: FitResult, name: str) -> pd.DataFrame:
    part = result.parts[name]
    added = with_gaps(prediction_columns(part.predicted, part.probabilities))
    if result.coverage is not None:
        added = added.join(result.coverage.bounds[name])
    added.insert(0, "set", name)
    return added
