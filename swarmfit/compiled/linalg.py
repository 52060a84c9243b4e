"""Small dense linear algebra, Cholesky factors, and the memory of L-BFGS."""

import ctypes
import math
from collections.abc import Callable
from functools import cache
from typing import Any, Self

import numpy as np
from numba.extending import get_cython_function_address
from scipy.linalg import get_lapack_funcs

from swarmfit.compiled.arrays import Floats, Matrix, Vector
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.state import State

# Small dense linear algebra.
#
# Unlike BLAS it starts no threads, so it rounds alike on any number of cores without a global
# limit that would slow the user's objective.


@kernel(reorder=True, allocates=False)
def dot(one: Vector, other: Vector) -> float:
    total = 0.0
    for j in range(len(one)):
        total += one[j] * other[j]
    return total


@kernel(reorder=True, allocates=False)
def squared_distance(one: Vector, other: Vector) -> float:
    """Compute the squared Euclidean distance between two points.

    Parameters
    ----------
    one, other
        Arrays of the same length.

    Returns
    -------
    float
        The sum of their squared differences.
    """
    total = 0.0
    for j in range(len(one)):
        total += (one[j] - other[j]) ** 2
    return total


@kernel(inline=True, allocates=False)
def add_scaled(target: Vector, factor: float, source: Vector) -> None:
    for j in range(len(target)):
        target[j] += factor * source[j]


@kernel(allocates=False)
def combine(target: Vector, kept: float, factors: Vector, rows: Matrix, first: int) -> None:
    """``target = kept * target + factors @ rows[:, first:]``, over as many rows as factors."""
    count = len(factors)
    for j in range(len(target)):
        target[j] = kept * target[j] if kept else 0.0
    for group in range(count // 4):
        k = 4 * group
        a, b, c, d = rows[k, first:], rows[k + 1, first:], rows[k + 2, first:], rows[k + 3, first:]
        fa, fb, fc, fd = factors[k], factors[k + 1], factors[k + 2], factors[k + 3]
        for j in range(len(target)):
            target[j] += (fa * a[j] + fb * b[j]) + (fc * c[j] + fd * d[j])
    for k in range(count - count % 4, count):
        add_scaled(target, factors[k], rows[k, first:])


@kernel(allocates=False)
def cholesky(matrix: Matrix, upper: Matrix, column: Vector) -> bool:
    """Write U, with UᵀU = `matrix`, and say whether that could be done. `column` is scratch."""
    for i in range(len(matrix)):
        for k in range(i):
            column[k] = -upper[k, i]
        row = upper[i, i:]
        for j in range(len(row)):
            row[j] = matrix[i, i + j]
        combine(row, 1.0, column[:i], upper, i)
        if not 0.0 < row[0] < math.inf:
            return False
        scale = 1.0 / math.sqrt(row[0])
        for j in range(len(row)):
            row[j] *= scale
    return True


@kernel(allocates=False)
def solve_lower(upper: Matrix, vector: Vector) -> None:
    """Replace `vector` by y, with Uᵀy = `vector`."""
    for i in range(len(vector)):
        vector[i] /= upper[i, i]
        add_scaled(vector[i + 1 :], -vector[i], upper[i, i + 1 :])


@kernel(allocates=False)
def solve_upper(upper: Matrix, vector: Vector) -> None:
    for i in range(len(vector) - 1, -1, -1):
        vector[i] = (vector[i] - dot(vector[i + 1 :], upper[i, i + 1 :])) / upper[i, i]


@kernel(allocates=False)
def multiply(matrix: Matrix, vector: Vector, product: Vector) -> None:
    for i in range(len(matrix)):
        product[i] = dot(matrix[i], vector)


@kernel(allocates=False)
def rotate(one: Vector, other: Vector, cosine: float, sine: float) -> None:
    for j in range(len(one)):
        one[j], other[j] = cosine * one[j] - sine * other[j], sine * one[j] + cosine * other[j]


@kernel
def sweep_eigenvectors(matrix: Matrix, basis: Matrix, values: Vector) -> None:
    """Turn the rows of `basis` towards a symmetric matrix's eigenvectors, by one Jacobi sweep."""
    images = np.empty(basis.shape)
    for i in range(len(basis)):
        multiply(matrix, basis[i], images[i])
        values[i] = dot(basis[i], images[i])
    for i in range(len(basis)):
        for k in range(i):
            coupling = dot(basis[i], images[k])
            if coupling:
                ratio = (values[k] - values[i]) / (2 * coupling)
                tangent = math.copysign(1.0, ratio) / (abs(ratio) + math.sqrt(1 + ratio * ratio))
                cosine = 1 / math.sqrt(1 + tangent * tangent)
                rotate(basis[i], basis[k], cosine, cosine * tangent)
                rotate(images[i], images[k], cosine, cosine * tangent)
                values[i] -= tangent * coupling
                values[k] += tangent * coupling


# The memory of L-BFGS, and its two-loop recursion (Nocedal 1980).
#
# `first_loop`, a product with a first guess at the inverse curvature, and `second_loop` multiply a
# vector by the inverse curvature that the remembered steps imply.


class Secants(State):
    moves: Matrix  # The latest steps, s, and the changes of the gradient, y.
    changes: Matrix
    bends: Vector  # s·y
    flatness: Vector  # s·y / y·y, the inverse of the curvature along the step.
    shares: Vector  # α
    count: int = 0  # The pairs kept so far, counting those since overwritten.


def new_secants(rows: int, dim: int) -> Secants:
    """One row is always the one being written."""
    pairs, numbers = np.zeros((rows, dim)), np.zeros(rows)
    return Secants(moves=pairs, changes=pairs, bends=numbers, flatness=numbers, shares=numbers)


@kernel(inline=True)
def known(secants: Secants) -> int:
    return min(secants.count, len(secants.moves) - 1)


@kernel(inline=True)
def next_row(secants: Secants) -> int:
    return secants.count % len(secants.moves)


@kernel(inline=True)
def row_of(secants: Secants, age: int) -> int:
    """The newest pair has the age 0."""
    return (secants.count - 1 - age) % len(secants.moves)


@kernel(allocates=False)
def keep(secants: Secants) -> None:
    """Take in the row being written, unless it shows no upward curve and would spoil the model."""
    row = next_row(secants)
    change = secants.changes[row]
    secants.bends[row] = bend = dot(secants.moves[row], change)
    secants.flatness[row] = bend / dot(change, change)
    secants.count += bend > 0.0


@kernel(allocates=False)
def first_loop(secants: Secants, q: Vector) -> None:
    for age in range(known(secants)):
        row = row_of(secants, age)
        secants.shares[row] = dot(secants.moves[row], q) / secants.bends[row]
        add_scaled(q, -secants.shares[row], secants.changes[row])


@kernel(allocates=False)
def second_loop(secants: Secants, q: Vector) -> None:
    for age in range(known(secants) - 1, -1, -1):
        row = row_of(secants, age)
        share = dot(secants.changes[row], q) / secants.bends[row]
        add_scaled(q, secants.shares[row] - share, secants.moves[row])


@cache
def routine(name: str, arguments: int) -> Callable[..., None]:
    """LAPACK without the GIL. `scipy.linalg` holds it, which slows a fit on threads by a fifth."""
    address = get_cython_function_address("scipy.linalg.cython_lapack", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)


def in_place(name: str, matrix: Floats, *flags: bytes) -> bool:
    """Run a routine on the upper triangle of a C-ordered matrix, and say whether it succeeded."""
    size, status = ctypes.byref(ctypes.c_int(len(matrix))), ctypes.c_int()
    arguments = b"L", *flags, size, matrix.ctypes.data, size, ctypes.byref(status)
    routine(("s" if matrix.itemsize == 4 else "d") + name, len(arguments))(*arguments)
    return status.value == 0


class Cholesky:
    """The factor of a symmetric matrix, in that matrix's precision."""

    def __init__(self, upper: Floats) -> None:
        self.upper = upper
        self.substitute: Any = get_lapack_funcs("potrs", (upper,))

    @classmethod
    def of(cls, matrix: Floats, ridge: Vector) -> Self | None:
        """For `matrix` plus the diagonal `ridge`, if that is positive definite."""
        shifted = np.array(matrix, order="C")
        shifted.ravel()[:: len(matrix) + 1] += ridge
        return cls(shifted) if in_place("potrf", shifted) else None

    def solve(self, vector: Vector) -> Vector:
        return self.substitute(self.upper.T, vector, lower=True)[0].astype(float)

    def inverse_diagonal(self) -> Vector:
        inverse = np.triu(self.upper)
        in_place("trtri", inverse, b"N")
        return np.einsum("ij,ij->i", inverse, inverse).astype(float)
