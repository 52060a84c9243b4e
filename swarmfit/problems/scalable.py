"""F1 to F13 of Yao, Liu and Lin (1999), which take any number of dimensions."""

import math

import numpy as np

from swarmfit.compiled.arrays import Vector
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.primitives import bits_of, from_bits
from swarmfit.compiled.vmath import cos_turns, sin_turns, sinpi_squared

TURN = 2 * math.pi
SCHWEFEL_EDGE = 500.0


@kernel(reorder=True)
def sphere(x: Vector) -> float:
    total = 0.0
    for j in range(len(x)):
        total += x[j] * x[j]
    return total


@kernel(reorder=True)
def schwefel_2_22(x: Vector) -> float:
    total, product = 0.0, 1.0
    for j in range(len(x)):
        total += abs(x[j])
        product *= abs(x[j])
    # An overflow times a zero is still zero.
    return total if math.isnan(product) else total + product


@kernel
def schwefel_1_2(x: Vector) -> float:
    total, running = 0.0, 0.0
    for j in range(len(x)):
        running += x[j]
        total += running * running
    return total


@kernel
def schwefel_2_21(x: Vector) -> float:
    # Floats without a sign are ordered as their bits are, and an integer maximum is vectorised.
    largest = 0
    for j in range(len(x)):
        largest = max(largest, bits_of(abs(x[j])))
    return from_bits(largest)


@kernel(reorder=True)
def rosenbrock(x: Vector) -> float:
    total = 0.0
    for j in range(len(x) - 1):
        total += 100 * (x[j + 1] - x[j] * x[j]) ** 2 + (x[j] - 1) ** 2
    return total


@kernel(reorder=True)
def smooth_step(x: Vector) -> float:
    """F6 without its floor, as the HHO and GWO papers' code has it."""
    total = 0.0
    for j in range(len(x)):
        total += (x[j] + 0.5) ** 2
    return total


@kernel(reorder=True)
def step(x: Vector) -> float:
    total = 0.0
    for j in range(len(x)):
        total += np.floor(x[j] + 0.5) ** 2
    return total


@kernel(reorder=True)
def quartic(x: Vector) -> float:
    total = 0.0
    for j in range(len(x)):
        total += (j + 1) * x[j] ** 4
    return total


@kernel(reorder=True)
def schwefel(x: Vector) -> float:
    """Outside its box the formula falls without limit, so there it is mirrored and raised."""
    total = 0.0
    for j in range(len(x)):
        beyond = max(abs(x[j]) - SCHWEFEL_EDGE, 0.0)
        z = x[j] - math.copysign(2 * beyond, x[j])
        total += 1e-3 * beyond * beyond - z * sin_turns(math.sqrt(abs(z)) * (1 / TURN))
    return total


@kernel(reorder=True)
def rastrigin(x: Vector) -> float:
    total = 0.0
    for j in range(len(x)):
        total += x[j] * x[j] - 10 * cos_turns(x[j])
    return total + 10 * len(x)


@kernel(inline=True, reorder=True)
def mean_cosine(x: Vector) -> float:
    total = 0.0
    for j in range(len(x)):
        total += cos_turns(x[j])
    return total / len(x)


@kernel
def ackley(x: Vector) -> float:
    funnel = -20 * math.exp(-0.2 * math.sqrt(sphere(x) / len(x)))
    return funnel - math.exp(mean_cosine(x)) + 20 + math.e


@kernel(inline=True, reorder=True)
def cosine_product(x: Vector) -> float:
    product = 1.0
    for j in range(len(x)):
        product *= cos_turns(x[j] / (TURN * math.sqrt(j + 1)))
    return product


@kernel
def griewank(x: Vector) -> float:
    return sphere(x) / 4000 - cosine_product(x) + 1


@kernel(inline=True, reorder=True)
def wall(x: Vector, edge: float) -> float:
    total = 0.0
    for j in range(len(x)):
        total += 100 * max(abs(x[j]) - edge, 0.0) ** 4
    return total


@kernel(reorder=True)
def penalized_1(x: Vector) -> float:
    # With y = 1 + (x + 1) / 4, and sin²(πy) unchanged by the 1.
    total = 10 * sinpi_squared((x[0] + 1) / 4) + ((x[-1] + 1) / 4) ** 2
    for j in range(len(x) - 1):
        total += ((x[j] + 1) / 4) ** 2 * (1 + 10 * sinpi_squared((x[j + 1] + 1) / 4))
    return math.pi / len(x) * total + wall(x, 10.0)


@kernel(reorder=True)
def penalized_2(x: Vector) -> float:
    total = sinpi_squared(3 * x[0]) + (x[-1] - 1) ** 2 * (1 + sinpi_squared(2 * x[-1]))
    for j in range(len(x) - 1):
        total += (x[j] - 1) ** 2 * (1 + sinpi_squared(3 * x[j + 1]))
    return 0.1 * total + wall(x, 5.0)
