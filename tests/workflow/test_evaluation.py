import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor

from swarmfit.models.bp import BPRegressor
from swarmfit.workflow import choose_samples, evaluate, split_samples


@pytest.fixture
def table():
    a, b = np.random.default_rng(0).normal(size=(2, 40))
    return pd.DataFrame({"a": a * 1e9, "b": b * 1e-9, "y": a + b})


def test_the_baseline_is_least_squares_whatever_the_units(table):
    scores = evaluate(DummyRegressor(), *split_samples(choose_samples(table))).scores()
    assert scores["linear"]["test"]["rmse"] < 1e-9 < 0.5 < scores["test"]["rmse"]


def test_predictions_are_in_the_order_of_the_table(table):
    train, test = split_samples(choose_samples(table))
    predictions = evaluate(DummyRegressor(), train, test).predictions()
    assert predictions.index.tolist() == table.index.tolist()
    assert set(predictions.query("set == 'test'").index) == set(test.target.index)


def test_changing_the_test_rows_changes_no_weight(table):
    def weights():
        estimator = BPRegressor(epochs=5, search_iter=3, random_state=0)
        model = evaluate(estimator, *split_samples(choose_samples(table), 8, shuffle=False)).model
        return [layer.tolist() for layer in (*model.coefs_, *model.intercepts_)]

    before = weights()
    table.iloc[-8:] *= 1000
    assert weights() == before
