import numpy as np
import pytest
from scipy.optimize import curve_fit

import swarmfit as sf

TIMES = np.linspace(0.1, 60, 80)
TRUTH, BOX = (2.0, 0.7, 0.03), [(0, 100), (1e-4, 1e4), (1e-4, 1e4)]


def chain(t, start, first, second):
    return start * (np.exp(-second * t) - np.exp(-first * t))


DATA = chain(TIMES, *TRUTH) + 0.01 * np.random.default_rng(0).normal(size=len(TIMES))
FITTED, COVARIANCE = curve_fit(chain, TIMES, DATA, TRUTH)
ERRORS = np.sqrt(np.diag(COVARIANCE))


def residuals(p):
    return chain(TIMES, *p) - DATA


@pytest.mark.parametrize("seed", range(5))
def test_rates_over_eight_decades_and_their_errors(seed):
    calls = []
    fit = sf.least_squares(lambda p: calls.append(p) or residuals(p), BOX, max_evals=600, seed=seed)
    assert fit.nfev == len(calls) == fit.history.evals[-1] == 600
    assert fit.fun == pytest.approx(np.sum(residuals(FITTED) ** 2))
    assert fit.x == pytest.approx(FITTED, rel=1e-5)
    assert fit.stderr == pytest.approx(ERRORS, rel=1e-2)
    assert np.all((np.transpose(BOX)[0] <= calls) & (calls <= np.transpose(BOX)[1]))


def test_a_model_in_single_precision():
    fit = sf.least_squares(lambda p: chain(TIMES, *p).astype(np.float32) - DATA, BOX, seed=0)
    assert np.all(abs(fit.x - FITTED) < 0.1 * ERRORS)
    assert fit.stderr == pytest.approx(ERRORS, rel=0.03)


def test_names_arguments_and_a_fixed_parameter():
    def named(p, data):
        return chain(TIMES, **p) - data

    space = {"start": (2, 2), "first": sf.Real(1e-3, 100, log=True), "second": (0, 0.2)}
    fit = sf.least_squares(named, space, args=(DATA,), seed=0)
    assert fit.message == "Converged."
    assert np.isnan(fit.stderr["start"])
    assert abs(fit.x["first"] - TRUTH[1]) < 3 * fit.stderr["first"] < 0.03


def test_a_parameter_that_the_data_do_not_fix():
    fit = sf.least_squares(
        lambda p: chain(TIMES, p[0] * p[3], *p[1:3]) - DATA, [*BOX, (1, 3)], seed=0
    )
    assert fit.stderr[[0, 3]].min() > 100
    assert fit.stderr[1:3] == pytest.approx(ERRORS[1:], rel=0.05)


@pytest.mark.parametrize(
    "settings",
    [
        {"bounds": None, "x0": [1, 1, 0.1]},
        {"bounds": [(0, 5)] * 3, "method": "de"},
        {"bounds": [(0, 5)] * 3, "constraints": lambda p: p[2] - p[1]},
        {"bounds": BOX, "workers": 2, "max_evals": 400},
        {"bounds": BOX, "timeout": 30, "max_evals": 400},
    ],
    ids=["start", "method", "constraint", "workers", "timeout"],
)
def test_it_takes_the_arguments_of_minimize(settings):
    with np.errstate(all="ignore"):
        fit = sf.least_squares(residuals, seed=0, **settings)
    assert fit.fun == pytest.approx(np.sum(residuals(FITTED) ** 2))
    assert np.sort(fit.stderr) == pytest.approx(np.sort(ERRORS), rel=1e-2)


def test_failures_are_skipped_and_a_checkpoint_resumes(tmp_path):
    def fragile(p):
        if p[0] > 30:
            raise RuntimeError
        return residuals(p)

    settings = {"on_error": "skip", "max_evals": 900, "seed": 0}
    whole = sf.least_squares(fragile, BOX, **settings)
    assert whole.x == pytest.approx(FITTED, rel=1e-5)
    settings["checkpoint"] = tmp_path / "run"
    sf.least_squares(fragile, BOX, callback=lambda r: r.nit == 7, **settings)
    assert sf.least_squares(fragile, BOX, **settings).fun == whole.fun


@pytest.mark.parametrize(
    ("function", "settings", "message"),
    [
        (lambda p: np.ones(2 + (p[0] > 50)), {}, "same number of residuals"),
        (lambda p: [], {}, "empty"),
        (lambda p: None, {}, "return statement"),
        (residuals, {"jac": np.cos}, "unexpected keyword argument"),
        (DATA, {}, "must be a function"),
    ],
)
def test_mistakes_are_named(function, settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sf.least_squares(function, BOX, seed=0, **settings)


@pytest.mark.parametrize("seed", range(4))
def test_a_start_of_ones_does_not_run_off_along_an_asymptote(seed):
    t = np.repeat([0.02, 0.06, 0.11, 0.22, 0.56, 1.1], 2)
    y = 212 * t / (0.064 + t) + 8 * np.resize([1, -1], 12)
    fit = sf.least_squares(lambda p: p[0] * t / (p[1] + t) - y, x0=[1, 1], seed=seed)
    assert fit.x == pytest.approx([212, 0.064])


def test_whole_parameters_on_a_small_budget():
    matrix, box = np.random.default_rng(0).normal(size=(20, 8)), [sf.Integer(-30, 30)] * 8
    fits = [
        sf.least_squares(lambda p: matrix @ (p - 9), box, max_evals=200, seed=s) for s in range(5)
    ]
    assert max(fit.fun for fit in fits) < 100


def test_a_model_that_fails_just_past_its_constraint():
    def fragile(p):
        calls.append(p)
        if p[0] > 1.5:
            raise RuntimeError
        return residuals(p)

    calls, settings = [], {"on_error": "skip", "max_evals": 1500, "seed": 0}
    fit = sf.least_squares(fragile, [(0, 5)] * 3, constraints=lambda p: p[0] - 1.5, **settings)
    assert fit.x[0] == pytest.approx(1.5, abs=1e-3)
    assert fit.nfev == len(calls) == 1500


def test_an_extended_fit_opens_again(tmp_path):
    settings = {"seed": 0, "checkpoint": tmp_path / "run"}
    fits = [sf.least_squares(residuals, BOX, max_evals=it, **settings) for it in (200, 400, 400)]
    assert [fit.nfev for fit in fits] == [200, 400, 400]
