import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, LeaveOneOut, cross_val_predict

from swarmfit.models.elm.penalties import factored, find_valley
from swarmfit.models.elm.ridge import RidgeRows, Spectrum, narrowed, solve_features, solve_gram


@pytest.mark.parametrize("has_bias", [False, True])
@pytest.mark.parametrize("width", [4, 30])
def test_every_closed_form_equals_refitting(width, has_bias):
    rng = np.random.default_rng(0)
    X, targets, C = rng.normal(1, 1, (15, width)), rng.normal(3, 1, (15, 2)), 2.0
    ridge = Ridge(1 / C, fit_intercept=has_bias)
    expected = cross_val_predict(ridge, X, targets, cv=LeaveOneOut())
    rows = np.array([9, 0, 4])
    for solution in (
        solve_gram(X @ X.T, targets, C, has_bias),
        solve_features(lambda rows: rows, X, targets, C, has_bias),
    ):
        np.testing.assert_allclose(solution.left_out(rows), expected[rows])
    for spectrum in (Spectrum.of(X @ X.T), Spectrum.of(narrowed(X))):
        trial = spectrum.best_trial(targets, C, has_bias)
        assert trial[:2] == pytest.approx((np.mean((expected - targets) ** 2), C))


@pytest.mark.parametrize("has_bias", [False, True])
@pytest.mark.parametrize("width", [4, 30])
def test_leaving_out_groups_equals_refitting(width, has_bias):
    rng = np.random.default_rng(0)
    X, targets, C = rng.normal(1, 1, (15, width)), rng.normal(3, 1, (15, 2)), 2.0
    groups = rng.permutation(np.arange(7).repeat([1, 1, 2, 2, 2, 3, 4]))
    ridge = Ridge(1 / C, fit_intercept=has_bias)
    expected = cross_val_predict(ridge, X, targets, groups=groups, cv=LeaveOneGroupOut())
    for solution in (
        solve_gram(X @ X.T, targets, C, has_bias, groups),
        solve_features(lambda rows: rows, X, targets, C, has_bias, groups),
    ):
        np.testing.assert_allclose(solution.left_out(np.arange(15)), expected)
    for spectrum in (Spectrum.of(X @ X.T), Spectrum.of(narrowed(X))):
        trial = spectrum.best_trial(targets, C, has_bias, groups)
        assert trial.error == pytest.approx(np.mean((expected - targets) ** 2))


@pytest.mark.parametrize("groups", [None, np.arange(120) // 3])
# The search is local. At -40 it starts where the error has levelled off.
@pytest.mark.parametrize(("width", "guess"), [(40, 0), (40, 20), (300, -40), (300, 0), (300, 20)])
def test_a_few_factors_find_the_penalty_that_the_spectrum_does(width, guess, groups):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 3))
    targets = np.sin(X[:, :1] * X[:, 1:2]) + rng.normal(0, 0.2, (120, 1))
    matrix = narrowed(np.tanh(X @ rng.normal(size=(3, width)) + rng.normal(size=width)))
    best = Spectrum.of(matrix).best_trial(targets, None, True, groups)
    system = factored(matrix, RidgeRows(X, targets, groups), True, 2)
    residuals = system.residuals(1 / best.C)
    assert np.square(residuals).mean() == pytest.approx(best.error, rel=1e-3)
    assert find_valley(system, None, guess, None, 2).error == pytest.approx(best.error, rel=0.02)
