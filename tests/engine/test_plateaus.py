"""A search that stands still on a plateau has not converged."""

import pickle

import numpy as np
import pytest
from numba import njit

import swarmfit as sf

BOX = [(-1, 1)] * 3


@njit
def squares(x):
    return np.sum((x - 0.7) ** 2)


@njit
def penalized(x):
    return squares(x) if squares(x) < 1 / 16 else 1e9


@njit
def penalized_or_undefined(x):
    return penalized(x) if squares(x) < 1 / 16 or x[0] < -0.6 else np.nan


@njit
def rounded_away(x):
    return 1 - np.exp(-600 * squares(x))


@pytest.mark.parametrize("function", [penalized, penalized_or_undefined, rounded_away])
def test_the_default_method_finds_what_a_plateau_hides(function):
    for seed in range(20):
        result = sf.minimize(function, BOX, seed=seed)
        assert result.success
        assert result.fun < 1e-9


@pytest.mark.parametrize("method", ["cmaes", "pso", "de", "lshade", "jso", "gwo", "hho", "ga"])
def test_no_method_claims_to_converge_on_a_plateau(method):
    for seed in range(10):
        result = sf.minimize(penalized, BOX, method, seed=seed)
        assert result.fun < 1 / 16 or not (result.success or "Converged" in result.message)


def test_a_plateau_of_infeasibility_is_left():
    for seed in range(5):
        result = sf.minimize(
            lambda X: X.sum(axis=1),
            BOX,
            vectorized=True,
            constraints=lambda X: 1.0 * (np.sum((X - 0.7) ** 2, axis=1) > 1 / 25),
            seed=seed,
        )
        assert result.success
        assert result.fun == pytest.approx(2.1 - 0.2 * 3**0.5, abs=1e-3)


def test_a_run_that_saw_only_a_plateau_says_so():
    result = sf.minimize(njit(lambda x: 1e9), BOX[:1], seed=0)
    assert (result.success, result.nfev) == (False, 10_000)
    assert "The objective gave only one value" in result.message
    result = sf.minimize(lambda x: 1e9, BOX, "cmaes", {"restarts": None}, max_evals=999, seed=0)
    assert result.message.startswith("The objective gave only one value")


def test_a_flat_minimum_is_a_success():
    result = sf.minimize(njit(lambda x: max(squares(x), 1.0)), BOX, seed=0)
    assert (result.success, result.fun) == (True, 1)


@pytest.mark.parametrize(
    ("function", "bounds"),
    [
        (squares, BOX),
        (lambda x: 1 + x[0] ** 2, BOX),
        (lambda x: np.sum((x - 1) ** 2), [sf.Integer(0, 2)] * 2),
        (lambda p: np.sum(p["order"] != range(4)), {"order": sf.Permutation(4)}),
    ],
    ids=["smooth", "ignored variables", "few integers", "few orders"],
)
def test_ties_that_hide_nothing_do_not_prolong_a_run(function, bounds):
    result = sf.minimize(function, bounds, seed=0)
    assert (result.message, result.nfev < 10_000) == ("Converged.", True)


def test_the_check_of_convergence_survives_pickles_and_checkpoints(tmp_path):
    def assert_as_unbroken(result):
        assert (result.nfev, list(result.x)) == (unbroken.nfev, list(unbroken.x))

    runs = {seed: sf.minimize(penalized, BOX, "cmaes", seed=seed) for seed in range(20)}
    # The run that was the longest on the plateau.
    seed = max(runs, key=lambda seed: runs[seed].history.evals[1])
    unbroken, search = runs[seed], sf.Search(BOX, "cmaes", seed=seed)
    while not search.survey:
        search.tell([penalized(x) for x in search.ask()])
    assert search.result().fun == 1e9
    settings = {"method": "cmaes", "seed": seed, "checkpoint": tmp_path / "run"}
    sf.minimize(penalized, BOX, callback=lambda at: at.nit > search.run.nit, **settings)
    assert_as_unbroken(sf.minimize(penalized, BOX, **settings))
    search = pickle.loads(pickle.dumps(search))
    while not search.done:
        search.tell([penalized(x) for x in search.ask()])
    assert_as_unbroken(search.result())
