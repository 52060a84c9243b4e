"""A table in; a forecast with its intervals and its backtest out."""

from swarmfit.workflow.forecasting.choices import MODELS, ModelChoice, choose_model
from swarmfit.workflow.forecasting.outlook import Outlook, look_ahead
from swarmfit.workflow.forecasting.records import backtest_table, forecast_record, forecast_table
from swarmfit.workflow.forecasting.series import TableSeries, table_series

__all__ = [
    "MODELS",
    "ModelChoice",
    "Outlook",
    "TableSeries",
    "backtest_table",
    "choose_model",
    "forecast_record",
    "forecast_table",
    "look_ahead",
    "table_series",
]
