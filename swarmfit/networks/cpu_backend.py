"""Running networks on the CPU: the fitness of a population, and the outputs of one network."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from swarmfit.compiled.arrays import VECTOR_BYTES, Floats, Matrix, Vector, aligned_zeros
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.routine import (
    ANY_ROWS,
    EVALUATE,
    MATRIX,
    VECTOR,
    Routine,
    call,
    signature_of,
)
from swarmfit.compiled.state import State
from swarmfit.compiled.threads import available_threads, share_out
from swarmfit.compiled.vectors import Lanes, block, lanes, load, scratch, splat, store, total
from swarmfit.errors import InputError
from swarmfit.networks.contract import Kernel, Network
from swarmfit.networks.losses import OWN_LOSS, add_losses, apply_own
from swarmfit.registry import registry

# A piece's inputs and activations should stay in the first-level cache.
PIECE_BYTES = 24 * 1024
LEAST_VECTORS, MOST_VECTORS = 4, 32

SPAN_BYTES = 128 * 1024  # A span stays in the second-level cache while the population passes.
LEAST_SPAN = 64  # Vectors. On fewer, much of the time goes to fetching a large network's weights.
ACTIVATION_COST = 12  # In multiply-adds.
# A thread must get about 0.1 ms of work, in multiply-adds times bytes, to pay for waking it.
THREAD_WORK = 3e7
SHARES_PER_THREAD = 8

PART_WORK = 10**7  # A thread's task, in multiply-adds: about a millisecond.
LEAST_PART_ROWS = 256

LANES = lanes(np.float64)


def packed_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Floats:
    (rows, columns), width = shape, lanes(dtype)
    return aligned_zeros((-(-rows // width), columns, width), dtype)


def pack_into(packed: Floats, table: Any) -> Floats:
    """The lanes past the last row repeat it, so that they overflow only if a real row does."""
    _, columns, width = packed.shape
    whole, rest = divmod(len(table), width)
    packed[:whole] = table[: whole * width].reshape(whole, width, columns).transpose(0, 2, 1)
    if rest:
        packed[whole, :, :rest] = table[-rest:].T
        packed[whole, :, rest:] = table[-1:].T
    return packed


def vectors_per_piece(network: Network, room: int = PIECE_BYTES) -> int:
    """How many vectors to take through the network at once, to stay within `room` bytes."""
    columns = network.inputs + sum(network.hidden) + network.outputs
    return max(LEAST_VECTORS, min(MOST_VECTORS, room // (columns * VECTOR_BYTES)))


# The CPU back end of the fitness.
#
# The rows are cut into spans. One *job* is one network on one span, and a loss is the sum of its
# jobs in a fixed order, so neither threads nor the size of the population change a single bit.


class PackedRows(State):
    forward: Routine
    inputs: Floats
    targets: Floats
    shares: Floats  # Each row's weight in the loss.
    loss: int
    value: Routine  # These two are those of a plugin's loss.
    slope: Routine
    scale: float  # Turns the weighted sum into a mean.
    work_columns: int
    piece: int  # In vectors.
    span: int  # In vectors.


@kernel(inline=True, allocates=False)
def plus_losses(
    rows: PackedRows, sums: Lanes, outputs: Floats, targets: Floats, shares: Floats
) -> Lanes:
    """It may overwrite `outputs`."""
    if rows.loss == OWN_LOSS:
        return sums + apply_own(rows.value, outputs, targets, shares, outputs)
    return add_losses(rows.loss, sums, outputs, targets, shares)


@kernel(allocates=False)
def span_loss(rows: PackedRows, span: int, weights: Floats, work: Floats) -> float:
    sums, end = 0.0 * splat(rows.shares, 0), min((span + 1) * rows.span, len(rows.inputs))
    columns = rows.targets.shape[1]
    for start in range(span * rows.span, end, rows.piece):
        stop = min(start + rows.piece, end)
        outputs = block(work, stop - start, rows.work_columns, columns)
        call(rows.forward, weights, rows.inputs[start:stop], outputs, work)
        targets, shares = rows.targets[start:stop], rows.shares[start:stop]
        sums = plus_losses(rows, sums, outputs, targets, shares)
    return total(sums)


@kernel(inline=True, allocates=False)
def convert(population: Matrix, member: int, weights: Floats) -> None:
    """A member's weights, at the precision of the rows."""
    for index in range(len(weights)):
        weights[index] = population[member, index]


@kernel
def run_jobs(rows: PackedRows, population: Matrix, sums: Matrix, first: int, end: int) -> None:
    """Fill items `first` to `end` of `sums`, which has a row for each span."""
    work = scratch(rows.inputs, rows.piece * (rows.work_columns + rows.targets.shape[1]))
    weights = np.empty(population.shape[1], rows.inputs.dtype)
    for job in range(first, end):
        span, member = divmod(job, len(population))
        convert(population, member, weights)
        sums[span, member] = span_loss(rows, span, weights, work)


@kernel
def add_up(rows: PackedRows, sums: Matrix, losses: Matrix) -> None:
    for member in range(sums.shape[1]):
        loss = 0.0
        for span in range(len(sums)):
            loss += sums[span, member]
        losses[member, 0] = loss * rows.scale


@kernel
def evaluate(rows: PackedRows, population: Matrix, losses: Matrix) -> None:
    sums = np.empty((-(-len(rows.inputs) // rows.span), len(population)))
    run_jobs(rows, population, sums, 0, sums.size)
    add_up(rows, sums, losses)


def row_cost(network: Network) -> int:
    """The work of one row's forward pass, in multiply-adds."""
    return network.size + ACTIVATION_COST * sum(network.hidden)


def forward_routine(network: Network, packed: Floats, forward: Any) -> Routine:
    signature = signature_of(None, flat := packed.ravel(), packed, packed, flat)
    return Routine(forward, signature, network.layout_for(packed.dtype))


class CpuBackend(Kernel):
    def __init__(
        self,
        network: Network,
        X: Matrix,
        y: Matrix,
        *,
        sample_weight: Vector,
        loss: str,
        dtype: np.dtype[Any],
        threads: int | None,
    ) -> None:
        inputs = packed_zeros(X.shape, dtype)
        piece, function = vectors_per_piece(network), registry().load("loss", loss)
        self.rows = PackedRows(
            forward=forward_routine(network, inputs, type(network).forward),
            inputs=inputs,
            targets=packed_zeros(y.shape, dtype),
            shares=packed_zeros((len(X), 1), dtype),
            loss=function.code,
            **function.routines(dtype),
            scale=1 / (len(X) * (1 if loss == "cross_entropy" else y.shape[1])),
            work_columns=network.work_columns,
            piece=piece,
            span=piece * (max(LEAST_SPAN, SPAN_BYTES // inputs[0].nbytes) // piece),
        )
        pack_into(self.rows.inputs, X)
        pack_into(self.rows.targets, y)
        self.rows.shares.ravel()[: len(X)] = sample_weight
        self.serial = Routine(evaluate, EVALUATE, self.rows)
        self.spans = -(-len(inputs) // self.rows.span)
        self.threads = threads or available_threads()
        self.work = len(X) * row_cost(network) * dtype.itemsize
        self.fewest_to_share = 2 * THREAD_WORK / self.work if self.threads > 1 else np.inf

    def sharing(self, passes: int) -> tuple[int, int]:
        """The threads that so many forward passes pay for, and the tasks to cut them into."""
        worthwhile = max(1, int(passes * self.work / THREAD_WORK))
        threads = min(self.threads, worthwhile)
        return threads, threads * min(SHARES_PER_THREAD, worthwhile // threads)

    def evaluate(self, weights: Matrix, losses: Matrix) -> None:
        if len(weights) < self.fewest_to_share:
            self.serial.enter(weights, losses)
            return
        sums = np.empty((self.spans, len(weights)))
        threads, parts = self.sharing(len(weights))

        def run_part(part: int) -> None:
            first, end = (sums.size * edge // parts for edge in (part, part + 1))
            run_jobs(self.rows, weights, sums, first, end)

        share_out(run_part, parts, threads)
        add_up(self.rows, sums, losses)

    def routine(self, batch_size: int) -> Routine | None:
        return self.serial if batch_size < self.fewest_to_share else None


class Forward(State):
    forward: Routine
    work_columns: int
    piece: int


@kernel(inline=True)
def gather(X: Matrix, start: int, centre: Vector, spread: Vector, packed: Floats) -> None:
    """Pack and scale the rows from `start` on. The lanes past the last row repeat it."""
    vectors, columns, _ = packed.shape
    for vector in range(vectors):
        for lane in range(LANES):
            row = np.uint64(min(start + vector * LANES + lane, len(X) - 1))
            for column in range(columns):
                packed[vector, column, lane] = X[row, column]
    for vector in range(vectors):
        for column in range(columns):
            at = vector * columns + column
            store(packed, at, (load(packed, at) - splat(centre, column)) / splat(spread, column))


@kernel(inline=True)
def scatter(packed: Floats, out: Matrix, start: int) -> None:
    vectors, columns, _ = packed.shape
    for vector in range(vectors):
        first = start + vector * LANES
        for lane in range(min(LANES, len(out) - first)):
            for column in range(columns):
                out[np.uint64(first + lane), column] = packed[vector, column, lane]


@kernel
def run_forward(
    plan: Forward,
    population: Matrix,
    centre: Vector,
    spread: Vector,
    X: Matrix,
    out: Matrix,
    first: int,
) -> None:
    """Fill each member's matrix in `out`, from row `first` on."""
    columns = out.shape[2]
    work = scratch(out, plan.piece * (plan.work_columns + X.shape[1] + columns))
    for start in range(0, len(X), plan.piece * LANES):
        vectors = min(plan.piece, -((start - len(X)) // LANES))
        inputs = block(work, vectors, plan.work_columns, X.shape[1])
        outputs = block(work, vectors, plan.work_columns + X.shape[1], columns)
        gather(X, start, centre, spread, inputs)
        for member in range(len(population)):
            call(plan.forward, population[member], inputs, outputs, work)
            scatter(outputs, out[member, first : first + len(X)], start)


@lru_cache(maxsize=64)
def routine_for(network: Network) -> Routine:
    plan = Forward(
        forward=forward_routine(network, packed_zeros((1, 1), np.float64), type(network).forward),
        work_columns=network.work_columns,
        piece=vectors_per_piece(network),
    )
    signature = signature_of(None, MATRIX, VECTOR, VECTOR, ANY_ROWS, np.empty((1, 1, 1)), 0)
    return Routine(run_forward, signature, plan)


def predict(
    network: Network,
    weights: Vector,
    X: Matrix,
    centre: Vector | None = None,
    spread: Vector | None = None,
) -> Matrix:
    """The network gets ``(X - centre) / spread``. Rows of `weights` give a matrix each."""
    X, columns = np.asarray(X, float), (network.inputs,)
    centre = np.zeros(columns) if centre is None else centre
    spread = np.ones(columns) if spread is None else spread
    weights, *scaling = (np.ascontiguousarray(each, float) for each in (weights, centre, spread))
    if weights.shape[-1] != network.size or any(each.shape != columns for each in scaling):
        raise InputError(f"The weights or the scaling do not fit {network}.")
    if X.shape[1:] != columns:
        raise InputError(f"Rows of the shape {X.shape} do not fit {network}.")
    enter, population = routine_for(network).enter, weights.reshape(-1, network.size)
    out = np.empty((len(population), len(X), network.outputs))
    step = max(LEAST_PART_ROWS, PART_WORK // (row_cost(network) * max(1, len(population))))

    def run_part(part: int) -> None:
        enter(population, *scaling, X[part * step : (part + 1) * step], out, part * step)

    if len(X) <= step:
        run_part(0)
    else:
        share_out(run_part, -(-len(X) // step), available_threads())
    return out.reshape(weights.shape[:-1] + out.shape[1:])
