"""Probabilities from scores that were fitted to +1 and -1.

By least squares a score estimates ``2 p - 1``, but it overshoots both ends. So p is rounded off
near zero, raised to a power and normalised. One rising curve serves every class, which keeps the
highest score the likeliest class.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from swarmfit.compiled.arrays import Indices, Matrix, Vector

LOG_BOUNDS = np.log([(1.0, 100.0), (0.01, 100.0)])  # Of the sharpness and the power.
LOG_START = np.log([10.0, 1.0])
TAIL = -30.0  # Below this, log(softplus(x)) is x to rounding.


def log_probabilities(scores: Matrix, curve: Vector) -> Matrix:
    sharpness, power = curve
    shares = sharpness * (scores + 1) / 2
    logs = np.log(np.logaddexp(0, np.maximum(shares, TAIL))) + np.minimum(shares - TAIL, 0)
    return log_softmax(power * logs, axis=1)


def fit_curve(left_out: Matrix, codes: Indices) -> Vector:
    """The sharpness and power with the least log loss on leave-one-out scores."""
    rows, classes = left_out.shape
    usable = np.isfinite(left_out).all(axis=1)
    # Laplace's rule: that no row was missed does not prove that none will be.
    truth = (rows * np.eye(classes)[codes[usable]] + 1 / classes) / (rows + 1)
    scores = left_out[usable]

    def log_loss(logs: Vector) -> float:
        return -np.sum(truth * log_probabilities(scores, np.exp(logs))) / rows

    return np.exp(minimize(log_loss, LOG_START, method="L-BFGS-B", bounds=LOG_BOUNDS).x)
