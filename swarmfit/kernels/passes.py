"""Whole passes of one network over packed rows, in float64: predictions and normal equations."""

import numpy as np
from numba import typeof
from numba.core import types
from scipy.linalg.blas import dsyrk

from swarmfit.compiled.arrays import Floats, Matrix, Vector, aligned_zeros
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.routine import Routine, call
from swarmfit.compiled.state import State
from swarmfit.compiled.strips import block, lanes, load, scratch, store
from swarmfit.kernels.contract import Network
from swarmfit.kernels.cpu import CpuKernel, Rows, forward_routine
from swarmfit.kernels.packing import pack, packed_zeros, strips_per_piece, unpack

PREDICTED_AT_ONCE = 8192  # Rows.
JACOBIAN_BYTES = 512 * 1024  # A block of the Jacobian stays in cache until BLAS has read it.
LEAST_JACOBIAN_ROWS = 256


class Forward(State):
    forward: Routine
    work_columns: int
    piece: int


@kernel
def run_forward(plan: Forward, weights: Vector, inputs: Floats, outputs: Floats) -> None:
    work = scratch(inputs, plan.piece * plan.work_columns)
    for start in range(0, len(inputs), plan.piece):
        stop = start + plan.piece
        call(plan.forward, weights, inputs[start:stop], outputs[start:stop], work)


def predict(network: Network, weights: Vector, X: Matrix) -> Matrix:
    if weights.shape != (network.size,) or X.shape[1:] != (network.inputs,):
        raise ValueError(f"The weights or the inputs do not fit {network}.")
    plan = Forward(
        forward=forward_routine(network, packed_zeros((1, 1), np.float64)),
        work_columns=network.work_columns,
        piece=strips_per_piece(network.inputs + sum(network.hidden) + network.outputs),
    )
    weights, predictions = np.array(weights, float), np.empty((len(X), network.outputs))
    for start in range(0, len(X), PREDICTED_AT_ONCE):
        rows = X[start : start + PREDICTED_AT_ONCE]
        outputs = packed_zeros((len(rows), network.outputs), np.float64)
        run_forward(plan, weights, pack(rows), outputs)
        predictions[start : start + len(rows)] = unpack(outputs, len(rows))
    return predictions


class Derivatives(State):
    jacobian: Routine
    work: Vector


@kernel
def fill_jacobian(
    rows: Rows, plan: Derivatives, weights: Vector, start: int, output: int, matrix: Floats
) -> None:
    """One output's derivatives on the strips from `start`, with its errors as the last row."""
    strips, columns, work = matrix.shape[1], rows.targets.shape[1], plan.work
    inputs = rows.inputs[start : start + strips]
    outputs = block(work, strips, rows.work_columns, columns)
    seeds = block(work, strips, rows.work_columns + columns, columns)
    seeds[:] = 0.0
    for strip in range(strips):
        for lane in range(seeds.shape[2]):
            seeds[strip, output, lane] = np.sqrt(rows.shares[start + strip, 0, lane])
        store(matrix[-1], strip, load(seeds, strip * columns + output))
    call(plan.jacobian, weights, inputs, outputs, work, seeds, matrix)
    for strip in range(strips):
        at = strip * columns + output
        error = load(outputs, at) - load(rows.targets, start * columns + at)
        store(matrix[-1], strip, error * load(matrix[-1], strip))


class LeastSquares:
    """A network's mean squared error on fixed rows, and its Gauss-Newton model."""

    def __init__(self, network: Network, X: Matrix, y: Matrix) -> None:
        self.size, self.outputs, self.count = network.size, network.outputs, y.size
        self.kernel = CpuKernel(network, X, y, loss="mse", dtype=np.dtype(float), threads=None)
        inputs, width = self.kernel.rows.inputs, lanes(float)
        rows = max(LEAST_JACOBIAN_ROWS, JACOBIAN_BYTES // (8 * self.size))
        # An odd count keeps the matrix's rows out of each other's cache sets.
        self.strips = min(len(inputs), rows // width | 1)
        self.buffer = aligned_zeros(((self.size + 1) * self.strips * width,), float)
        flat, packed = typeof(self.buffer), typeof(inputs)
        signature = types.none(flat, packed, packed, flat, packed, packed)
        self.plan = Derivatives(
            jacobian=Routine(type(network).jacobian, signature, network.layout),
            work=np.zeros(self.strips * width * (network.work_columns + 2 * self.outputs)),
        )

    def error(self, weights: Vector) -> float:
        losses = np.empty((1, 1))
        self.kernel.evaluate(np.array(weights, float, ndmin=2), losses)
        return float(losses[0, 0])

    def normal_equations(self, weights: Vector) -> tuple[Matrix, Vector]:
        """The upper triangle of JᵀJ, and Jᵀe, both divided by the number of errors."""
        rows, side = self.kernel.rows, self.size + 1
        total, _, width = rows.inputs.shape
        gram = np.zeros((side, side), order="F")
        for start in range(0, total, self.strips):
            strips = min(self.strips, total - start)
            matrix = self.buffer[: side * strips * width].reshape(side, strips, width)
            for output in range(self.outputs):
                fill_jacobian(rows, self.plan, weights, start, output, matrix)
                columns = matrix.reshape(side, -1).T
                dsyrk(rows.scale, columns, beta=1.0, c=gram, trans=1, overwrite_c=True)
        return gram[:-1, :-1], gram[:-1, -1]
