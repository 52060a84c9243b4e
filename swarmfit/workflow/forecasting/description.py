"""What a fitted forecaster consists of, in a few titled lines."""

import numpy as np

from swarmfit.forecast import (
    AutoForecaster,
    Forecaster,
    GreyBPForecaster,
    GreyForecaster,
    LagForecaster,
)
from swarmfit.forecast.grey_checks import Grades
from swarmfit.forecast.grey_models import TITLES
from swarmfit.tables import listed

LEAST_WEIGHT = 0.005


def describe(model: Forecaster) -> dict[str, str]:
    lines, past = {}, model.past_
    if isinstance(model, AutoForecaster | LagForecaster) and past.cycles:
        lines["Season"] = " and ".join(map(str, past.cycles)) + " steps"
    if isinstance(model, AutoForecaster):
        weights = model.weights_.items()
        lines["Weights"] = ", ".join(f"{name} {w:.0%}" for name, w in weights if w >= LEAST_WEIGHT)
    if isinstance(model, LagForecaster):
        lines["Lags"] = listed(model.lags_) or "none"
        change = "ratios" if model.logarithm_ else "differences"
        level = "the values' logarithms" if model.logarithm_ else "the values themselves"
        lines["Learns"] = f"{change} between values" if model.trend_ else level
    if isinstance(model, GreyForecaster):
        lines |= _grey_lines(model)
    if isinstance(model, GreyBPForecaster) and model.form_ == "gnnm":
        lines["Fit"] = f"{_coefficients(model)}, for series scaled to a largest value of 1"
    elif isinstance(model, GreyBPForecaster):
        grey = model.greys_[0]
        lines["Grey"] = f"{TITLES[grey.kind_]} with {_coefficients(grey)}"
    if isinstance(model, GreyForecaster | GreyBPForecaster):
        lines["Grade"] = _grades(model.grades_)
    return lines


def _grey_lines(model: GreyForecaster) -> dict[str, str]:
    ratios = model.level_ratios_
    return {
        "Fit": f"{_coefficients(model)} ({model.variant_}, {len(model.fitted_values_)} values)",
        "Ratios": f"{'all' if ratios.passed else 'not all'} level ratios lie between "
        f"{ratios.low:.4f} and {ratios.high:.4f}",
    }


def _coefficients(model: GreyForecaster | GreyBPForecaster) -> str:
    return "; ".join(
        f"{name} = {', '.join(f'{each:.6g}' for each in np.atleast_1d(value))}"
        for name, value in model.coefficients_.items()
    )


def _grades(grades: Grades) -> str:
    if grades.grade is None:
        return "undefined for a constant series"
    return (
        f"{grades.grade}, {grades.word} (C = {grades.C:.4f}, P = {grades.P:.4f}); "
        "it rates the fit, not the forecast"
    )
