"""Activation functions and their slopes, on vectors."""

import math

from swarmfit.compiled.policy import kernel
from swarmfit.compiled.vectors import Lanes, if_less
from swarmfit.compiled.vmath import tanh_limit, weighted_tanh

TANH, LOGISTIC, RELU, LINEAR, OWN = range(5)  # These kernels treat OWN, a plugin's, as linear.


@kernel(inline=True)
def sum_range(kind: int, like: Lanes) -> tuple[float, float]:
    """What a unit's sum must be clipped to before `activate`. That is all there is to a ReLU."""
    if kind == TANH:
        return -tanh_limit(like), tanh_limit(like)
    if kind == LOGISTIC:
        return -2 * tanh_limit(like), 2 * tanh_limit(like)
    return 0.0 if kind == RELU else -math.inf, math.inf


@kernel(inline=True)
def activate(kind: int, x: Lanes) -> Lanes:
    """The activation, for `x` within `sum_range`."""
    if kind == TANH:
        return weighted_tanh(x, 1.0)
    return 0.5 + weighted_tanh(0.5 * x, 0.5) if kind == LOGISTIC else x


@kernel(inline=True)
def times_slope(kind: int, activation: Lanes, factor: Lanes) -> Lanes:
    """`factor` times the slope, which for these functions follows from the activation's value."""
    if kind == TANH:
        return factor * (1.0 - activation * activation)
    if kind == LOGISTIC:
        return factor * activation * (1.0 - activation)
    return if_less(0.0 - activation, 0.0, factor, 0.0) if kind == RELU else factor
