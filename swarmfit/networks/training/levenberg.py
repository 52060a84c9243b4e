"""Levenberg-Marquardt training (Hagan and Menhaj 1994).

The Jacobian is made a block at a time. On a long table the gradient is exact, and the curvature
comes from a part of the rows that moves on with each epoch.
"""

from typing import Any

import numpy as np

from swarmfit.compiled.arrays import Floats, Vector
from swarmfit.compiled.linalg import Cholesky, Secants, first_loop, new_secants, second_loop
from swarmfit.networks.cpu_backend import predict
from swarmfit.networks.losses import HUBER_DELTA
from swarmfit.networks.training.contract import Monitor, Point, TrainingLoss
from swarmfit.networks.training.lbfgs import remember

# A group counts as having this many more weights, of the usual size. That keeps a small
# group's decay from running off to zero or to infinity.
PRIOR_WEIGHTS = 2.0
USUAL_INPUT_VARIANCE, USUAL_VARIANCE = 0.1, 1.0
ROUNDING_MARGIN = 4
NOISE_ROWS = 2000

MOST_WEIGHTS = 5000  # The normal matrix then takes 200 MB, and an epoch takes seconds.
# MATLAB's constants. Its matrix is half of the curvature, so the dampings are doubled here.
FIRST_DAMPING, LEAST_DAMPING, MOST_DAMPING, DAMPING_STEP = 2e-3, 2e-20, 2e10, 10.0
LEAST_GRADIENT = 1e-7
# With a decay, smaller changes of the damping waste fewer trials.
BAYESIAN_DAMPING_STEP = 3.5
# In epochs. If the evidence is estimated too early, it treats what is not yet learned as noise.
FIRST_EVIDENCE, EVIDENCE_EVERY = 8, 2
FURTHER_STEPS = 4
ROWS_PER_WEIGHT, LEAST_ROWS = 5, 800


# Bayesian regularisation: the weight decay that the training rows support best (MacKay 1992).
#
# Unlike MATLAB's `trainbr`, each group of weights has a decay of its own, so an input that does
# not matter is switched off.


def supported_decay(objective: TrainingLoss, point: Point, curvature: Floats) -> Vector:
    rounding = np.finfo(curvature.dtype).eps * curvature.diagonal().max()
    ridge = 2 * objective.decay + ROUNDING_MARGIN * rounding
    if not (factor := Cholesky.of(curvature, ridge)):
        return objective.decay
    pinned_down = np.maximum(1 - ridge * factor.inverse_diagonal(), 0)
    penalised, inputs = objective.groups >= 0, objective.network.inputs
    groups = objective.groups[penalised]
    counts = np.bincount(groups, pinned_down[penalised])
    squares = np.bincount(groups, point.weights[penalised] ** 2)
    usual = np.full(len(counts), USUAL_VARIANCE)
    usual[:inputs] = variance(squares[:inputs].sum(), counts[:inputs].sum(), USUAL_INPUT_VARIANCE)
    errors = objective.samples.errors
    if objective.samples.loss == "cross_entropy":
        noise = 0.5 / errors
    else:
        noise = noise_scale(objective, point) / max(errors - pinned_down.sum(), 1)
    decay = np.zeros(len(penalised))
    decay[penalised] = noise / variance(squares, counts, usual)[groups]
    return decay


def noise_scale(objective: TrainingLoss, point: Point) -> float:
    """The noise level: the mean loss for squared errors, and a robust estimate for other losses."""
    if objective.samples.loss == "mse":
        return point.loss
    rows = objective.samples.first(NOISE_ROWS)
    errors = abs(predict(objective.network, point.weights, rows.X) - rows.y)
    if objective.samples.loss == "mae":
        return float(np.median(errors)) / (2 * np.log(2))
    return float(np.mean(np.minimum(errors, HUBER_DELTA) ** 2)) / 2


def variance(squares: Any, count: Any, usual: Any) -> Any:
    return (squares + PRIOR_WEIGHTS * usual) / (count + PRIOR_WEIGHTS)


def levenberg_marquardt(objective: TrainingLoss, monitor: Monitor, bayesian: bool = False) -> None:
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
    objective: TrainingLoss, factor: Cholesky, secants: Secants, before: Point, point: Point
) -> Point:
    """BFGS steps from the curvature at hand. Each costs a small part of a new curvature."""
    secants.count = 0
    for _ in range(FURTHER_STEPS):
        remember(secants, before, point)
        first_loop(secants, direction := point.gradient.copy())
        second_loop(secants, direction := factor.solve(direction))
        trial = objective.measure(point.weights - direction)
        if not trial.total < point.total:
            break
        before, point = point, trial
    return point
