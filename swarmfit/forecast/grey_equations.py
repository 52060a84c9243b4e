"""Grey models (Deng 1982; Xie and Liu 2009; Tien 2005): their coefficients and their curves.

Each accumulates the series, fits one equation to it by least squares from the second value on,
and takes differences of the equation's solution.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.signal import lfilter
from scipy.special import exprel

from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.metrics import percentage_error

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

A_BOUNDS, WEIGHT_BOUND = (0.01, 4.0), 4.0

C_LIMITS, P_LIMITS = (0.35, 0.5, 0.65), (0.95, 0.8, 0.7)
GRADES = ("good", "qualified", "marginal", "unqualified")
PROBABLE_ERROR = 0.6745


def accumulate(values: Any) -> Any:
    """Take running sums: the accumulated generating operation (AGO) of grey models.

    Parameters
    ----------
    values
        A series, or a table with a series in each column.

    Returns
    -------
    ndarray
        The running sums down the rows, in the shape of `values`.

    Examples
    --------
    >>> sf.accumulate([1, 2, 3])
    array([1., 3., 6.])
    """
    return np.cumsum(np.asarray(values, float), axis=0)


def inverse_accumulate(sums: Any) -> Any:
    """Recover a series from its running sums. This undoes `accumulate`.

    Parameters
    ----------
    sums
        Running sums, or a table with running sums in each column.

    Returns
    -------
    ndarray
        The first row, and then each row minus the one before.

    Examples
    --------
    >>> sf.inverse_accumulate([1, 3, 6])
    array([1., 2., 3.])
    """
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


# The grey neural network model GNNM(1,N): GM(1,N)'s time response, drawn as a network.
#
# Its layers reduce to a closed form in the weights w11 = a and w2i = 2 b_i / a, and those are what
# is searched. The exponent is t - 1, so the curve starts at the first value.


def gnnm_response(a: Any, weights: Any, first: float, sums: Any, t: Any) -> Any:
    """The accumulated output at the times `t` (from 1), given the accumulated drivers."""
    pull = np.asarray(sums, float) @ np.asarray(weights, float) * a / 2
    return time_response(a, pull, first, np.asarray(t) - 1)


def gnnm_curves(points: Matrix, first: float, X: Matrix) -> Matrix:
    """A column of values for each row of `points`, which holds a and then the drivers' weights."""
    t = np.arange(1, len(X) + 1)[:, np.newaxis]
    return inverse_accumulate(gnnm_response(points[:, 0], points[:, 1:].T, first, accumulate(X), t))


def gnnm_errors(points: Matrix, y: Vector, X: Matrix) -> Vector:
    return np.mean((gnnm_curves(points, y[0], X) - y[:, np.newaxis])[1:] ** 2, axis=0)


def gnnm_bounds(drivers: int) -> list[tuple[float, float]]:
    """For series that were divided by their largest values."""
    return [A_BOUNDS] + [(-WEIGHT_BOUND, WEIGHT_BOUND)] * drivers


@dataclass(frozen=True, eq=False)
class LevelRatios:
    """Each value over the next. Adding more than `shift` would bring all inside the limits."""

    ratios: Vector
    low: float
    high: float
    passed: bool
    shift: float


@dataclass(frozen=True)
class Grades:
    """`grade` runs from 1 to 4. For a constant series it is None, as are C and P.

    `mape` is in percent, from the second value on, and None if one of those is 0.
    """

    C: float | None
    P: float | None
    grade: int | None
    mape: float | None

    @property
    def verdict(self) -> str:
        if self.grade is None:
            return "undefined for a constant series"
        return (
            f"{self.grade}, {self.word} (C = {self.C:.4f}, P = {self.P:.4f}); "
            "it rates the fit, not the forecast"
        )

    @property
    def word(self) -> str:
        return "undefined" if self.grade is None else GRADES[self.grade - 1]


def level_ratio_test(y: Any) -> LevelRatios:
    """Whether a series changes gently enough for GM(1,1)."""
    y = np.asarray(y, float)
    before, after, low = y[:-1], y[1:], float(np.exp(-2 / (len(y) + 1)))
    shift = float(np.maximum(low * after - before, low * before - after).max() / (1 - low))
    with np.errstate(all="ignore"):
        return LevelRatios(before / after, low, 1 / low, shift < 0, max(shift, 0.0))


def posterior_variance_test(y: Any, fitted: Any) -> Grades:
    """Grades of the fit, which say nothing of forecasts."""
    y = np.asarray(y, float)
    errors = y - np.asarray(fitted, float)
    mape = percentage_error(errors[1:], y[1:])
    if not np.ptp(y):
        return Grades(None, None, None, mape)
    C = float(errors.std() / y.std())
    P = float(np.mean(np.abs(errors - errors.mean()) < PROBABLE_ERROR * y.std()))
    failed = max(sum(limit < C for limit in C_LIMITS), sum(limit > P for limit in P_LIMITS))
    return Grades(C, P, 1 + failed, mape)


def in_words(coefficients: Mapping[str, Any]) -> str:
    return "; ".join(
        f"{name} = {', '.join(f'{each:.6g}' for each in np.atleast_1d(value))}"
        for name, value in coefficients.items()
    )
