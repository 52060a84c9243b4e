"""Gram matrices, with the parameters p1, p2 and p3 of Huang's kernel ELM code."""

import numpy as np

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.compiled.policy import kernel
from swarmfit.compiled.primitives import clip
from swarmfit.compiled.vmath import exp

# Below this, exp gives subnormal numbers, on which a factorisation is many times slower.
LEAST_EXPONENT = -100.0


@kernel(allocates=False)
def to_gaussians(
    products: Matrix, left_squares: Vector, right_squares: Vector, width: float
) -> None:
    """From twice the products of rows, and their squared lengths."""
    for i in range(len(left_squares)):
        row, own = products[i], left_squares[i]
        # In one loop, the two would be a chain too long for the CPU to overlap with the next.
        for j in range(len(row)):
            row[j] = clip((row[j] - own - right_squares[j]) / width, LEAST_EXPONENT, 0.0)
        for j in range(len(row)):
            row[j] = exp(row[j])


def rbf(left: Matrix, right: Matrix, width: float) -> Matrix:
    """``exp(-|u - v|² / width)``."""
    # Far from the origin, the expanded square would cancel.
    centre = right.mean(axis=0, dtype=float)
    left, right = left - centre, right - centre
    gram = left @ (2 * right).T
    to_gaussians(gram, np.vecdot(left, left), np.vecdot(right, right), float(width))
    return gram


def linear(left: Matrix, right: Matrix) -> Matrix:
    return left @ right.T


def polynomial(left: Matrix, right: Matrix, offset: float, degree: int) -> Matrix:
    """``(u·v + offset)^degree``."""
    gram = linear(left, right)
    gram += offset
    for row in gram:  # Multiplying is many times faster than pow, and a row needs no memory.
        row *= np.multiply.reduce(np.broadcast_to(row, (degree - 1, len(row))))
    return gram


def wavelet(left: Matrix, right: Matrix, width: float, dilation: float, frequency: float) -> Matrix:
    """``cos(frequency (Σu - Σv) / dilation) exp(-|u - v|² / width)``."""
    gram = rbf(left, right, width)
    phases = [rows.sum(axis=1) * (frequency / dilation) for rows in (left, right)]
    left_wave, right_wave = (np.array([np.cos(phase), np.sin(phase)]) for phase in phases)
    for row, wave in zip(gram, left_wave.T, strict=True):
        row *= wave @ right_wave
    return gram
