from dataclasses import replace

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, RidgeClassifier

from swarmfit import BPClassifier, BPRegressor, ELMRegressor, KELMClassifier, save
from swarmfit.compiled.threads import blas_controller
from swarmfit.workflow import Encoding
from swarmfit.workflow.fit.baselines import linear_baseline

QUICK = {"epochs": 5, "search_iter": 3, "random_state": 0}


def as_classes(table):
    return table.assign(y=np.where(table.y > table.y.median(), "high", "low"))


@pytest.mark.parametrize(
    ("estimator", "has_classes"),
    [
        (BPRegressor(**QUICK), False),
        (BPClassifier(class_weight="balanced", **QUICK), True),
        (ELMRegressor(8, optimizer="gwo", search_iter=2, random_state=0), False),
        (KELMClassifier(random_state=0), True),
    ],
    ids=lambda value: type(value).__name__,
)
def test_changing_the_test_rows_changes_no_weight_scaler_or_choice(
    table, evaluated, tmp_path, estimator, has_classes
):
    def outcome():
        # A stratified split is drawn by the labels, so classes are held out by position.
        result = evaluated(estimator, table, shuffle=not has_classes)
        # The model keeps the name of a category that only test rows have, and nothing else of them.
        columns = result.model.encoding_.columns
        result.model.encoding_ = Encoding(tuple(replace(each, untrained=()) for each in columns))
        save(result.model, tmp_path / "model")
        return (tmp_path / "model").read_bytes(), result.parts["test"]

    table = as_classes(table) if has_classes else table
    stored, test = outcome()
    rows = test.actual.index
    table.loc[rows, ["a", "Fly Ash", "kind"]] = 1e6, np.nan, "unheard of"
    table.loc[rows, "y"] = "high" if has_classes else -1e6
    table.loc[rows, "a"] += rows  # Equal rows would be drawn as one.
    stored_again, changed_test = outcome()
    assert changed_test.metrics != test.metrics
    assert stored_again == stored


def test_a_category_that_only_test_rows_have_is_predicted(table, evaluated):
    table.loc[61, "kind"] = "rare"
    model = evaluated(LinearRegression(), table, shuffle=False).model
    assert model.encoding_.columns[2].untrained == ("rare",)
    assert np.isfinite(model.predict(table)).all()


def test_the_baseline_is_least_squares_whatever_the_units(table, evaluated):
    a, b = table.a, table.y - table.a
    test = evaluated(DummyRegressor(), table.assign(a=a * 1e9, kind=b * 1e-9)).parts["test"]
    assert test.baseline_metrics["rmse"] < 1e-9 < 0.5 < test.metrics["rmse"]
    assert test.naive_metrics == test.metrics


def test_a_useless_model_is_called_so(table, evaluated):
    assert "no better than always" in evaluated(DummyRegressor(), table).data.notes[-1]


def test_folds_predict_each_row_without_it_and_then_train_on_all(table, evaluated):
    result = evaluated(DummyRegressor(), table, folds=3)
    predicted = result.parts["test"].predicted["y"]
    assert list(predicted.index) == list(table.index)
    for fold in result.folds:
        assert predicted[fold.rows].to_numpy() == pytest.approx(table.y.drop(fold.rows).mean())
    assert result.model.predict(table) == pytest.approx(table.y.mean())
    scores = [fold.metrics["rmse"] for fold in result.folds]
    assert result.fold_spread["rmse"].deviation == pytest.approx(np.std(scores, ddof=1))


def test_a_class_that_a_fold_never_saw_gets_no_chance(table, evaluated):
    table = as_classes(table)
    table.loc[5, "y"] = "odd"
    test = evaluated(KELMClassifier(random_state=0), table, folds=3).parts["test"]
    assert test.probabilities.loc[5, "odd"] == 0
    assert test.probabilities.sum(axis=1).to_numpy() == pytest.approx(1)
    assert test.confusion.sum(axis=1).to_dict() == table.y.value_counts().to_dict()


def test_a_classifier_without_probabilities_has_no_auc(table, evaluated):
    result = evaluated(RidgeClassifier(), as_classes(table))
    assert result.parts["test"].metrics["auc"] is None
    assert (result.positive, result.importance.measure) == ("low", "Rise in test error rate")


def test_importance_is_by_the_table_s_columns(table, evaluated):
    result = evaluated(LinearRegression(), table.assign(y=table.a + 9 * (table.kind == "fine")))
    assert list(result.importance.table.index) == ["kind", "a", "Fly Ash"]


def test_contenders_share_their_splits_and_the_first_run_is_the_fit(table, evaluated):
    estimator = BPRegressor(2, optimizer=None, **QUICK)
    result = evaluated(estimator, table, compare=["GWO", "gwo", "pso"], runs=3)
    gwo, _, plain, linear = contenders = result.comparison.contenders
    assert [each.name for each in contenders] == ["GWO-BP", "PSO-BP", "BP", "Linear"]
    test = result.parts["test"]
    assert (plain.runs[0], linear.runs[0]) == (test.metrics, test.baseline_metrics)
    assert len(gwo.curves[0].best) > 0 == len(plain.curves[0].best)
    alone = evaluated(estimator.set_params(optimizer="gwo", random_state=2), table, seed=2)
    assert gwo.runs[2] == alone.parts["test"].metrics
    assert linear.runs[2] == alone.parts["test"].baseline_metrics


def test_the_linear_baseline_is_fitted_on_one_blas_thread(monkeypatch):
    counts = set()

    def note_threads(*_):
        counts.update(each["num_threads"] for each in blas_controller().info())

    monkeypatch.setattr("sklearn.linear_model.LogisticRegression.fit", note_threads)
    linear_baseline("classification", None).fit([[0.0], [1.0]], [0, 1])
    assert counts == {1 for _ in blas_controller().info()}
