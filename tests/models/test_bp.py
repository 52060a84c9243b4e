import numpy as np
import pytest
import scipy.io
from sklearn.utils.estimator_checks import parametrize_with_checks

import swarmfit as sf


def median_test_mae(X, y, training_rows, **settings):
    errors = []
    for seed in range(5):
        model = sf.BPRegressor(hidden=5, random_state=seed, **settings)
        model.fit(X[:training_rows], y[:training_rows])
        errors.append(np.mean(abs(model.predict(X[training_rows:]) - y[training_rows:])))
    return np.median(errors)


@pytest.fixture
def table():
    X = np.random.default_rng(0).uniform(400, 600, (150, 3))
    return X, 20_000 + X[:, 0] * np.sin(X[:, 1] / 50)


@parametrize_with_checks([sf.BPRegressor(epochs=30, search_iter=5)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("optimizer", ["hho", "gwo", "ga", "pso", None])
def test_learns_a_sum(optimizer):
    X = np.random.default_rng(0).integers(1, 51, (200, 2))
    assert median_test_mae(X, X.sum(axis=1), 190, optimizer=optimizer) < 0.005


@pytest.mark.parametrize("optimizer", ["hho", "gwo"])
def test_fits_the_textbook_function(data_folder, optimizer):
    data = scipy.io.loadmat(data_folder / "wild" / "function_fit_data.mat")
    assert median_test_mae(data["input"], data["output"][0], 1900, optimizer=optimizer) < 0.01


def test_training_starts_from_the_swarms_best(table):
    model = sf.BPRegressor(4, optimizer="gwo", pop_size=10, search_iter=7, random_state=0)
    model.fit(*table)
    assert model.search_.nfev == 70
    assert model.loss_curve_[0] == pytest.approx(model.search_.fun, rel=1e-5)
    assert model.loss_curve_[-1] < model.loss_curve_[0] / 100


def test_coefficients_reproduce_predictions_from_raw_inputs(table):
    X, y = table
    model = sf.BPRegressor((5, 3), epochs=30, random_state=0).fit(X, np.column_stack([y, -y]))
    out = X
    for matrix, biases in zip(model.coefs_[:-1], model.intercepts_[:-1], strict=True):
        out = np.tanh(out @ matrix + biases)
    np.testing.assert_allclose(out @ model.coefs_[-1] + model.intercepts_[-1], model.predict(X))


def test_goal_ends_training(table):
    curve = sf.BPRegressor(5, goal=1e-3, random_state=0).fit(*table).loss_curve_
    assert curve[-1] <= 1e-3 < curve[-2]


def test_constant_columns_do_no_harm(table):
    X, y = table
    X[:, 2] = 7
    model = sf.BPRegressor(5, epochs=50, random_state=0).fit(X, np.column_stack([y, 0 * y + 3]))
    np.testing.assert_array_equal(model.predict(X + [0, 0, 100]), model.predict(X))  # noqa: RUF005
    assert set(model.predict(X)[:, 1]) == {3}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"optimizer": "hoh"}, "Did you mean 'hho'"),
        ({"optimizer": None, "trainer": None}, "nothing trains"),
        ({"hidden": "big"}, "hidden must be"),
        ({"epochs": -1}, "epochs must be at least 0"),
        ({"pop_size": 1}, "pop_size must be at least 2"),
    ],
)
def test_bad_settings_are_named(table, settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sf.BPRegressor(**settings).fit(*table)
