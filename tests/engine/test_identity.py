"""Checkpoints and studies are reused if the code does what it did, and only then."""

from dataclasses import dataclass

import numpy as np
import pytest
from numba import njit

import swarmfit as sf
from swarmfit.engine import identity
from swarmfit.registry import registry

BOX = [(-5, 5)] * 2


@pytest.fixture(params=["checkpoint", "study"])
def reuses(request, tmp_path):
    """Runs a problem with a file, and says whether the file's earlier work was taken."""

    def reuses(fun, file="kept", method="pso", max_evals=300, bounds=BOX, **problem):
        try:
            if request.param == "checkpoint":
                settings = {"max_evals": max_evals, "seed": 0, "checkpoint": tmp_path / file}
                return "Resumed" in sf.minimize(fun, bounds, method, **settings, **problem).message
            settings = {"runs": 3, "max_evals": max_evals, "bias": False, "workers": 1}
            problems = {"mine": {"fun": fun, "bounds": bounds, **problem}}
            return (
                sf.run_study({"it": method}, problems, store=tmp_path / file, **settings).reused > 0
            )
        except ValueError as error:
            if "other values" not in str(error) and "other points" not in str(error):
                raise
            return False

    return reuses


def generated(seed, *, moved=0.0, raised=0.0, scaled=0.0, widened=0.0, harsher=0.0, dip=0.0):
    """A bowl in any units, whose bottom lies beyond the edge of a penalty over most of the box."""
    rng = np.random.default_rng(seed)
    island, unit = rng.uniform(-2, 2, 2), 10.0 ** rng.integers(-12, 9)
    centre, penalty = island + 2.5 + moved, rng.choice([1e9, 1e30]) * max(unit, 1)

    def cost(x):
        if np.linalg.norm(x - island) > 2.5 + widened:
            return penalty * (1 + harsher)
        distance = np.sum((x - centre) ** 2)
        return unit * ((1 + scaled) * distance + raised - dip * (distance < 2))

    return cost


@pytest.mark.parametrize("seed", range(6))
def test_after_any_change_to_what_an_objective_returns_nothing_is_reused(reuses, seed):
    assert not reuses(generated(seed), max_evals=900)
    for change in "moved", "raised", "scaled", "harsher", "dip":
        for size in 1e-5, -0.3:
            assert not reuses(generated(seed, **{change: size}), max_evals=900), change
    for size in 0.5, -0.5:
        assert not reuses(generated(seed, widened=size), max_evals=900)
    assert reuses(generated(seed), max_evals=900)


def test_a_data_file_counts_and_a_name_does_not(reuses, tmp_path):
    data = tmp_path / "centre"

    def cost(x):
        return np.sum((x - float(data.read_text())) ** 2)

    data.write_text("1")
    reuses(cost)
    assert reuses(njit(lambda point: (point[1] - 1) ** 2 + (point[0] - 1) ** 2))
    data.write_text("1.5")
    assert not reuses(cost)


def test_named_variables_and_a_constraint_that_does_not_bind(reuses):
    def run(limit):
        bounds = {"n": sf.Integer(0, 9), "rate": sf.Real(1e-3, 1, log=True)}
        return reuses(
            lambda p: p["n"] + p["rate"], bounds=bounds, constraints=lambda p: p["n"] - limit
        )

    assert [run(8), run(8), run(7)] == [False, True, False]


def test_missing_values_and_rounding_are_no_change(reuses):
    def cost(x, error=0.0):
        return abs(x - 1).sum() + error if x[0] < 2 else np.nan if x[1] < 0 else np.inf

    reuses(cost, method="cmaes", max_evals=3000)
    assert reuses(lambda x: cost(x, 2e-16), method="cmaes", max_evals=3000)
    assert not reuses(lambda x: np.fmin(cost(x), 99), method="cmaes", max_evals=3000)


NOISES = {
    "normal": lambda rng: rng.normal(0, 0.3),
    "wild": lambda rng: 0.01 * rng.standard_cauchy(),
    "coin": lambda rng: rng.integers(2),
    "faint": lambda rng: rng.normal(0, 1e-7),
}


@pytest.mark.parametrize("noise", NOISES)
def test_noise_is_no_change_and_does_not_hide_one(reuses, noise):
    rng = np.random.default_rng(0)

    def noisy(centre):
        return lambda x: 1e9 if x[0] < -1 else np.sum((x - centre) ** 2) + NOISES[noise](rng)

    for file in "abc":
        assert [reuses(noisy(centre), file) for centre in (1, 1, 3, 1)] == [False, True] * 2


def test_a_finished_search_for_the_greatest_value_is_checked(tmp_path):
    def run(height):
        def gain(x):
            return height - x @ x if x @ x < 1 else -1e9

        return sf.maximize(gain, BOX, max_evals=900, seed=0, checkpoint=tmp_path / "run").fun

    assert run(1) == run(1) == pytest.approx(1)
    with pytest.raises(ValueError, match="other values"):
        run(2)


OPTIMIZER = """
import numpy as np
import swarmfit as sf

def {helper}(batch):
    {comment}
    return 0.5 if batch.progress < 0.8 else {late_step}

def ask(state, batch):
    draws = np.empty(batch.points.shape)
    {draw}
    batch.points[:] = state.best + {helper}(batch) * draws
    return len(draws)
"""


@dataclass
class NoOptions:
    pass


class Walk(sf.State):
    best: np.ndarray


def tell(state, batch):
    state.best = batch.points[sf.rank(batch, batch.scores)[0]]
    return sf.ITERATED


@pytest.mark.parametrize(
    "draw",
    [
        "sf.fill_normal(batch.rng, draws)",
        "draws = np.random.default_rng().normal(size=draws.shape)",
    ],
)
def test_an_optimizers_helper_counts_and_its_comments_do_not(reuses, draw):
    def run(helper="step", comment="", late_step=0.1):
        parts = {"helper": helper, "comment": comment, "late_step": late_step, "draw": draw}
        exec(OPTIMIZER.format(**parts), module := {})
        ask = module["ask"]
        walk = sf.Optimizer(NoOptions, lambda task, _: (Walk(best=task.lower), 10), ask, tell)
        return reuses(np.sum, method=walk)

    assert [run(), run(late_step=0.2), run("stride", '"""Shorter at the end."""')] == [0, 0, 1]


@pytest.mark.parametrize("method", ["auto", "cmaes", "hho", "lshade"])
def test_another_cpus_rounding_is_not_taken_for_another_optimizer(method):
    optimizer = registry().load("optimizer", method)
    trials = identity.optimizer_trials(optimizer, {}, 10, 15_000)
    paths = [
        identity.trial_path(optimizer, {}, 10, budget, 1, 1e-15) for budget in trials["budgets"]
    ]
    elsewhere = trials | {"paths": paths, "platform": "another"}
    assert not identity.behaves_otherwise(optimizer, {}, trials)
    assert not identity.behaves_otherwise(optimizer, {}, elsewhere)
    assert identity.behaves_otherwise(registry().load("optimizer", "de"), {}, elsewhere)


def test_code_compiled_for_another_cpu_counts_as_another_platform(monkeypatch):
    usual = identity.platform()
    monkeypatch.setenv("NUMBA_CPU_NAME", "another")
    assert identity.platform() != usual
