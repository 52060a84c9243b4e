import numpy as np
import pytest

import swarmfit as sf
from swarmfit.registry import registry

DESIGNS = registry().load("suite", "engineering")

# fmt: off
PROBES = {
    "pressure_vessel": ((1, 0.5, 50, 100), 6643.235, (-0.035, -0.023, -0.0100285, -0.5833333)),
    "pressure_vessel_discrete": (
        (16.2, 7.8, 50, 100), 6643.235, (-0.035, -0.023, -0.0100285, -0.5833333),
    ),
    "welded_beam": (
        (0.3, 4, 8, 0.4), 3.1688316,
        (-0.3286419, -0.34375, -0.1, -0.4438880, -0.175, -0.957125, -5.7625702),
    ),
    "spring": ((0.06, 0.5, 10), 0.0216, (-0.3436041, -0.1334092, -2.3708, -0.6266667)),
    "three_bar_truss": ((0.8, 0.5), 276.27417, (-0.0864770, -1.4135230, -0.6729540)),
    "speed_reducer": (
        (3.5, 0.75, 20, 8, 8, 3.5, 5.3), 3931.251904,
        (-0.3142857, -0.4952381, -0.5610007, -0.9165104, -0.1242793, -0.0077724, -0.625,
         0.0714286, -0.6111111, -0.10625, -0.03375),
    ),
}
# fmt: on


@pytest.mark.parametrize("name", PROBES)
def test_probe(name):
    problem, (x, cost, constraints) = sf.get_problem(name), PROBES[name]
    assert problem(x) == pytest.approx(cost, rel=1e-7)
    np.testing.assert_allclose(problem.constraints(x), constraints, atol=1e-7)


@pytest.mark.parametrize("name", DESIGNS)
def test_the_known_solution_is_feasible_and_optimal(name):
    problem = sf.get_problem(name)
    assert problem(problem.solution) == pytest.approx(problem.optimum, rel=1e-7)
    assert np.all(problem.constraints(problem.solution) <= 1e-12)


@pytest.mark.parametrize("name", PROBES)
def test_the_default_method_solves_it(name):
    problem = sf.get_problem(name)
    runs = [sf.minimize(problem, max_evals=50_000, seed=seed) for seed in range(30)]
    assert all(run.success and np.all(problem.constraints(run.x) <= 0) for run in runs)
    errors = np.array([run.fun / problem.optimum - 1 for run in runs])
    assert errors.min() > -1e-7
    assert np.sum(errors < 1e-6) >= 28


def test_whole_numbers_stay_whole_within_other_bounds():
    result = sf.minimize(sf.get_problem("gear_train"), [(12, 30)] * 4, "pso", max_evals=300)
    np.testing.assert_array_equal(result.x, np.rint(result.x))


def test_a_zero_denominator_is_infeasible():
    result = sf.minimize(sf.get_problem("three_bar_truss"), x0=[0, 0], max_evals=1)
    assert not result.success
