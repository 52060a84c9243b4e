import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import make_friedman1

import swarmfit as sf


def exported(model, X, activation=expit):
    (first, second), (first_bias, second_bias) = model.coefs_, model.intercepts_
    return activation(X @ first + first_bias) @ second + second_bias


@pytest.mark.parametrize(
    ("name", "activation"),
    [("logsig", expit), ("tanh", np.tanh), ("relu", lambda x: x.clip(0)), ("linear", lambda x: x)],
)
def test_the_weights_alone_give_the_predictions(name, activation, table):
    X = np.column_stack([table[0], np.full(len(table[0]), 3)])
    y = np.column_stack([table[1], X[:, 2] ** 2])
    model = sf.ELMRegressor(30, activation=name, random_state=0).fit(X, y)
    assert [layer.shape for layer in model.coefs_] == [(4, 30), (30, 2)]
    np.testing.assert_allclose(exported(model, X + 1, activation), model.predict(X + 1), rtol=1e-8)


def test_a_classifier_s_weights_give_its_scores(table):
    X, y = table
    model = sf.ELMClassifier(random_state=0).fit(X, np.digitize(y, [19_800, 20_200]))
    np.testing.assert_allclose(exported(model, X), model.decision_function(X), atol=1e-8)


@pytest.mark.parametrize("units", [20, 300])
def test_without_scaling_the_output_weights_are_the_ridge_solution(units, table):
    X, y = table
    model = sf.ELMRegressor(units, C=10, scale=False, random_state=0).fit(X, y)
    H = expit(X @ model.coefs_[0] + model.intercepts_[0])
    expected = np.linalg.solve(H.T @ H + np.eye(units) / 10, H.T @ y)
    np.testing.assert_allclose(model.coefs_[1][:, 0], expected, atol=1e-5)
    assert model.intercepts_[1] == 0


def test_a_swarm_improves_a_small_layer_on_new_rows():
    X, y = make_friedman1(1000, noise=1, random_state=0)
    plain, searched = (
        sf.ELMRegressor(5, optimizer=optimizer, random_state=0)
        .fit(X[:300], y[:300])
        .score(X[300:], y[300:])
        for optimizer in (None, "gwo")
    )
    assert 1 - searched < 0.7 * (1 - plain)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"hidden": (8, 4)}, "one hidden layer"),
        ({"hidden": 0}, "hidden must be at least 1"),
        ({"hidden": 10**6}, "hidden must be at most"),
        ({"activation": "tan"}, "Did you mean 'tanh'"),
    ],
)
def test_a_bad_setting_is_named(settings, cause, table):
    with pytest.raises(ValueError, match=cause):
        sf.ELMRegressor(**settings).fit(*table)
