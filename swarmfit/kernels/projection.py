"""The squared error that is left when a network's output layer is solved by least squares."""

import numpy as np

from swarmfit.compiled.arrays import Floats, Matrix
from swarmfit.compiled.linalg import cholesky, dot
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.routine import call
from swarmfit.compiled.state import State
from swarmfit.compiled.strips import block, load, scratch, splat, store, total
from swarmfit.kernels.cpu import Rows

RIDGE = 1e-4  # Beside mean products. It hides float32's rounding and bounds the output weights.
STRIPS = 16


class Projection(State):
    rows: Rows  # Their forward pass ends at the last hidden layer.
    units: int


@kernel(allocates=False)
def add_moments(rows: Rows, weights: Floats, work: Floats, moments: Matrix) -> None:
    """The upper triangle of the weighted products of the units, a one, and the targets."""
    size, targets = len(moments), rows.targets.shape[1]
    units = size - 1 - targets
    for start in range(0, len(rows.inputs), STRIPS):
        strips = min(STRIPS, len(rows.inputs) - start)
        outputs = block(work, strips, rows.work_columns, units)
        columns = block(work, strips, rows.work_columns + units, size)
        weighted = block(work, strips, rows.work_columns + units + size, 1)
        call(rows.forward, weights, rows.inputs[start : start + strips], outputs, work)
        zero = 0.0 * splat(rows.shares, 0)
        for strip in range(strips):
            for unit in range(units):
                store(columns, strip * size + unit, load(outputs, strip * units + unit))
            store(columns, strip * size + units, zero + 1.0)
            for target in range(targets):
                value = load(rows.targets, (start + strip) * targets + target)
                store(columns, strip * size + units + 1 + target, value)
        for i in range(size):
            for strip in range(strips):
                share = load(rows.shares, start + strip)
                store(weighted, strip, share * load(columns, strip * size + i))
            for j in range(i, size):
                products = zero
                for strip in range(strips):
                    products += load(weighted, strip) * load(columns, strip * size + j)
                moments[i, j] += total(products)


@kernel
def factorise(rows: Rows, weights: Floats, upper: Matrix) -> bool:
    """Fill `upper` with the Cholesky factor of the mean products, for the hidden `weights`."""
    size = len(upper)
    work = scratch(rows.inputs, STRIPS * (rows.work_columns + 2 * size))
    moments = np.zeros((size, size))
    add_moments(rows, weights.astype(rows.inputs.dtype), work, moments)
    for i in range(size):
        for j in range(i, size):
            moments[i, j] = moments[i, j] * rows.scale * rows.targets.shape[1] + RIDGE * (i == j)
    return cholesky(moments, upper, np.empty(size))


@kernel
def evaluate(plan: Projection, population: Matrix, losses: Matrix) -> None:
    known, targets = plan.units + 1, plan.rows.targets.shape[1]
    upper = np.zeros((known + targets, known + targets))
    for member in range(len(population)):
        # The factor's last block holds what the units leave unexplained.
        left = 0.0 if factorise(plan.rows, population[member], upper) else np.inf
        for i in range(known, len(upper)):
            left += dot(upper[i], upper[i])
        losses[member, 0] = left / targets - RIDGE
