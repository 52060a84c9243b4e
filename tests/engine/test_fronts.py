import pickle
from concurrent.futures import ThreadPoolExecutor

import moocore
import numpy as np
import pytest
from numba import njit
from scipy.optimize import LinearConstraint, NonlinearConstraint

import swarmfit as sf
from swarmfit import InputError

BOX = [(0, 1)] * 4


def zdt(x):
    g = 1 + 3 * (x[1] + x[2] + x[3])
    return x[0], g * (1 - np.sqrt(x[0] / g))


def run(fun=zdt, bounds=BOX, method="nsga2", **keywords):
    return sf.pareto(fun, bounds, method, **{"max_evals": 1250, "seed": 0} | keywords)


def logged(fun):
    def wrapper(x):
        wrapper.seen.append(values := fun(x))
        return values

    wrapper.seen = []
    return wrapper


def assert_same(one, other):
    np.testing.assert_array_equal(one.x, other.x)
    np.testing.assert_array_equal(one.fun, other.fun)
    assert one.nfev == other.nfev


@pytest.mark.parametrize("budget", [1, 2, 99, 101, 777])
def test_a_small_front_is_all_that_nothing_evaluated_dominates(budget):
    front = run(fun := logged(zdt), max_evals=budget)
    assert len(fun.seen) == front.nfev == budget
    np.testing.assert_array_equal(
        front.fun, np.unique(moocore.filter_dominated(np.array(fun.seen)), axis=0)
    )
    np.testing.assert_array_equal(front.fun, [zdt(x) for x in front.x])


@pytest.mark.parametrize("objectives", [2, 3, 6, 15])
def test_nothing_evaluated_dominates_a_point_of_a_thinned_front(objectives):
    problem = sf.get_problem("dtlz2", objectives + 1, objectives=objectives)
    front = run(fun := logged(problem), problem.bounds, max_evals=12_000, vectorized=True)
    seen = np.vstack(fun.seen)
    assert moocore.is_nondominated(seen).sum() > 3 * len(front) >= 600
    for row in front.fun:
        assert not ((seen <= row).all(axis=1) & (seen < row).any(axis=1)).any()


def test_a_curve_is_thinned_evenly_whatever_the_units_and_keeps_its_ends():
    fun = logged(lambda x: np.add(zdt(x), [0, 5]) * [1e-6, 1e9])
    front = run(fun, max_evals=15_000, front_size=40)
    steps = np.linalg.norm(np.diff(front.fun / [1e-6, 1e9], axis=0), axis=1)
    assert len(front) == 40
    assert steps.max() < 1.3 * steps.min()
    np.testing.assert_array_equal(front.fun.min(axis=0), np.min(fun.seen, axis=0))


@pytest.mark.parametrize("objectives", [3, 5])
def test_a_long_tail_keeps_its_end(objectives):
    fun = logged(lambda x: (x[0] + 2 * x[1], 2 * x[0] + x[1], sum(10**-x), *x)[:objectives])
    front = sf.pareto(fun, [(0, 9)] * 2, seed=0)
    np.testing.assert_array_equal(front.fun.min(axis=0), np.min(fun.seen, axis=0))
    assert front.fun[:, 2].min() < 1e-8
    assert objectives > 3 or np.diff(front.fun[:, 0]).max() < 2  # Of 27.


def test_points_far_behind_a_front_of_many_objectives_are_not_kept_for_being_isolated():
    front = sf.pareto(sf.get_problem("dtlz1", objectives=6), max_evals=40_000, seed=0)
    assert front.fun.sum(axis=1).max() < 1  # The front has 0.5, and early points have hundreds.


def test_a_long_run_still_fills_the_front():
    assert (
        len(sf.pareto(sf.get_problem("carside"), None, "nsga2", max_evals=100_000, seed=0)) == 300
    )


def test_memory_does_not_grow_with_the_budget():
    short, long = (sf.Search(BOX, "nsga2", objectives=2, max_evals=n) for n in (10**5, 10**9))
    assert len(pickle.dumps(long)) < 1.2 * len(pickle.dumps(short))


def by_columns(points):
    return zdt(points.T)


FORMS = {
    "array": {"fun": lambda x: np.array(zdt(x))},
    "counted": {"objectives": 2},
    "args": {"fun": lambda x, function: list(function(x)), "args": (zdt,)},
    "rows": {"fun": lambda points: np.column_stack(by_columns(points)), "vectorized": True},
    "columns": {"fun": by_columns, "vectorized": True},
    "compiled": {"fun": njit(zdt)},
    "threads": {"workers": ThreadPoolExecutor(2)},
    "processes": {"workers": 2},
    "skipping": {"on_error": "skip"},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_an_objective_gives_one_front(form):
    # A last batch of two points makes a square, which could be read either way.
    assert_same(run(**FORMS[form], max_evals=1202), run(max_evals=1202))


def test_a_search_visits_the_same_points_and_can_be_pickled():
    search = sf.Search(BOX, "nsga2", objectives=2, constraints=1, max_evals=1250, seed=0)
    while not search.done:
        points = search.ask()
        search = pickle.loads(pickle.dumps(search))
        search.tell([zdt(x) for x in points], 0.3 - points[:, 0])
    assert_same(search.result(), run(constraints=lambda x: 0.3 - x[0]))


def test_a_search_names_what_is_wrong_with_its_values():
    search = sf.Search(BOX, "nsga2", objectives=2)
    count = len(search.ask())
    with pytest.raises(InputError, match="needs a row of 2"):
        search.tell(np.zeros((count, 3)))
    with pytest.raises(InputError, match="made with constraints=0"):
        search.tell(np.zeros((count, 2)), np.zeros(count))


def test_each_objective_has_its_own_direction():
    front = run(lambda x: (zdt(x)[0], -zdt(x)[1]), maximize=[False, True])
    np.testing.assert_array_equal(front.fun * [1, -1], run().fun)
    assert front.hypervolume([2, -2]) == run().hypervolume([2, 2])
    both = run(lambda x: -np.array(zdt(x)), maximize=True)
    np.testing.assert_array_equal(both.x, front.x)


@pytest.mark.parametrize("method", ["auto", "nsga2"])
@pytest.mark.parametrize("blank", [np.nan, (0.0, np.nan), (-np.inf, 0.0), (np.inf, np.inf)])
def test_points_without_values_stay_out(method, blank):
    fun = logged(lambda x: blank if x[0] > 0.5 else zdt(x))  # The first point is among them.
    front = run(fun, method=method, max_evals=3000)
    assert len(fun.seen) == front.nfev == 3000
    assert front.x[:, 0].max() <= 0.5
    assert front.hypervolume([0.5, 1]) > 0.2  # Of 0.236.


def test_a_run_without_any_values_says_so():
    front = run(lambda x: (np.nan, 1.0), max_evals=300)
    assert (len(front), front.success, front.hypervolume([1, 1])) == (0, False, 0)
    with pytest.raises(InputError, match="No point had a finite value"):
        front.choose()
    with pytest.raises(InputError, match="objectives="):
        run(lambda x: np.nan)


def test_failed_calls_are_skipped_and_counted():
    def fragile(x):
        fragile.calls += 1
        return zdt(x) if x[0] < 0.5 else 1 / 0

    fragile.calls = 0
    front = run(fragile, on_error="skip")
    assert fragile.calls == front.nfev == 1250
    assert "of the evaluations failed" in front.message
    with pytest.raises(ZeroDivisionError):
        run(lambda x: 1 / 0, on_error="skip")


def test_without_a_feasible_point_the_nearest_is_returned():
    front = run(constraints=lambda x: 2 - x[0])
    assert not front.success
    assert front.violation == pytest.approx(1, abs=1e-3)
    assert "No feasible point" in front.message


def test_weights_that_sum_to_one_give_markowitzs_frontier():
    returns, variances = np.linspace(0.02, 0.12, 8), np.linspace(0.05, 0.3, 8) ** 2
    front = run(
        lambda w: (w**2 @ variances, w @ returns),
        [(0, 1)] * 8,
        "auto",
        maximize=[False, True],
        constraints=LinearConstraint(np.ones(8), 1, 1),
        max_evals=6000,
    )
    np.testing.assert_allclose(front.x.sum(axis=1), 1, atol=1e-6)
    assert front.fun[0, 0] < 1.03 / np.sum(1 / variances)
    assert front.fun[-1, 1] > 0.119


@pytest.mark.parametrize(
    "keywords",
    [
        {"options": {"pop_size": 3}},
        {"x0": np.random.default_rng(0).multinomial(16, [0.25] * 4, 100) / 16},
    ],
)
def test_an_equality_is_found_in_small_batches_and_behind_starts_that_meet_it(keywords):
    front = run(constraints=LinearConstraint(np.ones(4), 1, 1), max_evals=3000, **keywords)
    assert front.success
    assert len(front) > 100


def test_a_curve_over_eighty_decades_keeps_its_ends():
    fun = logged(lambda x: (10 ** (40 * x[0]), 10 ** (-40 * x[0])))
    front = run(fun, [(-1, 1)], max_evals=300, seed=7)
    np.testing.assert_array_equal(front.fun.min(axis=0), np.min(fun.seen, axis=0))


def test_a_compiled_function_may_return_a_lone_nan():
    fun = njit(lambda x: np.array([np.nan]) if x[0] < 0.5 else np.array([x[0], -x[0]]))
    assert_same(run(fun), run(fun.py_func))


def test_a_curved_equality_is_met():
    sphere = NonlinearConstraint(lambda x: x @ x, 1, 1)
    front = run(lambda x: x[:2], [(-2, 2)] * 3, "auto", constraints=sphere, max_evals=10_000)
    np.testing.assert_allclose(np.linalg.norm(front.x, axis=1), 1, atol=1e-6)
    assert front.hypervolume([0, 0]) > 0.97 * np.pi / 4


def test_a_small_discrete_space_is_searched_to_its_end_and_no_point_twice():
    space = {"take": sf.Binary(3), "order": sf.Permutation(3), "kind": sf.Choice(["a", "b"])}
    seen = []

    def fun(point):
        seen.append(repr(point))
        weight = point["take"] @ (1 + point["order"])
        return weight + (point["kind"] == "a"), 10 - weight

    front = sf.pareto(fun, space, seed=0)
    assert len(seen) == len(set(seen)) == front.nfev == 8 * 6 * 2
    assert front.fun[:, 0].tolist() == [*range(7)]
    assert {point["kind"] for point in front.x} == {"b"}
    assert list(front.to_frame(["cost", "gap"])) == ["take", "order", "kind", "cost", "gap"]


class PowerCut(BaseException):
    pass


@pytest.mark.parametrize("method", ["auto", "nsga2"])
@pytest.mark.parametrize("constraints", [None, NonlinearConstraint(lambda x: x @ x, 0.8, 0.8)])
@pytest.mark.parametrize("lifetime", [30, 102, 777])
def test_a_run_that_is_cut_off_resumes_to_the_same_front(tmp_path, method, constraints, lifetime):
    def mortal(x):
        if len(fun.seen) == lifetime:
            raise PowerCut
        return zdt(x)

    keywords = {"method": method, "constraints": constraints}
    with pytest.raises(PowerCut):
        run(fun := logged(mortal), **keywords, checkpoint=tmp_path / "run")
    resumed = run(**keywords, checkpoint=tmp_path / "run")
    assert f"after {lifetime} evaluations" in resumed.message
    assert_same(resumed, run(**keywords))


def test_a_larger_budget_extends_a_front_and_another_run_is_refused(tmp_path):
    path = tmp_path / "run"
    first = run(method="auto", checkpoint=path)
    longer = run(fun := logged(zdt), method="auto", checkpoint=path, max_evals=4000)
    assert len(fun.seen) < 2800
    assert longer.hypervolume([2, 2]) > first.hypervolume([2, 2])
    keywords = {"method": "auto", "checkpoint": path, "max_evals": 4000}
    with pytest.raises(InputError, match="the direction is different"):
        run(**keywords, maximize=[False, True])
    with pytest.raises(InputError, match="the problem is different"):
        run(lambda x: (x[0], 2 * zdt(x)[1]), **keywords)
    with pytest.raises(InputError, match="number of objectives is different"):
        sf.minimize(sum, BOX, seed=0, **keywords)


def test_ctrl_c_returns_the_front_so_far():
    def interrupted(x):
        if len(fun.seen) == 450:
            raise KeyboardInterrupt
        return zdt(x)

    with pytest.warns(RuntimeWarning, match="Interrupted"):
        front = run(fun := logged(interrupted))
    assert (front.nfev, front.success) == (450, False)
    np.testing.assert_array_equal(front.fun, run(max_evals=450).fun)


def test_other_limits_and_a_callback_stop_a_run():
    assert run(max_evals=None, max_iter=3).nfev == 300
    assert run(callback=lambda front: front.nit == 2 and len(front)).nfev == 200
    assert "time limit" in run(max_evals=None, max_time=0.05).message
    coarse = run(lambda x: np.round(zdt(x), 1), max_evals=10**6, stall=20)
    assert coarse.message.startswith("Stalled")


def test_start_points_are_evaluated():
    front = run(x0=[[0.25, 0, 0, 0], [1, 0, 0, 0]], max_evals=2)
    assert front.fun.tolist() == [[0.25, 0.5], [1, 0]]


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        (
            {"fun": lambda x: x[: 2 + (x[0] < 0.2)]},
            "same number of values at every point: it returned 3",
        ),
        ({"fun": njit(lambda x: x[: 2 + (x[0] < 0.2)])}, "same number of values at every point"),
        ({"fun": lambda x: zdt(x) if x[0] > 0.2 else 1e9}, "it returned 1, and there are 2"),
        ({"fun": lambda x: x[:, : 2 + (len(x) > 1)], "vectorized": True}, "there are 2 objectives"),
        ({"objectives": 3}, "it returned 2, and there are 3"),
        ({"fun": sum}, "For one, call minimize"),
        ({"fun": lambda x: np.zeros(16)}, "the limit is 15"),
        ({"fun": lambda x: 1 / 0, "method": "gwo"}, "'gwo' is for one objective"),
        ({"front_size": 0}, "front_size must be at least 2"),
        ({"maximize": [True]}, "maximize lists 1 objectives, but there are 2"),
        ({"bounds": None, "x0": [1, 0, 0, 0]}, "finite bounds"),
    ],
)
def test_mistakes_are_named(keywords, cause):
    with pytest.raises(InputError, match=cause):
        run(**keywords)


def test_minimize_points_to_pareto():
    for arguments in (zdt, BOX, "gwo"), (sf.get_problem("zdt1"),), (sum, BOX, "nsga2"):
        with pytest.raises(InputError, match=r"[Cc]all pareto"):
            sf.minimize(*arguments)


def front_of(values, maximize=(False, False)):
    return sf.Front(np.arange(len(values)), np.array(values, float), 1, 1, True, "", 0.0, maximize)


def test_the_knee_is_the_bend_and_without_one_the_middle():
    share = np.linspace(0, 1, 101)
    bent = np.column_stack([share, np.interp(share, [0, 0.1, 1], [1, 0.4, 0])])
    assert front_of(bent * [1e-3, 1e6]).choose().index == 10
    assert front_of(bent * [1, -1] + 7, (False, True)).choose().index == 10
    concave = front_of(np.column_stack([np.sin(share * np.pi / 2), np.cos(share * np.pi / 2)]))
    assert concave.x[concave.choose()] == 50


def test_a_penalty_does_not_move_the_choice():
    share = np.linspace(0, 1, 101)
    front = front_of([[-1, 1e9], *np.column_stack([share, 1 - share]) ** 2])
    assert [front.choose(it).index for it in (None, "knee", [1, 1], [1, 0])] == [51, 51, 51, 0]


def test_topsis_follows_its_weights():
    # Scaled, these are (0, 1), (0.25, 0.3), (0.5, 0.2) and (1, 0).
    front = front_of([[10, 100], [20, 170], [30, 180], [50, 200]], (False, True))
    picks = [front.choose(weights).index for weights in ([1, 0], [1, 1], [1, 5], [0, 2], "entropy")]
    assert picks == [0, 1, 3, 3, 1]
    for wrong in [1], [1, -1], [0, 0], [1, np.nan], "equal":
        with pytest.raises(InputError, match="weights"):
            front.choose(wrong)


def test_the_hypervolume_is_the_area_that_the_front_dominates():
    front = front_of([[1, 3], [2, 1], [9, 0]])
    assert front.hypervolume([4, 4]) == pytest.approx(1 * 1 + 2 * 3)
    corners = front_of(1 - np.eye(8), (False,) * 8)
    assert corners.hypervolume([2] * 8) == pytest.approx(1 + 8, rel=0.01)
