"""The contract tests that every plugin, and every built-in, should pass.

Each check returns nothing, or raises `ContractError` with what is wrong and how to fix it. To check
a whole package, call `check` for each pair that `registered` returns.

Examples
--------
>>> from swarmfit.testing import ContractError, check_problem
>>> class Bowl(sf.Problem):
...     def evaluate(self, points, outcomes):
...         outcomes[:, 0] = np.sum(points**2, axis=1)
>>> check_problem(Bowl([(-1, 1)] * 2, "bowl", optimum=0))
>>> try:
...     check_problem(Bowl([(-1, 1)] * 2, "bowl", optimum=1))
... except ContractError as error:
...     print(error)
A random point beats bowl's optimum.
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
    """List what an installed package registers.

    Parameters
    ----------
    plugin
        The package's name, such as "swarmfit-zoo".

    Returns
    -------
    list of tuple
        A ``(kind, name)`` pair for each thing.

    Raises
    ------
    ContractError
        If the package fails to load, or registers nothing.
    """
    if faults := [fault for fault in registry().faults if f" {plugin} " in fault]:
        raise ContractError(" ".join(faults))
    if offers := registry().offers_of(plugin):
        return [(kind, entry.name) for kind, entry in offers]
    raise ContractError(
        f"{plugin} registers nothing. Install it, with an entry point in the group 'swarmfit'."
    )


def check(kind: str, name: str) -> None:
    """Run the check for one registered thing, with its default settings.

    Parameters
    ----------
    kind
        Its kind, such as "optimizer" or "problem".
    name
        Its registered name.
    """
    choose("kind", kind, CHECKS)(name)
