import moocore
import numpy as np
import pytest

import swarmfit as sf
from swarmfit.optimizers.pareto import smsemoa
from swarmfit.optimizers.pareto.directions import directions
from swarmfit.optimizers.pareto.dominance import crowding_distances, sort_fronts


def share_of_true_volume(problem, front):
    true = problem.reference_front()
    corner = true.max(axis=0) + 0.1 * np.ptp(true, axis=0)
    return front.hypervolume(corner) / moocore.hypervolume(true, ref=corner)


@pytest.mark.parametrize("objectives", [2, 3, 5])
@pytest.mark.parametrize("levels", [6, 10**6])
@pytest.mark.parametrize("count", [1, 40, 900])
def test_sorting_agrees_with_moocore(objectives, levels, count):
    rng = np.random.default_rng(0)
    points = rng.permutation(np.unique(rng.integers(levels, size=(count, objectives)), axis=0))
    ranks, values = np.zeros(len(points), np.int64), np.array(points.T, float, order="C")
    order = sort_fronts(values, np.zeros(len(points)), ranks, len(points))
    expected = moocore.pareto_rank(points.astype(float))
    np.testing.assert_array_equal(ranks, expected - expected.min())
    assert sorted(order) == [*range(len(points))]
    assert (np.diff(ranks[order]) >= 0).all()


def test_copies_fall_back_a_front_and_infeasible_points_come_last():
    values, ranks = np.array([[0, 1, 1, 0, 2], [0, 2, 2, 0, 1.0]]), np.zeros(5, np.int64)
    order = sort_fronts(values, np.array([np.inf, 0, 0, 3, 0]), ranks, 5)
    assert (order.tolist(), ranks.tolist()) == ([1, 4, 2, 3, 0], [3, 0, 1, 2, 0])


def test_the_crowding_distance_is_the_box_between_neighbours():
    distances = crowding_distances(np.array([[0, 1, 2, 4], [10, 4, 3, 0.0]]), np.arange(4))
    np.testing.assert_allclose(distances, [np.inf, 0.5 + 0.7, 0.75 + 0.4, np.inf])


@pytest.mark.parametrize("objectives", [2, 3])
def test_contributions_to_the_hypervolume_are_exact(objectives):
    points = abs(np.random.default_rng(0).normal(size=(80, objectives)))
    points = np.unique(points / np.linalg.norm(points, axis=1, keepdims=True), axis=0)
    padded = np.pad(points, [(0, 0), (0, 3 - objectives)])
    found = [smsemoa.exact_contribution(padded, i) for i in range(len(points))]
    expected = moocore.hv_contributions(padded, ref=[smsemoa.REFERENCE] * 3)
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-13)


@pytest.mark.parametrize(
    ("objectives", "most", "count"), [(3, 100, 91), (8, 156, 156), (15, 4, 15)]
)
def test_directions_are_distinct_and_sum_to_one(objectives, most, count):
    weights = directions(objectives, most)
    assert len(np.unique(weights, axis=0)) == count
    np.testing.assert_allclose(weights.sum(axis=1), 1)


@pytest.mark.parametrize("method", ["nsga2", "nsga3", "moead", "smsemoa", "gde3", "mopso", "mogwo"])
@pytest.mark.parametrize(("name", "least"), [("zdt1", 0.95), ("dtlz2", 0.85), ("srn", 0.98)])
def test_each_method_finds_an_easy_front(method, name, least):
    problem = sf.get_problem(name)
    front = sf.pareto(problem, method=method, max_evals=25_000, seed=0)
    assert share_of_true_volume(problem, front) > least


@pytest.mark.parametrize("method", ["auto", "nsga3", "moead", "smsemoa"])
def test_these_converge_on_many_objectives(method):
    front = sf.pareto(
        sf.get_problem("dtlz2", objectives=6), method=method, max_evals=20_000, seed=0
    )
    assert np.median(np.linalg.norm(front.fun, axis=1)) < 1.05  # NSGA-II's is about 1.5.


@pytest.mark.parametrize("name", ["zdt2", "zdt3", "zdt4", "dtlz1", "dtlz5", "dtlz7", "osy", "tnk"])
def test_auto_depends_neither_on_the_shape_nor_on_the_units(name):
    problem = sf.get_problem(name)
    units = np.array([1e-9, 1e7, 1])[: problem.objectives]
    front = sf.pareto(
        lambda x: problem(x) * units,
        problem.bounds,
        vectorized=True,
        constraints=lambda x: problem.constraints(x) * 1e3 ** np.arange(problem.constraint_count),
        max_evals=30_000,
        seed=0,
    )
    front.fun[:] /= units
    assert share_of_true_volume(problem, front) > 0.97


def test_auto_trades_off_two_tours():
    """Cities on a circle, in two different orders: each end of the front is a known tour."""
    angles = np.array([np.arange(20), np.random.default_rng(0).permutation(20)]) * np.pi / 10

    def lengths(points):
        tours = np.exp(1j * angles)[:, points["tour"]]
        return abs(tours - np.roll(tours, 1, axis=2)).sum(axis=2)

    front = sf.pareto(
        lengths, {"tour": sf.Permutation(20)}, vectorized=True, max_evals=30_000, seed=0
    )
    np.testing.assert_allclose(front.fun.min(axis=0), 40 * np.sin(np.pi / 20))
