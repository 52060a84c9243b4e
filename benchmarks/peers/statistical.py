"""The median of statsforecast's ETS, Theta and CES, as a program: it needs an older pandas.

It reads a JSON list of (values, season, horizon), and writes the forecasts and their CPU time, or
null if statsforecast is not installed.
"""

import json
import sys
import time
from contextlib import suppress
from importlib.util import find_spec


def forecast_all(tasks):
    import numpy as np
    from statsforecast.models import AutoCES, AutoETS, AutoTheta

    def forecast(values, season, horizon):
        found = []
        for model in (AutoETS, AutoTheta, AutoCES):
            with suppress(Exception):  # Each refuses some series, with a bare Exception.
                found.append(
                    model(season_length=season).forecast(np.array(values), horizon)["mean"]
                )
        return np.nanmedian(found, axis=0).tolist()

    forecast(*tasks[0])
    start = time.process_time()
    forecasts = [forecast(*task) for task in tasks]
    return {"forecasts": forecasts, "cpu": time.process_time() - start}


if __name__ == "__main__":
    tasks = json.load(sys.stdin)
    json.dump(forecast_all(tasks) if find_spec("statsforecast") else None, sys.stdout)
