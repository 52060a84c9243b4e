"""The loss of a population of networks, against NumPy, PyTorch and JAX."""

import numpy as np
import pytest

import swarmfit as sf
from peers import mlp_eager, mlp_jax
from peers.mlp import Shape, problem
from summary import OURS, Speedup

TARGET = Speedup("Network fitness, time per population", mean=2.5, worst=1)
ODD_TARGET = Speedup("Network fitness, other shapes and losses", mean=2, worst=1)

SHAPES = [
    # rows, inputs, hidden, outputs, population
    Shape(256, 2, (5,), 1, 30),
    Shape(2048, 2, (5,), 1, 30),
    Shape(1024, 8, (16,), 1, 50),
    Shape(10_240, 20, (32,), 1, 50),
    Shape(51_200, 50, (64,), 1, 30),
    Shape(307, 6, (7,), 1, 25),
    Shape(1503, 5, (11,), 1, 40),
    Shape(7655, 13, (27,), 1, 33),
    Shape(3341, 10, (20, 9), 1, 30),
    Shape(2001, 18, (15,), 4, 30),
]
ODD_SHAPES = [
    Shape(1777, 9, (23, 19, 17, 13, 11, 7), 1, 21),
    Shape(2903, 14, (31,), 26, 17),
    Shape(613, 411, (130,), 1, 12),
    Shape(37, 3, (4,), 1, 500),
    Shape(90_001, 7, (10,), 1, 1),
    Shape(4099, 21, (35,), 1, 27, "relu"),
    Shape(4099, 11, (14,), 2, 27, "logistic", "mae"),
    Shape(2109, 21, (10,), 1, 30, "tanh", "cross_entropy"),
    Shape(1797, 64, (29,), 10, 30, "relu", "cross_entropy"),
]
TOLERANCE = {"float32": 1e-5, "float64": 1e-12}
MAX_BYTES = 2e9


def prepare_swarmfit(shape, X, y, weights):
    settings = {"activation": shape.activation, "loss": shape.loss, "dtype": X.dtype.name}
    fitness = sf.NetworkFitness(X, y, hidden=shape.hidden, threads=1, **settings)
    fitness(weights)  # compiles
    return lambda: fitness(weights)


CONTENDERS = {OURS: prepare_swarmfit, **mlp_eager.FORMS, **mlp_jax.FORMS}


@pytest.mark.parametrize("contender", CONTENDERS)
@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("shape", SHAPES + ODD_SHAPES, ids=str)
def test_fitness(measure, shape, dtype, contender):
    activations = shape.population * shape.rows * sum(shape.hidden) * np.dtype(dtype).itemsize
    if ("whole" in contender or "vmap" in contender) and 2 * activations > MAX_BYTES:
        pytest.skip("the whole population's activations need too much memory")
    if contender in mlp_eager.FORMS and not shape.is_usual:
        pytest.skip("these forms have only tanh and squared errors")
    arrays, expected = problem(shape)
    run = CONTENDERS[contender](shape, *(array.astype(dtype) for array in arrays))

    def check(values):
        values = np.asarray(values)
        np.testing.assert_allclose(values, expected, rtol=TOLERANCE[dtype])
        # A peer that promoted to float64 would be doing more than was asked of it.
        assert contender == OURS or values.dtype == dtype

    target = TARGET if shape in SHAPES else ODD_TARGET
    measure(run, check, target=target, case=f"{shape} {dtype}", contender=contender)
