"""Equalities in any units and beside whole numbers, and SciPy's forms of bounds and constraints."""

import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint, linprog, milp

import swarmfit as sf
from swarmfit.engine.equalities import Repair
from swarmfit.engine.objective import Constraint
from swarmfit.errors import InputError
from swarmfit.optimizers.gwo import GWO

RUN = {"max_evals": 1500, "seed": 0}


def squares(x):
    return x @ x


@pytest.mark.parametrize("high", [5e-6, 1])
def test_a_tiny_total_is_met(high):
    total = LinearConstraint([1] * 4, 1e-6, 1e-6)
    result = sf.maximize(lambda x: x @ [1, 2, 3, 4], [(0, high)] * 4, constraints=total, **RUN)
    assert result.success
    assert result.x.sum() == pytest.approx(1e-6, rel=1e-7, abs=0)
    assert result.fun == pytest.approx(4e-6, rel=1e-6, abs=0)


@pytest.mark.parametrize("seed", range(8))
def test_units_change_no_answer(seed):
    units, factors = np.split(10.0 ** np.random.default_rng(seed).uniform(-15, 15, 6), 2)

    def rules(x):
        a, b, c = x / units
        return factors * [a * a + b * b + c * c - 1, a - b, -0.2 - c]

    result = sf.minimize(
        lambda x: np.sum(x / units),
        np.outer(units, [-2, 3]),
        constraints=NonlinearConstraint(rules, [0, 0, -np.inf], 0),
        **RUN,
    )
    assert result.success
    np.testing.assert_allclose(result.x / units, [-(0.48**0.5)] * 2 + [-0.2], atol=1e-6)


def test_a_box_that_is_far_too_wide_loosens_nothing():
    circle = NonlinearConstraint(lambda x: x @ x - 1, 0, 0)
    result = sf.minimize(sum, [(-1e6, 1e6)] * 2, constraints=circle, max_evals=4000, seed=0)
    assert result.x @ result.x == pytest.approx(1, abs=1e-6)
    assert result.fun == pytest.approx(-(2**0.5), abs=1e-4)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_an_equality_that_is_just_out_of_reach_fails(unit):
    beyond = LinearConstraint([1, 1], 2.0001 * unit, 2.0001 * unit)
    result = sf.minimize(squares, [(0, unit)] * 2, constraints=beyond, **RUN)
    assert not result.success
    assert result.violation == pytest.approx(1e-4 * unit, rel=1e-3, abs=0)


def test_a_stated_tolerance_is_in_the_constraints_units():
    line = LinearConstraint([1, 1], 1, 1)
    result = sf.minimize(sum, [(0, 1)] * 2, constraints=line, equality_tolerance=1e-4, **RUN)
    assert result.fun == pytest.approx(1 - 1e-4, abs=1e-9)


def test_an_equality_may_be_two_inequalities_or_told_to_a_search():
    def sides(x):
        return [x @ x - 2, 2 - x @ x]

    result = sf.minimize(sum, [(-3, 3)] * 2, constraints=sides, **RUN)
    assert (result.success, result.fun) == (True, pytest.approx(-2))
    search = sf.Search([(-3, 3)] * 2, **RUN)
    while not search.done:
        points = search.ask()
        search.tell(points.sum(axis=1), [sides(x) for x in points])
        if search.run.record.nfev < 200:
            search = pickle.loads(pickle.dumps(search))
    np.testing.assert_array_equal(search.result().x, result.x)


def test_a_constraint_in_single_precision_is_met():
    circle = NonlinearConstraint(lambda x: np.float32(x @ x), 0.3, 0.3)
    result = sf.minimize(sum, [(-2, 2)] * 2, constraints=circle, max_evals=6000, seed=0)
    assert (result.success, result.fun) == (True, pytest.approx(-(0.6**0.5), abs=1e-4))


def test_a_start_that_is_feasible_but_for_rounding_counts():
    start, total = [0.1, 0.2], LinearConstraint([1, 1], 0.3, 0.3)
    result = sf.minimize(
        lambda x: float(list(x) != start), [(0, 1)] * 2, x0=start, constraints=total, **RUN
    )
    assert (result.success, list(result.x)) == (True, start)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_redundant_equalities_give_the_linear_programs_answer(form):
    costs, totals = np.random.default_rng(0).integers(1, 20, 12), [20, 30, 25, 10, 25, 15, 25]
    sums = np.vstack([np.kron(np.eye(3), np.ones(4)), np.kron(np.ones(3), np.eye(4))])
    flows = LinearConstraint(form(sums), totals, totals)
    result = sf.minimize(lambda x: costs @ x, [(0, 30)] * 12, constraints=flows, **RUN)
    assert result.success
    assert result.fun == pytest.approx(linprog(costs, A_eq=sums, b_eq=totals).fun)


@pytest.mark.parametrize("seed", range(8))
def test_an_equality_beside_an_integer(seed):
    result = sf.minimize(
        lambda x: x @ [3, 1, 2],
        [sf.Integer(1, 6), (1, 6), (1, 6)],
        constraints=NonlinearConstraint(squares, 50, 50),
        max_evals=4000,
        seed=seed,
    )
    assert (result.success, result.fun) == (True, pytest.approx(9 + 2 * 13**0.5))


@pytest.mark.parametrize("integers", [2, 3, 4])
def test_equalities_give_the_integer_programs_answer(integers):
    rng, is_whole = np.random.default_rng(integers), np.arange(4) < integers
    costs, weights = rng.uniform(-1, 3, 4), rng.uniform(0.5, 3, 4).round(1)
    total = round(weights @ [2, 1, 3, 2], 1)
    rule = LinearConstraint(weights, total, total)
    bounds = [sf.Integer(0, 5) if whole else (0, 5) for whole in is_whole]
    result = sf.minimize(lambda x: costs @ x, bounds, constraints=rule, max_evals=10_000, seed=0)
    exact = milp(costs, integrality=is_whole, bounds=Bounds(0, 5), constraints=rule)
    assert (result.success, result.fun) == (True, pytest.approx(exact.fun))


def test_an_equality_beside_a_choice():
    density, price = {"a": 2.7, "b": 7.8, "c": 1.2, "d": 4.5}, {"a": 3, "b": 2.5, "c": 5, "d": 1.5}
    result = sf.minimize(
        lambda p: price[p["kind"]] * p["count"] + p["size"],
        {"kind": sf.Choice(list(price)), "count": sf.Integer(1, 8), "size": (0.5, 3)},
        constraints=NonlinearConstraint(
            lambda p: density[p["kind"]] * p["count"] * p["size"], 40, 40
        ),
        max_evals=5000,
        seed=0,
    )
    assert result.x == {"kind": "d", "count": 3, "size": pytest.approx(40 / 13.5)}


def test_a_checkpoint_of_the_first_release_resumes_within_a_repair(tmp_path):
    path = shutil.copyfile(Path(__file__).with_name("equality-0.1.0.checkpoint"), tmp_path / "run")
    circle = NonlinearConstraint(squares, 2, 2)
    settings = {"bounds": [(-3, 3)] * 2, "method": "de", "checkpoint": path, **RUN}
    with pytest.raises(InputError, match="problem is different"):
        sf.minimize(sum, constraints=NonlinearConstraint(squares, 3, 3), **settings)
    sf.minimize(sum, constraints=circle, callback=lambda at: at.nfev > 400, **settings)
    result = sf.minimize(sum, constraints=circle, **settings)
    assert "Resumed" in result.message
    assert (result.nfev, result.fun) == (1500, pytest.approx(-2))


def test_one_range_of_bounds_serves_every_variable():
    assert list(sf.minimize(sum, Bounds(-1, 1), x0=[0, 0, 0], **RUN).x) == [-1, -1, -1]
    assert sf.Search(Bounds(-1, 1), x0=np.zeros((2, 5))).ask().shape[1] == 5
    assert list(sf.minimize(sf.get_problem("sphere", dim=3), Bounds(1, 2), **RUN).x) == [1, 1, 1]


@pytest.mark.parametrize(
    "bounds", [[(1, 1), (2, 2)], Bounds([1, 2], [1, 2]), [(3, 3)], [sf.Integer(1, 1)] * 3]
)
def test_fixed_variables_give_their_one_point(bounds):
    result = sf.minimize(sum, bounds)
    assert (result.fun, result.nfev, result.success) == (3, 1, True)
    assert not sf.minimize(sum, bounds, constraints=sum).success


def test_two_pairs_that_may_be_lows_and_highs_are_refused():
    with pytest.raises(InputError, match="could also be read"):
        sf.Search(([0, 1], [5, 6]))
    for pairs in [(0, 1), (5, 6)], ((0, 1), (5, 6)), [[0, 1], [5, 6]], ([5, 6], [0, 1]):
        assert sf.minimize(sum, pairs, **RUN).fun == 5


@pytest.mark.parametrize(
    ("constraint", "message"),
    [
        (LinearConstraint([1, 1], 0, 1, keep_feasible=True), "keep_feasible"),
        (NonlinearConstraint(abs, [0, 0], [0, 1], keep_feasible=[False, True]), "keep_feasible"),
        (NonlinearConstraint(sum, np.inf, np.inf), "No value can meet"),
    ],
)
def test_what_cannot_be_honoured_is_refused(constraint, message):
    with pytest.raises(InputError, match=message):
        sf.minimize(pytest.fail, [(0, 1)] * 2, constraints=constraint)


def test_keep_feasible_passes_for_bounds_and_equalities():
    line = LinearConstraint([1, 1], 1, 1, keep_feasible=True)
    result = sf.minimize(squares, Bounds([0, 0], 1, keep_feasible=True), constraints=line, **RUN)
    assert result.fun == pytest.approx(0.5)


@sf.kernel
def on_a_sphere(points, outcomes):
    for i in range(len(points)):
        x, y, z = points[i]
        outcomes[i, 0] = x + 2 * y + 2 * z
        outcomes[i, 1] = x * x + y * y + z * z - 1
        outcomes[i, 2] = -outcomes[i, 1]


@pytest.mark.parametrize("method", ["auto", "gwo", "de"])
def test_a_compiled_problem_meets_its_own_equality(method):
    problem = sf.BatchProblem(on_a_sphere, [(-2, 2)] * 3, "ball", constraints=2)
    result = sf.minimize(problem, method=method, max_evals=6000, seed=0)
    assert result.success
    assert result.fun == pytest.approx(-3, abs=1e-5)


def test_the_compiled_repair_visits_the_points_of_the_python_one(monkeypatch):
    problem = sf.BatchProblem(on_a_sphere, [(-2, 2)] * 3, "ball", constraints=2)
    judged, judge = [], Repair.judge
    monkeypatch.setattr(Repair, "judge", lambda repair: judged.append(1) or judge(repair))
    compiled = sf.minimize(problem, method=GWO, max_evals=6000, seed=0)
    assert len(judged) == 1  # The batch that shows the equality.
    in_python = replace(GWO, ask=lambda *given: GWO.ask(*given))
    plain = sf.minimize(problem, method=in_python, max_evals=6000, seed=0)
    assert len(judged) > 100
    assert (plain.fun, plain.nit) == (compiled.fun, compiled.nit)
    assert np.array_equal(plain.history.evals, compiled.history.evals)


@sf.kernel
def bowl(x):
    return (x[0] - 1) ** 2 + (x[1] - 2) ** 2 + x[2] ** 2


@sf.kernel
def one_value(x):
    x[0] += x[1]  # The point is its own to overwrite.
    return x[0] - 1


@sf.kernel
def an_array(x):
    return np.array([x[0] - x[2], x[1] * x[1]])


@sf.kernel
def a_tuple(x):
    return x[0] - 0.2, x[1] - 4.0


@sf.kernel
def uneven(x):
    return x[: 1 + (x[0] > 0)] - 9.0


@pytest.mark.parametrize(
    "constraints",
    [
        [one_value, NonlinearConstraint(an_array, [-1, -np.inf], [1, 0.5]), a_tuple],
        {"type": "ineq", "fun": one_value},
    ],
)
def test_compiled_constraints_stay_compiled_and_change_no_result(monkeypatch, constraints):
    def run(function):
        return sf.minimize(
            function, [(-5, 5)] * 3, "de", constraints=constraints, max_evals=3000, seed=0
        )

    plain, calls, at = run(lambda x: bowl(x)), [], Constraint.at
    monkeypatch.setattr(Constraint, "at", lambda *given: calls.append(1) or at(*given))
    compiled = run(bowl)
    assert len(calls) < 100
    assert compiled.success
    assert np.array_equal(compiled.x, plain.x)


def test_a_compiled_constraint_must_keep_its_length():
    with pytest.raises(InputError, match="same number of values at every point"):
        sf.minimize(bowl, [(-5, 5)] * 3, "de", constraints=uneven, seed=0)
