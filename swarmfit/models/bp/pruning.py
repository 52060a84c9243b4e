"""Fewer units that give nearly the same outputs, by orthogonal least squares (Chen et al. 1991)."""

import numpy as np
from scipy.linalg import solve_triangular

from swarmfit.compiled.arrays import Indices, Matrix, Vector

MIXED_ROWS = 3072
MOST_MIXED = 0.4  # The largest share of a row's inputs that come from another row.
MOST_UNITS = 256
RIDGE = 1e-4  # Of each unit's variance. Without it, large weights would cancel each other.


def mixed_rows(X: Matrix, rng: np.random.Generator) -> Matrix:
    """Mixtures of training rows. On the rows themselves, a few units could match any outputs."""
    first, second = X[rng.integers(len(X), size=(2, MIXED_ROWS))]
    is_mixed = rng.random(first.shape) < rng.uniform(0, MOST_MIXED, (MIXED_ROWS, 1))
    return first + is_mixed * rng.uniform(0.5, 1, (MIXED_ROWS, 1)) * (second - first)


def pruned(
    activations: Matrix, outputs: Matrix, tolerance: float
) -> tuple[Indices, Matrix, Vector]:
    """The units to keep, their new weights, and biases. `activations` is overwritten.

    Units are added until ``activations @ outputs`` is matched to a mean square of `tolerance`.
    """
    means = activations.mean(axis=0)
    activations -= means
    covariances = activations.T @ activations / len(activations)
    unexplained = covariances @ outputs  # Each unit's covariance with what is left to match.
    left = np.vdot(outputs, unexplained)
    variances = covariances.diagonal() * (1 + RIDGE) + 1e-12
    factor, steps = np.zeros((MOST_UNITS, len(means))), np.zeros((MOST_UNITS, outputs.shape[1]))
    kept: list[int] = []
    while left > tolerance and len(kept) < min(MOST_UNITS, len(means)):
        gains, rank = np.square(unexplained).sum(axis=1) / variances, len(kept)
        if not gains.any():  # Only dead units are left.
            break
        kept.append(unit := int(gains.argmax()))
        pivot = np.sqrt(variances[unit])
        factor[rank] = (covariances[unit] - factor[:rank, unit] @ factor[:rank]) / pivot
        factor[rank, unit], steps[rank] = pivot, unexplained[unit] / pivot
        unexplained -= np.outer(factor[rank], steps[rank])
        variances -= np.square(factor[rank])
        variances[unit], left = np.inf, left - gains[unit]
    weights = solve_triangular(factor[: len(kept), kept], steps[: len(kept)])
    return np.array(kept, np.int64), weights, means @ outputs - means[kept] @ weights
