"""One network's outputs for rows, in float64."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from swarmfit.compiled.arrays import Floats, Matrix, Vector
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.routine import Routine, call
from swarmfit.compiled.state import State
from swarmfit.compiled.strips import scratch
from swarmfit.kernels.contract import Network
from swarmfit.kernels.cpu import forward_routine
from swarmfit.kernels.packing import pack, packed_zeros, strips_per_piece, unpack

PREDICTED_AT_ONCE = 2048  # Rows.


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


@lru_cache(maxsize=64)
def plan_for(network: Network) -> Forward:
    return Forward(
        forward=forward_routine(network, packed_zeros((1, 1), np.float64), type(network).forward),
        work_columns=network.work_columns,
        piece=strips_per_piece(network.inputs + sum(network.hidden) + network.outputs),
    )


def predict(
    network: Network, weights: Vector, X: Matrix, prepare: Callable[[Matrix], Matrix] = np.asarray
) -> Matrix:
    """`prepare` gets the rows a cacheful at a time, on their way to the network."""
    if weights.shape != (network.size,) or X.shape[1:] != (network.inputs,):
        raise ValueError(f"The weights or the inputs do not fit {network}.")
    plan = plan_for(network)
    weights, predictions = np.array(weights, float), np.empty((len(X), network.outputs))
    for start in range(0, len(X), PREDICTED_AT_ONCE):
        rows = X[start : start + PREDICTED_AT_ONCE]
        outputs = packed_zeros((len(rows), network.outputs), np.float64)
        run_forward(plan, weights, pack(prepare(rows)), outputs)
        predictions[start : start + len(rows)] = unpack(outputs, len(rows))
    return predictions
