"""The contracts of models, and of all that they are made of."""

from inspect import signature
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from warnings import catch_warnings

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor

from swarmfit.archive import load, save
from swarmfit.compiled.arrays import Matrix
from swarmfit.compiled.policy import with_bounds_checks
from swarmfit.forecast.base import Forecaster, ForecastWarning
from swarmfit.forecast.choices import ForecasterChoice
from swarmfit.networks.contract import Network, make_network
from swarmfit.networks.cpu_backend import predict
from swarmfit.networks.derivatives import NetworkLoss
from swarmfit.networks.fitness import NetworkFitness
from swarmfit.registry import registry
from swarmfit.testing.expecting import expect, expect_close

INPUTS, UNITS, OUTPUTS = 3, 5, 2
STEP = 1e-6
TOLERANCES = {"float64": 1e-9, "float32": 1e-4}

ROWS = 60
LEAST_SCORE = 0.7
HORIZON, GROWTH = 3, 0.01


def small_layers(kind: type[Network]) -> tuple[int, ...]:
    return (UNITS,) * (kind.depths[0] if kind.depths else 2)


def check_network(name: str, activation: str = "tanh") -> None:
    """Check that a network's outputs are consistent, and its derivatives match finite differences.

    Parameters
    ----------
    name
        The network's registered name.
    activation
        The activation to check it with.
    """
    kind, rng = registry().load("network", name), np.random.default_rng(0)
    output = kind.output_activations[0] if kind.output_activations else "linear"
    network = make_network(name, INPUTS, small_layers(kind), OUTPUTS, activation, output)
    weights, again = (network.initial_weights(np.random.default_rng(1)) for _ in range(2))
    expect(weights.shape == (network.size,), "initial_weights must give `size` numbers.")
    expect(np.array_equal(weights, again), "initial_weights must draw from its rng alone.")
    weights = weights + rng.uniform(-0.1, 0.1, network.size)  # A zero could hide a factor.
    # More rows than a kernel gets at once, and not a whole number of vectors.
    X, y = rng.uniform(-1, 1, (1101, INPUTS)), rng.uniform(-1, 1, (1101, OUTPUTS))
    outputs = predict(network, weights, X)
    expect_close(
        predict(network, weights, X[:6:-1])[::-1],
        outputs[7:],
        1e-12,
        "A row's outputs must be finite, and follow from that row and the weights alone.",
    )
    slopes = np.array(
        [
            (predict(network, weights + step, X) - predict(network, weights - step, X)).ravel()
            for step in STEP * np.eye(network.size)
        ]
    ) / (2 * STEP)
    # Some activations leave a unit switched off.
    expect(
        slopes.any(axis=1).all() or activation != "tanh",
        "Some weights change nothing. Is `size` too large?",
    )
    errors = (outputs - y).ravel()
    for dtype, tolerance in TOLERANCES.items():
        loss = NetworkLoss(network, X, y, np.ones(len(X)), "mse", dtype, threads=1)
        fault = f"In {dtype}, the fitness is not that of the predictions. Is `work` large enough?"
        expect_close(loss.value(weights), np.mean(errors**2), tolerance, fault)
        check_derivatives(loss, weights, slopes, errors)


def check_derivatives(loss: NetworkLoss, weights: Any, slopes: Matrix, errors: Any) -> None:
    kind, fault = (
        type(loss.network),
        f"In {loss.dtype}, the {{}} disagrees with finite differences.",
    )
    if kind.gradient is not None:
        wanted = 2 * slopes @ errors / len(errors)
        expect_close(loss.value_and_gradient(weights)[1], wanted, 1e-4, fault.format("gradient"))
    if kind.jacobian is not None:
        expect(kind.gradient is not None, "A network with a jacobian needs a gradient too.")
        wanted = 2 * slopes @ slopes.T / len(errors)
        expect_close(loss.curvature(weights), wanted, 1e-4, fault.format("jacobian"))


def check_kernel(name: str, rows: int = 13) -> None:
    """Compare a back end with the CPU's, on each network, activation and loss that it declares.

    Parameters
    ----------
    name
        The back end's registered name.
    rows
        The number of rows of test data.
    """
    kernel, rng = registry().load("kernel", name), np.random.default_rng(0)
    X, sample_weight = rng.normal(size=(rows, INPUTS)), rng.uniform(0.5, 2, rows)
    activations = kernel.activations or list(registry().entries["activation"])
    losses = kernel.losses or list(registry().entries["loss"])
    output = "linear" if "linear" in activations else activations[0]
    # Each activation and each loss once: all their pairs would take a simulator minutes.
    pairs = {(each, losses[0]) for each in activations} | {(activations[0], it) for it in losses}
    for network, (activation, loss), columns, dtype in product(
        kernel.networks or ["mlp"], sorted(pairs), (1, 3), TOLERANCES
    ):
        y = 2 * rng.normal(size=(rows, columns))
        if loss == "cross_entropy":
            y = np.arange(rows) % max(2, columns)
        settings: dict[str, Any] = {
            "hidden": small_layers(registry().load("network", network)),
            "network": network,
            "activation": activation,
            "output_activation": output,
            "loss": loss,
        }
        fitness = NetworkFitness(
            X, y, backend=name, dtype=dtype, sample_weight=sample_weight, **settings
        )
        population = rng.uniform(-1, 1, (2, fitness.dim))
        wanted = NetworkFitness(X, y, sample_weight=sample_weight, **settings)(population)
        given, case = population.copy(), f"With {settings}, {columns} outputs and {dtype}"
        found = fitness(given)
        expect(np.array_equal(given, population), f"{case}, it writes into the weights.")
        expect_close(found, wanted, TOLERANCES[dtype], f"{case}, its losses are not the CPU's.")
        expect(
            fitness(given[1]) == found[1],
            f"{case}, a network's loss changes with the call or with the rest of the population.",
        )


def check_model(name: str, **parameters: Any) -> None:
    """Check that a model learns, is repeatable from a seed, and predicts the same after saving.

    Parameters
    ----------
    name
        The registered name of a regressor, a classifier or a forecaster.
    **parameters
        Arguments for its constructor.
    """
    kind = registry().load("model", name)
    for method in ("get_state", "from_state"):
        expect(hasattr(kind, method), f"{name} has no {method}, so it cannot be saved.")
    if name.endswith(("_regressor", "_classifier")):
        check_learner(name, seeded(kind(**parameters)))
    elif hasattr(kind, "template"):  # A panel holds a copy of it for each series.
        check_series_model(seeded(kind(**parameters).template))
    elif name.endswith("_forecaster") or is_forecaster(kind):
        check_series_model(seeded(kind(**parameters)))
    elif "estimator" in signature(kind).parameters:
        inner = registry().load("model", "elm_regressor")(random_state=0)
        check_learner("_regressor", seeded(kind(**{"estimator": inner} | parameters)))


def is_forecaster(kind: Any) -> bool:
    return hasattr(kind, "predict") and "horizon" in signature(kind.predict).parameters


def seeded(model: Any) -> Any:
    return model.set_params(random_state=0) if "random_state" in model.get_params() else model


def check_learner(name: str, model: Any) -> None:
    has_classes = name.endswith("_classifier")
    is_as_named = (is_classifier if has_classes else is_regressor)(model)
    expect(is_as_named, f"{name} lacks scikit-learn's mixin for its task, left of BaseEstimator.")
    X = np.random.default_rng(0).uniform(-1, 1, (ROWS, 2))
    y = np.where(X[:, 0] > X[:, 1], "above", "below") if has_classes else X[:, 0] - X[:, 1]
    expect(model.fit(X, y) is model, "fit must return the model.")
    expect(np.shape(model.predict(X)) == y.shape, "predict must give one value per row.")
    expect(model.score(X, y) > LEAST_SCORE, "It does not learn the difference of two inputs.")
    check_copies(model, clone(model).fit(X, y), X)
    if hasattr(model, "predict_interval") and not has_classes:
        check_intervals(clone(model))


def check_intervals(model: Any) -> None:
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (10 * ROWS, 2))
    y, rows = X[:, 0] - X[:, 1] + rng.normal(0, 0.2, len(X)), 2 * ROWS
    new, truth = X[rows:], y[rows:]
    found = model.fit(X[:rows], y[:rows]).predict_interval(new, level=80)
    expect(
        list(found) == ["prediction", "lower", "upper"],
        "predict_interval must give a DataFrame of prediction, lower and upper.",
    )
    predicted, lower, upper = found.to_numpy().T
    expect(np.array_equal(predicted, model.predict(new)), "Its two predictions differ.")
    expect(
        bool(np.all((lower <= predicted) & (predicted <= upper))),
        "An interval must hold its prediction.",
    )
    held = np.mean((lower <= truth) & (truth <= upper))
    expect(0.65 < held < 0.95, f"Its 80% intervals hold {held:.0%} of new rows.")
    expect(
        reloaded(model).predict_interval(new, level=80).equals(found),
        "Saved and loaded, it gives other intervals.",
    )


def reloaded(model: Any) -> Any:
    with TemporaryDirectory() as folder:
        save(model, Path(folder, "model"))
        return load(Path(folder, "model"))


def check_series_model(model: Any) -> None:
    noise = np.random.default_rng(0).normal(0, 0.002, ROWS + HORIZON)
    past, future = np.split(100 * np.exp(GROWTH * np.arange(ROWS + HORIZON) + noise), [ROWS])
    expect(model.fit(past) is model, "fit must return the model.")
    forecast = model.predict(HORIZON)
    expect(np.shape(forecast) == future.shape, "predict must give one value per step.")
    # Repeating the last value passes; the mean, or any earlier part of the series, does not.
    expect_close(forecast, future, 2 * GROWTH * HORIZON, "It does not continue a steady growth.")
    expect(
        np.array_equal(model.predict(HORIZON), forecast),
        "Asked twice, it gives two forecasts. predict must not change the model.",
    )
    check_copies(model, clone(model).fit(past), HORIZON)


def check_copies(model: Any, twin: Any, *question: Any) -> None:
    """`twin` was fitted as `model` was, and `question` is what `predict` takes."""
    predictions = model.predict(*question)
    expect(
        np.array_equal(twin.predict(*question), predictions),
        "One seed gave two models: it reads unseeded random numbers. Draw from random_state.",
    )
    expect(
        np.array_equal(reloaded(model).predict(*question), predictions),
        "Saved and loaded, its predictions differ. get_state must hold all that predict reads.",
    )


def check_forecaster(name: str) -> None:
    """Check that a forecaster continues a series, is repeatable from a seed, and can be saved.

    Parameters
    ----------
    name
        The registered name of a `ForecasterChoice`, as given to ``swarmfit forecast --model``.
    """
    choice = registry().load("forecaster", name)
    expect(isinstance(choice, ForecasterChoice), f"{name} is not a ForecasterChoice.")
    expect(issubclass(choice.kind, Forecaster), f"{choice.kind.__name__} must extend Forecaster.")
    model, steps = choice.make(name, 0, {}), np.arange(ROWS + HORIZON)
    y = 100 + 30 * np.tanh(steps / 30) + np.random.default_rng(0).normal(0, 0.05, len(steps))
    X = np.split(y[:, np.newaxis] / 2, [ROWS]) if choice.takes_drivers else (None, None)
    with catch_warnings(action="ignore", category=ForecastWarning):
        forecast, twin = model.fit(y[:ROWS], X[0]).predict(HORIZON, X[1]), clone(model)
        twin.fit(y[:ROWS], X[0])
    expect(np.shape(forecast) == (HORIZON,), "It must give one value per step.")
    expect_close(forecast, y[ROWS:], 0.25, "It does not continue a series that levels off.")
    check_copies(model, twin, HORIZON, X[1])


def check_trainer(name: str) -> None:
    """Check that a trainer consults its monitor, learns, and is repeatable from a seed.

    Parameters
    ----------
    name
        The trainer's registered name.
    """
    X = np.random.default_rng(0).uniform(-1, 1, (ROWS, 2))
    kind, y = registry().load("model", "bp_regressor"), X[:, 0] - X[:, 1]
    model = kind(3, optimizer=None, trainer=name, validation_fraction=0, random_state=0)
    curve = clone(model).set_params(epochs=5).fit(X, y).loss_curve_
    expect(1 < len(curve) <= 6, "It must ask monitor.goes_on at the start and after each epoch.")
    check_learner("_regressor", model)


def check_activation(name: str) -> None:
    """Check that an activation's slope matches its value, and that both work in place.

    Parameters
    ----------
    name
        The activation's registered name.
    """
    check_elementwise(registry().load("activation", name))
    check_network("mlp", name)


def check_loss(name: str) -> None:
    """Check that a loss's slope matches its value, and that both work in place.

    Parameters
    ----------
    name
        The loss's registered name.
    """
    check_elementwise(registry().load("loss", name))
    rng, network = np.random.default_rng(0), make_network("mlp", INPUTS, 2, 1, "tanh", "linear")
    X, y = rng.normal(size=(ROWS, INPUTS)), rng.integers(2, size=(ROWS, 1)).astype(float)
    loss = NetworkLoss(network, X, y, np.ones(ROWS), name, float, threads=1)
    weights, steps = rng.uniform(-1, 1, network.size), STEP * np.eye(network.size)
    wanted = [(loss.value(weights + h) - loss.value(weights - h)) / (2 * STEP) for h in steps]
    expect_close(loss.value_and_gradient(weights)[1], wanted, 1e-4, "Its gradient is wrong.")


def check_elementwise(function: Any) -> None:
    if function.value is None:
        return
    x = np.random.default_rng(0).normal(0, 2, 101)

    def applied(step: Any, given: Any) -> Any:
        with_bounds_checks(step)(given, out := np.full_like(given, np.nan))
        step(same := given.copy(), same)
        expect(np.array_equal(out, same), "It must fill `out`, also where that is `x` itself.")
        return out

    rise = applied(function.value, x + STEP) - applied(function.value, x - STEP)
    for dtype in TOLERANCES:
        slopes = applied(function.slope, x.astype(dtype))
        expect_close(
            slopes, rise / (2 * STEP), 1e-4, f"In {dtype}, slope is not the derivative of value."
        )


def check_gram_function(name: str) -> None:
    """Check that a Gram function's matrix is symmetric, positive semidefinite and computed by
    pairs.

    Parameters
    ----------
    name
        The function's registered name.
    """
    function, rng = registry().load("gram_function", name), np.random.default_rng(0)
    X = rng.normal(size=(ROWS, INPUTS))
    grids = [each.candidates(float(INPUTS)) for each in function.parameters]
    values, given = [grid[len(grid) // 2].item() for grid in grids], X.copy()
    gram = function.matrix(given, given, *values)
    expect(np.array_equal(given, X), "It writes into the rows.")
    expect(np.shape(gram) == (ROWS, ROWS), "It must give a value for each pair of rows.")
    expect_close(gram, gram.T, 1e-9, "Its matrix is not symmetric.")
    part = function.matrix(X[:5], X[3:], *values)
    expect_close(part, gram[:5, 3:], 1e-9, "A pair's value must follow from its two rows alone.")
    eigenvalues = np.linalg.eigvalsh(gram)
    expect(eigenvalues[0] > -1e-9 * eigenvalues[-1], "Its matrix is not positive semidefinite.")
