"""Activation functions and their slopes, on strips."""

from swarmfit.compiled.policy import kernel
from swarmfit.compiled.primitives import if_less
from swarmfit.compiled.strips import Strip
from swarmfit.compiled.vmath import weighted_tanh

ACTIVATIONS = ("tanh", "logistic", "relu", "linear")
TANH, LOGISTIC, RELU, LINEAR = range(len(ACTIVATIONS))
# scikit-learn's and MATLAB's names.
ALIASES = {name: name for name in ACTIVATIONS} | {
    "identity": "linear",
    "sigmoid": "logistic",
    "tansig": "tanh",
    "logsig": "logistic",
    "poslin": "relu",
    "purelin": "linear",
}


@kernel(inline=True)
def activate(kind: int, x: Strip, weight: Strip) -> Strip:
    """`weight` times the activation."""
    if kind == TANH:
        return weighted_tanh(x, weight)
    if kind == LOGISTIC:
        return 0.5 * weight + weighted_tanh(0.5 * x, 0.5 * weight)
    return weight * (if_less(x, 0.0, 0.0, x) if kind == RELU else x)


@kernel(inline=True)
def times_slope(kind: int, activation: Strip, factor: Strip) -> Strip:
    """`factor` times the slope, which each of these functions gives away by its value."""
    if kind == TANH:
        return factor * (1.0 - activation * activation)
    if kind == LOGISTIC:
        return factor * activation * (1.0 - activation)
    return if_less(0.0 - activation, 0.0, factor, 0.0) if kind == RELU else factor
