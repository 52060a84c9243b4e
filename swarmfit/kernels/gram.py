"""Gram matrices, with the parameters p1, p2 and p3 of Huang's kernel ELM code."""

import numpy as np

from swarmfit.compiled.arrays import Matrix

# Below this, exp gives subnormal numbers, on which a factorisation is many times slower.
LEAST_EXPONENT = -100.0


def rbf(left: Matrix, right: Matrix, width: float) -> Matrix:
    """``exp(-|u - v|² / width)``."""
    centre = right.mean(axis=0)  # Far from the origin, the expanded square would cancel.
    left, right = left - centre, right - centre
    exponent = left @ (2 * right).T
    exponent -= np.square(left).sum(axis=1)[:, np.newaxis]
    exponent -= np.square(right).sum(axis=1)
    exponent /= width
    return np.exp(np.clip(exponent, LEAST_EXPONENT, 0, out=exponent), out=exponent)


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
