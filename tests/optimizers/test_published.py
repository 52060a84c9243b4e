"""Medians of 31 runs, with 30 agents and 500 iterations, against the authors' own forms."""

import numpy as np
import pytest

import swarmfit as sf
from swarmfit.optimizers import ga
from swarmfit.problems.scalable import sphere

SHIFTED_SPHERE = sf.CompiledProblem(
    sphere,
    [(-100, 100)] * 30,
    "shifted",
    offset=60 * np.sin(np.arange(1, 31)),
)


def median(problem, method, **options):
    problem = sf.get_problem(problem) if isinstance(problem, str) else problem
    runs = [
        sf.minimize(problem, method=method, options=options, max_iter=500, seed=seed)
        for seed in range(31)
    ]
    return np.median([run.fun for run in runs])


@pytest.mark.parametrize(
    ("method", "problem", "low", "high"),
    [
        ("hho", "f1", 1e-112, 1e-92),
        ("hho", "f5", 0, 0.1),
        ("hho", "f8", -12569.4867, -12500),
        ("hho", "f9", 0, 1e-12),
        ("hho", "f12", 0, 5e-5),
        ("hho", SHIFTED_SPHERE, 56, 402),
        ("gwo", "f1", 3e-29, 1e-26),
        ("gwo", "f5", 26, 28),
        ("gwo", "f6", 0.3, 1.2),
        ("gwo", "f10", 6e-14, 2e-13),
        ("gwo", SHIFTED_SPHERE, 134, 6980),
        ("pso", "f1", 1e-6, 1e-4),
        ("pso", "f9", 45, 70),
    ],
    ids=str,
)
def test_median_is_in_its_band(method, problem, low, high):
    assert low <= median(problem, method) <= high


def test_the_papers_levy_scale_is_far_worse():
    assert 26_000 < median(SHIFTED_SPHERE, "hho", levy_scale=0.01) < 46_600


def test_demoting_leaders_changes_gwo():
    assert 1e-32 < median("f1", "gwo", demote=True) < 1e-29


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("pso", {"topology": "ring"}),
        ("pso", {"w": 0.9, "w_end": 0.4, "c1": 2, "c2": 2}),
        ("ga", {"pop_size": 31}),
        ("ga", {"survival": "children"}),
    ],
)
def test_variants_differ_from_the_default_and_converge(method, options):
    problem = sf.get_problem("sphere", dim=5, shift=1)
    value = median(problem, method, **options)
    assert value < 0.01
    assert value != median(problem, method)


def test_simulated_binary_crossover():
    assert ga.crossed(0.2, 0.6, 0.0, 1.0, 0.25, 20.0) == pytest.approx((0.2064936465, 0.5935063557))
    assert ga.crossed(0.2, 0.6, 0.0, 1.0, 0.9, 20.0) == pytest.approx((0.1840693773, 0.6159306448))


def test_polynomial_mutation():
    assert ga.mutated(0.2, 0.0, 1.0, 0.25, 20.0) == pytest.approx(0.1679548711)
    assert ga.mutated(0.2, 0.0, 1.0, 0.9, 20.0) == pytest.approx(0.2737766740)
