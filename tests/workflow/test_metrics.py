import numpy as np
import pytest
from sklearn import metrics

from swarmfit.workflow import regression_metrics


def test_metrics_agree_with_scikit_learn():
    actual, predicted = np.random.default_rng(0).normal(size=(2, 50))
    assert regression_metrics(actual, predicted) == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(actual, predicted),
            "mae": metrics.mean_absolute_error(actual, predicted),
            "mse": metrics.mean_squared_error(actual, predicted),
            "mape": 100 * metrics.mean_absolute_percentage_error(actual, predicted),
            "r2": metrics.r2_score(actual, predicted),
        }
    )


@pytest.mark.parametrize(("actual", "undefined"), [([0, 1, 2], "mape"), ([0.1] * 3, "r2")])
def test_an_undefined_metric_is_none(actual, undefined):
    scores = regression_metrics(actual, [1, 1, 1])
    assert [name for name, value in scores.items() if value is None] == [undefined]
