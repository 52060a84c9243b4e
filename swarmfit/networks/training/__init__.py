"""Gradient trainers: what one is, the built-in ones, and which of them "auto" stands for."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Literal

from swarmfit.errors import InputError
from swarmfit.networks.contract import Network
from swarmfit.networks.functions import is_own
from swarmfit.networks.training import descent
from swarmfit.networks.training.lbfgs import lbfgs
from swarmfit.networks.training.levenberg import MOST_WEIGHTS, levenberg_marquardt
from swarmfit.registry import registry

EPOCHS = 1000
BAYESIAN_WEIGHTS, BAYESIAN_INPUTS = 1100, 50  # Beyond these, L-BFGS gets further in the same time.
ALIASES = {
    "auto": "auto",
    "traingd": "gd",
    "traingdm": "gdm",
    "traingdx": "gdx",
    "trainrp": "rprop",
    "trainlm": "lm",
    "trainbr": "br",
    "trainbfg": "lbfgs",
}


@dataclass(frozen=True)
class Trainer:
    """A gradient method that trains networks, which a plugin registers in ``swarmfit_trainers``.

    Parameters
    ----------
    run
        ``run(loss, monitor)`` trains from the weights ``monitor.weights``.
        ``loss.measure(weights)`` returns a point with the attributes ``weights``, ``total`` (the
        loss plus the penalty) and ``gradient``. `run` must call ``monitor.goes_on(point)`` at the
        start and after each epoch, and return when that gives False.
    needs
        The derivative that the `Network` must supply.
    takes_rate
        Whether `run` takes the learning rate as a third argument. It gets None for ``"auto"``.
    penalty
        How overfitting is prevented if the user gives no penalty. ``"none"`` uses early stopping,
        ``"validated"`` chooses a penalty by cross-validation, and with ``"own"`` the trainer sets
        the penalty itself.
    max_fail
        The default number of epochs that early stopping waits for a lower validation loss.
    member_epochs
        The default limit of epochs with ``hidden="auto"``. Such networks are averaged, so they gain
        little from long training.
    tolerances
        Training stops when ten epochs change the loss by less than this fraction of it. The first
        value is for a single network, and the second for ``hidden="auto"``.
    needs_float64
        Whether the derivatives must always be computed in float64.

    Examples
    --------
    >>> def descend(loss, monitor):
    ...     point = loss.measure(monitor.weights)
    ...     while monitor.goes_on(point):
    ...         point = loss.measure(point.weights - 0.1 * point.gradient)
    >>> DESCENT = sf.Trainer(descend, max_fail=20)
    """

    run: Callable[..., None]
    _: KW_ONLY
    needs: Literal["gradient", "jacobian"] = "gradient"
    takes_rate: bool = False
    penalty: Literal["none", "validated", "own"] = "none"
    max_fail: int = 50  # Small steps need more patience than MATLAB's six epochs.
    member_epochs: int = EPOCHS
    tolerances: tuple[float, float] = 0, 0
    needs_float64: bool = False


GD = Trainer(descent.gradient_descent, takes_rate=True)
GDM = Trainer(partial(descent.gradient_descent, momentum=descent.MOMENTUM), takes_rate=True)
GDX = Trainer(descent.adaptive_descent, takes_rate=True)
RPROP = Trainer(descent.rprop)
# Without a penalty, the curvature is too near to singular for float32.
LM = Trainer(
    levenberg_marquardt, needs="jacobian", max_fail=6, member_epochs=100, needs_float64=True
)
BR = Trainer(
    partial(levenberg_marquardt, bayesian=True),
    needs="jacobian",
    penalty="own",
    member_epochs=70,
    tolerances=(1e-4, 3e-3),
)
LBFGS = Trainer(lbfgs, penalty="validated", member_epochs=400, tolerances=(1e-5, 1e-3))


def choose_trainer(
    asked: object, network: Network, loss: str, is_sized: bool, has_penalty: bool
) -> str | None:
    """`network` is the stated one if `is_sized`, else a small one of the same type."""
    name, kernels = registry().name_of("trainer", asked, ALIASES), type(network)
    if name == "auto":
        if kernels.gradient is None:
            return None
        cost = network.size * math.sqrt(network.outputs)
        is_small = cost <= BAYESIAN_WEIGHTS if is_sized else network.inputs <= BAYESIAN_INPUTS
        if not (kernels.jacobian and is_small) or loss == "cross_entropy" or is_own("loss", loss):
            return "lbfgs"
        return "lm" if has_penalty else "br"
    trainer = registry().load("trainer", name)
    if getattr(kernels, trainer.needs) is None:
        raise InputError(
            f"The trainer {name!r} needs a {trainer.needs}, which {kernels.__name__} networks "
            "lack. Use trainer='auto'."
        )
    if trainer.needs == "jacobian" and is_own("loss", loss):
        raise InputError(
            f"The loss {loss!r} has no curvature (second derivative), which the trainer {name!r} "
            "needs. Use trainer='auto'."
        )
    if trainer.needs == "jacobian" and network.size > MOST_WEIGHTS:
        raise InputError(
            f"This network has {network.size:,} weights, and {name!r} takes at most "
            f"{MOST_WEIGHTS:,}. Use trainer='lbfgs', or fewer hidden units."
        )
    if trainer.penalty == "own" and has_penalty:
        raise InputError(
            f"The trainer {name!r} sets its own penalty. Leave penalty out, or use trainer='lm'."
        )
    return name
