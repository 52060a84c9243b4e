"""How close predictions are."""

import numpy as np
from numpy.typing import ArrayLike

Metrics = dict[str, float | None]


def regression_metrics(actual: ArrayLike, predicted: ArrayLike) -> Metrics:
    """RMSE, MAE, MSE, MAPE in percent, and R². An undefined metric is None.

    scikit-learn would instead give a huge MAPE where a target is zero, and an R² of 0 or 1 for a
    constant target.
    """
    actual = np.asarray(actual, dtype=float)
    with np.errstate(all="ignore"):
        errors = np.asarray(predicted, dtype=float) - actual
        mse = np.mean(errors**2)
        values = {
            "rmse": np.sqrt(mse),
            "mae": np.mean(np.abs(errors)),
            "mse": mse,
            "mape": 100 * np.mean(np.abs(errors / actual)),
            # Rounding can leave a constant column a tiny variance.
            "r2": 1 - mse / np.var(actual) if np.ptp(actual) else np.nan,
        }
    return {name: float(value) if np.isfinite(value) else None for name, value in values.items()}
