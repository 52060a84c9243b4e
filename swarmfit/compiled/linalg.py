"""Small dense linear algebra.

Unlike BLAS it starts no threads, so it rounds alike on any number of cores without a global
limit that would slow the user's objective.
"""

import math

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.compiled.policy import kernel


@kernel(reorder=True, allocates=False)
def dot(one: Vector, other: Vector) -> float:
    total = 0.0
    for j in range(len(one)):
        total += one[j] * other[j]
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
