import numpy as np
import pytest
from formulas import FORMULAS

import swarmfit as sf

# The value at x_j = low + (high - low) j / (D + 3), which shows errors that vanish at the optimum.
PROBES = {
    "f1": 83654.7291093, "f2": 1.14016198635e16, "f3": 10261882.461, "f4": 93.9393939394,
    "f5": 318448168.884, "f6": 83480.4109275, "step": 83948, "f7": 133.300982487,
    "f8": 523.712631123, "f9": 515.606491057, "f10": 21.1216650218, "f11": 753.892561983,
    "f12": 789116512.765, "f13": 1503930862.46, "f14": 498.330136473, "f15": 57.2654670722,
    "f16": 111.9, "f17": 19.6929042746, "f18": 1676.24914944, "f19": -0.392750949803,
    "f20": -0.939018355009, "f21": -0.201069487484, "f22": -0.256856207221,
    "f23": -0.317345286367,
}  # fmt: skip


def without_noise(problem, x):
    return problem.outcomes(x)[..., 0]


def random_points(problem, count):
    low, high = np.transpose(problem.bounds)
    return np.random.default_rng(0).uniform(low, high, (count, problem.dim))


@pytest.mark.parametrize("name", PROBES)
def test_probe(name):
    problem = sf.get_problem(name)
    low, high = np.transpose(problem.bounds)
    x = low + (high - low) * np.arange(1, problem.dim + 1) / (problem.dim + 3)
    assert without_noise(problem, x) == pytest.approx(PROBES[name], rel=1e-10)


@pytest.mark.parametrize("dim", [2, 7, 30, 101])
@pytest.mark.parametrize("name", FORMULAS)
def test_random_points_match_the_formula(name, dim):
    problem = sf.get_problem(name, dim=dim)
    points = random_points(problem, 20)
    expected = [FORMULAS[name](x) for x in points]
    np.testing.assert_allclose(without_noise(problem, points), expected, rtol=1e-12, atol=1e-10)


@pytest.mark.parametrize("shift", [None, 0, 1])
@pytest.mark.parametrize("name", PROBES)
def test_the_optimum_is_in_the_box_and_nothing_beats_it(name, shift):
    problem = sf.get_problem(name, shift=shift)
    low, high = np.transpose(problem.bounds)
    assert np.all((low < problem.solution) & (problem.solution < high))
    assert without_noise(problem, problem.solution) == pytest.approx(problem.optimum, abs=1e-8)
    assert problem(random_points(problem, 2000)).min() > problem.optimum


@pytest.mark.parametrize("shift", range(10))
def test_shifting_schwefel_opens_no_better_point(shift):
    problem = sf.get_problem("schwefel", dim=1, shift=shift)
    values = problem(np.linspace(-500, 500, 100_001)[:, np.newaxis])
    assert values.min() == pytest.approx(problem.optimum, abs=1e-3)


def test_noise_follows_the_seed_of_the_run():
    problem = sf.get_problem("f7")
    assert 0 < problem(np.zeros(30)) != problem(np.zeros(30))
    first, second = (sf.minimize(problem, method="gwo", max_evals=900, seed=3) for _ in range(2))
    assert first.fun == second.fun
    assert 0 < first.fun - without_noise(problem, first.x) < 1


def test_a_fixed_dimension_cannot_be_changed():
    with pytest.raises(ValueError, match="branin has 2 dimensions"):
        sf.get_problem("branin", dim=5)
