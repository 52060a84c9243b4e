"""Medians of 101 runs, with 30 agents and 500 iterations, against the authors' own forms."""

import numpy as np
import pytest

import swarmfit as sf


@sf.kernel
def sphere(x):
    total = 0.0
    for value in x:
        total += value * value
    return total


OFFSET = 60 * np.sin(np.arange(1, 31))
PROBLEMS = {"shifted": sf.CompiledProblem(sphere, [(-100, 100)] * 30, "shifted", offset=OFFSET)}


@pytest.mark.parametrize(
    ("method", "name", "low", "high"),
    [
        ("woa", "f1", 1e-82, 1e-75),
        ("woa", "f9", 0, 1e-12),
        ("woa", "shifted", 1030, 3920),
        ("ssa", "f1", 1e-130, 1e-100),
        ("ssa", "f9", 0, 1e-12),
        ("ssa", "shifted", 0.19, 1.84),
    ],
)
def test_median_is_in_its_band(method, name, low, high):
    problem = PROBLEMS.get(name) or sf.get_problem(name)
    runs = [sf.minimize(problem, method=method, max_iter=500, seed=seed) for seed in range(101)]
    assert low <= np.median([run.fun for run in runs]) <= high


@pytest.mark.parametrize(("method", "evaluations"), [("woa", 300), ("ssa", 30 + 9 * 36)])
def test_an_iteration_costs_what_it_does_in_the_paper(method, evaluations):
    assert sf.minimize(PROBLEMS["shifted"], method=method, max_iter=10).nfev == evaluations


@pytest.mark.parametrize("options", [{"pop_size": 2}, {"producers": 1, "scouts": 1}, {"scouts": 0}])
def test_the_smallest_and_largest_roles_work(options):
    result = sf.minimize(sf.get_problem("f1"), None, "ssa", options, max_evals=5000, seed=0)
    assert result.fun < 1


def test_a_share_above_one_is_refused():
    with pytest.raises(ValueError, match="scouts must be at most 1"):
        sf.minimize(sphere, [(0, 1)], "ssa", {"scouts": 6})
