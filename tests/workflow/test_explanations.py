import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.tree import DecisionTreeRegressor

import swarmfit as sf
from swarmfit.errors import InputError
from swarmfit.workflow import TableModel
from swarmfit.workflow.fit import explanations
from swarmfit.workflow.fit.explanations import OTHERS, explain
from swarmfit.workflow.fit.samples import Rows


class Formula(RegressorMixin, BaseEstimator):
    """Counts the rows that it predicts."""

    def __init__(self, formula):
        self.formula = formula

    def fit(self, X, y):
        self.rows_ = 0
        return self

    def predict(self, X):
        self.rows_ += len(X)
        return self.formula(*X.T)


def numbers(rows, columns):
    values = np.random.default_rng(0).uniform(-1, 1, (rows, columns))
    return pd.DataFrame(values, pd.RangeIndex(2, rows + 2)).add_prefix("x")


def explained(estimator, X, y, ranking=None, predictions=None, **options):
    model, targets = TableModel(estimator).fit(X, y), pd.DataFrame(y)
    targets.columns = model.target_names_
    ranking = ranking or list(X)
    return model, explain(model, Rows(X, targets), ranking, targets, predictions or {}, **options)


def test_partial_dependence_is_scikit_learns():
    X = numbers(80, 6)
    y = X.eval("x0 * x4 + x4 ** 2").rename("y")
    ranking = ["x4", "x0", "x1", "x2", "x3", "x5"]
    model, found = explained(DecisionTreeRegressor(random_state=0), X, y, ranking)
    assert [each.column.name for each in found.dependence] == ranking[:4]
    first = found.dependence[0]
    options = {"percentiles": (0, 1), "grid_resolution": 100, "method": "brute"}
    whole = X.assign(x4=np.resize(first.means.index, len(X))).to_numpy()  # It grids these values.
    expected = partial_dependence(model.estimator_, whole, [4], **options)["average"][0]
    np.testing.assert_allclose(first.means["y"], expected)
    assert [(X["x4"] < decile).sum() for decile in first.deciles] == list(range(8, 80, 8))


def test_dependence_on_categories_and_whole_numbers_for_two_targets():
    X = numbers(90, 1).assign(kind=["a", "b", "b", None, "b", "a"] * 15, same=1.0, age=range(90))
    effect = X["kind"].map({"a": 1.0, "b": 5.0}).fillna(-2)
    y = pd.DataFrame({"up": effect + X["x0"], "down": -effect})
    _, found = explained(LinearRegression(), X, y, ["same", "kind", "age", "x0"])
    kind, age, _ = found.dependence
    assert kind.means["down"].to_dict() == pytest.approx({"(empty)": 2, "a": -1, "b": -5})
    np.testing.assert_allclose(kind.means["up"], X["x0"].mean() - kind.means["down"])
    assert kind.counts.tolist() == [15, 30, 45]
    assert (age.means.index % 1 == 0).all()


@pytest.mark.parametrize(
    ("estimator", "measure"), [(LogisticRegression(), "probability"), (RidgeClassifier(), "share")]
)
def test_of_two_classes_the_positive_one_is_explained(estimator, measure):
    X = numbers(40, 2)
    y = pd.Series(np.where(X["x0"] > 0, "fail", "pass"), X.index, name="test")
    _, found = explained(estimator, X, y, positive="fail", shap=True)
    assert (found.outputs, found.measure, found.taylor) == (["fail"], measure, {})
    chances = found.dependence[0].means["fail"]
    assert 0 <= chances.iloc[0] < 0.2 < 0.8 < chances.iloc[-1] <= 1
    assert found.correlations.outputs == [("test", "fail")]
    assert found.correlations.matrix[0, -1] > 0.7
    assert found.shap.values["fail"]["x0"].corr(X["x0"]) > 0.7


def test_correlations_skip_empty_cells_and_count_categories_as_flags(table):
    X, y = table.drop(columns="y").assign(same=3), table["y"].fillna(0)
    found = explained(LinearRegression(), X, y, ["Fly Ash", "same", "kind", "a"])[1].correlations
    kinds = [("kind", label) for label in ("(empty)", "coarse", "fine")]
    assert found.inputs == [("Fly Ash", None), *kinds, ("a", None)]
    known = X["Fly Ash"].notna()
    assert found.matrix[0, -1] == pytest.approx(np.corrcoef(X["Fly Ash"][known], y[known])[0, 1])
    assert found.matrix[3, -1] == pytest.approx(np.corrcoef(X["kind"] == "fine", y)[0, 1])


def test_taylors_statistics():
    X = numbers(50, 2)
    y = pd.DataFrame({"y": X["x0"], "flat": 0.1})
    answers = {"noisy": X["x0"] + X["x1"] + 9, "opposite": -2 * X["x0"], "mean": 0.1}
    answers["shifted"] = X["x0"] + 0.3
    predictions = {name: y.assign(y=values) for name, values in answers.items()}
    _, found = explained(LinearRegression(), X, y, predictions=predictions)
    assert list(found.taylor) == ["y"]
    taylor = found.taylor["y"]
    actual, models = X["x0"].std(ddof=0), taylor.models
    assert taylor.deviation == pytest.approx(actual)
    assert models.loc["noisy", "centred_rmse"] == pytest.approx(X["x1"].std(ddof=0))
    assert models.loc["noisy", "correlation"] == pytest.approx(X["x0"].corr(answers["noisy"]))
    assert models.loc["opposite"].tolist() == pytest.approx([2 * actual, -1, 3 * actual])
    assert models.loc["mean", "deviation"] == models.loc["shifted", "centred_rmse"] == 0
    assert np.isnan(models.loc["mean", "correlation"])


def test_shap_values_of_a_formula_are_its_shapley_values_in_any_units():
    X = numbers(40, 4).eval("x2 = x2 * 1e-12")
    formula = Formula(lambda a, b, c, idle: a * b + 1e12 * c)
    shap = explained(formula, X, X["x0"].rename("y"), shap=True)[1].shap
    a, b, c, _ = X.to_numpy().T
    product = a * b - (a * b).mean()
    lead = a * b.mean() - b * a.mean()
    expected = [(product + lead) / 2, (product - lead) / 2, 1e12 * (c - c.mean())]
    np.testing.assert_allclose(shap.values["y"].iloc[:, :3].T, expected, atol=1e-9)
    assert (shap.values["y"]["x3"] == 0).all()
    assert shap.is_exact


def test_a_networks_shap_values_add_up_and_recover_the_effects_in_its_table():
    X = numbers(200, 3).assign(kind=["a", "b", "c", None] * 50)
    kind = X["kind"].map({"a": -1, "b": 0, "c": 2}).fillna(1)
    effects = pd.DataFrame({"x0": 3 * X["x0"], "x1": 2 * X["x1"] ** 2, "x2": 0, "kind": kind})
    X.loc[::7, "x2"] = np.nan
    network = sf.BPRegressor(8, search_iter=3, random_state=0)
    model, found = explained(network, X, effects.sum(axis=1).rename("y"), shap=True)
    values = found.shap.values["y"]
    np.testing.assert_allclose(values.sum(axis=1) + found.shap.base["y"], model.predict(X))
    assert found.shap.base["y"] == pytest.approx(model.predict(X).mean(), abs=0.05)
    assert list(values) == list(X)
    assert ((values - effects).std() < 0.05).all()
    assert found.shap.inputs["x2"].equals(X["x2"])
    assert found.shap.inputs["kind"].tolist() == X["kind"].fillna("(empty)").tolist()


def test_the_frame_has_each_class_of_each_row():
    X = numbers(30, 2).rename(columns={"x1": "row"})
    y = pd.cut(X["x0"], 3, labels=[1, 2, 3]).astype(int)
    model, found = explained(LogisticRegression(), X, y, shap=True)
    frame = found.shap.to_frame()
    assert list(frame) == ["row", "output", "prediction", "base_value", "shap_x0", "shap_row"]
    frame["sum"] = frame.iloc[:, 3:].sum(axis=1)
    for name in "sum", "prediction":
        chances = frame.pivot(index="row", columns="output", values=name).loc[X.index]
        np.testing.assert_allclose(chances, model.predict_proba(X))


def test_sampled_values_follow_the_seed_and_leave_numpys_generator_alone(monkeypatch):
    monkeypatch.setattr(explanations, "SHAP_WORK", 1)
    X = numbers(10, 12)
    formula = Formula(lambda *x: np.tanh(sum(x)))

    def values(seed):
        shap = explained(formula, X, X["x0"].rename("y"), shap=True, seed=seed)[1].shap
        assert not shap.is_exact
        return shap.values["y"]

    before = np.random.get_state()  # noqa: NPY002
    first = values(1)
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002
    np.random.random()  # noqa: NPY002
    assert first.equals(values(1))
    assert not np.allclose(first, values(2))
    assert (first != 0).all(axis=None)


def test_a_wide_and_long_table_takes_few_predictions():
    X = numbers(12_000, 110)
    formula = Formula(lambda *x: 2 * x[-1] + x[0] + x[1])
    model, found = explained(formula, X, X["x0"].rename("y"), list(X)[::-1], shap=True)
    assert model.estimator_.rows_ < 500_000
    values = found.shap.values["y"]
    rows = X.loc[values.index]
    assert list(values) == [*X.columns[11:], OTHERS]
    assert (values["x109"] - 2 * rows["x109"]).std() < 1e-9
    assert (values[OTHERS] - rows["x0"] - rows["x1"]).std() < 1e-9


def test_only_shap_values_need_the_library(monkeypatch):
    monkeypatch.setitem(sys.modules, "shap", None)
    X = numbers(20, 2)
    assert explained(LinearRegression(), X, X["x0"].rename("y"))[1].shap is None
    with pytest.raises(InputError, match=r"pip install 'swarmfit\[shap\]'\.$"):
        explained(LinearRegression(), X, X["x0"].rename("y"), shap=True)


def test_a_weighted_classifier_is_explained_by_the_probabilities_that_it_gives():
    X = numbers(100, 2)
    y = (X["x0"] + np.sin(99 * X["x1"]) > 1).rename("y")
    model, found = explained(LogisticRegression(class_weight="balanced"), X, y, shap=True)
    total = found.shap.values["True"].sum(axis=1) + found.shap.base["True"]
    np.testing.assert_allclose(total, model.predict_proba(X)[:, 1])
