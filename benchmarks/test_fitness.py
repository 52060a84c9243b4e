"""The MSE of a population of tanh networks, against NumPy, PyTorch and JAX."""

from functools import cache

import numpy as np
import pytest

import swarmfit as sf
from peers import mlp_eager, mlp_jax
from peers.mlp import Shape
from summary import OURS, Speedup

TARGET = Speedup("Network fitness, time per population", mean=2, worst=1)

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
TOLERANCE = {"float32": 1e-5, "float64": 1e-12}
MAX_BYTES = 2e9


def prepare_swarmfit(shape, X, y, weights):
    fitness = sf.NetworkFitness(
        X, y, hidden=shape.hidden, activation="tanh", dtype=X.dtype.name, threads=1
    )
    fitness(weights)  # compiles
    return lambda: fitness(weights)


CONTENDERS = {OURS: prepare_swarmfit, **mlp_eager.FORMS, **mlp_jax.FORMS}


@cache
def problem(shape):
    """Inputs, targets and weights that both precisions hold exactly, and their float64 MSEs."""
    rng = np.random.default_rng(0)
    X, y, weights = (
        rng.uniform(-1, 1, size).astype(np.float32).astype(np.float64)
        for size in [
            (shape.rows, shape.inputs),
            (shape.rows, shape.outputs),
            (shape.population, shape.dim),
        ]
    )
    expected = []
    for vector in weights:
        *hidden, last = shape.layers(vector)
        out = X
        for layer in hidden:
            out = np.tanh(out @ layer[:-1] + layer[-1])
        expected.append(np.mean((out @ last[:-1] + last[-1] - y) ** 2))
    return (X, y, weights), expected


@pytest.mark.parametrize("contender", CONTENDERS)
@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_fitness(measure, shape, dtype, contender):
    activations = shape.population * shape.rows * sum(shape.hidden) * np.dtype(dtype).itemsize
    if ("whole" in contender or "vmap" in contender) and 2 * activations > MAX_BYTES:
        pytest.skip("the whole population's activations need too much memory")
    arrays, expected = problem(shape)
    run = CONTENDERS[contender](shape, *(array.astype(dtype) for array in arrays))

    def check(values):
        values = np.asarray(values)
        np.testing.assert_allclose(values, expected, rtol=TOLERANCE[dtype])
        # A peer that promoted to float64 would be doing more than was asked of it.
        assert contender == OURS or values.dtype == dtype

    measure(run, check, target=TARGET, case=f"{shape} {dtype}", contender=contender)
