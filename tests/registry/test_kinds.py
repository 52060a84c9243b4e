"""The parts that `new-plugin` writes, used where the built-in ones are."""

import runpy
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import swarmfit as sf
from swarmfit import testing
from swarmfit.cli import main
from swarmfit.registry import Entry, registry

NAMES = {
    "trainer": "adam",
    "activation": "softsign",
    "loss": "cauchy",
    "gram_function": "laplace",
    "forecaster": "sdrift",
}
X = np.random.default_rng(0).uniform(-2, 2, (150, 2))
Y = np.sin(X[:, 0]) + X[:, 1] ** 2


@pytest.fixture(scope="module", autouse=True)
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(registry(), "entries", {k: dict(v) for k, v in registry().entries.items()})
        for kind, name in NAMES.items():
            with pytest.raises(SystemExit, match="0"):
                main(["new-plugin", name, "--kind", kind, "--out", str(folder / name)])
            patch.syspath_prepend(folder / name)
            registry().register(import_module(f"swarmfit_{name}"), f"swarmfit-{name}")
        yield


@pytest.mark.parametrize(("kind", "name"), NAMES.items())
def test_each_passes_its_check(kind, name):
    testing.check(kind, name)


@pytest.mark.parametrize(
    "settings",
    [
        {"trainer": "adam"},
        {"loss": "cauchy"},
        {"activation": ["softsign", "tanh"], "hidden": (5, 4)},
    ],
)
def test_a_network_learns_with_them(settings):
    assert sf.BPRegressor(**settings, random_state=0).fit(X, Y).score(X, Y) > 0.98


def test_the_fitness_is_the_plugins_loss_of_the_plugins_activation():
    fitness = sf.NetworkFitness(X, Y, 3, activation="softsign", loss="cauchy")
    weights = np.random.default_rng(0).normal(size=fitness.dim)
    sums = X @ weights[:6].reshape(2, 3) + weights[6:9]
    errors = sums / (1 + abs(sums)) @ weights[9:12] + weights[12] - Y
    assert fitness(weights) == pytest.approx(np.log1p(errors**2).mean())


@pytest.mark.parametrize("kind", [sf.BPRegressor, sf.ELMRegressor])
def test_an_activation_is_exported_and_is_needed_to_load(kind, tmp_path, monkeypatch):
    model = kind(activation="softsign", random_state=0).fit(X, Y)
    for form in (".py", ".m", ".xlsx", ".json"):
        sf.export(model, tmp_path / f"net{form}")
    exported = runpy.run_path(tmp_path / "net.py")["predict"](X)
    np.testing.assert_allclose(exported, model.predict(X), atol=1e-7)
    sf.save(model, tmp_path / "model")
    monkeypatch.delitem(registry().entries["activation"], "softsign")
    with pytest.raises(ValueError, match="Install swarmfit-softsign"):
        sf.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"loss": "cauchy", "trainer": "lm"}, "no curvature"),
        ({"output_activation": "softsign"}, "hidden layers only"),
    ],
)
def test_what_they_cannot_do_is_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        sf.BPRegressor(**settings).fit(X, Y)


def test_a_kernel_elm_tunes_a_gram_function():
    model = sf.KELMRegressor("laplace").fit(X[:120], Y[:120])
    assert model.score(X[120:], Y[120:]) > 0.95


def test_a_forecaster_gets_the_whole_job(tmp_path):
    months = pd.date_range("2020-01-01", periods=51, freq="MS")
    sales = 50.0 + np.arange(51) + 9 * (months.month == 2)
    table = pd.DataFrame({"month": months, "sales": sales})[:48]
    done = sf.forecast_table(table, model="sdrift", horizon=3, window=6, out=tmp_path)
    assert done.forecast["forecast"].tolist() == pytest.approx(sales[48:])
    assert sf.load(Path(tmp_path, "model.swarmfit")).predict(3).tolist() == pytest.approx(
        sales[48:]
    )


@sf.kernel
def ones(x, out):
    for i in range(len(x)):
        out[i] = 1


@pytest.mark.parametrize(
    ("kind", "faulty", "cause"),
    [
        ("activation", sf.Activation(ones, ones), "slope is not the derivative"),
        ("loss", sf.Loss(ones, ones), "slope is not the derivative"),
        ("trainer", sf.Trainer(lambda loss, m: m.goes_on(loss.measure(m.weights))), "each epoch"),
        ("gram_function", sf.GramFunction(lambda A, B: -A @ B.T), "semidefinite"),
        ("forecaster", sf.AutoForecaster, "not a ForecasterChoice"),
    ],
)
def test_a_faulty_one_is_caught(kind, faulty, cause, monkeypatch):
    entry = Entry("faulty", "test", faulty)
    monkeypatch.setitem(registry().entries[kind], "faulty", entry)
    with pytest.raises(testing.ContractError, match=cause):
        testing.check(kind, "faulty")


def test_a_plugins_dense_network_is_averaged_and_exported(tmp_path, monkeypatch):
    mlp = registry().load("network", "mlp")

    class Own(sf.Network):
        forward, trace, gradient = mlp.forward, mlp.trace, mlp.gradient
        plain = property(lambda self: mlp(self.inputs, self.hidden, self.outputs, self.activations))
        size = property(lambda self: self.plain.size)
        layout = property(lambda self: self.plain.layout)
        work_columns = property(lambda self: self.plain.work_columns)

        def layout_for(self, dtype):
            return self.plain.layout_for(dtype)

        def dense_layers(self, weights):
            return self.plain.dense_layers(weights)

    monkeypatch.setitem(registry().entries["network"], "own", Entry("own", "test", Own))
    model = sf.BPRegressor(network="own", random_state=0).fit(X, Y)
    assert model.n_members_ > 1
    assert model.score(X, Y) > 0.99
    sf.export(model, tmp_path / "net.py")
    exported = runpy.run_path(tmp_path / "net.py")["predict"](X)
    np.testing.assert_allclose(exported, model.predict(X), atol=1e-9)
