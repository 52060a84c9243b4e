"""The customary tests of a grey model: level ratios before the fit, C and P after it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmfit.compiled.arrays import Vector

C_LIMITS, P_LIMITS = (0.35, 0.5, 0.65), (0.95, 0.8, 0.7)
GRADES = ("good", "qualified", "marginal", "unqualified")
PROBABLE_ERROR = 0.6745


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
    mape = float(100 * np.abs(errors[1:] / y[1:]).mean()) if y[1:].all() else None
    if not np.ptp(y):
        return Grades(None, None, None, mape)
    C = float(errors.std() / y.std())
    P = float(np.mean(np.abs(errors - errors.mean()) < PROBABLE_ERROR * y.std()))
    failed = max(sum(limit < C for limit in C_LIMITS), sum(limit > P for limit in P_LIMITS))
    return Grades(C, P, 1 + failed, mape)
