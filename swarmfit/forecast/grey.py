"""`GreyForecaster`: a grey model, with the checks that its users expect."""

import numpy as np

from swarmfit.checks import choose, flag, positive, real, whole
from swarmfit.compiled.arrays import Matrix, Vector
from swarmfit.errors import InputError
from swarmfit.forecast import grey_equations as models
from swarmfit.forecast.base import ENTRIES, Forecaster, need_values
from swarmfit.forecast.grey_equations import Grades, LevelRatios
from swarmfit.forecast.series.past import TimeSeries
from swarmfit.models.docstrings import fill_docstring

WORST_CONDITION = 1e5
# Beyond these sizes of a: GM(1,1) suits only short horizons; GMC's integration is inaccurate.
LARGEST_A = {"gm11": 0.3, "gmc": 0.5}


@fill_docstring(**ENTRIES)
class GreyForecaster(Forecaster):
    """A grey model, such as GM(1,1), for a short series with no negative values and no gaps.

    Parameters
    ----------
    kind
        ``"gm11"`` for GM(1,1), ``"dgm"`` for the discrete DGM(1,1), or ``"verhulst"``. With
        drivers, ``"gm1n"`` for GM(1,N) or ``"gmc"`` for GMC(1,N).
    variant
        For Verhulst, ``"levels"`` (the series is the S-curve) or ``"accumulated"`` (its running sum
        is). For GM(1,N), ``"recursion"`` or ``"response"``. For GMC, ``"trapezoid"`` or
        ``"midpoint"``. The first of each pair is the default.
    window
        Fit only this many of the latest values. By default all are fitted.
    rolling
        Whether to fit again after each step, with that step's forecast added to the values and the
        oldest value dropped.
    damping
        A value below 1 flattens the forecast: its change at step k is multiplied by ``damping**k``.
    shift
        A constant that is added to the series before the fit, and subtracted from the results. It
        can make a series pass the level-ratio test.
    $drop_outliers

    Attributes
    ----------
    coefficients_
        A dict with ``a`` and ``b``, and for GMC also ``u``. For DGM it has ``beta1`` and ``beta2``.
    fitted_values_, residuals_
        The model's value at each time that was fitted, and the series minus that value.
    level_ratios_
        The level-ratio test: the ``ratios`` of neighbouring values, their limits ``low`` and
        ``high``, whether the series ``passed``, and the further ``shift`` above which it would.
    grades_
        The posterior variance test: the variance ratio ``C``, the small-error probability ``P``,
        the ``grade`` from 1 (good) to 4, and the ``mape`` of the fit.
    $notes

    Examples
    --------
    >>> model = sf.GreyForecaster("gm11").fit([2.874, 3.278, 3.337, 3.390, 3.679])
    >>> model.predict(2).round(3)
    array([3.751, 3.893])
    >>> model.level_ratios_.passed, model.grades_.grade
    (True, 1)
    """

    _records = (*Forecaster._records, Grades, LevelRatios)

    def __init__(
        self,
        kind: str = "gm11",
        *,
        variant: str | None = None,
        window: int | None = None,
        rolling: bool = False,
        damping: float = 1.0,
        shift: float = 0.0,
        drop_outliers: bool = True,
    ) -> None:
        self._store(locals())

    def _learn(self, past: TimeSeries) -> None:
        variants = choose("grey model", self.kind, models.VARIANTS)
        self.kind_ = kind = self.kind.lower()
        named = {name: name for name in variants}
        self.variant_ = choose(f"variant of {kind}", self.variant or variants[0], named)
        flag("rolling", self.rolling)
        positive("damping", self.damping, most=1)
        title = models.TITLES[kind]
        count = len(past) if self.window is None else min(whole("window", self.window), len(past))
        need_values(count, models.fewest_values(kind, past.width), title)
        check_grey_series(past, count, title, kind in models.DRIVEN, real("shift", self.shift))
        y, X = past.values[-count:] + self.shift, past.observed_drivers[-count:]
        self.solution_, self.condition_ = models.fit_equation(kind, self.variant_, y, X)
        fitted = self._curve(self.solution_, y, X)
        if not np.isfinite(fitted).all():
            raise InputError(f"{title} has no finite curve for this series. Choose another model.")
        self.fitted_values_, self.residuals_ = fitted - self.shift, y - fitted
        self.level_ratios_ = models.level_ratio_test(y)
        self.grades_ = models.posterior_variance_test(y - self.shift, self.fitted_values_)
        self.notes_ = self._doubts(past, title)

    @property
    def coefficients_(self) -> dict[str, float | Vector]:
        """The coefficients of the fitted equation, by name."""
        a, b = map(float, self.solution_[:2])
        if self.kind_ == "dgm":
            return {"beta1": a, "beta2": b}
        if self.kind_ == "gmc":
            return {"a": a, "b": self.solution_[1:-1], "u": float(self.solution_[-1])}
        return {"a": a, "b": self.solution_[1:] if self.kind_ == "gm1n" else b}

    def _doubts(self, past: TimeSeries, title: str) -> list[str]:
        notes, ratios, a = [], self.level_ratios_, self.solution_[0]
        if self.kind_ == "gm11" and not ratios.passed:
            notes.append(
                f"The series fails the level-ratio test: not every ratio of neighbours lies "
                f"between {ratios.low:.3f} and {ratios.high:.3f}. A shift above "
                f"{ratios.shift + self.shift:.6g} would pass it."
            )
        if abs(a) > (limit := LARGEST_A.get(self.kind_, np.inf)):
            notes.append(f"{title} has a = {a:.3g}, and is inaccurate for |a| above {limit}.")
        if self.kind_ == "gm1n" and a < 0:
            notes.append(f"{title} has a = {a:.3g}. Below 0 its errors grow at each step; try gmc.")
        if past.width and self.condition_ > WORST_CONDITION:
            notes.append(
                f"{title} is ill-conditioned (condition number {self.condition_:.2g}): the "
                "accumulated series are nearly collinear, so its coefficients mean little. "
                "Drop drivers that resemble others."
            )
        return notes

    def _curve(self, solution: Vector, y: Vector, X: Matrix) -> Vector:
        with np.errstate(all="ignore"):
            return models.curve(self.kind_, self.variant_, solution, y[0], X)

    def describe(self) -> dict[str, str]:
        ratios, count = self.level_ratios_, len(self.fitted_values_)
        return {
            "Fit": f"{models.in_words(self.coefficients_)} ({self.variant_}, {count} values)",
            "Ratios": f"{'all' if ratios.passed else 'not all'} level ratios lie between "
            f"{ratios.low:.4f} and {ratios.high:.4f}",
            "Grade": self.grades_.verdict,
        }

    def _ahead(self, past: TimeSeries, future: Matrix) -> Vector:
        count = len(self.fitted_values_)
        y = past.values[-count:] + self.shift
        X = np.vstack([past.observed_drivers[-count:], future])
        values = self._curve(self.solution_, y, X)
        for step in range(1, len(future)) if self.rolling else ():
            y = np.append(y[1:], values[count + step - 1])
            if not np.isfinite(y[-1] ** 2):
                return np.r_[values[count : count + step], np.full(len(future) - step, np.inf)]
            rows = X[step : step + count + 1]
            solution, _ = models.fit_equation(self.kind_, self.variant_, y, rows[:-1])
            values[count + step] = self._curve(solution, y, rows)[-1]
        return models.damped(values[count - 1], values[count:], self.damping) - self.shift


def check_grey_series(
    past: TimeSeries, count: int, title: str, is_driven: bool, shift: float
) -> None:
    """Refuse what a grey model cannot fit in the last `count` rows."""
    if is_driven and not past.width:
        raise InputError(f"{title} needs drivers. Give some, or choose gm11.")
    if past.width and not is_driven:
        raise InputError(f"{title} takes no drivers. Leave them out, or choose gm1n or gmc.")
    start = len(past) - count
    table = np.column_stack([past.observed, past.observed_drivers])[start:]
    if np.isnan(table).any():
        row, column = np.argwhere(np.isnan(table))[0]
        name = past.driver_name(column - 1) if column else repr(past.name or "y")
        raise InputError(
            f"{name} is empty at {past.place(start + row)}, and {title} needs every value. "
            "Fill it in, or choose the auto or lag model, which fill gaps."
        )
    if (lowest := past.values[start:].min()) + shift < 0:
        place = past.place(start + int(past.values[start:].argmin()))
        raise InputError(
            f"{title} needs values of 0 or more, but the series is {lowest:g} at {place}. "
            f"Give a shift of {-lowest:g} or more, or choose another model."
        )
