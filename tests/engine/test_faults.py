"""Faults that users of other libraries have met, tried on every optimizer that is installed."""

import json
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from methods import FOR_ONE_OBJECTIVE
from numba import njit
from scipy.optimize import LinearConstraint

import swarmfit as sf
from swarmfit.engine.variants import as_optimizer

VARIANTS = "gwo+tent+opposition+levy", "hho+sobol+de+cosine", "pso+cauchy+restart+polish"
METHODS = [*FOR_ONE_OBJECTIVE, *VARIANTS]
# As published, these stop far from an optimum, and their files say why. Faults count all the same.
COARSE = "aoa", "bat", "bbo", "gsa"
HAS_UNITS = "sma"  # Its equation 2.2 takes the tanh of a difference of values.
BOX = [(-5.12, 5.12)] * 8


@pytest.fixture(params=METHODS)
def method(request):
    return request.param


def rastrigin(x):
    return float(np.sum(x * x - 10 * np.cos(2 * np.pi * x) + 10))


class Logged:
    def __init__(self, function):
        self.function, self.points, self.values = function, [], []

    def __call__(self, x):
        self.points.append(x.copy())
        self.values.append(self.function(x))
        return self.values[-1]


def assert_same_run(one, other):
    np.testing.assert_array_equal(one.x, other.x)
    np.testing.assert_array_equal(one.history.evals, other.history.evals)
    np.testing.assert_array_equal(one.history.best, other.history.best)
    assert (one.fun, one.nfev, one.nit) == (other.fun, other.nfev, other.nit)


def test_point_value_and_history_agree_with_the_calls(method):
    log = Logged(rastrigin)
    result = sf.minimize(log, BOX, method, max_evals=4000, seed=0)
    assert rastrigin(result.x) == result.fun == min(log.values)
    running = np.minimum.accumulate(log.values)
    np.testing.assert_array_equal(result.history.best, running[result.history.evals - 1])
    assert result.history.evals[-1] == result.nfev
    assert np.all(np.diff(result.history.evals) > 0)


@pytest.mark.parametrize("constrained", [False, True])
def test_nothing_is_called_outside_the_box(method, constrained):
    bounds = [(2, 3), (5, 40), (0.5, 900), (7, 7)]
    low, high = np.transpose(bounds)

    def squares(x):
        assert np.all((low <= x) & (x <= high))
        return x @ x

    constraints = (lambda x: squares(x) - 1e5) if constrained else None
    result = sf.minimize(squares, bounds, method, max_evals=5000, seed=0, constraints=constraints)
    assert result.fun < (400 if method == "random" else 80) or method in COARSE


def test_integers_and_choices_arrive_decoded(method):
    table = list(range(1101))
    space = {"index": sf.Integer(0, 1100), "kind": sf.Choice(["a", "b", "c"])}

    def cost(point):
        assert type(point["index"]) is int
        return table[point["index"]] + 2000 * "abc".index(point["kind"])

    least = sf.minimize(cost, space, method, max_evals=20_000, seed=1)
    most = sf.maximize(cost, space, method, max_evals=20_000, seed=1)
    assert (least.x["kind"], most.x["kind"]) == ("a", "c")
    assert (least.x["index"], most.x["index"]) == (0, 1100) or method in COARSE


def test_permutations_and_log_scales_arrive_decoded(method):
    space = {"order": sf.Permutation(5), "rate": sf.Real(1e-8, 1, log=True)}

    def cost(point):
        assert sorted(point["order"]) == list(range(5))
        assert 1e-8 <= point["rate"] <= 1
        return np.sum(point["order"] != [3, 0, 4, 1, 2]) + abs(math.log10(point["rate"]) + 6)

    result = sf.minimize(cost, space, method, max_evals=8000, seed=0)
    assert cost(result.x) == result.fun <= 2.1
    assert 1e-7 < result.x["rate"] < 1e-5


def test_nan_never_wins(method):
    def holed(x):
        return math.nan if x[0] < 0 else math.inf if x[1] < 0 else x @ x

    result = sf.minimize(holed, BOX[:3], method, max_evals=3000, seed=0)
    assert result.success
    assert result.fun == holed(result.x) < (math.inf if method in COARSE else 2)
    result = sf.minimize(lambda x: math.nan, BOX, method, max_evals=3000, seed=0)
    assert (result.success, result.nfev) == (False, 3000)
    assert "NaN" in result.message


def test_flat_and_far_negative_values(method):
    flat = sf.minimize(lambda x: 3, BOX, method, max_evals=3000, seed=0)
    assert (flat.fun, flat.success, flat.nfev) == (3, True, 3000)
    sunk = sf.minimize(lambda x: x @ x - 1e6, BOX[:3], method, max_evals=6000, seed=0)
    assert sunk.fun + 1e6 < (1 if method in ("random", *COARSE) else 1e-3)


def test_maximizing_mirrors_minimizing(method):
    down, up = Logged(rastrigin), Logged(lambda x: -rastrigin(x))
    least = sf.minimize(down, BOX, method, max_evals=3000, target=70, seed=0)
    most = sf.maximize(up, BOX, method, max_evals=3000, target=-70, seed=0)
    np.testing.assert_array_equal(down.points, up.points)
    np.testing.assert_array_equal(least.history.best, -most.history.best)
    assert (most.fun, most.message) == (-least.fun, "Reached the target.")


@pytest.mark.parametrize("budget", [1001, 7, 1])
def test_the_budget_is_exact(method, budget):
    log = Logged(rastrigin)
    options = {"pop_size": 30} if hasattr(as_optimizer(method).options(), "pop_size") else None
    result = sf.minimize(log, BOX, method, options, max_evals=budget, seed=0)
    compiled = sf.minimize(sf.get_problem("f9"), None, method, options, max_evals=budget)
    assert result.nfev == compiled.nfev == len(log.values) == budget


def test_a_seed_gives_one_result_in_any_process(run_python):
    code = f"""
import json, numpy as np, swarmfit as sf
before = np.random.get_state()[1].copy()
runs = [sf.minimize(sf.get_problem("step", shift=1), method=m, max_evals=5000, seed=0) for m in {METHODS}]
assert (np.random.get_state()[1] == before).all()
print(json.dumps([run.x.tolist() for run in runs]))
"""  # noqa: E501
    one, two = (
        run_python(code, NUMBA_NUM_THREADS=threads, OPENBLAS_NUM_THREADS=threads)
        for threads in (1, 2)
    )
    assert len(json.loads(one)) == len(METHODS)
    assert one == two


@njit
def bumpy(x):
    return np.sum(np.abs(x - 1)) + np.sum(np.floor(x)) ** 2


def test_every_way_of_evaluating_gives_the_same_run(method):
    settings = {"bounds": BOX, "method": method, "max_evals": 1234, "seed": 5}
    expected = sf.minimize(bumpy, **settings)
    assert_same_run(sf.minimize(lambda x: bumpy(x), **settings), expected)
    assert_same_run(sf.minimize(lambda X: [*map(bumpy, X)], vectorized=True, **settings), expected)
    assert_same_run(sf.minimize(bumpy, workers=2, **settings), expected)
    assert_same_run(sf.minimize(bumpy, callback=lambda result: None, **settings), expected)
    with ThreadPoolExecutor(3) as pool:
        assert_same_run(sf.minimize(lambda x: bumpy(x), workers=pool, **settings), expected)
    search = sf.Search(**settings)
    while not search.done:
        values = [bumpy(x) for x in search.ask()]
        search = pickle.loads(pickle.dumps(search))
        search.tell(values)
    assert_same_run(search.result(), expected)


@pytest.mark.parametrize("equality", [None, LinearConstraint(np.ones(8), 1, 1)])
def test_resuming_changes_nothing(method, equality, tmp_path):
    settings = {"bounds": BOX, "method": method, "max_evals": 2500, "seed": 0}
    settings["constraints"] = equality
    calls = iter(range(10**6))

    def failing(x):
        if next(calls) % 777 == 776:
            raise ConnectionError
        return rastrigin(x)

    for _ in range(3):
        with pytest.raises(ConnectionError):
            sf.minimize(failing, checkpoint=tmp_path / "run", **settings)
    log = Logged(rastrigin)
    resumed = sf.minimize(log, checkpoint=tmp_path / "run", **settings)
    assert len(log.values) < 200
    assert_same_run(resumed, sf.minimize(rastrigin, **settings))


def test_constraints_do_not_depend_on_scale(method):
    def run(constraints, scale=1e12):
        def cost(x):
            return scale * (x[0] + x[1])

        return sf.minimize(
            cost, [(0, 1)] * 2, method, constraints=constraints, max_evals=4000, seed=0
        )

    result = run(lambda x: 1 - x[0] - x[1])
    assert (result.success, result.violation) == (True, 0)
    assert 1 - 1e-15 <= result.x.sum() < 1.01
    tiny, huge = (run(lambda x: 1 - x[0] - x[1], scale) for scale in (2.0**-60, 2.0**60))
    assert np.array_equal(tiny.x, huge.x) == (method != HAS_UNITS)
    result = run(LinearConstraint([1, 1], 1, 1))
    assert result.success
    assert result.x.sum() == pytest.approx(1, abs=1.001e-6)
    result = run(LinearConstraint([1, 1], lb=5))
    assert not result.success
    assert "No feasible point" in result.message
    assert result.violation == pytest.approx(3, abs=0.2 if method in COARSE else 0.05)


def test_no_state_leaks_between_runs(method):
    optimizer = as_optimizer(method)
    settings = {"bounds": BOX, "method": optimizer, "max_evals": 1000, "seed": 0}
    fresh = sf.minimize(lambda x: rastrigin(x) + 100, **settings)
    sf.minimize(rastrigin, **settings)
    assert_same_run(sf.minimize(lambda x: rastrigin(x) + 100, **settings), fresh)


def test_start_points_are_evaluated_first(method):
    log, starts = Logged(rastrigin), [[1.0] * 8, [0.0] * 8]
    assert sf.minimize(log, BOX, method, x0=starts, max_evals=200, seed=0).fun == 0
    np.testing.assert_array_equal(log.points[:2], starts)


def test_an_objective_may_overwrite_its_point(method):
    def careless(x):
        value = rastrigin(x)
        x[:] = 0
        return value

    settings = {"bounds": BOX, "method": method, "max_evals": 500, "seed": 0}
    assert_same_run(sf.minimize(careless, **settings), sf.minimize(rastrigin, **settings))


@pytest.mark.parametrize("limit", [{}, {"max_iter": 200}, {"max_time": 0.2}], ids=str)
def test_one_dimension_under_each_kind_of_budget(method, limit):
    result = sf.minimize(lambda x: (x[0] - 0.3) ** 2, [(-1, 2)], method, seed=0, **limit)
    assert result.fun < (0.1 if method in COARSE else 1e-4)
    assert result.nit == limit.get("max_iter", result.nit)
