"""Forecasters: lag networks, grey models, grey neural networks, and a default that joins them."""

from swarmfit.forecast.auto import AutoForecaster as AutoForecaster
from swarmfit.forecast.backtests import Backtest as Backtest
from swarmfit.forecast.backtests import backtest as backtest
from swarmfit.forecast.base import Forecaster as Forecaster
from swarmfit.forecast.base import ForecastWarning as ForecastWarning
from swarmfit.forecast.grey import GreyForecaster as GreyForecaster
from swarmfit.forecast.grey_bp import GreyBPForecaster as GreyBPForecaster
from swarmfit.forecast.grey_equations import accumulate as accumulate
from swarmfit.forecast.grey_equations import gnnm_response as gnnm_response
from swarmfit.forecast.grey_equations import inverse_accumulate as inverse_accumulate
from swarmfit.forecast.grey_equations import level_ratio_test as level_ratio_test
from swarmfit.forecast.grey_equations import posterior_variance_test as posterior_variance_test
from swarmfit.forecast.lag import LagForecaster as LagForecaster
from swarmfit.forecast.naive import NaiveForecaster as NaiveForecaster
from swarmfit.forecast.panel import PanelForecaster as PanelForecaster
