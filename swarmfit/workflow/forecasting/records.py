"""An outlook as tables and as JSON."""

from typing import Any

import numpy as np
import pandas as pd

from swarmfit.workflow.forecasting.outlook import Outlook

SCORE_TITLES = ("MAE", "RMSE", "MAPE, %", "sMAPE, %")  # In the order of `Backtest.scores`.


def forecast_table(outlook: Outlook) -> pd.DataFrame:
    """The times, the forecast and its limits, and the drivers that it rests on."""
    own = {"forecast": outlook.forecast, "lower": outlook.lower, "upper": outlook.upper}
    table = pd.DataFrame({outlook.series.time_name: outlook.times} | own)
    names = [f"{name}_2" if name in table else name for name in outlook.series.drivers]
    return table.join(pd.DataFrame(outlook.drivers, columns=names))


def backtest_table(outlook: Outlook) -> pd.DataFrame:
    """A row for each forecast that could be checked."""
    test, line = outlook.backtest, outlook.series.past.timeline
    rows, steps = np.nonzero(np.isfinite(test.errors))
    columns = {
        "last_known": line.labels(test.origins[rows] - 1),
        "steps_ahead": steps + 1,
        outlook.series.time_name: line.labels(test.origins[rows] + steps),
        "actual": test.actual[rows, steps],
    }
    tests = _keyed(outlook).items()
    return pd.DataFrame(columns | {key: each.predicted[rows, steps] for key, each in tests})


def forecast_record(outlook: Outlook, model: str) -> dict[str, Any]:
    series = outlook.series
    numbers = {"forecast": outlook.forecast, "lower": outlook.lower, "upper": outlook.upper}
    return {
        "reading": series.reading,
        "target": series.target,
        "time_columns": series.time_columns,
        "frequency": series.past.timeline.frequency,
        "drivers": series.drivers,
        "forecast_drivers": outlook.guessed,
        "model": {"name": model} | {key.lower(): text for key, text in outlook.description.items()},
        "level": outlook.level,
        "times": outlook.times,
        **{
            name: [None if np.isnan(each) else each for each in values.tolist()]
            for name, values in numbers.items()
        },
        "backtest": {"origins": len(outlook.backtest.origins)}
        | {key: test.scores() for key, test in _keyed(outlook).items()},
        "notes": [*series.notes, *outlook.notes],
    }


def _keyed(outlook: Outlook) -> dict[str, Any]:
    return {
        "model" if name == outlook.title else name.lower().replace(" ", "_"): test
        for name, test in outlook.backtests.items()
    }
