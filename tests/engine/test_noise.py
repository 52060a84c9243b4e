import pickle

import numpy as np
import pytest

import swarmfit as sf

BOX = [(-5, 5)] * 5


def truth(x):
    return np.sum((x - 1) ** 2)


def noisy(seed, size=1.0):
    rng, calls = np.random.default_rng(seed), []

    def measure(x):
        calls.append(x)
        return truth(x) + size * rng.normal()

    measure.calls = calls
    return measure


@pytest.mark.parametrize(
    ("method", "told", "budget", "bar"),
    [
        ("auto", None, 10_000, 0.05),
        ("auto", True, 10_000, 0.05),
        ("auto", None, 300, 1.0),
        ("cmaes", True, 10_000, 0.05),
        ("de", True, 5000, 0.6),
    ],
)
def test_the_point_is_good_and_its_estimate_is_unbiased(method, told, budget, bar):
    errors, scores = [], []
    for seed in range(12):
        fun = noisy(seed)
        result = sf.minimize(fun, BOX, method, noisy=told, max_evals=budget, seed=seed)
        assert result.nfev == len(fun.calls) == budget
        assert "noisy" in result.message
        errors.append(truth(result.x))
        scores.append((result.fun - errors[-1]) / result.fun_stderr)
    assert np.median(errors) < bar
    assert abs(np.mean(scores)) < 1  # The luckiest value would lie tens of errors too low.
    assert 0.4 < np.std(scores) < 2


def test_denying_the_noise_gives_the_best_value_seen():
    result = sf.minimize(noisy(0), BOX, noisy=False, max_evals=3000, seed=0)
    assert result.fun < -2
    assert result.fun_stderr is None


@pytest.mark.parametrize("budget", [300, 5000])
def test_rounding_is_no_noise(budget):
    space = {name: sf.Real(1e-6, 1e3, log=True) for name in "ab"}
    exact = sf.minimize(
        lambda p: (p["a"] - 0.3) ** 2 + np.log(p["b"]) ** 2, space, max_evals=budget, seed=0
    )
    rng = np.random.default_rng(0)
    summed = sf.minimize(
        lambda x: (7 + truth(x)) * (1 + 1e-15 * rng.normal()), BOX, max_evals=budget, seed=0
    )
    assert exact.fun_stderr is summed.fun_stderr is None


def test_noise_that_shows_only_near_the_optimum_is_found():
    fun = noisy(0, 0.1)
    result = sf.minimize(
        lambda x: fun(x) if truth(x) < 0.5 else truth(x), BOX, max_evals=8000, seed=0
    )
    assert abs(result.fun - truth(result.x)) < 4 * result.fun_stderr < 0.1


@pytest.mark.parametrize(
    "limit", [{"max_iter": 150}, {"max_time": 0.5}, {"target": 0.5}, {"stall": 60}], ids=str
)
def test_every_limit_ends_with_an_estimate(limit):
    result = sf.minimize(noisy(0), BOX, noisy=True, seed=0, **limit)
    assert abs(result.fun - truth(result.x)) < 4 * result.fun_stderr
    assert truth(result.x) < 1


def test_a_run_that_is_called_off_says_that_its_value_is_lucky():
    result = sf.minimize(noisy(0), BOX, noisy=True, callback=lambda r: r.nit == 9, seed=0)
    assert "luckiest" in result.message


def test_maximizing_under_a_constraint():
    fun = noisy(0, 0.3)
    settings = {"constraints": lambda x: x[0], "max_evals": 8000, "seed": 0}
    result = sf.maximize(lambda x: -fun(x), BOX, **settings)
    assert result.success
    assert result.x[0] <= 0
    assert truth(result.x) < 1.3
    assert abs(result.fun + truth(result.x)) < 4 * result.fun_stderr


def test_the_best_of_some_options_wins_the_race():
    rng, space = np.random.default_rng(0), {"arm": sf.Choice(np.linspace(2, 0, 9))}
    runs = [
        sf.minimize(lambda p: p["arm"] + rng.normal(), space, noisy=True, max_evals=3000, seed=seed)
        for seed in range(8)
    ]
    assert np.mean([run.x["arm"] for run in runs]) < 0.1


def test_pickles_and_checkpoints_keep_the_race(tmp_path):
    def step(search, fun):
        search.tell([fun(x) for x in search.ask()])
        return search

    plain, pickled = (sf.Search(BOX, "pso", noisy=True, max_evals=900, seed=0) for _ in range(2))
    one, other = noisy(0), noisy(0)
    while not plain.done:
        plain, pickled = step(plain, one), pickle.loads(pickle.dumps(step(pickled, other)))
    assert plain.result().fun == pickled.result().fun

    for stop in 500, 1960, 1990:
        fun, settings = noisy(0), {"max_evals": 2000, "seed": 0, "checkpoint": tmp_path / str(stop)}

        def failing(x, fun=fun, stop=stop):
            if len(fun.calls) == stop:
                raise OSError
            return fun(x)

        with pytest.raises(OSError):  # noqa: PT011
            sf.minimize(failing, BOX, **settings)
        result = sf.minimize(fun, BOX, **settings)
        assert result.nfev == 2000
        assert abs(result.fun - truth(result.x)) < 4 * result.fun_stderr
        assert sf.minimize(fun, BOX, **settings).fun == result.fun


def test_the_mean_is_minimized_where_the_noise_varies():
    def run(seed):
        rng = np.random.default_rng(seed)
        cost = lambda x: (x[0] - 50) ** 2 / 70 + 0.4 * x[0] * rng.normal()  # noqa: E731
        return sf.minimize(cost, [(0, 500)], max_evals=4000, seed=seed).x[0]

    assert abs(np.median([run(seed) for seed in range(15)]) - 50) < 5


def test_passes_and_failures_are_found_to_be_noisy():
    def run(seed):
        rng = np.random.default_rng(seed)
        fails = lambda x: rng.random() < 1 - 0.8 * np.exp(-truth(x) / 9)  # noqa: E731
        return sf.minimize(fails, BOX[:2], max_evals=2000, seed=seed)

    runs = [run(seed) for seed in range(10)]
    assert all(each.fun_stderr is not None for each in runs)
    assert np.median([truth(each.x) for each in runs]) < 1


def test_one_fixed_point_is_measured():
    result = sf.minimize(noisy(0), [sf.Integer(3, 3)] * 2, noisy=True, max_evals=100)
    assert abs(result.fun - 8) < 4 * result.fun_stderr


def test_with_no_feasible_point_the_search_keeps_the_budget():
    result = sf.minimize(noisy(0), BOX, noisy=True, constraints=lambda x: 99 - x[0], max_evals=1000)
    assert (result.nfev, result.success) == (1000, False)


def test_a_time_limit_on_each_call_does_not_end_the_run(tmp_path):
    fun = noisy(0)
    settings = {"noisy": True, "max_evals": 10**7, "max_time": 0.2, "checkpoint": tmp_path / "run"}
    first, second = (sf.minimize(fun, BOX, "pso", **settings).nfev for _ in range(2))
    assert first < second
