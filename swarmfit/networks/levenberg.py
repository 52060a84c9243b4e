"""Levenberg-Marquardt training (Hagan and Menhaj 1994), with MATLAB's constants.

With Bayesian regularisation (MacKay 1992; Foresee and Hagan 1997) it minimises the mean squared
error plus ``decay * |weights|²``, and after each step sets the decay to the value that the
training rows support best. That needs no validation rows.
"""

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs, dtrtri

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.kernels.derivatives import Loss

FIRST_DAMPING, LEAST_DAMPING, MOST_DAMPING = 1e-3, 1e-20, 1e10
LEAST_GRADIENT = 1e-7
MOST_WEIGHTS = 5000  # The normal matrix then takes 200 MB, and a step takes seconds.


def cholesky(gram: Matrix, ridge: float) -> Matrix | None:
    shifted = np.array(gram, order="F")
    shifted.flat[:: len(gram) + 1] += ridge
    factor, failed = dpotrf(shifted, overwrite_a=True)
    return None if failed else factor


def supported_decay(gram: Matrix, weights: Vector, error: float, count: int, decay: float) -> float:
    """MacKay's update, from the number of weights that the `count` errors pin down."""
    factor = cholesky(gram, decay)
    if factor is None:
        return 10 * decay
    inverse = dtrtri(factor, overwrite_c=True)[0].ravel(order="K")
    effective = max(len(weights) - decay * float(inverse @ inverse), 1e-3)
    return effective * error / (max(count - effective, 1.0) * float(weights @ weights) + 1e-300)


def levenberg_marquardt(
    problem: Loss, weights: Vector, epochs: int, goal: float, bayesian: bool
) -> tuple[Vector, Vector]:
    """Return the trained weights, and the mean squared error at the start and after each epoch."""
    errors, damping = [problem.value(weights)], FIRST_DAMPING
    decay = 1e-6 if bayesian else 0.0
    while len(errors) <= epochs and errors[-1] > goal:
        gram, gradient = problem.curvature(weights) / 2, problem.value_and_gradient(weights)[1] / 2
        if bayesian and len(errors) > 1:
            decay = max(
                supported_decay(gram, weights, errors[-1], round(1 / problem.rows.scale), decay),
                1e-20,
            )
        gradient = gradient + decay * weights
        if 2 * np.linalg.norm(gradient) <= LEAST_GRADIENT:
            break
        objective = errors[-1] + decay * (weights @ weights)
        while damping < MOST_DAMPING:
            if (factor := cholesky(gram, decay + damping)) is not None:
                trial = weights - dpotrs(factor, gradient)[0]
                error = problem.value(trial)
                if error + decay * (trial @ trial) < objective:
                    break
            damping *= 10
        else:
            break
        weights, damping = trial, max(damping / 10, LEAST_DAMPING)
        errors.append(error)
    return weights, np.array(errors)
