"""What an optimizer can learn of a problem, declare, show and keep, and how it runs another."""

import pickle
from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

import swarmfit as sf
from swarmfit import operators
from swarmfit.registry import registry
from swarmfit.testing import check_optimizer

BOX = [(-2, 3)] * 3
RANDOM = registry().load("optimizer", "random")
MIXED = {"x": (0, 1), "n": sf.Integer(1, 9), "order": sf.Permutation(3), "c": sf.Choice(["a", "b"])}


def task_of(fun, bounds=None, **settings):
    tasks = []

    def init(task, options):
        tasks.append(task)
        return RANDOM.init(task, options)

    sf.minimize(
        fun, bounds, replace(RANDOM, init=init, reads_outcomes=True), max_evals=1, **settings
    )
    return tasks[0]


def test_a_task_says_what_each_coordinate_is():
    task = task_of(lambda point: 0, MIXED)
    assert task.kinds.tolist() == [sf.REAL, sf.INTEGER, *[sf.PERMUTATION] * 3, sf.CHOICE]
    assert task.variables.tolist() == [0, 1, 2, 2, 2, 3]
    assert (task.objectives, task.constraints, task.noisy) == (1, 0, False)


def test_a_task_counts_the_constraints_and_knows_of_noise():
    rules = [lambda x: x[:2], LinearConstraint([1, 1, 1], 0, 1)]
    assert task_of(np.sum, BOX, constraints=rules).constraints == 4
    assert task_of(sf.get_problem("spring"), constraints=lambda x: x[0]).constraints == 5
    assert task_of(sf.get_problem("f7")).noisy


@pytest.mark.parametrize(("search", "sign"), [(sf.minimize, 1), (sf.maximize, -1)])
def test_tell_reads_each_constraints_own_value(search, sign):
    seen = []

    def tell(state, batch):
        seen.append((batch.points.copy(), batch.outcomes.copy()))
        return RANDOM.tell(state, batch)

    method = replace(RANDOM, tell=tell, reads_outcomes=True)
    search(np.sum, BOX, method, constraints=lambda x: x[:2] - 1, max_evals=90, seed=0)
    assert len(seen) == 3
    for points, outcomes in seen:
        np.testing.assert_allclose(outcomes, np.c_[sign * points.sum(axis=1), points[:, :2] - 1])


def test_a_search_that_is_told_other_constraints_than_it_expects_says_so():
    search = sf.Search(BOX, replace(RANDOM, reads_outcomes=True), max_evals=60, constraints=1)
    points = search.ask()
    with pytest.raises(ValueError, match="same number of values"):
        search.tell(points[:, 0], points)


@pytest.mark.parametrize(
    ("declared", "settings", "lack"),
    [
        ({"kinds": (sf.REAL, sf.INTEGER)}, {"bounds": MIXED}, "Choice variables or Permutation"),
        ({"takes_constraints": False}, {"bounds": BOX, "constraints": np.sum}, "constraints"),
        ({"objectives": range(2, 16)}, {"bounds": BOX}, "one objective"),
    ],
)
def test_a_pair_that_cannot_work_is_refused(declared, settings, lack):
    with pytest.raises(ValueError, match=f"cannot handle {lack}"):
        sf.minimize(pytest.fail, method=replace(RANDOM, **declared), **settings)


@pytest.mark.parametrize("method", ["de", "ga", "lshade", "jso"])
def test_an_elitist_population_holds_the_best_point(method):
    search = sf.Search(BOX, method, {"pop_size": 20}, max_evals=1000, seed=0)
    for _ in range(9):
        search.tell(np.square(search.ask()).sum(axis=1))
    values = np.square(search.population()).sum(axis=1)
    assert 4 <= len(values) <= 20
    assert values.min() == search.result().fun


class Keeping(sf.State):
    inner: operators.Embedded
    worst: sf.Vector
    worst_value: float = -np.inf
    count: int = 0


@dataclass
class NoOptions:
    pass


def init_keeping(task, options):
    inner, capacity = operators.embed("gwo", task)
    return Keeping(inner=inner, worst=np.zeros(task.dim)), capacity


@sf.kernel
def ask_keeping(state, batch):
    return operators.ask_inner(state.inner, batch)


@sf.kernel
def tell_keeping(state, batch):
    return operators.tell_inner(state.inner, batch)


@sf.kernel
def keep_worst(state, points, outcomes):
    for i in range(len(points)):
        state.count += 1
        if outcomes[i, 0] > state.worst_value:
            state.worst_value = outcomes[i, 0]
            sf.copy(points[i], state.worst)


WRAPPED = sf.Optimizer(NoOptions, init_keeping, ask_keeping, tell_keeping)


def test_a_wrapped_optimizer_visits_the_same_points_and_keeps_the_contract():
    problem = sf.get_problem("rastrigin", dim=4)
    alone, within = (sf.minimize(problem, None, m, max_evals=999, seed=0) for m in ("gwo", WRAPPED))
    assert within.x.tolist() == alone.x.tolist()
    check_optimizer(WRAPPED)
    search = pickle.loads(pickle.dumps(sf.Search(BOX, WRAPPED, max_evals=60)))
    search.tell(search.ask()[:, 0])
    members = np.zeros((30, 3))
    assert operators.show_inner(search.state.inner, search.run.batch, members) == 30
    assert members.tolist() == search.ask().tolist()


@pytest.mark.parametrize("constraints", [None, lambda x: -1.0])
def test_an_optimizer_may_keep_another_point_than_the_best(constraints):
    counts, values = [], []

    def recommend(state):
        counts.append(state.count)
        return state.worst, state.worst_value, 0.0

    def fun(x):
        values.append(x @ x)
        return values[-1]

    method = replace(WRAPPED, keep=keep_worst, recommend=recommend)
    result = sf.minimize(fun, BOX, method, constraints=constraints, max_evals=47, seed=0)
    assert (counts, result.fun, result.x @ result.x) == ([47], max(values), max(values))


class Weights(sf.State):
    weights: sf.Vector


@sf.kernel
def weighted_squares(data, points, outcomes):
    for i in range(len(points)):
        outcomes[i, 0] = np.sum(data.weights * points[i] ** 2)
        outcomes[i, 1] = 1 - np.sum(points[i])


def test_a_compiled_problem_may_have_data_and_constraints():
    data = Weights(weights=np.array([1.0, 2.0, 2.0]))
    problem = sf.BatchProblem(weighted_squares, BOX, "bowl", constraints=1, data=data)
    result = sf.minimize(pickle.loads(pickle.dumps(problem)), method="de", max_evals=9000, seed=0)
    assert result.x == pytest.approx([0.5, 0.25, 0.25], abs=1e-3)
