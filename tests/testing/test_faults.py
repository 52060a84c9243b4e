"""Each check passes a sound plugin, and names the fault that is then planted in it."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

import swarmfit as sf
from swarmfit import testing
from swarmfit.networks.cpu_backend import CpuBackend
from swarmfit.networks.mlp import MLP
from swarmfit.registry import Entry, registry


@dataclass
class Options:
    pop_size: int = 10


class Climber(sf.State):
    best: sf.Vector
    score: sf.Scores


def init(task, options):
    return Climber(best=task.population(1)[0], score=sf.unscored(1)), options.pop_size


def ask(climber, batch):
    sf.fill_normal(batch.rng, batch.points)
    batch.points[:] = climber.best + 0.05 * (batch.upper - batch.lower) * batch.points
    return len(batch.points)


def tell(climber, batch):
    first = sf.rank(batch, batch.scores)[0]
    if not sf.better(batch, climber.score[0], batch.scores[first]):
        climber.best[:], climber.score[0] = batch.points[first], batch.scores[first]
    return sf.ITERATED


SOUND = sf.Optimizer(Options, init, ask, tell)


def spoiled(change):
    def faulty_ask(climber, batch):
        count = ask(climber, batch)
        change(batch)
        return count

    return replace(SOUND, ask=faulty_ask)


def test_a_sound_optimizer_needs_no_packaging_and_no_compiling():
    testing.check_optimizer(SOUND, {"pop_size": 12})
    assert sf.minimize(sf.get_problem("f1", 2), method=SOUND, max_evals=2000, seed=0).fun < 5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda batch: sf.fill_uniform(batch.rng, batch.points), "bottom of a parabola"),
        (lambda batch: batch.points.fill(1e3), "leaves the box"),
        (lambda batch: batch.upper.fill(1e3), "moves the box"),
        (lambda batch: batch.points[0].fill(np.nan), "NaN"),
        (lambda batch: np.random.default_rng().shuffle(batch.points), "unseeded"),
    ],
)
def test_a_faulty_ask_is_caught(change, message):
    with pytest.raises(testing.ContractError, match=message):
        testing.check_optimizer(spoiled(change))


def test_state_outside_the_state_is_caught():
    hidden = {}

    def faulty_init(task, options):
        hidden["rng"] = np.random.default_rng(sf.below(task.rng, 10**6))
        return init(task, options)

    faulty = replace(spoiled(lambda batch: hidden["rng"].shuffle(batch.points)), init=faulty_init)
    with pytest.raises(testing.ContractError, match="Resumed from a checkpoint"):
        testing.check_optimizer(faulty)


class Plain(sf.Problem):
    def __init__(self, function, optimum=0.0):
        super().__init__([(-1, 1)] * 2, "plain", optimum)
        self.function, self.solution = function, np.zeros(2)

    def evaluate(self, points, outcomes):
        outcomes[:, 0] = self.function(points).sum(axis=1)


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        (Plain(lambda x: np.abs(x, out=x)), "writes into the points"),
        (Plain(lambda x: x + np.random.default_rng().random()), "called again"),
        (Plain(lambda x: abs(x) * len(x)), "alone than in a batch"),
        (Plain(lambda x: x), "beats plain's optimum"),
        (Plain(abs, optimum=-1.0), "at its solution"),
    ],
)
def test_a_faulty_problem_is_caught(problem, message):
    with pytest.raises(testing.ContractError, match=message):
        testing.check_problem(problem)


class Oversized(MLP):
    size = property(lambda self: MLP.size.func(self) + 1)


@sf.kernel
def no_gradient(layout, weights, inputs, outputs, work, seeds, sums):
    pass


class Flat(MLP):
    gradient = no_gradient


class Unweighted(CpuBackend):
    def __init__(self, network, X, y, *, sample_weight, **settings):
        super().__init__(network, X, y, sample_weight=np.ones(len(X)), **settings)


class Forgetful(sf.ELMRegressor):
    @classmethod
    def from_state(cls, state):
        return cls(3, random_state=1).fit(np.eye(2), [0, 1])


class Unseeded(sf.ELMRegressor):
    def fit(self, X, y):
        return super().fit(X, y + 0.01 * np.random.default_rng().random())


class Overconfident(sf.ELMRegressor):
    def predict_interval(self, X, level):
        return super().predict_interval(X, level / 2)


@pytest.mark.parametrize(
    ("kind", "faulty", "message"),
    [
        ("network", Oversized, "change nothing"),
        ("network", Flat, "gradient disagrees"),
        ("kernel", Unweighted, "not the CPU's"),
        ("model", Forgetful, "Saved and loaded"),
        ("model", Unseeded, "unseeded"),
        ("model", Overconfident, "80% intervals hold"),
        ("model", dict, "no get_state"),
    ],
)
def test_other_faulty_plugins_are_caught(monkeypatch, kind, faulty, message):
    name = "faulty_regressor"
    monkeypatch.setitem(registry().entries[kind], name, Entry(name, "tests", faulty))
    with pytest.raises(testing.ContractError, match=message):
        testing.check(kind, name)


class Stuck(sf.NaiveForecaster):
    def predict(self, horizon):
        return np.full(horizon, 100.0)


class Short(sf.NaiveForecaster):
    def predict(self, horizon):
        return super().predict(1)


class Jittery(sf.NaiveForecaster):
    def fit(self, y):
        return super().fit(y + 0.01 * np.random.default_rng().random())


class Amnesiac(sf.NaiveForecaster):
    @classmethod
    def from_state(cls, state):
        return cls().fit(np.arange(9.0))


@pytest.mark.parametrize(
    ("faulty", "message"),
    [
        (Stuck, "does not continue"),
        (Short, "one value per step"),
        (Jittery, "unseeded"),
        (Amnesiac, "Saved and loaded"),
    ],
)
def test_a_faulty_forecaster_is_caught(monkeypatch, faulty, message):
    monkeypatch.setitem(registry().entries["model"], "faulty", Entry("faulty", "tests", faulty))
    with pytest.raises(testing.ContractError, match=message):
        testing.check_model("faulty")


@sf.kernel
def next_coordinate(points, row, column):
    return points[row, column + 1]


@sf.kernel
def ask_past_a_row(climber, batch):
    sf.fill_normal(batch.rng, batch.points)
    for i in range(len(batch.points)):
        for j in range(len(climber.best)):
            step = batch.points[i, j] + 0 * np.isnan(next_coordinate(batch.points, 0, j))
            batch.points[i, j] = climber.best[j] + 0.05 * (batch.upper[j] - batch.lower[j]) * step
    return len(batch.points)


def test_a_kernel_that_reads_past_a_row_is_caught():
    with pytest.raises(testing.ContractError, match="past the end of an array"):
        testing.check_optimizer(replace(SOUND, ask=ask_past_a_row))
