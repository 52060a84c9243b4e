"""Forecasters: lag networks, grey models, grey neural networks, and a default that joins them."""

from swarmfit.forecast.auto import AutoForecaster
from swarmfit.forecast.backtests import Backtest, backtest
from swarmfit.forecast.base import Forecaster, ForecastWarning
from swarmfit.forecast.gnnm import gnnm_response
from swarmfit.forecast.grey import GreyForecaster
from swarmfit.forecast.grey_bp import GreyBPForecaster
from swarmfit.forecast.grey_checks import level_ratio_test, posterior_variance_test
from swarmfit.forecast.grey_models import accumulate, inverse_accumulate
from swarmfit.forecast.lag import LagForecaster
from swarmfit.forecast.naive import NaiveForecaster

__all__ = [
    "AutoForecaster",
    "Backtest",
    "ForecastWarning",
    "Forecaster",
    "GreyBPForecaster",
    "GreyForecaster",
    "LagForecaster",
    "NaiveForecaster",
    "accumulate",
    "backtest",
    "gnnm_response",
    "inverse_accumulate",
    "level_ratio_test",
    "posterior_variance_test",
]
