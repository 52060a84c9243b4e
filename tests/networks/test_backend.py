"""`NetworkFitness` as other people's optimizers use it."""

import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
import reference

import swarmfit as sf
from swarmfit.networks.mlp import MLP
from swarmfit.registry import Entry, registry

X = np.random.default_rng(0).uniform(-1, 1, (150, 3))
Y = np.sin(X.sum(axis=1))


def population_of(fitness, members=5):
    return np.random.default_rng(1).normal(size=(members, fitness.dim))


@pytest.fixture
def fitness():
    return sf.NetworkFitness(X, Y, hidden=4)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-7), ("float32", 1e-4)])
@pytest.mark.parametrize("activation", reference.ACTIVATIONS)
@pytest.mark.parametrize("loss", reference.LOSSES)
@pytest.mark.parametrize(("hidden", "outputs"), [((), 3), (7, 1), ((13, 1, 5), 3)])
def test_gradients_match_differences(hidden, outputs, loss, activation, dtype, tolerance):
    rng = np.random.default_rng(2)
    y = rng.normal(size=(len(X), outputs))
    if loss == "cross_entropy":
        y = rng.integers(max(2, outputs), size=len(X))
    settings = {"activation": activation, "loss": loss, "sample_weight": rng.random(len(X))}
    exact = sf.NetworkFitness(X, y, hidden, **settings)
    fitness = sf.NetworkFitness(X, y, hidden, dtype=dtype, **settings)
    population, steps = population_of(fitness, 3) / 2, 1e-7 * np.eye(fitness.dim)
    values, gradients = fitness.value_and_gradient(population)
    np.testing.assert_allclose(values, fitness(population), rtol=tolerance / 10)
    expected = np.array([exact(each + steps) - exact(each - steps) for each in population]) / 2e-7
    np.testing.assert_allclose(gradients, expected, atol=tolerance * max(1, abs(expected).max()))


@pytest.mark.parametrize("members", [1, 3, 40])
def test_neither_threads_nor_the_population_change_a_bit_of_a_gradient(members):
    X = np.random.default_rng(0).uniform(-1, 1, (40_000, 10))
    serial, threaded = (sf.NetworkFitness(X, X[:, 0], threads=count) for count in (1, 3))
    population = population_of(serial, members)
    values, gradients = threaded.value_and_gradient(population)
    assert threaded.backend.sharing(3 * members)[0] == 3
    for member in 0, -1:
        value, gradient = serial.value_and_gradient(population[member])
        assert type(value) is float
        assert value == values[member]
        np.testing.assert_array_equal(gradient, gradients[member])
    np.testing.assert_array_equal(serial.value_and_gradient(population)[1], gradients)


def test_gradients_may_be_asked_from_several_threads(fitness):
    population = population_of(fitness, 200)
    with ThreadPoolExecutor(4) as pool:
        found = [gradient for _, gradient in pool.map(fitness.value_and_gradient, population)]
    np.testing.assert_array_equal(found, fitness.value_and_gradient(population)[1])


def test_a_population_may_be_empty(fitness):
    values, gradients = fitness.value_and_gradient(empty := np.zeros((0, fitness.dim)))
    assert (values.shape, gradients.shape) == ((0,), empty.shape)
    assert fitness.predict(empty, X).shape == (0, len(X))


def test_a_used_fitness_can_be_pickled(fitness):
    weights = population_of(fitness)[0]
    value, gradient = fitness(weights), fitness.value_and_gradient(weights)[1]
    copy, loss = pickle.loads(pickle.dumps((fitness, fitness.for_numba())))
    assert copy(weights) == loss(weights) == value
    np.testing.assert_array_equal(copy.value_and_gradient(weights)[1], gradient)


def test_what_has_no_gradient_is_refused_by_name(monkeypatch):
    class Plain(MLP):
        gradient = jacobian = None

    class Far(sf.Kernel):
        def __init__(self, *arguments, **settings):
            pass

        def evaluate(self, weights, losses):
            losses[:] = 7

    for kind, name, part in ("network", "plain", Plain), ("kernel", "far", Far):
        monkeypatch.setitem(registry().entries[kind], name, Entry(name, "test", part))
    plain, far = (
        sf.NetworkFitness(X, Y, 2, **it) for it in [{"network": "plain"}, {"backend": "far"}]
    )
    weights = np.ones(far.dim)
    with pytest.raises(ValueError, match="network 'plain' has no gradient"):
        plain.value_and_gradient(weights)
    with pytest.raises(ValueError, match="back end 'far' has no gradient"):
        far.value_and_gradient(weights)
    with pytest.raises(ValueError, match="cannot call the back end 'far'"):
        far.for_numba()
    assert far(weights) == 7
    np.testing.assert_array_equal(far.predict(weights, X), plain.predict(weights, X))


@pytest.mark.parametrize(("y", "shape"), [(Y, ()), (Y[:, None], (1,)), (X[:, :2], (2,))])
def test_predictions_match_numpy_in_the_shape_of_y(y, shape):
    fitness = sf.NetworkFitness(X, y, hidden=(6, 5))
    rows, population = np.random.default_rng(3).normal(size=(20_011, 3)), population_of(fitness)
    network, found = fitness.network, fitness.predict(population, rows)
    assert found.shape == (len(population), len(rows), *shape)
    expected = [
        reference.forward(it, rows, network.sizes, network.activations) for it in population
    ]
    np.testing.assert_allclose(found, np.reshape(expected, found.shape), atol=1e-12)
    np.testing.assert_array_equal(fitness.predict(population[1], rows), found[1])


def test_classes_get_a_logit_each():
    classes = np.arange(len(X)) % 3
    fitness = sf.NetworkFitness(X, classes, 4, loss="cross_entropy")
    weights = population_of(fitness)[0]
    losses = reference.cross_entropy(fitness.predict(weights, X), np.eye(3)[classes])
    assert losses.mean() == pytest.approx(fitness(weights))


def test_bad_input_is_named(fitness):
    weights = np.zeros(fitness.dim)
    for call, message in [
        (lambda: fitness.value_and_gradient(weights[1:]), "point of 21 numbers"),
        (lambda: fitness.value_and_gradient(["a"] * 21), "not numbers"),
        (lambda: fitness.predict(weights[None, None], X), "point of 21 numbers"),
        (lambda: fitness.predict(weights, X[:, :2]), "X must have 3 columns"),
        (lambda: fitness.predict(weights, X[0]), "X must have 3 columns"),
        (lambda: fitness.predict(weights, X + np.nan), "X has nan in row 0"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            call()


def test_one_vector_may_be_any_array(fitness):
    population = np.rint(population_of(fitness))
    vector, expected = population[0], fitness(population)[0]
    strided = np.asfortranarray(population)[0]
    for form in vector, strided, *map(vector.astype, ["f4", ">f8", int]), vector.tolist():
        assert fitness(form) == expected


@numba.njit
def twice(function, weights):
    return function(weights), function(weights)


def test_numba_code_gets_the_same_results(fitness):
    population = np.asfortranarray(population_of(fitness))
    loss, both = fitness.for_numba(), fitness.for_numba(gradient=True)
    for weights in population, population[0].astype(np.float32):
        np.testing.assert_array_equal(twice(loss, weights)[1], fitness(weights))
        np.testing.assert_equal(twice(both, weights)[1], fitness.value_and_gradient(weights))
    with pytest.raises(ValueError, match=r"vector of fitness\.dim weights"):
        twice(loss, population[0, 1:].astype(np.float32))


def test_numba_code_keeps_the_rows_for_as_long_as_it_needs_them():
    @numba.experimental.jitclass([("loss", numba.typeof(sf.NetworkFitness(X, Y).for_numba()))])
    class Holder:
        def __init__(self, loss):
            self.loss = loss

        def of(self, weights):
            loss = self.loss
            return loss(weights)

    held, frozen = sf.NetworkFitness(X, Y, 4), sf.NetworkFitness(X, -Y, 4)
    weights = population_of(held)[0]
    expected = held(weights), frozen(weights)
    rows = [weakref.ref(each.backend.rows) for each in (held, frozen)]
    holder, loss = Holder(held.for_numba()), frozen.for_numba()
    closure = numba.njit(lambda weights: loss(weights))
    closure(weights)
    held = frozen = loss = None
    gc.collect()
    assert all(each() is not None for each in rows)
    assert (holder.of(weights), closure(weights)) == expected
    del holder
    gc.collect()
    assert rows[0]() is None


def test_the_gradient_compiles_only_when_it_is_called(run_python):
    code = """
import numpy as np, swarmfit as sf
from swarmfit.networks import derivatives, mlp
fitness = sf.NetworkFitness(np.eye(3), [0, 1, 2], 2)
for call in fitness, fitness.value_and_gradient:
    call(np.ones(fitness.dim))
    print(len(derivatives.run_parts.overloads), len(mlp.derive.overloads))
"""
    assert run_python(code).split() == ["0", "0", "1", "1"]
