"""Gradient trainers, by name."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from swarmfit.networks.training import descent
from swarmfit.networks.training.lbfgs import lbfgs
from swarmfit.networks.training.levenberg import levenberg_marquardt


class Trainer(NamedTuple):
    """``run(objective, monitor)`` starts from the monitor's weights, and leaves its own there."""

    run: Callable[..., None]
    needs: str = "gradient"  # The kernel that the network must have.
    takes_rate: bool = False
    max_fail: int = 50  # Small steps need more patience than MATLAB's six epochs.


TRAINERS = {
    "gd": Trainer(descent.gradient_descent, takes_rate=True),
    "gdm": Trainer(partial(descent.gradient_descent, momentum=descent.MOMENTUM), takes_rate=True),
    "gdx": Trainer(descent.adaptive_descent, takes_rate=True),
    "rprop": Trainer(descent.rprop),
    "lm": Trainer(levenberg_marquardt, needs="jacobian", max_fail=6),
    "br": Trainer(partial(levenberg_marquardt, bayesian=True), needs="jacobian"),
    "lbfgs": Trainer(lbfgs),
}
TRAINER_ALIASES = {name: name for name in ("auto", *TRAINERS)} | {
    "traingd": "gd",
    "traingdm": "gdm",
    "traingdx": "gdx",
    "trainrp": "rprop",
    "trainlm": "lm",
    "trainbr": "br",
    "trainbfg": "lbfgs",
}
