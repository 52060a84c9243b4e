"""The contract tests that every plugin, and every built-in, should pass.

Each check returns nothing, or raises `ContractError` with what is wrong and how to mend it.

>>> for kind, name in registered("swarmfit-zoo"):  # doctest: +SKIP
...     check(kind, name)
"""

from swarmfit.checks import choose
from swarmfit.registry import KINDS, registry
from swarmfit.testing.expecting import ContractError
from swarmfit.testing.models import (
    check_activation,
    check_forecaster,
    check_gram_function,
    check_kernel,
    check_loss,
    check_model,
    check_network,
    check_trainer,
)
from swarmfit.testing.optimizers import check_optimizer, check_variant
from swarmfit.testing.problems import check_problem, check_suite

__all__ = [
    "ContractError",
    "check",
    "check_activation",
    "check_forecaster",
    "check_gram_function",
    "check_kernel",
    "check_loss",
    "check_model",
    "check_network",
    "check_optimizer",
    "check_problem",
    "check_suite",
    "check_trainer",
    "check_variant",
    "registered",
]

CHECKS = {str(kind): globals()[f"check_{kind}"] for kind in KINDS}


def registered(plugin: str) -> list[tuple[str, str]]:
    """The kind and name of all that an installed package registers. There must be something."""
    if faults := [fault for fault in registry().faults if f" {plugin} " in fault]:
        raise ContractError(" ".join(faults))
    if offers := registry().offers_of(plugin):
        return [(kind, entry.name) for kind, entry in offers]
    raise ContractError(
        f"{plugin} registers nothing. Install it, with an entry point in the group 'swarmfit'."
    )


def check(kind: str, name: str) -> None:
    """Run the checks for that kind of plugin, with their default settings."""
    choose("kind", kind, CHECKS)(name)
