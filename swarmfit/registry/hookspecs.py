"""The hooks that a plugin may implement.

Each returns a mapping from names to objects, or to ``"module:attribute"`` strings, which
are imported on first use.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar, overload

import pluggy

hookspec = pluggy.HookspecMarker("swarmfit")
_mark = pluggy.HookimplMarker("swarmfit")

Offers = Mapping[str, object] | None
Function = TypeVar("Function", bound=Callable[..., object])


@overload
def hookimpl(function: Function, **options: Any) -> Function: ...
@overload
def hookimpl(function: None = None, **options: Any) -> Callable[[Function], Function]: ...
def hookimpl(function: Any = None, **options: Any) -> Any:
    """Mark a function of a plugin as the implementation of a hook.

    The function's name says which hook it is, such as ``swarmfit_optimizers``. It returns a dict
    from names to objects, or to ``"module:attribute"`` strings, which are imported on first use.
    swarmfit finds it if its module is listed in the entry-point group ``swarmfit``.

    Parameters
    ----------
    function
        The function to mark.
    **options
        Those of ``pluggy.HookimplMarker``, such as ``specname``. Most plugins need none.

    Returns
    -------
    callable
        The same function. Without `function`, a decorator.

    Examples
    --------
    >>> @sf.hookimpl
    ... def swarmfit_suites():
    ...     return {"valleys": ["rosenbrock", "schwefel_1_2"]}
    >>> list(swarmfit_suites())
    ['valleys']
    """
    return _mark(function, **options)


@hookspec
def swarmfit_optimizers() -> Offers:
    """`Optimizer` objects."""


@hookspec
def swarmfit_problems() -> Offers:
    """Callables that take ``dim`` and ``shift`` and return a `Problem`."""


@hookspec
def swarmfit_suites() -> Offers:
    """Lists of problems, or functions of ``dim`` that return one.

    A problem is a registered name or a `Problem`. A dict in place of the list names each one.
    """


@hookspec
def swarmfit_networks() -> Offers:
    """`Network` subclasses."""


@hookspec
def swarmfit_models() -> Offers:
    """Classes whose objects `save` and `load` can store."""


@hookspec
def swarmfit_kernels() -> Offers:
    """Back ends for `NetworkFitness`."""


@hookspec
def swarmfit_trainers() -> Offers:
    """`Trainer` objects, for BP networks."""


@hookspec
def swarmfit_activations() -> Offers:
    """`Activation` objects, for the hidden units of BP networks and ELMs."""


@hookspec
def swarmfit_losses() -> Offers:
    """`Loss` objects, for regression by BP networks."""


@hookspec
def swarmfit_forecasters() -> Offers:
    """`ForecasterChoice` objects, which `forecast_table` and its command offer."""


@hookspec
def swarmfit_gram_functions() -> Offers:
    """`GramFunction` objects, the kernels of a kernel ELM."""


@hookspec
def swarmfit_variants() -> Offers:
    """`Variant` objects, which follow an optimizer's name after a plus."""
