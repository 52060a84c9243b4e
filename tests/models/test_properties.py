"""What must hold for BP, ELM and kernel ELM with their defaults, on generated tables."""

from itertools import product

import numpy as np
import pytest
from sklearn.base import is_classifier

import swarmfit as sf

REGRESSORS = sf.BPRegressor, sf.ELMRegressor, sf.KELMRegressor
CLASSIFIERS = sf.BPClassifier, sf.ELMClassifier, sf.KELMClassifier
regressors = pytest.mark.parametrize("kind", REGRESSORS)
all_models = pytest.mark.parametrize("kind", REGRESSORS + CLASSIFIERS)


def fitted(kind, X, y, **keywords):
    return kind(random_state=0).fit(X, y, **keywords)


def smooth(kind, seed, rows, noise):
    """Training rows, and 400 new ones."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows + 400, 3))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + rng.normal(0, noise, len(X))
    y = y > 0 if is_classifier(kind()) else y
    return X[:rows], y[:rows], X[rows:], y[rows:]


def outputs(model, X):
    return model.predict_proba(X)[:, 1] if is_classifier(model) else model.predict(X)


@regressors
@pytest.mark.parametrize("seed", [*range(6), 13, 20, 29])
def test_an_exact_table_with_long_tails_has_slope_one(kind, seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack(
        [np.ceil(rng.lognormal(2.5, 1.2, 120)), rng.lognormal(4, 1.5, 120).round(2)]
    )
    model = fitted(kind, X, y := X.prod(axis=1))
    assert np.polyfit(y, model.predict(X), 1)[0] == pytest.approx(1, abs=0.02)
    assert not len(model.outliers_)


@all_models
@pytest.mark.parametrize(("seed", "slip"), [(0, 1e6), (1, -999)])
def test_a_wild_input_is_set_aside_and_named(kind, seed, slip):
    X, y, *new = smooth(kind, seed, 150, 0.02)
    X[17 + seed, seed] = slip
    model = fitted(kind, X, y)
    assert model.score(*new) > (0.93 if is_classifier(model) else 0.99)
    assert model.outliers_.tolist() == [17 + seed]


@regressors
@pytest.mark.parametrize(("seed", "slip"), [(2, 1e3), (3, -40)])
def test_a_wild_target_is_set_aside_and_named(kind, seed, slip):
    X, y, *new = smooth(kind, seed, 150, 0.02)
    y[seed] = slip
    model = fitted(kind, X, y)
    assert model.score(*new) > 0.99
    assert model.outliers_.tolist() == [seed]
    assert kind(drop_outliers=False, random_state=0).fit(X, y).score(*new) < 0.9


@all_models
@pytest.mark.parametrize("most", [2, 4])
def test_repeated_rows_barely_move_the_score(kind, most):
    X, y, *new = smooth(kind, most, 100, 0.4)
    counts = 2 if most == 2 else np.random.default_rng(0).integers(2, most + 1, len(y))
    repeated = fitted(kind, X.repeat(counts, axis=0), y.repeat(counts))
    assert repeated.score(*new) > fitted(kind, X, y).score(*new) - 0.06


@all_models
def test_a_change_of_units_barely_moves_the_fit(kind):
    X, y, new, _ = smooth(kind, 4, 150, 0.1)
    factor, shift = (1, 0) if is_classifier(kind()) else (1e4, 273)
    factors, shifts = np.array([1e-6, 1.8, 1e9]), np.array([0, 32, -1e9])
    converted = fitted(kind, X * factors + shifts, y * factor + shift)
    moved = (outputs(converted, new * factors + shifts) - shift) / factor
    assert np.mean(abs(moved - outputs(fitted(kind, X, y), new))) < 0.04


@all_models
@pytest.mark.parametrize("seed", range(2))
def test_a_shuffled_target_scores_at_chance(kind, seed):
    X, y, new, _ = smooth(kind, seed, 150, 0.1)
    rng = np.random.default_rng(seed)
    model = fitted(kind, np.tile(X, (1 + seed, 1)), np.tile(rng.permutation(y), 1 + seed))
    chance = 0.5 if is_classifier(model) else 0
    assert model.score(new, rng.choice(y, len(new))) == pytest.approx(chance, abs=0.1)


@all_models
def test_groups_keep_a_model_from_learning_its_subjects(kind):
    rng = np.random.default_rng(0)
    traits = rng.normal(size=(540, 6))
    y = traits[:, 0] + rng.normal(0, 0.8, 540)
    y = y > 0 if is_classifier(kind()) else y
    subjects = np.arange(40).repeat(rng.integers(3, 7, 40))
    X = traits[subjects] + rng.normal(0, 0.01, (len(subjects), 6))
    grouped, loose = (
        np.mean((outputs(fitted(kind, X, y[subjects], groups=groups), traits[40:]) - y[40:]) ** 2)
        for groups in ([f"subject {each}" for each in subjects], None)
    )
    assert grouped < 0.9 * loose


@all_models
def test_equal_rows_of_a_few_categories_are_observations(kind):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(200, 2))
    y = (X[:, 0] ^ X[:, 1] ^ (rng.random(200) < 0.1)).astype(float)
    corners = np.array(list(product([0, 1], repeat=2)))
    np.testing.assert_allclose(
        outputs(fitted(kind, X, y), corners), [0.1, 0.9, 0.9, 0.1], atol=0.15
    )


@all_models
@pytest.mark.parametrize(
    ("bits", "rule", "seeds"),
    [(2, lambda ones: ones % 2, 20), (2, lambda ones: ones == 2, 2), (3, lambda ones: ones % 2, 2)],
)
def test_a_truth_table_is_learned_as_it_stands(kind, bits, rule, seeds):
    X = np.array(list(product([0, 1], repeat=bits)))
    y = rule(X.sum(axis=1)).astype(int)
    for seed in range(2 if is_classifier(kind()) else seeds):
        np.testing.assert_allclose(kind(random_state=seed).fit(X, y).predict(X), y, atol=0.05)


def rates(seed, rows):
    """Most are near zero and a few are a hundred times that, as with crime in a city's wards."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, 6))
    mean = np.exp(4 * np.tanh(3 * X[:, 0] - 1.5) + X[:, 1])
    return X, mean * rng.lognormal(-0.32, 0.8, rows), mean


@regressors
def test_a_skewed_target_is_fitted_on_a_log_scale(kind, tmp_path):
    scores = []
    for seed, sign in [(1, 1), (2, -1), (3, 1)]:
        X, y, mean = rates(seed, 1300)
        model = fitted(kind, X[:300], sign * y[:300])
        predicted = sign * model.predict(X[300:])
        scores.append(model.score(X[300:], sign * mean[300:]))
        assert np.median(abs(predicted - mean[300:])) < 0.3
        assert predicted.mean() == pytest.approx(mean[300:].mean(), rel=0.3)
    assert np.median(scores) > 0.6
    assert abs(model.predict(50 * X)).max() < 3 * y[:300].max()
    sf.save(model, tmp_path / "model")
    np.testing.assert_array_equal(sf.load(tmp_path / "model").predict(X), model.predict(X))


@regressors
def test_what_was_never_negative_is_not_predicted_negative(kind):
    X, y, new, _ = smooth(kind, 5, 100, 0.2)
    predicted = fitted(kind, X, np.column_stack([y.clip(0), y])).predict(new)
    assert predicted[:, 0].min() == 0
    assert predicted[:, 1].min() < -1


@regressors
def test_a_few_positive_values_set_no_floor(kind):
    X = np.linspace(0.05, 2, 12)[:, np.newaxis]
    assert fitted(kind, X, X[:, 0]).predict([[-0.2]]) < -0.1
