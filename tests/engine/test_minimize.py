import inspect
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import make_dataclass
from multiprocessing import get_context

import numpy as np
import pytest
from numba import njit
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint, rosen

import swarmfit as sf

BOX = [(-5, 5)] * 3


def sphere(x):
    return x @ x


class SimulationError(Exception):
    pass


@pytest.mark.parametrize("wrap", [lambda function: function, njit], ids=["python", "njit"])
@pytest.mark.parametrize("workers", [None, 2])
def test_an_exception_reaches_the_caller_as_itself(wrap, workers):
    @wrap
    def failing(x):
        if x[0] > 4:
            raise ZeroDivisionError("at the edge")
        return -x[0]

    with pytest.raises(ZeroDivisionError, match="at the edge"):
        sf.minimize(failing, BOX, "pso", seed=0, workers=workers)


@pytest.mark.parametrize("error", [SimulationError, StopIteration, TypeError])
def test_no_kind_of_exception_is_swallowed(error):
    def failing(x):
        raise error("mine")

    with pytest.raises(error, match="mine"):
        sf.minimize(failing, BOX, "gwo")


@pytest.mark.parametrize(
    ("function", "args"),
    [
        (njit(lambda x: np.sum((x - 1) ** 2)), ()),
        (njit("float64(float64[:])")(lambda x: np.sum((x - 1) ** 2)), ()),
        (njit(lambda x: np.float32(np.sum((x - 1) ** 2))), ()),
        (njit(lambda x, at=1.0: np.sum((x - at) ** 2)), ()),
        (njit(lambda x, at: np.sum((x - at) ** 2)), (np.ones(3),)),
        (lambda x, at: np.array([np.sum((x - at) ** 2)]), 1),
    ],
)
def test_every_signature_of_objective_works(function, args):
    result = sf.minimize(function, Bounds([-5] * 3, [5] * 3), "pso", args=args, seed=0)
    np.testing.assert_allclose(result.x, 1, atol=1e-4)


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (None, "return statement"),
        ("1.5", "the text '1.5'"),
        (np.zeros(3), r"shape \(3,\)"),
        (1j, "not a real number"),
        ([None], "not a real number"),
    ],
)
def test_a_bad_return_value_is_named_at_the_first_call(returned, message):
    calls = []
    with pytest.raises((TypeError, ValueError), match=message):
        sf.minimize(lambda x: (calls.append(x), returned)[1], BOX, "gwo")
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bounds": None}, "bounds must be"),
        ({"bounds": []}, "empty"),
        ({"bounds": (-5, 5)}, r"bounds\[0\]: -5 is not a \(low, high\) pair"),
        ({"bounds": [(0, 1), (3, 2)]}, r"bounds\[1\]: low must not be above high"),
        ({"bounds": [(0, np.inf)]}, r"\(0, inf\) is open.*x0="),
        ({"bounds": [(None, 1)]}, "is open"),
        ({"bounds": [("0", "1")]}, "low must be a number"),
        ({"bounds": [(-1e308, 1e308)]}, "too wide"),
        ({"bounds": ([0, 0], [1, 1])}, r"read as \(lows, highs\)"),
        ({"bounds": [sf.Choice(["ab"])]}, "as a dict"),
        ({"bounds": {"kind": ["a", "b"]}}, r"bounds\['kind'\]"),
        ({"method": "cma"}, "Did you mean 'cmaes'"),
        ({"options": {"popsize": 3}}, "Did you mean 'pop_size'"),
        ({"options": {"pop_size": 2.5}}, "pop_size must be a whole number"),
        ({"options": {"pop_size": 10**9}}, "past the limit"),
        ({"options": 30}, "options must be a dict"),
        ({"max_evals": 0}, "max_evals must be at least 1"),
        ({"max_time": -1}, "max_time must be above 0"),
        ({"target": np.nan}, "target must be finite"),
        ({"seed": -1}, "seed must be"),
        ({"x0": [0, 0]}, "x0 must hold 3 numbers"),
        ({"x0": [0, 9, 0]}, r"x0\[1\] is 9, outside"),
        ({"workers": 0}, "workers must be at least 1"),
        ({"workers": map}, "a count or a concurrent.futures.Executor"),
        ({"checkpoint": True}, "checkpoint must be the path"),
        ({"bounds": {"a": (0, 1)}, "x0": []}, "x0 must be a dict"),
        ({"constraints": NonlinearConstraint(abs, [0, 0], [1, 1, 1])}, "lb has 2 limits"),
        ({"callback": 3}, "callback must be"),
        ({"constraints": "x > 0"}, "constraints must be functions"),
        ({"constraints": {"type": ">=", "fun": sum}}, "'eq' or 'ineq'"),
        ({"constraints": {"type": "eq", "fun": sum, "arg": 1}}, "may have 'args'"),
        ({"bounds": [1.0, 2.0]}, "A start goes in x0="),
        ({"jac": "exact"}, "jac must be a function"),
        ({"jac": True, "vectorized": True}, "only with a function of one point"),
        ({"integrality": [1, 0, 1, 0, 1]}, "integrality"),
        ({"noisy": "yes"}, "noisy"),
        ({"tol": -1}, "tol"),
        ({"constraints": LinearConstraint([1, 1], 0, 1)}, "2 columns for 3 variables"),
        ({"fun": njit(lambda p: p["a"]), "bounds": {"a": (0, 1)}}, "cannot take a dict"),
        ({"fun": "sphere"}, "get_problem"),
    ],
)
def test_bad_arguments_are_named_before_any_call(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sf.minimize(**{"fun": pytest.fail, "bounds": BOX, "method": "pso"} | arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"fun": np.sum, "vectorized": True}, "each point needs one value"),
        ({"fun": njit(lambda x: x * x)}, "not one number"),
        ({"constraints": lambda x: None}, "A constraint returned None"),
        ({"constraints": lambda x: x[0] > 1}, "must be ≤ 0"),
        ({"constraints": lambda x: x[x > 0]}, "same number of values at every point"),
    ],
)
def test_bad_batches_and_constraints_are_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sf.minimize(**{"fun": sphere, "bounds": BOX, "method": "pso", "seed": 0} | arguments)


def test_bounds_may_be_zipped():
    assert list(sf.minimize(sum, zip([1, 2], [3, 4], strict=True), "pso", seed=0).x) == [1, 2]


def test_iterations_are_the_papers():
    assert sf.minimize(sphere, BOX, "gwo", max_iter=20).nfev == 600
    result = sf.minimize(sphere, BOX, "hho", max_iter=20, seed=0)
    assert (result.nit, 600 < result.nfev < 1200) == (20, True)


def test_a_converged_run_ends_early_only_without_a_budget():
    assert sf.minimize(sphere, BOX, "de", seed=0).message == "Converged."
    assert sf.minimize(sphere, BOX, "de", max_evals=30_000, seed=0).nfev == 30_000
    assert sf.minimize(sphere, BOX, "random").nfev == 30_000


def test_stall_counts_iterations_without_a_gain():
    result = sf.minimize(lambda x: 1, BOX, "pso", stall=5)
    assert (result.nit, result.message.startswith("Stalled")) == (6, True)


@pytest.mark.parametrize("fun", [sphere, sf.get_problem("sphere", dim=3)])
def test_the_callback_sees_each_iteration_and_can_stop(fun):
    seen = []
    result = sf.minimize(fun, BOX, "hho", callback=lambda at: seen.append(at.nit) or at.nit == 9)
    assert seen == list(range(1, 10))
    assert (result.nit, result.message) == (9, "Stopped by the callback.")


def test_the_progress_bar_goes_to_standard_error(capsys):
    sf.minimize(sphere, BOX, "pso", max_evals=1234, progress=True)
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "1,234 evaluations" in printed.err


@njit
def slow_compiled(x):
    total = 0.0
    for step in range(2_000_000):
        total += np.sin(step * x[0])
    return total


def slow_python(x):
    time.sleep(0.05)
    return x @ x


SLOW = pytest.mark.parametrize(
    ("fun", "workers"),
    [(slow_python, None), (slow_compiled, None), (slow_python, 2), (slow_compiled, 2)],
)


@SLOW
def test_a_time_limit_cuts_a_batch_short(fun, workers):
    result = sf.minimize(fun, BOX, "ga", {"pop_size": 5000}, max_time=0.3, workers=workers)
    assert 0 < result.nfev < 500
    assert result.message == "Reached the time limit."


def test_a_time_limit_stops_a_compiled_objective_that_turns_slow():
    @njit
    def slow_near_the_end(x):
        return sum(x * x) + (1e-300 * slow_compiled(x) if sum(x * x) < 1e-12 else 0.0)

    settings = {"bounds": BOX, "method": "de", "options": {"pop_size": 20}, "seed": 0}
    fast_evals = sf.minimize(sphere, target=1e-12, **settings).nfev
    result = sf.minimize(slow_near_the_end, max_time=0.5, max_evals=4000, **settings)
    assert result.nfev < fast_evals + 1000


def test_a_pickled_search_counts_no_time_in_storage(monkeypatch):
    stored, now = pickle.dumps(sf.Search(BOX, "pso", max_time=600)), time.monotonic()
    monkeypatch.setattr(time, "monotonic", lambda: now + 3600)
    search = pickle.loads(stored)
    search.tell(search.ask()[:, 0])
    assert not search.done
    now += 601
    search.tell(search.ask()[:, 0])
    assert search.result().message == "Reached the time limit."


@SLOW
def test_ctrl_c_returns_the_best_point_so_far(fun, workers):
    def interrupt_soon(result):
        if result.nit == 1:
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()

    with pytest.warns(RuntimeWarning, match="Interrupted"):
        result = sf.minimize(
            fun, BOX, "gwo", {"pop_size": 9}, callback=interrupt_soon, workers=workers
        )
    assert not result.success
    assert result.fun == fun(result.x)


def test_ctrl_c_within_a_batch_loses_no_evaluation():
    values = []

    def falling(x):
        if len(values) == 47:
            raise KeyboardInterrupt
        values.append(-len(values))
        return values[-1]

    with pytest.warns(RuntimeWarning, match="Interrupted"):
        result = sf.minimize(falling, BOX, "gwo")
    assert (result.fun, result.nfev) == (-46, 47)


def test_a_count_of_workers_means_other_processes():
    result = sf.minimize(lambda x: os.getpid(), BOX, "pso", max_evals=40, workers=2)
    assert result.fun != os.getpid()


KILLS_ITSELF = """
import os, signal, swarmfit as sf
kill = lambda result: os.kill(os.getpid(), signal.SIGKILL)
sf.minimize(sum, [(0, 1)], "pso", workers=2, callback=kill)
"""


def test_workers_end_with_a_killed_run():
    # The workers share the run's pipes, which close only when the last of them has ended.
    ended = subprocess.run([sys.executable, "-c", KILLS_ITSELF], capture_output=True, timeout=300)
    assert ended.returncode == -signal.SIGKILL


def test_workers_evaluate_at_the_same_time():
    together = threading.Barrier(3, timeout=30)
    with ThreadPoolExecutor(3) as pool:
        assert (
            sf.minimize(lambda x: together.wait(), BOX, "gwo", max_evals=60, workers=pool).fun == 0
        )


def test_processes_give_the_serial_result():
    settings = {"method": "hho", "max_evals": 200, "seed": 0, "constraints": np.sum}
    expected = sf.minimize(rosen, BOX, **settings).x
    np.testing.assert_array_equal(sf.minimize(rosen, BOX, workers=2, **settings).x, expected)
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        np.testing.assert_array_equal(sf.minimize(rosen, BOX, workers=pool, **settings).x, expected)


def test_an_objective_that_cannot_be_sent_is_pointed_to_threads():
    lock = threading.Lock()
    with pytest.raises(TypeError, match="ThreadPoolExecutor"):
        sf.minimize(lambda x: lock.locked(), BOX, "pso", workers=2)


def test_history_stays_small_when_every_evaluation_gains():
    @njit
    def clock(x, counter):
        counter[0] -= 1
        return counter[0]

    result = sf.minimize(clock, [(0, 1)], "random", max_evals=200_000, args=np.zeros(1))
    assert len(result.history.evals) < 7000
    np.testing.assert_array_equal(result.history.best, -result.history.evals)


def test_named_variables_with_start_constraints_and_batches():
    space = {
        "n": sf.Integer(1, 9),
        "w": (0, 2),
        "k": sf.Choice([None, "x"]),
        "p": sf.Permutation(3),
    }
    x0 = {"n": 4, "w": 0.5, "k": None, "p": [2, 0, 1]}
    first = sf.Search(space, "pso", x0=x0).ask()[0]
    assert first | {"p": list(first["p"])} == x0
    result = sf.maximize(
        lambda X: X["n"] * X["w"] + (X["k"] == "x") + X["p"][:, 0],
        space,
        vectorized=True,
        constraints=lambda X: X["n"] + X["w"] - 7.5,
        max_evals=20_000,
        seed=0,
    )
    assert (result.x["n"], result.x["k"], result.x["p"][0]) == (5, "x", 2)
    assert result.fun == pytest.approx(13)


def test_scipy_constraints_with_limits_on_either_side():
    ring = NonlinearConstraint(lambda x: [x @ x, x[0]], [1, 0.5], [4, np.inf])
    result = sf.minimize(sum, BOX[:2], constraints=[ring, LinearConstraint([0, 1], ub=0)], seed=0)
    np.testing.assert_allclose(result.x, [0.5, -(3.75**0.5)], atol=1e-6)


def test_search_takes_constraint_values_and_refuses_misuse():
    search = sf.Search(BOX, "de", max_evals=3000, seed=0)
    with pytest.raises(RuntimeError, match="Call ask"):
        search.tell([1.0])
    with pytest.raises(ValueError, match="for 30 points"):
        search.tell([1.0] * (len(search.ask()) - 1))
    while not search.done:
        points = search.ask()
        search.tell((points**2).sum(axis=1), constraints=1 - points[:, 0])
    assert search.result().fun == pytest.approx(1, abs=1e-3)
    with pytest.raises(RuntimeError, match="done"):
        search.ask()


def test_an_optimizer_may_be_plain_numpy():
    class Climber(sf.State):
        best: sf.Vector
        score: sf.Scores

    def ask(climber, batch):
        sf.fill_normal(batch.rng, batch.points)
        batch.points = climber.best + (1 - batch.progress) ** 4 * batch.points
        return len(batch.points)

    def tell(climber, batch):
        first = sf.rank(batch, batch.scores)[0]
        if sf.better(batch, batch.scores[first], climber.score[0]):
            climber.best, climber.score = batch.points[first], batch.scores[first]
        return sf.ITERATED

    def init(task, options):
        return Climber(best=task.population(1)[0], score=sf.unscored(1)), 10

    method = sf.Optimizer(make_dataclass("Options", []), init, ask, tell)
    assert sf.minimize(sf.get_problem("f1", dim=3), BOX, method, max_evals=2000, seed=0).fun < 1e-6


def test_the_entry_points_share_their_parameters_and_defaults():
    own, most, squares, several = (
        dict(inspect.signature(each).parameters)
        for each in (sf.minimize, sf.maximize, sf.least_squares, sf.pareto)
    )
    assert list(most.items()) == list(own.items())

    def differing(others):
        return {it for it in own if it not in others or others[it].default != own[it].default}

    assert differing(squares) == {"fun", "jac", "vectorized", "noisy"}
    assert differing(several) == {"target", "tol", "jac", "noisy"}


def test_a_search_for_one_objective_refuses_a_front_size():
    with pytest.raises(sf.InputError, match="only with several objectives"):
        sf.Search(BOX, front_size=10)


def test_a_function_of_several_numbers_is_told_that_it_gets_one_point():
    with pytest.raises(TypeError, match="gets the whole point as one"):
        sf.minimize(lambda a, b: a + b, [(0, 1)] * 2)
    assert sf.minimize(lambda x, b, c=1: b + c, [(0, 1)], "de", args=2, max_evals=9).fun == 3
