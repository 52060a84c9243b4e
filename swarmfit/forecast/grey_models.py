"""Grey models (Deng 1982; Xie and Liu 2009; Tien 2005): their coefficients and their curves.

Each accumulates the series, fits one equation to it by least squares from the second value on,
and takes differences of the equation's solution.
"""

from typing import Any

import numpy as np
from scipy.signal import lfilter
from scipy.special import exprel

from swarmfit.compiled.arrays import Matrix, Vector

# The first variant of each is its default.
VARIANTS = {
    "gm11": ("response",),
    "dgm": ("recursion",),
    "verhulst": ("levels", "accumulated"),
    "gm1n": ("recursion", "response"),
    "gmc": ("trapezoid", "midpoint"),
}
TITLES = {
    "gm11": "GM(1,1)",
    "dgm": "DGM(1,1)",
    "verhulst": "Grey Verhulst",
    "gm1n": "GM(1,N)",
    "gmc": "GMC(1,N)",
}
DRIVEN = ("gm1n", "gmc")
FEWEST_VALUES = 4


def accumulate(values: Any) -> Any:
    """The accumulated generating operation: running sums down the rows."""
    return np.cumsum(np.asarray(values, float), axis=0)


def inverse_accumulate(sums: Any) -> Any:
    """The first row, and then the differences between rows."""
    return np.diff(np.asarray(sums, float), axis=0, prepend=0)


def background(sums: Any) -> Any:
    return (sums[1:] + sums[:-1]) / 2


def fewest_values(kind: str, drivers: int) -> int:
    return max(FEWEST_VALUES, drivers + 2 + (kind == "gmc") if kind in DRIVEN else 0)


def fit_equation(kind: str, variant: str, y: Vector, X: Matrix) -> tuple[Vector, float]:
    """The coefficients, and the condition number of the scaled columns.

    They are (a, b) for GM(1,1) and Verhulst, (β1, β2) for DGM, (a, b…) for GM(1,N) and
    (a, b…, u) for GMC.
    """
    sums = y if variant == "levels" else accumulate(y)
    z, ones, target = background(sums), np.ones(len(y) - 1), np.diff(sums)
    match kind:
        case "gm11":
            columns = [-z, ones]
        case "dgm":
            columns, target = [sums[:-1], ones], sums[1:]
        case "verhulst":
            columns = [-z, z**2]
        case "gm1n":
            columns = [-z, accumulate(X)[1:]]
        case _:
            columns = [-z, background(accumulate(X)), ones]
    design = np.column_stack(columns)
    sizes = np.abs(design).max(axis=0)
    sizes[sizes == 0] = 1
    solution, _, _, singular = np.linalg.lstsq(design / sizes, target)
    return solution / sizes, singular[0] / singular[-1] if singular[-1] > 0 else np.inf


def curve(kind: str, variant: str, coefficients: Vector, first: float, X: Matrix) -> Vector:
    """The model's value for each row of drivers, from the first time on."""
    a, b, steps = coefficients[0], coefficients[1], np.arange(len(X))
    match kind:
        case "gm11":  # This form holds at a = 0 too.
            return np.r_[first, (b - a * first) * exprel(a) * np.exp(-a * steps[1:])]
        case "dgm":
            return np.r_[first, ((a - 1) * first + b) * a ** steps[:-1]]
        case "verhulst":
            sums = first / (np.exp(a * steps) - b * first * steps * exprel(a * steps))
            return sums if variant == "levels" else inverse_accumulate(sums)
    pull = accumulate(X) @ coefficients[1 : X.shape[1] + 1]
    if variant == "response":
        return inverse_accumulate(time_response(a, pull, first, steps))
    if variant == "recursion":
        keep, push = (1 - a / 2) / (1 + a / 2), pull[1:] / (1 + a / 2)
    else:
        pull, keep = pull + coefficients[-1], np.exp(-a)
        push = background(pull) * np.exp(-a / 2)
        if variant == "trapezoid":
            push = (pull[1:] + keep * pull[:-1]) / 2
    return inverse_accumulate(lfilter([1], [1, -keep], np.r_[first, push]))


def time_response(a: Any, pull: Any, first: float, steps: Any) -> Any:
    """(first - pull/a) exp(-a steps) + pull/a, in a form that holds at a = 0 too."""
    return first * np.exp(-a * steps) + pull * steps * exprel(-a * steps)


def damped(last: float, forecasts: Vector, damping: float) -> Vector:
    """The forecasts with the k-th change, from `last` on, cut to damping**k of itself."""
    shares = damping ** np.arange(1, len(forecasts) + 1)
    return last + np.cumsum(np.diff(forecasts, prepend=last) * shares)
