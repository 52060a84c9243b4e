from concurrent.futures import ThreadPoolExecutor

import ioh
import numpy as np
import pytest

import swarmfit as sf


@pytest.mark.parametrize(
    ("name", "shift", "theirs", "reach"),
    [
        ("bbob_f15", None, (15, 1, 10, ioh.ProblemClass.BBOB), 5),
        ("bbob_f24", 7, (24, 7, 10, ioh.ProblemClass.BBOB), 5),
        ("cec2022_f12", None, (1012, 1, 10, ioh.ProblemClass.CEC2022), 100),
    ],
)
def test_names_and_shifts_reach_the_right_function(name, shift, theirs, reach):
    problem, points = sf.get_problem(name, 10, shift), np.random.default_rng(0).normal(size=(4, 10))
    assert list(problem(points)) == [ioh.get_problem(*theirs)(point) for point in points]
    assert problem.bounds == [(-reach, reach)] * 10


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("bbob_f1", {"dim": 1}, "dim must be at least 2"),
        ("cec2022_f1", {"dim": 5}, "dim must be 2 or 10 or 20"),
        ("cec2022_f6", {"dim": 2}, "dim must be 10 or 20"),
        ("cec2022_f1", {"shift": 1}, "Leave shift out"),
    ],
)
def test_what_a_suite_does_not_define_is_refused(name, settings, message):
    with pytest.raises(ValueError, match=message):
        sf.get_problem(name, **settings)


def test_threads_change_no_result():
    problem, settings = sf.get_problem("bbob_f8", 5), {"method": "gwo", "max_evals": 900, "seed": 0}
    with ThreadPoolExecutor(4) as pool:
        shared = sf.minimize(problem, workers=pool, **settings)
    assert shared.fun == sf.minimize(problem, **settings).fun


@pytest.mark.parametrize(("suite", "size"), [("bbob", 24), ("cec2022", 12)])
def test_a_study_measures_errors_from_the_optimum(suite, size):
    results = sf.run_study(["gwo", "hho"], suite, dim=10, runs=2, max_evals=90, seed=0).results
    assert results["problem"].nunique() == size
    assert (results["error"] >= 0).all()
    assert (results["error"] != results["fun"]).all()
