"""Bayesian regularisation: the weight decay that the training rows support best (MacKay 1992).

Unlike MATLAB's `trainbr`, each group of weights has a decay of its own, so an input that does
not matter is switched off.
"""

import numpy as np
from scipy.linalg.lapack import dtrtri

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.networks.training.objective import Objective, Point

# A group counts as having this many more weights, of the usual size. That keeps a small
# group's decay from running off to zero or to infinity.
PRIOR_WEIGHTS = 0.5
USUAL_INPUT_VARIANCE, USUAL_VARIANCE = 0.1, 1.0
# The evidence takes the network for linear in its weights, and so underrates its freedom.
CAUTION = 1.5


def supported_decay(objective: Objective, point: Point, factor: Matrix, ridge: Vector) -> Vector:
    """`factor` is the Cholesky factor of the curvature plus `ridge`, and is overwritten."""
    inverse = dtrtri(factor, overwrite_c=True)[0]
    pinned_down = np.maximum(1 - ridge * np.einsum("ij,ij->i", inverse, inverse), 0)
    penalised, inputs = objective.groups >= 0, objective.network.inputs
    groups = objective.groups[penalised]
    counts = np.bincount(groups, pinned_down[penalised])
    squares = np.bincount(groups, point.weights[penalised] ** 2)
    usual = np.full(len(counts), USUAL_VARIANCE)
    usual[:inputs] = variance(squares[:inputs].sum(), counts[:inputs].sum(), USUAL_INPUT_VARIANCE)
    errors = objective.samples.errors
    match objective.samples.loss:
        case "cross_entropy":
            noise = 0.5 / errors
        case "mae":
            noise = 0.5 * point.loss / max(errors - pinned_down.sum(), 1)
        case _:
            noise = point.loss / max(errors - pinned_down.sum(), 1)
    decay = np.zeros(len(penalised))
    decay[penalised] = CAUTION * noise / variance(squares, counts, usual)[groups]
    return decay


def variance(squares: Vector, count: Vector, usual: Vector | float) -> Vector:
    return (squares + PRIOR_WEIGHTS * usual) / (count + PRIOR_WEIGHTS)
