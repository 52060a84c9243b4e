"""Bayesian regularisation: the weight decay that the training rows support best (MacKay 1992).

Unlike MATLAB's `trainbr`, each group of weights has a decay of its own, so an input that does
not matter is switched off.
"""

from typing import Any

import numpy as np

from swarmfit.compiled.arrays import Floats, Vector
from swarmfit.kernels.losses import HUBER_DELTA
from swarmfit.kernels.prediction import predict
from swarmfit.networks.training.cholesky import Cholesky
from swarmfit.networks.training.objective import Objective, Point

# A group counts as having this many more weights, of the usual size. That keeps a small
# group's decay from running off to zero or to infinity.
PRIOR_WEIGHTS = 2.0
USUAL_INPUT_VARIANCE, USUAL_VARIANCE = 0.1, 1.0
ROUNDING_MARGIN = 4
NOISE_ROWS = 2000


def supported_decay(objective: Objective, point: Point, curvature: Floats) -> Vector:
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


def noise_scale(objective: Objective, point: Point) -> float:
    """What the mean loss is for squared errors. For the other losses, outliers must not count."""
    if objective.samples.loss == "mse":
        return point.loss
    rows = objective.samples.first(NOISE_ROWS)
    errors = abs(predict(objective.network, point.weights, rows.X) - rows.y)
    if objective.samples.loss == "mae":
        return float(np.median(errors)) / (2 * np.log(2))
    return float(np.mean(np.minimum(errors, HUBER_DELTA) ** 2)) / 2


def variance(squares: Any, count: Any, usual: Any) -> Any:
    return (squares + PRIOR_WEIGHTS * usual) / (count + PRIOR_WEIGHTS)
