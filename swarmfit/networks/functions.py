"""The types under which activations and losses are registered, and the built-in ones."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from swarmfit.compiled.arrays import Floats
from swarmfit.compiled.routine import Routine, signature_of
from swarmfit.networks import activations, losses
from swarmfit.registry import registry

# scikit-learn's and MATLAB's names.
ACTIVATION_ALIASES = {
    "identity": "linear",
    "sigmoid": "logistic",
    "tansig": "tanh",
    "logsig": "logistic",
    "poslin": "relu",
    "purelin": "linear",
}
LOSS_ALIASES = {
    "squared_error": "mse",
    "absolute_error": "mae",
    "log_loss": "cross_entropy",
    "crossentropy": "cross_entropy",
}


@dataclass(frozen=True)
class Elementwise:
    """The kernels ``value(x, out)`` and ``slope(x, out)`` take flat arrays of one precision.

    `out` may be `x` itself. The built-in functions have neither, being compiled into the layers.
    """

    value: Callable[[Floats, Floats], None] | None
    slope: Callable[[Floats, Floats], None] | None

    def routines(self, dtype: Any) -> dict[str, Routine]:
        signature = signature_of(None, row := np.zeros(0, dtype), row)
        return {"value": Routine(self.value, signature), "slope": Routine(self.slope, signature)}


@dataclass(frozen=True)
class Activation(Elementwise):
    """A function for hidden units, which a plugin registers in ``swarmfit_activations``.

    Parameters
    ----------
    value, slope
        Functions compiled with `kernel`. ``value(x, out)`` writes the activation of each element of
        ``x`` into ``out``, and ``slope(x, out)`` its derivative. Both arrays are flat and have the
        same dtype, and ``out`` may be ``x`` itself.
    formulas
        For `export`: the function as an expression in ``{x}``, under any of the keys ``".py"``,
        ``".m"`` and ``".xlsx"``.
    code
        Identifies a built-in function. A plugin leaves it at its default.

    Examples
    --------
    >>> @sf.kernel
    ... def softsign(x, out):
    ...     for i in range(len(x)):
    ...         out[i] = x[i] / (1 + abs(x[i]))
    >>> @sf.kernel
    ... def softsign_slope(x, out):
    ...     for i in range(len(x)):
    ...         out[i] = 1 / (1 + abs(x[i])) ** 2
    >>> formulas = {".py": "{x} / (1 + abs({x}))"}
    >>> SOFTSIGN = sf.Activation(softsign, softsign_slope, formulas=formulas)
    """

    _: KW_ONLY
    formulas: Mapping[str, str] = field(default_factory=dict)
    code: int = activations.OWN


@dataclass(frozen=True)
class Loss(Elementwise):
    """A regression loss, which a plugin registers in ``swarmfit_losses``.

    It has no second derivative, so the trainers ``"lm"`` and ``"br"`` refuse it.

    Parameters
    ----------
    value, slope
        Functions compiled with `kernel`. ``value(x, out)`` writes the loss of each error in ``x``
        into ``out``, and ``slope(x, out)`` its derivative. An error is the prediction minus the
        target. Both arrays are flat and have the same dtype, and ``out`` may be ``x`` itself.
    code
        Identifies a built-in loss. A plugin leaves it at its default.

    Examples
    --------
    >>> @sf.kernel
    ... def cauchy(x, out):
    ...     for i in range(len(x)):
    ...         out[i] = np.log1p(x[i] ** 2)
    >>> @sf.kernel
    ... def cauchy_slope(x, out):
    ...     for i in range(len(x)):
    ...         out[i] = 2 * x[i] / (1 + x[i] ** 2)
    >>> CAUCHY = sf.Loss(cauchy, cauchy_slope)
    """

    _: KW_ONLY
    code: int = losses.OWN_LOSS


TANH = Activation(None, None, code=activations.TANH)
LOGISTIC = Activation(None, None, code=activations.LOGISTIC)
RELU = Activation(None, None, code=activations.RELU)
LINEAR = Activation(None, None, code=activations.LINEAR)
MSE = Loss(None, None, code=losses.MSE)
MAE = Loss(None, None, code=losses.MAE)
HUBER = Loss(None, None, code=losses.HUBER)
CROSS_ENTROPY = Loss(None, None, code=losses.CROSS_ENTROPY)


def activation_name(name: object) -> str:
    return registry().name_of("activation", name, ACTIVATION_ALIASES)


def loss_name(name: object) -> str:
    return registry().name_of("loss", name, LOSS_ALIASES)


def is_own(kind: Any, name: str) -> bool:
    """Whether that activation or loss brings its own kernels."""
    return name in registry().entries[kind] and registry().load(kind, name).value is not None
