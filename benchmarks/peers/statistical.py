"""statsforecast's AutoETS, as a program, since it needs an older pandas than swarmfit may have.

It reads a JSON list of (values, season, horizon), and writes the forecasts and their CPU time, or
null if statsforecast is not installed.
"""

import json
import sys
import time
from importlib.util import find_spec


def forecast_all(tasks):
    import numpy as np
    from statsforecast.models import AutoETS

    def forecast(values, season, horizon):
        return AutoETS(season_length=season).forecast(np.array(values), horizon)["mean"].tolist()

    forecast(*tasks[0])
    start = time.process_time()
    forecasts = [forecast(*task) for task in tasks]
    return {"forecasts": forecasts, "cpu": time.process_time() - start}


if __name__ == "__main__":
    tasks = json.load(sys.stdin)
    json.dump(forecast_all(tasks) if find_spec("statsforecast") else None, sys.stdout)
