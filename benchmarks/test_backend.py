"""Gradients of a population against JAX, and what a call with one vector adds to its arithmetic."""

import numba
import numpy as np
import pytest

import swarmfit as sf
from peers import mlp_jax
from peers.mlp import Shape, problem
from summary import OURS, Overhead, Speedup

TARGET = Speedup("Losses and gradients, time per population", mean=2, worst=1)

SHAPES = [
    # rows, inputs, hidden, outputs, population
    Shape(256, 2, (5,), 1, 30),
    Shape(1024, 8, (16,), 1, 50),
    Shape(10_240, 20, (32,), 1, 20),
    Shape(25_600, 50, (64,), 1, 4),
    Shape(3341, 10, (20, 9), 1, 30),
    Shape(2001, 18, (15,), 4, 30),
    Shape(1503, 5, (11,), 1, 1),
    Shape(1797, 64, (29,), 10, 30, "relu", "cross_entropy"),
]
# In float32, rounding can put a row on the other side of a corner of relu.
TOLERANCE = {"float32": 1e-3, "float64": 1e-11}

LONE_SHAPES = [Shape(32, 2, (5,), 1, 500), Shape(307, 6, (7,), 1, 500)]
ARITHMETIC = "within a population"


def fitness_for(shape, X, y):
    settings = {"activation": shape.activation, "loss": shape.loss, "dtype": X.dtype.name}
    return sf.NetworkFitness(X, y, hidden=shape.hidden, threads=1, **settings)


def prepare_swarmfit(shape, X, y, weights, gradient):
    call = fitness_for(shape, X, y).value_and_gradient
    call(weights)  # compiles
    return lambda: call(weights)


CONTENDERS = {OURS: prepare_swarmfit, **mlp_jax.FORMS}


@pytest.mark.parametrize("contender", CONTENDERS)
@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_gradients(measure, shape, dtype, contender):
    arrays, losses = problem(shape)
    run = CONTENDERS[contender](shape, *(each.astype(dtype) for each in arrays), gradient=True)
    # Each of JAX's forms is held to our float64 gradients, and so they to JAX's.
    gradients = fitness_for(shape, *arrays[:2]).value_and_gradient(arrays[2])[1]

    def check(results):
        for found, expected in zip(results, (losses, gradients), strict=True):
            np.testing.assert_allclose(found, expected, 0, TOLERANCE[dtype] * np.max(expected))
            assert contender == OURS or found.dtype == dtype

    measure(run, check, target=TARGET, case=f"{shape} {dtype}", contender=contender)


@numba.njit
def each_in_numba(loss, population):
    return [loss(vector) for vector in population]


@pytest.mark.parametrize("case", [ARITHMETIC, "from Python", "from Numba code"])
@pytest.mark.parametrize("shape", LONE_SHAPES, ids=lambda shape: f"{shape}-{OURS}")
def test_one_vector(measure, shape, case):
    (X, y, population), expected = problem(shape)
    fitness, vectors = fitness_for(shape, X, y), list(population)
    loss = fitness.for_numba()
    run = {
        ARITHMETIC: lambda: fitness(population),
        "from Python": lambda: [fitness(vector) for vector in vectors],
        "from Numba code": lambda: each_in_numba(loss, population),
    }[case]
    np.testing.assert_allclose(run(), expected, rtol=1e-12)
    target = Overhead(f"One vector of {shape}", baseline=ARITHMETIC, seconds=1e-6)
    contender = case if case == ARITHMETIC else OURS
    measure(run, target=target, case=case, contender=contender, evaluations=len(vectors))
