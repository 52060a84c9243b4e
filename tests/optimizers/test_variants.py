import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from methods import FOR_ONE_OBJECTIVE
from scipy import stats
from scipy.stats import qmc

import swarmfit as sf
from swarmfit.registry import registry

PARTS = list(registry().entries["variant"])
BOX, CENTRE = [(-5, 10)] * 6, np.linspace(-3, 7, 6)
MANY = "gwo+tent+opposition+levy+de+cosine+restart+polish"


def logged_run(method, options=None, **budget):
    points = []

    def moved_sphere(x):
        points.append(x.copy())
        return np.sum((x - CENTRE) ** 2)

    return sf.minimize(moved_sphere, BOX, method, options, seed=0, **budget), np.array(points)


@pytest.mark.parametrize("part", PARTS)
def test_a_part_changes_the_run_and_counts_its_evaluations(part):
    options = {"restart_patience": 2} if part == "restart" else None
    result, points = logged_run(f"gwo+{part}", options, max_evals=2001)
    assert result.nfev == len(points) == 2001
    assert result.fun == np.sum((points - CENTRE) ** 2, axis=1).min()
    assert not np.array_equal(points, logged_run("gwo", max_evals=2001)[1])


@pytest.mark.parametrize("base", FOR_ONE_OBJECTIVE)
def test_every_optimizer_takes_parts_or_says_why_not(base):
    name = f"{base}+latin+opposition+cauchy+restart"
    if registry().load("optimizer", base).takes_points:
        result, points = logged_run(name, max_evals=3000)
        assert result.nfev == len(points)
        assert result.fun < np.sum((points[0] - CENTRE) ** 2)
    else:
        with pytest.raises(ValueError, match="has no population of points"):
            logged_run(name)


def test_a_part_with_no_share_leaves_no_rivals():
    assert logged_run("gwo+levy", {"levy_share": 0}, max_iter=10)[0].nfev == 300
    assert logged_run("gwo+levy", {"levy_share": 1}, max_iter=10)[0].nfev == 600


@pytest.mark.parametrize("part", ["gaussian", "cauchy", "levy"])
def test_a_mutations_noise_has_its_distribution(part):
    options = {"pop_size": 2000, f"{part}_share": 1, f"{part}_step": 1e-6}
    members, rivals = np.split(logged_run(f"gwo+{part}", options, max_iter=1)[1], 2)
    best, *others = np.argsort(np.sum((members - CENTRE) ** 2, axis=1))
    noise = 1e6 * (rivals[others] - members[best]) / (members[others] - members[best])
    a, b = np.random.default_rng(0).normal(size=(2, 100_000))
    expected = {"gaussian": a, "cauchy": a / b, "levy": 0.6966 * a / abs(b) ** (2 / 3)}
    assert stats.ks_2samp(noise.ravel(), expected[part]).statistic < 0.02


def test_the_first_batch_is_mirrored_in_the_box():
    _, points = logged_run("gwo+opposition", max_iter=1)
    np.testing.assert_allclose(points[30:], 5 - points[:30])


@pytest.mark.parametrize(
    ("part", "step"),
    [
        ("logistic", lambda u: 4 * u * (1 - u)),
        ("tent", lambda u: np.minimum(u / 0.7, (1 - u) / 0.3)),
    ],
)
def test_a_chaotic_start_follows_its_map(part, step):
    unit = (logged_run(f"pso+{part}", max_evals=30)[1] + 5) / 15
    np.testing.assert_allclose(unit[:, 1:], step(unit[:, :-1]), atol=1e-12)


@pytest.mark.parametrize("part", ["sobol", "halton", "latin"])
def test_an_even_start_is_more_even_than_chance(part):
    even, plain = (
        qmc.discrepancy((logged_run(name, {"pop_size": 128}, max_evals=128)[1] + 5) / 15)
        for name in (f"gwo+{part}", "gwo")
    )
    assert even < plain / 2


def test_a_schedule_that_is_a_line_changes_nothing():
    line = logged_run("gwo+power", {"power_exponent": 1}, max_iter=20)[1]
    np.testing.assert_array_equal(line, logged_run("gwo", max_iter=20)[1])


def test_the_polish_finishes_what_the_wolves_leave():
    plain, polished = (logged_run(name, max_evals=3000)[0].fun for name in ("gwo", "gwo+polish"))
    assert polished < 1e-10 < 1e-5 < plain


def test_restarts_leave_a_local_minimum():
    problem = sf.get_problem("rastrigin", 3, shift=1)

    def successes(name, **options):
        settings = {"method": name, "options": {"pop_size": 5} | options, "max_evals": 60_000}
        return sum(sf.minimize(problem, **settings, seed=i).fun < 0.5 for i in range(20))

    assert successes("de+restart", restart_patience=10) > successes("de") + 5


def test_a_name_and_vary_and_a_pickle_give_one_run():
    made = sf.vary("gwo+tent", *MANY.split("+")[2:])
    methods = MANY, MANY.upper().replace("+", " + "), made, pickle.loads(pickle.dumps(made))
    assert len({logged_run(method, max_evals=999)[0].fun for method in methods}) == 1


@pytest.mark.parametrize("stop", [1, 500, 1850])
def test_a_checkpoint_resumes_a_variant(stop, tmp_path):
    problem, path = sf.get_problem("rosenbrock", 6), tmp_path / "run"
    run = {"method": MANY, "max_evals": 2000, "seed": 0}
    part = sf.minimize(problem, **run, checkpoint=path, callback=lambda now: now.nfev >= stop)
    assert part.nfev < 2000
    assert sf.minimize(problem, **run, checkpoint=path).fun == sf.minimize(problem, **run).fun


def test_a_network_is_trained_and_saved_under_a_variants_name(tmp_path):
    X = np.random.default_rng(0).uniform(-1, 1, (60, 2))
    model = sf.BPRegressor(4, optimizer="gwo+tent+levy", random_state=0).fit(X, X.prod(axis=1))
    sf.save(model, tmp_path / "model")
    assert sf.load(tmp_path / "model").score(X, X.prod(axis=1)) > 0.99


@dataclass
class PullOptions:
    weight: float = 0.5


class Pull(sf.State):
    weight: float


@sf.kernel
def pull(state, members, batch):
    members.owners[0] = 3
    sf.copy(members.best + state.weight * (members.points[3] - members.best), batch.points[0])
    return 1


def test_a_part_of_ones_own():
    part = sf.Variant(PullOptions, init=lambda task, it: Pull(weight=it.weight), move=pull)
    _, points = logged_run(sf.vary("gwo", pull=part), {"pull_weight": 0.25}, max_iter=1)
    best = points[np.sum((points[:30] - CENTRE) ** 2, axis=1).argmin()]
    np.testing.assert_allclose(points[30:], [best + 0.25 * (points[3] - best)])


def two_each(state, members, batch):
    for row in range(2 * members.size):
        batch.points[row] = members.best
    return 2 * members.size


@pytest.mark.parametrize(
    ("move", "error", "message"),
    [
        (sf.kernel(two_each), IndexError, "out of bounds"),
        (two_each, TypeError, "Put @sf.kernel on two_each"),
        (sf.kernel(lambda state, members, batch: 1), RuntimeError, "members.owners"),
        (sf.kernel(lambda *_: np.random.randint(2)), ValueError, "no seed"),  # noqa: NPY002
    ],
)
def test_a_faulty_move_is_stopped(move, error, message):
    with pytest.raises(error, match=message):
        logged_run(sf.vary("gwo", mine=sf.Variant(move=move)), max_iter=2)


def test_a_name_holds_options():
    name, options = "gwo+levy:levy_share=1:pop_size=7", {"levy_share": 1, "pop_size": 7}
    methods = name, pickle.loads(pickle.dumps(sf.vary(name)))
    for method in methods:
        assert (
            logged_run(method, max_iter=9)[0].fun
            == logged_run("gwo+levy", options, max_iter=9)[0].fun
        )
    assert logged_run(name, {"pop_size": 5}, max_iter=1)[0].nfev == 10
    model = sf.BPRegressor(2, optimizer=name, search_iter=7, epochs=1).fit(np.eye(4), range(4))
    assert model.search_.nit == 30 * 7 // 14


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("gwo+levi", None, "Did you mean 'levy'"),
        ("gwo+levy:step", None, "as :name=value"),
        ("gwo+", None, "Unknown variant ''"),
        ("gwo+levy+levy", None, r"\+levy would undo \+levy"),
        ("gwo+tent+sobol", None, r"\+sobol would undo \+tent"),
        ("gwo+levy", {"levy_share": 2}, "levy_share must be at most 1"),
        ("gwo+levy", {"cauchy_share": 1}, "Unknown option 'cauchy_share'"),
    ],
)
def test_a_mistake_is_named(name, options, message):
    with pytest.raises(ValueError, match=message):
        logged_run(name, options)
