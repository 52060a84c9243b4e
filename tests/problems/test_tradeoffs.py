import cloudpickle
import moocore
import numpy as np
import pytest

import swarmfit as sf
from swarmfit.errors import InputError
from swarmfit.registry import registry

# Made with pymoo 0.6.2: the objectives and then the constraints, at the point in the first test.
PYMOO = {
    "zdt1": [0.97, 3.05811359759],
    "zdt2": [0.97, 5.155964620832],
    "zdt3": [0.97, 3.842860082134],
    "zdt4": [0.97, 145.1607922337],
    "zdt6": [0.9995112531457, 8.468459185316],
    "dtlz1": [34.37766726202, 132.5042126507, 116.9308410273, 8.777713018763],
    "dtlz2": [0.04725786928054, 0.01584895627658, 0.06595436747139, 1.753031752761],
    "dtlz3": [31.79712438989, 10.6638585668, 44.37693147134, 1179.515063852],
    "dtlz4": [1.750086418237, 6.697325524041e-69, 2.38183668004e-23, 0.1309669007894],
    "dtlz5": [0.04570138123766, 0.03038358364392, 0.06182795330971, 1.753031752761],
    "dtlz6": [0.2735427101157, 0.1058161444827, 0.3772891328607, 10.13343126796],
    "dtlz7": [0.97, 0.588, 0.206, 23.99046766915],
    "wfg1": [2.797151509995, 0.9874279892426, 0.9826079158062, 0.9813405163382],
    "wfg2": [0.6464215264636, 1.118513977372, 1.709368631011, 3.0369392525],
    "wfg3": [0.8902436437456, 1.651447536245, 2.908940255238, 2.383062271062],
    "wfg4": [0.8281344494211, 1.654658946147, 3.533608720879, 6.333027285821],
    "wfg5": [1.091183620035, 1.50962913109, 3.037099193086, 7.204921004377],
    "wfg6": [1.740059238576, 3.410866707233, 2.779524497087, 3.450935149981],
    "wfg7": [1.028209382387, 3.015282716745, 4.350056117023, 3.124205172787],
    "wfg8": [1.116074333739, 3.106156578221, 4.487795370866, 3.315062589088],
    "wfg9": [1.983549119237, 1.700598970133, 4.163060281419, 5.526437399302],
    "kursawe": [-9.256023663831, 7.742492110744],
    "bnh": [106.536784, 10.494196, -0.87463216, -3.236129350649],
    "srn": [290.5904, 162.8496, 140.8304, 18.24],
    "tnk": [3.047344873982, 1.847256480311, -11.7747964748, 15.60813186148],
    "osy": [-1502.000336, 164.456336, -6.79, 1.596666666667, -2.91, -4.97, 0.581744, 0.836544],
    "welded_beam_2": [
        162.5964536052, 0.05412376815964, -0.9367581373078, -0.1138337530555, 0.146,
        -1540.433398084,
    ],
    "truss2d": [0.05132029667089, 16671.90758938, -83328.09241062],
    "carside": [
        31.45847048, 3.926650112, 12.2265718992, -0.32845519616, -0.534640336, -0.563540328425,
        -0.036837936, -0.2601884775, -0.276250894, -0.05863484375, -0.018337472, -0.09585137131313,
        -0.01260685513376,
    ],
}  # fmt: skip
SCALABLE = [name for name in PYMOO if name.startswith(("dtlz", "wfg"))]
UNKNOWN = "kursawe", "welded_beam_2", "carside"
DEGENERATE = {"dtlz5": 3, "dtlz6": 3, "wfg3": 2}  # The most objectives that have a front.
FRONTS = [
    *((name, None) for name in PYMOO if name not in (*SCALABLE, *UNKNOWN)),
    *((name, m) for name in SCALABLE for m in (2, 3, 8) if m <= DEGENERATE.get(name, m)),
]


def placed(problem, shares):
    low, high = np.transpose(problem.bounds)
    return low + (high - low) * shares


def feasible_values(problem, points):
    return problem(points[(problem.constraints(points) <= 1e-9).all(axis=1)])


def lead(values, front):
    """For each point of `front`, by how much one of `values` is better in every objective."""
    scale = np.ptp(front, axis=0)
    return np.array([((point - values) / scale).min(axis=1).max() for point in front])


@pytest.mark.parametrize("name", PYMOO)
def test_values_are_pymoos_after_pickling(name):
    problem = sf.get_problem(name, objectives=4 if name in SCALABLE else None)
    problem = cloudpickle.loads(cloudpickle.dumps(problem))
    x = placed(problem, (0.97 + 0.618 * np.arange(problem.dim)) % 1)
    assert [*problem(x), *problem.constraints(x)] == pytest.approx(PYMOO[name], 1e-12, 1e-12)
    assert np.array_equal(problem([x / 2, x])[1], problem(x))


def test_the_suites_hold_the_problems():
    suites = [registry().load("suite", it) for it in ("zdt", "dtlz", "wfg", "pareto_constrained")]
    assert [name for suite in suites for name in suite] == [it for it in PYMOO if it != "kursawe"]


@pytest.mark.parametrize(
    ("name", "objectives", "size"),
    [
        ("zdt3", None, (30, 2)),
        ("zdt4", None, (10, 2)),
        ("dtlz1", None, (7, 3)),
        ("dtlz2", 5, (14, 5)),
        ("dtlz7", None, (22, 3)),
        ("wfg4", None, (24, 3)),
        ("wfg4", 2, (24, 2)),
        ("wfg4", 15, (48, 15)),
        ("carside", None, (7, 3)),
    ],
)
def test_the_default_size_is_the_authors(name, objectives, size):
    problem = sf.get_problem(name, objectives=objectives)
    assert (problem.dim, problem.objectives) == size


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("zdt1", {"dim": 1}, "at least 2 dimensions, not 1"),
        ("zdt1", {"objectives": 3}, "cannot have 3 objectives"),
        ("dtlz2", {"dim": 4, "objectives": 5}, "5 objectives needs at least 5 dimensions"),
        ("dtlz2", {"objectives": 1}, "at least 2 objectives"),
        ("wfg4", {"objectives": 1}, "at least 2 objectives"),
        ("wfg4", {"dim": 4}, "at least 5 dimensions"),
        ("wfg2", {"dim": 9}, "even number of dimensions"),
        ("wfg3", {"dim": 9}, "even number of dimensions"),
        ("bnh", {"dim": 3}, "has 2 dimensions"),
        *((name, {"shift": 0}, "cannot be shifted") for name in ("zdt1", "dtlz1", "wfg1", "bnh")),
    ],
)
def test_an_impossible_problem_is_refused(name, given, message):
    with pytest.raises(InputError, match=message):
        sf.get_problem(name, **given)


@pytest.mark.parametrize("name", SCALABLE)
def test_no_value_at_a_corner_is_negative(name):
    problem = sf.get_problem(name)
    shares = np.random.default_rng(0).choice([0, 0.35, 0.5, 1], (500, problem.dim))
    assert (problem(placed(problem, shares)) >= 0).all()


@pytest.mark.parametrize(("name", "objectives"), FRONTS)
def test_a_front_is_not_dominated(name, objectives):
    problem = sf.get_problem(name, objectives=objectives)
    front = problem.reference_front(150)
    assert 120 <= len(front) <= 150
    assert front.shape[1] == problem.objectives
    assert moocore.is_nondominated(front).all()
    points = placed(problem, np.random.default_rng(0).random((1000, problem.dim)))
    assert lead(feasible_values(problem, points), front).max() < 1e-9


@pytest.mark.parametrize("objectives", [2, 3])
@pytest.mark.parametrize(
    ("name", "best"),
    [
        *((f"dtlz{number}", 0.5) for number in range(1, 6)),
        *((f"dtlz{number}", 0) for number in (6, 7)),
        *((f"wfg{number}", 0.35) for number in (1, 2, 4)),
    ],
)
def test_optimal_points_trace_the_front(name, best, objectives):
    # With more distance variables, WFG1 has one that no float puts at its best value.
    dim = 8 if name == "wfg2" else 5
    problem = sf.get_problem(name, dim, objectives=objectives)
    position = 4 if name.startswith("wfg") else objectives - 1
    shares = np.full((4000, dim), float(best))
    drawn = np.random.default_rng(0).uniform(-0.1, 1.1, (4000, objectives - 1)).clip(0, 1)
    unbiased = drawn ** {"dtlz4": 0.01, "wfg1": 50}.get(name, 1)
    shares[:, :position] = unbiased.repeat(position // (objectives - 1), axis=1)
    values, front = problem(placed(problem, shares)), problem.reference_front(100)
    leads = lead(values, front)
    assert -0.06 < leads.min() <= leads.max() < 1e-9
    assert lead(front, moocore.filter_dominated(values)[::20]).max() < 0.01


@pytest.mark.parametrize("objectives", [2, 5])
@pytest.mark.parametrize("name", ["wfg4", "wfg5", "wfg6", "wfg7"])
def test_optimal_points_lie_on_the_fronts_ellipsoid(name, objectives):
    problem = sf.get_problem(name, objectives=objectives)
    shares = np.random.default_rng(0).random((100, problem.dim))
    shares[:, -20:] = 0.35
    values = np.vstack([problem(placed(problem, shares)), problem.reference_front(100)])
    assert np.linalg.norm(values / np.arange(1, objectives + 1), axis=1) == pytest.approx(2, 1e-12)


@pytest.mark.parametrize(
    ("name", "first", "last"),
    [
        ("zdt1", (0, 1), (1, 0)),
        ("zdt2", (0, 1), (1, 0)),
        ("zdt3", (0, 1), (0.8518329, -0.7733690)),
        ("zdt4", (0, 1), (1, 0)),
        ("zdt6", (0.2807753, 0.9211652), (1, 0)),
        ("bnh", (0, 50), (136, 4)),
        ("srn", (10.1, 2.61), (222.9692, -217.7390)),
        ("tnk", (0.04166414, 1.038450), (1.038450, 0.04166414)),
        ("osy", (-274, 76), (-42, 4)),
        ("truss2d", (0.004, 1e5), (0.05138701, 8432.740)),
    ],
)
def test_a_curve_is_evenly_filled_from_end_to_end(name, first, last):
    front = sf.get_problem(name).reference_front()
    assert [*front[0], *front[-1]] == pytest.approx([*first, *last], 1e-6, 1e-9)
    steps = np.hypot(*(np.diff(front, axis=0) / np.ptp(front, axis=0)).T)
    assert steps.min() > 0.7 * np.median(steps)
    assert (steps > 1.1 * np.median(steps)).sum() <= 4  # The gaps between pieces.


def test_an_unknown_front_is_none():
    problems = [sf.get_problem(name) for name in UNKNOWN]
    problems += [sf.get_problem(name, objectives=most + 1) for name, most in DEGENERATE.items()]
    assert [problem.reference_front() for problem in problems] == [None] * 6


@pytest.mark.parametrize("name", ["dtlz1", "dtlz7", "wfg1"])
def test_a_front_is_the_same_whatever_befell_the_last(name):
    problem = sf.get_problem(name)
    first = problem.reference_front()
    kept, first[:] = first.copy(), 0
    assert np.array_equal(problem.reference_front(), kept)


def test_a_front_has_at_least_two_points():
    with pytest.raises(InputError, match="size must be at least 2"):
        sf.get_problem("zdt1").reference_front(1)
