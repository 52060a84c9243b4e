"""The fitness as kernels that return their results: for one vector, and for users' Numba code."""

from typing import Any

import numpy as np

from swarmfit.compiled.arrays import Matrix, Vector, flat
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.routine import Routine, call
from swarmfit.compiled.state import State
from swarmfit.errors import InputError
from swarmfit.networks.derivatives import Parts


class Losses(State):
    evaluate: Routine
    dim: int


class Gradients(State):
    run_parts: Routine
    parts: Parts
    dim: int


@kernel
def lone_loss(losses: Losses, weights: Vector) -> float:
    """For a vector that is known to be right."""
    value = np.empty((1, 1))
    call(losses.evaluate, np.expand_dims(weights, 0), value)
    return value[0, 0]


@kernel
def as_population(weights: Any, dim: int) -> Matrix:
    """A copy, so that an array of any layout and precision will do."""
    if weights.shape[-1] != dim:
        raise InputError("The fitness takes a vector of fitness.dim weights, or rows of them.")
    population = np.empty((weights.size // dim, dim))
    for index, weight in enumerate(weights.flat):
        flat(population)[index] = weight
    return population


@kernel
def losses_of(losses: Losses, weights: Any) -> Any:
    population = as_population(weights, losses.dim)
    values = np.empty(len(population))
    call(losses.evaluate, population, np.expand_dims(values, 1))
    if weights.ndim == 1:
        return values[0]
    return values


@kernel
def gradients_of(plan: Gradients, weights: Any) -> Any:
    population = as_population(weights, plan.dim)
    values, gradients = np.zeros(len(population)), np.zeros(population.shape)
    call(plan.run_parts, plan.parts, population, 0, plan.parts.count, values, gradients)
    if weights.ndim == 1:
        return values[0], gradients[0]
    return values, gradients
