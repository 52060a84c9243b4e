"""Levenberg-Marquardt training (Hagan and Menhaj 1994).

The Jacobian is made a block at a time. On a long table the gradient is exact, and the curvature
comes from a part of the rows that moves on with each epoch.
"""

import numpy as np

from swarmfit.compiled.secants import Secants, new_secants, peel, restore
from swarmfit.networks.training.cholesky import Cholesky
from swarmfit.networks.training.evidence import supported_decay
from swarmfit.networks.training.lbfgs import remember
from swarmfit.networks.training.monitor import Monitor
from swarmfit.networks.training.objective import Objective, Point

MOST_WEIGHTS = 5000  # The normal matrix then takes 200 MB, and an epoch takes seconds.
# MATLAB's constants. Its matrix is half of the curvature, so the dampings are doubled here.
FIRST_DAMPING, LEAST_DAMPING, MOST_DAMPING, DAMPING_STEP = 2e-3, 2e-20, 2e10, 10.0
LEAST_GRADIENT = 1e-7
# With a decay, smaller changes of the damping waste fewer trials.
BAYESIAN_DAMPING_STEP = 3.5
# In epochs. Too early, the evidence takes all that is not yet learned for noise.
FIRST_EVIDENCE, EVIDENCE_EVERY = 8, 2
FURTHER_STEPS = 4
ROWS_PER_WEIGHT, LEAST_ROWS = 5, 800


def levenberg_marquardt(objective: Objective, monitor: Monitor, bayesian: bool = False) -> None:
    point, damping = objective.measure(monitor.weights), FIRST_DAMPING
    step = BAYESIAN_DAMPING_STEP if bayesian else DAMPING_STEP
    rows = max(ROWS_PER_WEIGHT * len(point.weights), LEAST_ROWS)
    secants = new_secants(FURTHER_STEPS + 1, len(point.weights))
    while monitor.goes_on(point) and np.linalg.norm(point.gradient) > LEAST_GRADIENT:
        curvature = objective.loss.curvature(point.weights, rows)
        epoch = len(monitor.curve)
        if bayesian and epoch >= FIRST_EVIDENCE and epoch % EVIDENCE_EVERY == 0:
            objective.decay = supported_decay(objective, point, curvature)
            point = objective.penalised(point.weights, point.loss, point.loss_gradient)
            monitor.last_total = point.total
        while damping < MOST_DAMPING:
            if factor := Cholesky.of(curvature, 2 * objective.decay + damping):
                trial = objective.measure(point.weights - factor.solve(point.gradient))
                if trial.total < point.total:
                    break
            damping *= step
        else:
            return
        point = go_further(objective, factor, secants, point, trial) if bayesian else trial
        damping = max(damping / step, LEAST_DAMPING)


def go_further(
    objective: Objective, factor: Cholesky, secants: Secants, before: Point, point: Point
) -> Point:
    """BFGS steps from the curvature at hand. Each costs a small part of a new curvature."""
    secants.count = 0
    for _ in range(FURTHER_STEPS):
        remember(secants, before, point)
        peel(secants, direction := point.gradient.copy())
        restore(secants, direction := factor.solve(direction))
        trial = objective.measure(point.weights - direction)
        if not trial.total < point.total:
            break
        before, point = point, trial
    return point
