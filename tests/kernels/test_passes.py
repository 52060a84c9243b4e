import numpy as np
import pytest
import reference

from swarmfit.kernels.passes import LeastSquares, predict
from swarmfit.networks.mlp import MLP

CASES = [
    (7, (2, 5, 1), ("tanh", "linear")),
    (1000, (3, 6, 5, 2), ("logistic", "tanh", "linear")),
    (333, (4, 9, 3), ("relu", "logistic")),
    (65, (3, 2), ("tanh",)),
    (9001, (2, 3, 3, 3, 1), ("tanh", "linear", "tanh", "linear")),
]


@pytest.fixture(params=CASES, ids=str)
def case(request):
    rows, sizes, activations = request.param
    rng = np.random.default_rng(rows)
    network = MLP(sizes[0], sizes[1:-1], sizes[-1], activations)
    X, y = rng.normal(size=(rows, sizes[0])), rng.normal(size=(rows, sizes[-1]))
    return network, rng.normal(size=network.size), X, y


def test_predictions_match_numpy(case):
    network, weights, X, _ = case
    expected = reference.forward(weights, X, network.sizes, network.activations)
    np.testing.assert_allclose(predict(network, weights, X), expected, atol=1e-13)


def test_normal_equations_match_finite_differences(case):
    network, weights, X, y = case

    def errors(at):
        return (reference.forward(at, X, network.sizes, network.activations) - y).ravel()

    steps = 1e-7 * np.eye(network.size)
    J = np.array([(errors(weights + step) - errors(weights - step)) / 2e-7 for step in steps]).T
    gram, gradient = LeastSquares(network, X, y).normal_equations(weights)
    np.testing.assert_allclose(np.triu(gram), np.triu(J.T @ J) / y.size, atol=1e-6)
    np.testing.assert_allclose(gradient, J.T @ errors(weights) / y.size, atol=1e-6)


def test_nguyen_widrow_start():
    network = MLP(2, (4,), 1, ("tanh", "linear"))
    first = network.layers(network.initial_weights(np.random.default_rng(0)))[0]
    np.testing.assert_allclose(np.linalg.norm(first[:-1], axis=0), 2.8)
    np.testing.assert_allclose(abs(first[-1]), [2.8, 2.8 / 3, 2.8 / 3, 2.8])
