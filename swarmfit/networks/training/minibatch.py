"""Training one wide ReLU layer on minibatches, by Adam (Kingma and Ba 2015).

A batch has too few rows to be worth vectorising over. So here the SIMD lanes hold hidden units,
and the MLP's two matrix kernels are called with the rows in the place of the weights.

Each layer shares one second moment. With one for each weight, a rare category would be learned
as fast as a common one, and from a few rows.
"""

import math
from typing import Any

import numpy as np

from swarmfit.compiled.arrays import Floats, Indices, Matrix, Vector, copy, flat
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import State
from swarmfit.compiled.vectors import clip, if_less, lanes, load, splat, store, total
from swarmfit.networks.activations import LINEAR, RELU
from swarmfit.networks.cpu_backend import pack_into, packed_zeros
from swarmfit.networks.losses import fill_slopes
from swarmfit.networks.mlp import backward, weighted_sums

BATCH = 64  # Whole vectors at every width, as a layer's units must be.
LANES = lanes(np.float32)
MOMENTUM, SQUARES_KEPT = 0.9, 0.99
WARM_UP = 10  # Steps.
AVERAGED = 0.1  # The result is a running mean of the weights over this share of the steps so far.
CORNER = 0.01  # Within this of zero the L1 penalty is a parabola, so that a weight can settle.
TINY = 1e-18  # Keeps decaying numbers from becoming denormal, which is slow.


class Layer(State):
    """Arrays of the shape ``(vectors, columns, lanes)``, with a lane for each hidden unit."""

    weights: Floats
    mean: Floats
    gradient: Floats
    moment: Floats
    paces: Floats  # A factor of the rate for each weight. Zero leaves out a connection.
    penalty: float  # The factor of the weights' absolute values, beside the mean loss.
    squares: float = 0.0


class Adam(State):
    hidden: Layer  # Its columns are the inputs, of which one must be constant.
    output: Layer
    biases: Vector  # The outputs'.
    loss: int
    rate: float
    steps: int  # The rate falls to zero over these.
    steepest: float  # A limit on each row's slope, which makes a squared error Huber's.
    done: int = 0
    # The batch. These two are matrices, with a last row of zeros that stands for biases.
    rows: Floats
    slopes: Floats
    units: Floats
    deltas: Floats
    # These have a lane for each row.
    outputs: Floats
    targets: Floats
    shares: Floats
    seeds: Floats


def packed(matrix: Matrix) -> Floats:
    return pack_into(packed_zeros(matrix.shape, np.float32), matrix)


def new_layer(weights: Matrix, paces: Matrix | None = None, penalty: float = 0.0) -> Layer:
    """The matrices have a row for each hidden unit."""
    start = packed(weights)
    return Layer(
        weights=start,
        mean=start,
        gradient=0 * start,
        moment=0 * start,
        paces=1 + 0 * start if paces is None else packed(paces),
        penalty=penalty,
    )


def unpacked(layer: Layer) -> Matrix:
    """The averaged weights, with a row for each hidden unit."""
    return np.concatenate(layer.mean.transpose(0, 2, 1), dtype=float)


def new_adam(hidden: Layer, output: Layer, biases: Vector, **settings: Any) -> Adam:
    units, inputs, outputs = len(hidden.weights) * LANES, hidden.weights.shape[1], len(biases)
    by_unit = packed_zeros((units, BATCH), np.float32)
    by_row = packed_zeros((BATCH, outputs), np.float32)
    return Adam(
        hidden=hidden,
        output=output,
        biases=biases,
        rows=np.zeros((BATCH + 1, inputs), np.float32),
        slopes=np.zeros((BATCH + 1, outputs), np.float32),
        units=by_unit,
        deltas=by_unit,
        outputs=by_row,
        targets=by_row,
        shares=packed(np.full((BATCH, 1), 1 / BATCH)),
        seeds=by_row,
        **settings,
    )


@kernel(allocates=False)
def forward(adam: Adam, hidden: Floats, output: Floats) -> None:
    units, columns = adam.units, output.shape[1]
    backward(flat(adam.rows), LINEAR, units, hidden, units)
    for at in range(len(units) * BATCH):
        store(units, at, if_less(load(units, at), 0.0, 0.0, load(units, at)))
    for row in range(BATCH):
        for column in range(columns):
            sums = load(units, row) * load(output, column)
            for vector in range(1, len(units)):
                sums += load(units, vector * BATCH + row) * load(output, vector * columns + column)
            adam.outputs[row // LANES, column, row % LANES] = total(sums) + adam.biases[column]


@kernel(allocates=False)
def update(layer: Layer, rate: float, done: int) -> None:
    weights, gradient, count = layer.weights, layer.gradient, layer.weights.size // LANES
    squares, penalty = 0.0 * splat(weights, 0), layer.penalty
    for at in range(count):
        slope = load(gradient, at) + penalty * clip(load(weights, at) * (1 / CORNER), -1.0, 1.0)
        squares += slope * slope
        store(layer.moment, at, MOMENTUM * load(layer.moment, at) + (slope + TINY))
    layer.squares += (1 - SQUARES_KEPT) * (total(squares) / weights.size - layer.squares)
    usual = math.sqrt(layer.squares / (1 - SQUARES_KEPT**done)) + 1e-12
    step = rate * (1 - MOMENTUM) / (1 - MOMENTUM**done) / usual
    share = 1 / max(1.0, AVERAGED * done)
    for at in range(count):
        moved = load(weights, at) - step * load(layer.paces, at) * load(layer.moment, at)
        store(weights, at, moved)
        store(layer.mean, at, load(layer.mean, at) + share * (moved - load(layer.mean, at)))


@kernel(allocates=False)
def train(adam: Adam, X: Floats, y: Matrix, order: Indices) -> None:
    """A step for each batch of the rows in `order`."""
    columns, limit = y.shape[1], adam.steepest / BATCH
    for start in range(0, len(order), BATCH):
        for row in range(BATCH):
            source = order[start + row]
            copy(X[source], adam.rows[row])
            for column in range(columns):
                adam.targets[row // LANES, column, row % LANES] = y[source, column]
        forward(adam, adam.hidden.weights, adam.output.weights)
        fill_slopes(adam.loss, adam.outputs, adam.targets, adam.shares, adam.seeds)
        adam.done += 1
        rate = adam.rate * min(1.0, adam.done / WARM_UP) * (1 - adam.done / adam.steps)
        for row in range(BATCH):
            for column in range(columns):
                slope = adam.seeds[row // LANES, column, row % LANES]
                adam.slopes[row, column] = slope = min(max(slope, -limit), limit)
                adam.biases[column] -= rate * slope
        backward(flat(adam.slopes), RELU, adam.units, adam.output.weights, adam.deltas)
        weighted_sums(flat(adam.slopes), LINEAR, adam.units, adam.output.gradient)
        weighted_sums(flat(adam.rows), LINEAR, adam.deltas, adam.hidden.gradient)
        update(adam.hidden, rate, adam.done)
        update(adam.output, rate, adam.done)


@kernel(allocates=False)
def fill_outputs(adam: Adam, X: Floats, order: Indices, outputs: Matrix) -> None:
    """Those of the averaged weights, for the rows in `order`."""
    for start in range(0, len(order), BATCH):
        count = min(BATCH, len(order) - start)
        for row in range(count):
            copy(X[order[start + row]], adam.rows[row])
        forward(adam, adam.hidden.mean, adam.output.mean)
        for row in range(count):
            for column in range(outputs.shape[1]):
                outputs[start + row, column] = adam.outputs[row // LANES, column, row % LANES]
