"""What holds for all four estimators."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier
from sklearn.datasets import make_friedman1
from sklearn.linear_model import RidgeCV
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import swarmfit as sf

REGRESSORS = sf.ELMRegressor, sf.KELMRegressor
CLASSIFIERS = sf.ELMClassifier, sf.KELMClassifier
SWARM = {"optimizer": "gwo", "pop_size": 5, "search_iter": 2}


def target_for(kind, y):
    return np.where(y > np.median(y), "high", "low") if kind in CLASSIFIERS else y


@parametrize_with_checks(
    [
        *(kind() for kind in REGRESSORS + CLASSIFIERS),
        sf.ELMClassifier(20, **SWARM),
        sf.KELMRegressor(**SWARM),
        sf.KELMClassifier(landmarks=15),
    ]
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", REGRESSORS + CLASSIFIERS)
def test_frames_and_pipelines_cross_validate_in_parallel(kind, table):
    X, y = pd.DataFrame(table[0], columns=list("abc")), target_for(kind, table[1])
    model = make_pipeline(StandardScaler().set_output(transform="pandas"), kind(random_state=0))
    scores = cross_val_score(model, X, y, cv=2, n_jobs=2)
    np.testing.assert_allclose(scores, cross_val_score(model, X, y, cv=2))
    assert scores.min() > 0.85


@pytest.mark.parametrize("settings", [{}, SWARM])
@pytest.mark.parametrize("kind", REGRESSORS + CLASSIFIERS)
def test_a_saved_model_comes_back_whole(kind, settings, table, tmp_path):
    X, y = pd.DataFrame(table[0], columns=list("abc")), pd.Series(target_for(kind, table[1]))
    model = kind(random_state=0, **settings).fit(X, y)
    sf.save(model, tmp_path / "model")
    loaded = sf.load(tmp_path / "model")
    assert (type(loaded), loaded.get_params()) == (kind, model.get_params())
    assert vars(loaded).keys() == vars(model).keys()
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    if is_classifier(model):
        np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def noisy(rng):
    return *make_friedman1(1200, noise=5, random_state=0), 300


def skewed(rng):
    X = rng.lognormal(size=(1200, 4))
    return X, np.log(X[:, 0]) + np.sqrt(X[:, 1]) + rng.normal(0, 0.3, len(X)), 300


def wide(rng):
    X = rng.normal(size=(600, 5)) @ rng.normal(size=(5, 300)) + rng.normal(size=(600, 300))
    return X, X[:, :20].mean(axis=1) + rng.normal(0, 0.1, len(X)), 60


@pytest.mark.parametrize(("make", "most"), [(noisy, 1.05), (skewed, 0.8), (wide, 1.1)])
@pytest.mark.parametrize("kind", REGRESSORS)
def test_defaults_keep_up_with_tuned_ridge_regression(kind, make, most):
    X, y, rows = make(np.random.default_rng(0))
    ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-3, 4, 15)))
    ours, linear = (
        root_mean_squared_error(y[rows:], model.fit(X[:rows], y[:rows]).predict(X[rows:]))
        for model in (kind(random_state=0), ridge)
    )
    assert ours < most * linear


@pytest.mark.parametrize("factor", [1e-150, 1e8, 1e150])
@pytest.mark.parametrize("kind", REGRESSORS)
def test_units_do_not_matter(kind, factor, table):
    X, y = table
    expected = kind(random_state=0).fit(X, y).predict(X)
    predicted = kind(random_state=0).fit(X * factor, y * factor).predict(X * factor)
    np.testing.assert_allclose(predicted / factor, expected, rtol=1e-6)


@pytest.mark.parametrize("kind", REGRESSORS)
def test_constant_columns_give_the_mean(kind, table):
    X, y = table
    np.testing.assert_allclose(kind().fit(X, np.full(len(y), 7.0)).predict(X), 7)
    np.testing.assert_allclose(
        kind().fit(np.ones_like(X), y).predict(X), y.mean(), atol=y.std() / 1000
    )


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_probabilities_are_near_the_true_ones_with_a_rare_class(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3500, 2))
    chance = 1 / (1 + np.exp(3 - 2 * X[:, 0]))
    y = rng.random(len(X)) < chance
    probabilities = kind(random_state=0).fit(X[:500], y[:500]).predict_proba(X[500:])
    assert log_loss(y[500:], probabilities) < 1.1 * log_loss(y[500:], chance[500:])


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_memorising_noise_gives_no_confidence(kind):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, 20)), rng.choice(["甲", "b", "c"], 100)
    model = kind(C=1e6, random_state=0).fit(X, y)
    assert model.score(X, y) == 1
    assert model.predict_proba(rng.normal(size=(200, 20))).max(axis=1).mean() < 0.5


@pytest.mark.parametrize(
    ("settings", "error", "cause"),
    [
        ({"C": 0}, ValueError, "C must be at least"),
        ({"C": "large"}, TypeError, "C must be a number"),
        ({"optimizer": "hoh"}, ValueError, "Did you mean 'hho'"),
        ({"optimizer": "hho", "search_iter": 0}, ValueError, "search_iter"),
        ({"scale": "no"}, TypeError, "scale must be True or False"),
    ],
)
@pytest.mark.parametrize("kind", REGRESSORS)
def test_a_bad_setting_is_named(kind, settings, error, cause, table):
    with pytest.raises(error, match=cause):
        kind(**settings).fit(*table)
