"""`minimize` as a method of ``scipy.optimize.minimize``."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult, OptimizeWarning

from swarmfit.engine.bounds import as_ends, broadcast
from swarmfit.engine.minimize import minimize
from swarmfit.engine.record import Result

RENAMED = {"maxfev": "max_evals", "maxfun": "max_evals", "maxiter": "max_iter", "rng": "seed"}
RENAMED |= {"disp": "progress", "ftol": "tol", "fatol": "tol"}


def as_scipys(result: Result) -> OptimizeResult:
    return OptimizeResult(dict(result), status=int(not result.success))


def scipy_method(
    fun: Callable[..., Any],
    x0: Any,
    *,
    hess: Any = None,
    hessp: Any = None,
    callback: Callable[..., Any] | None = None,
    **settings: Any,
) -> OptimizeResult:
    """Run `minimize` as a method of ``scipy.optimize.minimize``.

    Pass this function as SciPy's ``method``. SciPy then calls it.

    Parameters
    ----------
    fun, x0
        The objective and the starting point. As in SciPy, `x0` is moved into the bounds.
    hess, hessp
        Not used.
    callback
        SciPy's kind of callback: a function of the point, or of ``intermediate_result``.
    **settings
        SciPy's other arguments and its ``options``, which go to `minimize`. SciPy's names
        ``maxfev``, ``maxiter``, ``ftol``, ``rng`` and ``disp`` work too. Unknown options are
        ignored with a warning.

    Returns
    -------
    scipy.optimize.OptimizeResult
        The fields of a `Result`, and a ``status`` of 0 on success or else 1.

    Examples
    --------
    >>> from scipy.optimize import minimize, rosen
    >>> minimize(rosen, [-1.2, 1], method=sf.scipy_method, options={"seed": 0}).x.round(4)
    array([1., 1.])
    """
    settings = {RENAMED.get(name, name): value for name, value in settings.items()}
    if unknown := sorted(settings.keys() - inspect.signature(minimize).parameters.keys()):
        warnings.warn(f"Unknown solver options: {', '.join(unknown)}", OptimizeWarning, 3)
    settings = {name: value for name, value in settings.items() if name not in unknown}
    ends = as_ends(broadcast(settings.get("bounds"), x0))
    if ends is not None and len(ends) == len(x0):
        x0 = np.clip(x0, *ends.T)
    settings["progress"] = bool(settings.get("progress"))
    if callback:
        takes_result = set(inspect.signature(callback).parameters) == {"intermediate_result"}

        def report(result: Result) -> None:
            callback(intermediate_result=as_scipys(result)) if takes_result else callback(result.x)

        settings["callback"] = report
    return as_scipys(minimize(fun, x0=x0, **settings))
