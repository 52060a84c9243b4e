"""What `auto` does with constraints, rough values, small budgets and discrete variables."""

import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment, milp, rosen

import swarmfit as sf
from swarmfit.engine.conducting import Hooks
from swarmfit.engine.minimize import solve


@pytest.mark.parametrize("name", ["welded_beam", "spring", "pressure_vessel"])
def test_a_design_takes_a_few_hundred_evaluations(name):
    problem = sf.get_problem(name)
    results = [sf.minimize(problem, max_evals=300, seed=seed) for seed in range(9)]
    assert np.median([each.fun / problem.optimum - 1 for each in results]) < 1e-6
    assert all(np.all(problem.constraints(each.x) <= 0) for each in results if each.success)


def test_a_slack_constraint_costs_no_precision():
    problem = sf.get_problem("rosenbrock", 6)
    settings = {"bounds": [(-2, 2)] * 6, "constraints": lambda x: x @ x - 20, "max_evals": 1000}
    assert np.median([sf.minimize(problem, **settings, seed=seed).fun for seed in range(5)]) < 1e-6


def test_a_tour_of_a_circle_is_the_circle():
    cities = np.exp(2j * np.pi * np.random.default_rng(0).permutation(40) / 40)

    def length(point):
        return abs(cities[point["tour"]] - cities[np.roll(point["tour"], 1)]).sum()

    result = sf.minimize(length, {"tour": sf.Permutation(40)}, max_evals=20_000, seed=0)
    assert result.fun == pytest.approx(80 * np.sin(np.pi / 40))


def test_two_orders_and_a_real_number():
    costs = np.random.default_rng(0).random((2, 7, 7))

    def total(point):
        orders = (each[range(7), point[name]].sum() for name, each in zip("ab", costs, strict=True))
        return sum(orders) + (point["t"] - 0.3) ** 2

    result = sf.minimize(
        total, {"a": sf.Permutation(7), "t": (-5, 5), "b": sf.Permutation(7)}, seed=0
    )
    least = sum(each[linear_sum_assignment(each)].sum() for each in costs)
    assert result.fun == pytest.approx(least, abs=1e-6)


@pytest.mark.parametrize("unit", [1, 1e-9, 1e9])
def test_a_knapsack_in_any_units(unit):
    weights, values = np.random.default_rng(0).uniform(1, 100, (2, 80))
    best = -milp(-values, integrality=1, bounds=(0, 1), constraints=(weights, 0, 1200)).fun
    result = sf.maximize(
        lambda point: unit * values[point["take"]].sum(),
        {"take": sf.Binary(80)},
        constraints=lambda point: (weights @ point["take"] - 1200) / unit,
        max_evals=10_000,
        seed=0,
    )
    assert weights @ result.x["take"] <= 1200
    assert result.fun / unit > 0.98 * best


@pytest.mark.parametrize("budget", [None, 100, 1000])
def test_no_point_is_paid_for_twice(budget):
    space = {
        "n": sf.Integer(1, 4),
        "flags": sf.Binary(2),
        "a": sf.Choice(list("abc")),
        "order": sf.Permutation(3),
    }
    keys = itertools.product(
        range(1, 5), *[(False, True)] * 2, "abc", itertools.permutations(range(3))
    )
    table, seen = dict(zip(keys, np.random.default_rng(0).random(288), strict=True)), []

    def look_up(point):
        seen.append((point["n"], *point["flags"], point["a"], tuple(point["order"])))
        return table[seen[-1]]

    result = sf.minimize(look_up, space, max_evals=budget, seed=0)
    assert len(set(seen)) == len(seen) == result.nfev == min(budget or 288, 288)
    assert result.fun == min(map(table.get, seen))


def test_integers_that_must_move_together_beside_flags():
    def cost(x):
        return 1e3 * (x[3] - x[4]) ** 2 + 1e3 * (x[4] - x[5]) ** 2 + (x[3] - 70) ** 2 + x[:3].sum()

    space = [sf.Integer(0, 1)] * 3 + [sf.Integer(0, 100)] * 3
    assert np.median([sf.minimize(cost, space, seed=seed).fun for seed in range(5)]) == 0


def test_a_constraint_without_slopes_is_left_to_the_portfolio():
    settings = {"constraints": lambda x: np.inf if x.sum() > 6 else -1.0, "max_evals": 3000}
    runs = (
        sf.minimize(lambda x: np.sum((x - 2) ** 2), [(-5, 5)] * 6, **settings, seed=seed)
        for seed in range(5)
    )
    assert np.median([run.fun for run in runs]) < 6.002


def test_it_starts_from_x0():
    start = {"take": [1, 0, 1], "order": [2, 0, 1]}
    space = {"take": sf.Binary(3), "order": sf.Permutation(3)}
    x = sf.minimize(lambda point: 0.0, space, x0=start, max_evals=1).x
    assert {name: list(value) for name, value in x.items()} == start
    with pytest.raises(ValueError, match="not 3 flags"):
        sf.minimize(lambda point: 0.0, space, x0=start | {"take": [2, 0, 1]})


def test_a_checkpoint_of_the_first_release_goes_on_from_its_best_point(tmp_path):
    path = shutil.copy(Path(__file__).with_name("order-0.1.0.checkpoint"), tmp_path)
    space, run = {"order": sf.Permutation(12)}, {"max_evals": 2000, "seed": 0, "checkpoint": path}
    result = sf.minimize(lambda it: float(abs(it["order"] - np.arange(12)).sum()), space, **run)
    assert (result.nfev, result.fun) == (2000, 0)
    assert "after 106 evaluations" in result.message
    assert result.history.best[result.history.evals <= 106][-1] == 20


def median_of(fun, bounds, truth=None, seeds=7, **settings):
    runs = [sf.minimize(fun, bounds, seed=seed, **settings) for seed in range(seeds)]
    return np.median([(truth or fun)(run.x) for run in runs])


ROUGH = {
    "six digits": lambda x: float(f"{rosen(x):.5e}"),
    "float32": lambda x: float(np.float32(1 + rosen(x))),
    "ripple": lambda x: rosen(x) * (1 + 1e-4 * np.sin(1e12 * np.sum(x))),
    "holes": lambda x: np.nan if np.sin(1e12 * np.sum(x)) > 0.9 else rosen(x),
}


@pytest.mark.parametrize("kind", ROUGH)
@pytest.mark.parametrize(("method", "budget"), [("auto", 500), ("local", 500), ("auto", 2000)])
def test_rough_values(kind, method, budget):
    assert median_of(ROUGH[kind], [(-2, 3)] * 5, rosen, method=method, max_evals=budget) < 1e-3


def test_rounded_values_in_many_dimensions():
    def bowl(x):
        return np.sum(np.cumsum(x - 1) ** 2)

    settings = {"truth": bowl, "seeds": 3, "max_evals": 12_000}
    assert median_of(lambda x: float(f"{bowl(x):.4e}"), [(-5, 5)] * 50, **settings) < 1e-4


def test_rounded_values_under_a_constraint():
    settings = {"constraints": lambda x: x @ x - 6, "truth": rosen, "max_evals": 1000}
    assert median_of(ROUGH["six digits"], [(-2, 3)] * 5, **settings) < 0.1


def test_two_constraints_that_barely_vary_are_no_equality():
    found = []
    for seed in range(10):
        hooks = Hooks(on_end=found.append)
        solve(sf.get_problem("spring"), None, "cmaes", max_evals=300, seed=seed, hooks=hooks)
    assert not any(search.run.has_equalities for search in found)


@pytest.mark.parametrize("name", ["welded_beam", "spring"])
def test_sqp_by_name(name):
    problem = sf.get_problem(name)
    assert median_of(problem, None, method="sqp", max_evals=400) < problem.optimum * (1 + 1e-6)
    alone = sf.minimize(problem, None, "sqp", x0=problem.solution * 1.02, seed=0)
    assert (alone.message, alone.success) == ("Converged.", True)
    assert alone.nfev < 1000


@pytest.mark.parametrize(
    ("name", "dim", "budget", "bar"),
    [("branin", 2, 50, 1e-4), ("hartmann_3", 3, 60, 1e-3), ("ackley", 5, 100, 5.0)],
)
def test_small_budgets(name, dim, budget, bar):
    problem = sf.get_problem(name, dim, shift=1 if name == "ackley" else None)
    assert median_of(problem, None, max_evals=budget) - problem.optimum < bar


def test_a_small_budget_for_whole_numbers_under_constraints():
    problem = sf.get_problem("pressure_vessel_discrete")
    assert median_of(problem, None, max_evals=100) < 1.3 * problem.optimum


@pytest.mark.parametrize("budget", [400, 2000])
def test_choices_have_no_order(budget):
    costs = np.random.default_rng(0).permuted(np.tile(np.arange(6.0), (4, 1)), axis=1)
    space = dict.fromkeys(range(4), sf.Choice(range(6))) | {"n": sf.Integer(0, 20), "x": (-5, 5)}

    def cost(p):
        return sum(costs[k, p[k]] for k in range(4)) + (p["n"] - 7) ** 2 + (p["x"] - 1) ** 2

    assert median_of(cost, space, max_evals=budget) < 1e-6


def test_the_surrogate_fills_whole_batches():
    search, sizes = (
        sf.Search([(-2, 3)] * 3, options={"pop_size": 6}, max_evals=96, noisy=False, seed=0),
        [],
    )
    while not search.done:
        sizes.append(len(np.unique(points := search.ask(), axis=0)))
        search.tell([rosen(x) for x in points])
    assert sizes == [6] * 16
    assert search.result().fun < 10


@pytest.mark.parametrize(("span", "budget"), [(60, 300), (60, 20_000), (11, 5000)])
def test_wide_integers_are_not_paid_for_twice(span, budget):
    seen = []

    def cost(x):
        seen.append(tuple(x))
        return rosen(x / 4)

    result = sf.minimize(cost, [sf.Integer(0, span - 1)] * 3, max_evals=budget, seed=0)
    assert len(set(seen)) == len(seen) == result.nfev == min(budget, span**3)
    assert result.fun == 0 or budget < 1000


def test_ackley_in_many_dimensions():
    problem = sf.get_problem("ackley", 400, shift=5)
    assert sf.minimize(problem, max_evals=40_000, seed=0).fun < 3


def test_the_genetic_algorithm_recombines_flags_and_orders():
    wanted = np.random.default_rng(0).random(100) < 0.5
    cities = np.exp(2j * np.pi * np.random.default_rng(0).permutation(25) / 25)

    def length(p):
        return abs(np.diff(cities[p["x"]], append=cities[p["x"][0]])).sum()

    settings = {"method": "ga", "max_evals": 12_000, "seeds": 3}
    assert median_of(lambda p: np.sum(p["x"] != wanted), {"x": sf.Binary(100)}, **settings) == 0
    assert median_of(length, {"x": sf.Permutation(25)}, **settings) < 9  # Random keys give 11.


@pytest.mark.parametrize("outside", [np.nan, 1e9])
def test_a_small_budget_finds_a_small_region_that_has_values(outside):
    def cost(x):
        return np.sum((x - 1) ** 2) if np.sum((x - 1.5) ** 2) < 4 else outside

    assert median_of(cost, [(-5, 5)] * 3, max_evals=400) < 1e-6


def test_an_order_beside_integers_is_not_paid_for_twice():
    seen, space = [], {"o": sf.Permutation(4), "a": sf.Integer(0, 9), "b": sf.Integer(0, 9)}
    sf.minimize(
        lambda p: seen.append(str(p)) or p["o"] @ [3, 1, 4, 2] + p["a"], space, max_evals=900
    )
    assert len(set(seen)) == 900


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("space", "method", "budgets", "target"),
    [
        ([sf.Integer(-9, 9)] * 2, "auto", (2000, 2000), 0),
        ([sf.Integer(0, 2)] * 3 + [sf.Integer(0, 3)], "auto", (20, 40, 40), None),
        ([(-5, 5)] * 2, "cmaes", (1000, 2000, 2000), 1e-3),
    ],
)
def test_a_finished_checkpoint_opens_again(tmp_path, space, method, budgets, target, seed):
    settings = {"target": target, "seed": seed, "checkpoint": tmp_path / "run"}
    *_, last, again = (
        sf.minimize(rosen, space, method, max_evals=it, **settings) for it in budgets
    )
    assert (last.fun, last.nfev) == (again.fun, again.nfev)
