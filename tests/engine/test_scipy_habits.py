import math

import numpy as np
import pytest
from numba import njit
from scipy import optimize
from scipy.optimize import Bounds, rosen, rosen_der

import swarmfit as sf

START = [1.3, 0.7, 0.8, 1.9]


@pytest.mark.parametrize("method", ["auto", "local", "sqp", "cmaes"])
@pytest.mark.parametrize("bounds", [None, [(None, None)] * 4, [(0, np.inf)] * 4, Bounds()], ids=str)
def test_a_start_needs_no_bounds(method, bounds):
    result = sf.minimize(rosen, bounds, method, x0=START, seed=0)
    assert result.success
    assert result.x == pytest.approx(np.ones(4), abs=1e-4)


@pytest.mark.parametrize("method", ["auto", "local", "de"])
@pytest.mark.parametrize("compiles", [False, True])
def test_the_box_grows_to_a_far_optimum(method, compiles):
    def far(x):
        return (x[0] / 3e5 - 1) ** 2 + (x[1] + 700) ** 2 / 1e4

    result = sf.minimize(njit(far) if compiles else far, None, method, x0=[0, 1], seed=0)
    assert result.x == pytest.approx([3e5, -700], rel=1e-4)


def test_a_closed_side_holds_beside_an_open_one():
    seen = []
    result = sf.minimize(
        lambda x: seen.append(x) or (x[0] + 1) ** 2 + (x[1] - 90) ** 2,
        [(0, None)] * 2,
        x0=[1, 1],
        seed=0,
    )
    assert np.min(seen) >= 0
    assert result.x == pytest.approx([0, 90], abs=1e-5)


def test_straying_out_of_the_domain_is_passed_over_but_a_bug_is_not():
    result = sf.minimize(lambda x: math.exp(x[0]) - 200 * math.log(x[0]), x0=[90], seed=0)
    assert math.exp(result.x[0]) * result.x[0] == pytest.approx(200)
    with pytest.raises(KeyError):
        sf.minimize(lambda x: {}["missing"], x0=[1])
    with pytest.raises(ValueError, match="domain"):
        sf.minimize(lambda x: math.sqrt(-1), x0=[1], max_evals=600)


def test_an_objective_without_a_floor_is_no_success():
    result = sf.minimize(lambda x: x[0] + x[1] ** 2, x0=[0, 0], seed=0)
    assert not result.success
    assert "without end" in result.message


def test_a_grown_box_is_resumed(tmp_path):
    def run(**settings):
        return sf.minimize(
            lambda x: np.sum((x - 5000) ** 2), x0=[1, 1], max_evals=900, seed=0, **settings
        )

    part = run(checkpoint=tmp_path / "run", callback=lambda r: r.x[0] > 200)
    assert part.nfev < 900
    assert np.array_equal(run(checkpoint=tmp_path / "run").x, run().x)


def test_dict_constraints_have_scipys_sign():
    rules = [
        {"type": "ineq", "fun": lambda x, least: x[0] - least, "args": (2,)},
        {"type": "eq", "fun": lambda x: x[0] + x[1] - 3, "jac": lambda x: [1, 1]},
    ]
    theirs = optimize.minimize(lambda x: x @ x, [0, 0], constraints=rules)
    ours = sf.minimize(lambda x: x @ x, x0=[0, 0], constraints=rules, seed=0)
    assert ours.success
    assert ours.x == pytest.approx(theirs.x, abs=1e-5)


@pytest.mark.parametrize("is_joint", [False, True])
@pytest.mark.parametrize("workers", [None, 2])
def test_a_gradient_saves_evaluations(is_joint, workers):
    fun, jac = ((lambda x: (rosen(x), rosen_der(x))), True) if is_joint else (rosen, rosen_der)
    settings = {"x0": np.full(30, 0.5), "target": 1e-10, "seed": 0}
    result = sf.minimize(fun, [(-2, 2)] * 30, jac=jac, workers=workers, **settings)
    assert result.fun <= 1e-10
    assert 10 * result.nfev < sf.minimize(rosen, [(-2, 2)] * 30, **settings).nfev


def test_a_gradient_follows_the_sign_and_the_scale():
    def height(x):
        return -np.sum(np.log(x / 30) ** 2)

    space, jac = [sf.Real(1e-3, 1e3, log=True)] * 20, lambda x: -2 * np.log(x / 30) / x
    assert sf.maximize(height, space, jac=jac, max_evals=40, seed=0).fun > -1e-12


@pytest.mark.parametrize("method", ["auto", "sqp"])
def test_a_wrong_gradient_costs_only_time(method):
    result = sf.minimize(rosen, [(-2, 2)] * 3, method, jac=lambda x: -rosen_der(x), seed=0)
    assert result.fun < 1e-10
    with pytest.raises(ValueError, match="jac returned 2 numbers for 3"):
        sf.minimize(rosen, [(-2, 2)] * 3, jac=lambda x: [0, 1])


def test_tol_ends_a_run_sooner():
    problem = sf.get_problem("ackley", 6, shift=1)
    loose, whole = (sf.minimize(problem, tol=tol, max_evals=60_000, seed=0) for tol in (1e-3, None))
    assert loose.nfev < whole.nfev / 4
    assert loose.fun < 1e-2
    assert "tol" in loose.message


def test_integrality_and_keys():
    result = sf.minimize(
        lambda x: np.sum((x - 1.3) ** 2), [(-0.5, 4.5)] * 2, integrality=[True, False], seed=0
    )
    assert result["x"] == pytest.approx([1, 1.3])
    assert dict(result)["nfev"] == result.nfev
    assert "jac" not in result
    unbounded = sf.minimize(lambda x: (x[0] - 777.2) ** 2, x0=[0], integrality=1, seed=0)
    assert unbounded.x == [777]


def test_scipy_takes_it_as_a_method():
    points, values = [], []
    settings = {"method": sf.scipy_method, "options": {"seed": 0, "maxfev": 700}}
    result = optimize.minimize(rosen, START, jac=rosen_der, callback=points.append, **settings)
    assert isinstance(result, optimize.OptimizeResult)
    assert (result.nfev, result.status) == (700, 0)
    assert result.fun < 1e-12
    assert points[-1].shape == (4,)

    def note(intermediate_result):
        values.append(intermediate_result.fun)

    shifted = optimize.minimize(
        lambda x, a: rosen(x - a),
        START,
        args=(1,),
        bounds=[(0, 3)] * 4,
        callback=note,
        tol=1e-9,
        **settings,
    )
    assert shifted.x == pytest.approx(np.full(4, 2), abs=1e-3)
    assert values == sorted(values, reverse=True)


@pytest.mark.parametrize("seed", range(4))
def test_whole_numbers_that_stop_short_of_an_open_side(seed):
    rule = optimize.LinearConstraint([[6, 4], [1, 2]], -np.inf, [2400, 600])
    settings = {"x0": [0, 0], "integrality": 1, "constraints": rule, "seed": seed}
    assert sf.minimize(lambda x: -5 * x[0] - 4 * x[1], [(0, None)] * 2, **settings).fun == -2100


def test_scipys_own_options_and_a_start_outside_the_bounds():
    settings = {"method": sf.scipy_method, "options": {"ftol": 1e-12, "gtol": 1e-9, "seed": 0}}
    with pytest.warns(optimize.OptimizeWarning, match="options: gtol"):
        result = optimize.minimize(rosen, [0, 0], bounds=[(1e-6, None)] * 2, **settings)
    assert result.fun < 1e-10
    with pytest.raises(ValueError, match="outside the bounds 1e-06 to inf"):
        sf.minimize(rosen, [(1e-6, None)] * 2, x0=[0, 0])
