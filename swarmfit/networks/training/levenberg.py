"""Levenberg-Marquardt training (Hagan and Menhaj 1994).

The Jacobian is made a block at a time. On a long table the gradient is exact, and the curvature
comes from a part of the rows that moves on with each epoch.
"""

import numpy as np
from scipy.linalg.lapack import dpotrs

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.networks.training.evidence import supported_decay
from swarmfit.networks.training.monitor import Monitor
from swarmfit.networks.training.objective import Objective

MOST_WEIGHTS = 5000  # The normal matrix then takes 200 MB, and an epoch takes seconds.
# MATLAB's constants. Its matrix is half of the curvature, so the dampings are doubled here.
FIRST_DAMPING, LEAST_DAMPING, MOST_DAMPING, DAMPING_STEP = 2e-3, 2e-20, 2e10, 10.0
LEAST_GRADIENT = 1e-7
# With a decay, smaller changes of the damping waste fewer trials.
BAYESIAN_DAMPING_STEP = 3.5
EVIDENCE_EVERY = 3  # Epochs.
ROWS_PER_WEIGHT, LEAST_ROWS = 6, 1000


def cholesky(curvature: Matrix, ridge: Vector) -> Matrix | None:
    """The upper factor, in Fortran's order. NumPy's routine lets other threads run."""
    shifted = curvature.copy()
    shifted.flat[:: len(curvature) + 1] += ridge
    try:
        return np.linalg.cholesky(shifted).T
    except np.linalg.LinAlgError:
        return None


def levenberg_marquardt(objective: Objective, monitor: Monitor, bayesian: bool = False) -> None:
    point, damping = objective.measure(monitor.weights), FIRST_DAMPING
    step = BAYESIAN_DAMPING_STEP if bayesian else DAMPING_STEP
    rows = max(ROWS_PER_WEIGHT * len(point.weights), LEAST_ROWS)
    while monitor.goes_on(point) and np.linalg.norm(point.gradient) > LEAST_GRADIENT:
        curvature = objective.loss.curvature(point.weights, rows)
        if bayesian and len(monitor.curve) % EVIDENCE_EVERY == 0:
            rounding = np.finfo(objective.loss.dtype).eps * curvature.diagonal().max()
            ridge = 2 * objective.decay + rounding
            if (factor := cholesky(curvature, ridge)) is not None:
                objective.decay = supported_decay(objective, point, factor, ridge)
                point = objective.measure(point.weights)
                monitor.last_total = point.total
        while damping < MOST_DAMPING:
            if (factor := cholesky(curvature, 2 * objective.decay + damping)) is not None:
                trial = point.weights - dpotrs(factor, point.gradient)[0]
                if objective.total(trial) < point.total:
                    break
            damping *= step
        else:
            return
        point, damping = objective.measure(trial), max(damping / step, LEAST_DAMPING)
