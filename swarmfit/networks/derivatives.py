"""A network's loss on fixed rows, with its gradient and its Gauss-Newton curvature."""

from functools import cached_property, reduce
from typing import Any

import numpy as np

from swarmfit.compiled.arrays import VECTOR_BYTES, Floats, Matrix, Vector, aligned_zeros, flat
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.routine import MATRIX, VECTOR, Routine, call, signature_of
from swarmfit.compiled.state import State
from swarmfit.compiled.threads import share_out
from swarmfit.compiled.vectors import block, scratch, splat, total
from swarmfit.errors import InputError
from swarmfit.networks.contract import Network
from swarmfit.networks.cpu_backend import (
    SHARES_PER_THREAD,
    CpuBackend,
    PackedRows,
    convert,
    forward_routine,
    plus_losses,
    vectors_per_piece,
)
from swarmfit.networks.losses import OWN_LOSS, apply_own, fill_curvature_root, fill_slopes

# At once: enough rows to pay for adding up each weight's lanes, if the second-level cache has room.
GRADIENT_VECTORS, GRADIENT_BYTES = max(8, 1024 // VECTOR_BYTES), 512 * 1024
GRADIENT_COST = 3  # In forward passes.
MOST_PARTS = 64
JACOBIAN_BYTES = 512 * 1024  # A block of the Jacobian stays in cache until BLAS has read it.
LEAST_JACOBIAN_ROWS = 1024

# The spans of rows are grouped into parts. A gradient is the sum of its parts in a fixed order, so
# as with the loss, neither threads nor the size of the population change a single bit.


class Pass(State):
    trace: Routine
    derive: Routine  # The network's `gradient` or its `jacobian`.


class Parts(State):
    kernels: Pass
    piece: int  # In vectors.
    spans: int
    count: int


@kernel(inline=True)
def blocks(rows: PackedRows, work: Floats, vectors: int) -> tuple[Floats, Floats]:
    """Room for the outputs and the seeds."""
    first, columns = rows.work_columns, rows.targets.shape[1]
    return block(work, vectors, first, columns), block(work, vectors, first + columns, columns)


@kernel(inline=True)
def workspace(rows: PackedRows, vectors: int) -> Floats:
    return scratch(rows.inputs, vectors * (rows.work_columns + 2 * rows.targets.shape[1]))


@kernel(allocates=False)
def add_span(
    rows: PackedRows, parts: Parts, span: int, weights: Floats, work: Floats, sums: Vector
) -> float:
    """Add a span's gradient to `sums`, and return its loss."""
    losses, end = 0.0 * splat(rows.shares, 0), min((span + 1) * rows.span, len(rows.inputs))
    for start in range(span * rows.span, end, parts.piece):
        stop = min(start + parts.piece, end)
        inputs = rows.inputs[start:stop]
        targets, shares = rows.targets[start:stop], rows.shares[start:stop]
        outputs, seeds = blocks(rows, work, stop - start)
        call(parts.kernels.trace, weights, inputs, outputs, work)
        if rows.loss == OWN_LOSS:
            apply_own(rows.slope, outputs, targets, shares, seeds)
        else:
            fill_slopes(rows.loss, outputs, targets, shares, seeds)
        call(parts.kernels.derive, weights, inputs, outputs, work, seeds, sums)
        losses = plus_losses(rows, losses, outputs, targets, shares)
    return total(losses)


@kernel
def run_parts(
    rows: PackedRows,
    parts: Parts,
    population: Matrix,
    first: int,
    end: int,
    values: Vector,
    gradients: Matrix,
) -> None:
    """Fill `values` and `gradients`, which are zero, with the sum of parts `first` to `end`."""
    work = workspace(rows, parts.piece)
    weights = np.empty(population.shape[1], rows.inputs.dtype)
    losses, sums = values, gradients
    for part in range(first, end):
        if part > first:
            losses, sums = np.zeros(len(values)), np.zeros(gradients.shape)
        spans = parts.spans * part // parts.count, parts.spans * (part + 1) // parts.count
        for span in range(spans[0], spans[1]):
            for member in range(len(population)):
                convert(population, member, weights)
                losses[member] += add_span(rows, parts, span, weights, work, sums[member])
        for totals, own in (values, losses), (flat(gradients), flat(sums)):
            for index in range(len(own)):
                own[index] *= rows.scale
            # A loop of its own: a fused multiply-add would round unlike the threads' sum of parts.
            for index in range(len(own) if part > first else 0):
                totals[index] += own[index]


@kernel
def fill_jacobian(
    rows: PackedRows, plan: Pass, weights: Floats, start: int, part: int, matrix: Floats
) -> None:
    """The rows of the curvature's square root that come from the vectors at `start`."""
    stop, work = start + matrix.shape[1], workspace(rows, matrix.shape[1])
    inputs = rows.inputs[start:stop]
    targets, shares = rows.targets[start:stop], rows.shares[start:stop]
    outputs, seeds = blocks(rows, work, stop - start)
    call(plan.trace, weights, inputs, outputs, work)
    fill_curvature_root(rows.loss, outputs, targets, shares, part, seeds)
    call(plan.derive, weights, inputs, outputs, work, seeds, matrix)


def pass_for(network: Network, packed: Floats, derive: Any, result: Any) -> Pass:
    row, kind = packed.ravel(), type(network)
    signature = signature_of(None, row, packed, packed, row, packed, result)
    return Pass(
        trace=forward_routine(network, packed, kind.trace or kind.forward),
        derive=Routine(derive, signature, network.layout_for(packed.dtype)),
    )


class CpuGradient:
    """The losses and gradients of a population, on the rows of a back end."""

    def __init__(self, network: Network, backend: CpuBackend) -> None:
        self.backend, rows = backend, backend.rows
        fitting = vectors_per_piece(network, GRADIENT_BYTES)
        self.count = min(backend.spans, MOST_PARTS)
        self.parts = Parts(
            kernels=pass_for(network, rows.inputs, type(network).gradient, VECTOR),
            piece=max(rows.piece, min(GRADIENT_VECTORS, fitting)),
            spans=backend.spans,
            count=self.count,
        )
        signature = signature_of(None, self.parts, MATRIX, 0, 0, VECTOR, MATRIX)
        self.serial = Routine(run_parts, signature, rows)

    def __call__(self, population: Matrix) -> tuple[Vector, Matrix]:
        members, enter = len(population), self.serial.enter
        if GRADIENT_COST * members < self.backend.fewest_to_share:
            values, gradients = np.zeros(members), np.zeros(population.shape)
            enter(self.parts, population, 0, self.count, values, gradients)
            return values, gradients
        threads, tasks = self.backend.sharing(GRADIENT_COST * members)
        # A task takes some members on every part; if there are too few, on one part each.
        copies = self.count if members < SHARES_PER_THREAD * threads else 1
        groups, step = min(members, -(-tasks // copies)), self.count // copies
        losses, sums = np.zeros((copies, members)), np.zeros((copies, *population.shape))

        def run_task(task: int) -> None:
            copy, group = divmod(task, groups)
            own = slice(members * group // groups, members * (group + 1) // groups)
            first, end = copy * step, (copy + 1) * step
            enter(self.parts, population[own], first, end, losses[copy, own], sums[copy, own])

        share_out(run_task, copies * groups, threads)
        return reduce(np.add, losses), reduce(np.add, sums)


class NetworkLoss:
    """The weighted mean loss as a function of the weights, computed at the precision `dtype`."""

    def __init__(
        self,
        network: Network,
        X: Matrix,
        y: Matrix,
        shares: Vector,
        loss: str,
        dtype: Any,
        threads: int,
    ) -> None:
        self.network, self.dtype, self.threads = network, np.dtype(dtype), threads
        self.backend = CpuBackend(
            network, X, y, sample_weight=shares, loss=loss, dtype=self.dtype, threads=threads
        )
        self.rows, self.total_share = self.backend.rows, len(X)
        self.next_vector, self.buffer = 0, aligned_zeros((0,), self.dtype)

    @cached_property
    def gradient(self) -> CpuGradient:
        return CpuGradient(self.network, self.backend)

    @cached_property
    def jacobian_pass(self) -> Pass:
        packed = self.rows.inputs
        return pass_for(self.network, packed, type(self.network).jacobian, packed)

    def checked(self, weights: Vector, dtype: Any) -> Any:
        if weights.shape != (self.network.size,):
            raise InputError(f"{self.network} takes {self.network.size} weights.")
        return np.array(weights, dtype)

    def value(self, weights: Vector) -> float:
        losses = np.empty((1, 1))
        self.backend.evaluate(self.checked(weights, float)[np.newaxis], losses)
        return float(losses[0, 0])

    def value_and_gradient(self, weights: Vector) -> tuple[float, Vector]:
        values, gradients = self.gradient(self.checked(weights, float)[np.newaxis])
        return float(values[0]), gradients[0]

    def curvature(self, weights: Vector, most_rows: float = np.inf) -> Floats:
        """The Gauss-Newton matrix. With `most_rows`, an estimate from the next rows in turn."""
        given, size = self.checked(weights, self.dtype), len(weights)
        vectors, _, width = self.rows.inputs.shape
        rows = max(LEAST_JACOBIAN_ROWS, JACOBIAN_BYTES // (self.dtype.itemsize * size))
        # An odd count keeps the matrix's rows out of each other's cache sets.
        at_once, wanted = min(vectors, rows // width | 1), int(min(vectors, most_rows / width + 1))
        if len(self.buffer) < size * at_once * width:
            self.buffer = aligned_zeros((size * at_once * width,), self.dtype)
        gram, share = np.zeros((size, size), self.dtype), 0.0
        start = self.next_vector if wanted < vectors else 0
        while wanted:
            count = min(at_once, wanted, vectors - start)
            matrix = self.buffer[: size * count * width].reshape(size, count, width)
            for part in range(self.network.outputs):
                fill_jacobian(self.rows, self.jacobian_pass, given, start, part, matrix)
                gram += matrix.reshape(size, -1) @ matrix.reshape(size, -1).T
            share += float(self.rows.shares[start : start + count].sum(dtype=float))
            start, wanted = (start + count) % vectors, wanted - count
        self.next_vector = start
        gram *= self.rows.scale * self.total_share / share
        return gram
