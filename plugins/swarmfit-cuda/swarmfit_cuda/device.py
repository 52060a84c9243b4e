"""The code that runs on the GPU, built for one shape of network.

A thread takes one row through one network and on to its loss, so no activation is written to
global arrays. Sizes are constants, which lets the compiler keep a small layer in registers.
`real` is the precision; a bare literal would turn float32 arithmetic into float64.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numba import cuda

on_device: Any = cuda.jit(device=True)


def activation_for(name: str, real: Any) -> Any:
    functions = {
        "tanh": lambda x: math.tanh(x),
        "logistic": lambda x: real(0.5) + real(0.5) * math.tanh(real(0.5) * x),
        "relu": lambda x: real(0) if x < real(0) else x,
        "linear": lambda x: x,
    }
    return on_device(functions[name])


def loss_for(name: str, columns: int, real: Any) -> Any:
    """One row's loss. It takes the unused weights too, so that it can follow a layer."""
    if name == "cross_entropy":
        return on_device(binary_entropy(real) if columns == 1 else entropy(columns, real))
    costs = {
        "mse": lambda error: error * error,
        "mae": lambda error: abs(error),
        "huber": lambda error: (
            real(0.5) * error * error if abs(error) < real(1) else abs(error) - real(0.5)
        ),
    }
    cost = on_device(costs[name])

    def mean_cost(outputs: Any, weights: Any, targets: Any) -> Any:
        total = real(0)
        for k in range(columns):
            total += cost(outputs[k] - targets[k])
        return total / real(columns)

    return on_device(mean_cost)


def binary_entropy(real: Any) -> Any:
    def loss(logits: Any, weights: Any, targets: Any) -> Any:
        logit = logits[0]
        return max(logit, real(0)) - targets[0] * logit + math.log1p(math.exp(-abs(logit)))

    return loss


def entropy(columns: int, real: Any) -> Any:
    def loss(logits: Any, weights: Any, targets: Any) -> Any:
        top, mass, total = logits[0], real(0), real(0)
        for k in range(columns):
            top = max(top, logits[k])
        for k in range(columns):
            mass += math.exp(logits[k] - top)
        for k in range(columns):
            total += targets[k] * (top - logits[k] + math.log(mass))
        return total

    return loss


def layer_before(rest: Any, inputs: int, units: int, first: int, activate: Any, real: Any) -> Any:
    """A layer whose weights start at `first`. It hands its outputs to `rest`."""

    def layer(values: Any, weights: Any, targets: Any) -> Any:
        sums = cuda.local.array(units, real)
        for unit in range(units):
            sums[unit] = weights[first + inputs * units + unit]
        for i in range(inputs):
            value = values[i]
            for unit in range(units):
                sums[unit] += value * weights[first + i * units + unit]
        for unit in range(units):
            sums[unit] = activate(sums[unit])
        return rest(sums, weights, targets)

    return on_device(layer)


@lru_cache(maxsize=32)
def fitness_kernel(
    sizes: tuple[int, ...], activations: tuple[str, ...], loss: str, real: Any, threads: int
) -> Any:
    """For a grid of ``(networks, tiles)`` blocks. `threads` is a power of two."""
    row_loss, counts = loss_for(loss, sizes[-1], real), (np.array(sizes[:-1]) + 1) * sizes[1:]
    for k in reversed(range(len(counts))):
        activate, first = activation_for(activations[k], real), int(counts[:k].sum())
        row_loss = layer_before(row_loss, sizes[k], sizes[k + 1], first, activate, real)

    def fitness(population: Any, inputs: Any, targets: Any, shares: Any, sums: Any) -> None:
        member, tile, thread = cuda.blockIdx.x, cuda.blockIdx.y, cuda.threadIdx.x
        total = 0.0
        for row in range(tile * threads + thread, len(shares), cuda.gridDim.y * threads):
            total += shares[row] * row_loss(inputs[:, row], population[member], targets[:, row])
        # Added in a fixed order, unlike with atomics, so that a seed gives one result.
        totals, width = cuda.shared.array(threads, np.float64), threads // 2
        totals[thread] = total
        while width:
            cuda.syncthreads()
            if thread < width:
                totals[thread] += totals[thread + width]
            width //= 2
        if thread == 0:
            sums[member, tile] = totals[0]

    return cuda.jit(fitness)
