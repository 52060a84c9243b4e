import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr
from sklearn import metrics
from sklearn.calibration import calibration_curve

from swarmfit.metrics import calibration_curves, regression_metrics
from swarmfit.workflow.fit.scoring import Answers, Classes, score


def test_regression_metrics_by_hand():
    actual, predicted = [1, 2, 4, 5], [2, 2, 2, 8]
    assert regression_metrics(actual, predicted) == pytest.approx(
        {
            "rmse": 3.5**0.5,
            "mae": 1.5,
            "mse": 3.5,
            "mape": 52.5,
            "mbe": 0.5,
            "r": pearsonr(actual, predicted).statistic,
            "r2": -0.4,
            "rpd": (10 / 3 / 3.5) ** 0.5,
            "sae": 6,
        }
    )


@pytest.mark.parametrize(
    ("actual", "predicted", "undefined"),
    [
        ([0, 1, 2], [1, 1, 2], ["mape"]),
        ([0.1] * 3, [1, 1, 2], ["r", "r2", "rpd"]),
        ([1], [2], ["r", "r2", "rpd"]),
        ([1, 2], [3, 3], ["r"]),
        ([1, 2], [1, 2], ["rpd"]),
    ],
)
def test_an_undefined_metric_is_none(actual, predicted, undefined):
    scores = regression_metrics(actual, predicted)
    assert [name for name, value in scores.items() if value is None] == undefined


def class_scores(actual, chances):
    chances = pd.DataFrame(chances)
    answers = Answers(pd.DataFrame(actual), chances.idxmax(axis=1).to_frame(), chances, 0)
    return score(answers, Classes(list(chances), 1 if chances.shape[1] == 2 else None))


@pytest.mark.parametrize(("count", "average"), [(2, "binary"), (4, "macro")])
def test_class_metrics_agree_with_scikit_learn(count, average):
    rng = np.random.default_rng(0)
    actual, chances = rng.integers(count, size=80), rng.dirichlet(np.ones(count), 80)
    pair = actual, chances.argmax(axis=1)
    ranked = chances[:, 1] if count == 2 else chances
    briers = [metrics.brier_score_loss(actual == n, chances[:, n]) for n in range(count)]
    assert class_scores(actual, chances) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(*pair),
            "balanced_accuracy": metrics.balanced_accuracy_score(*pair),
            "precision": metrics.precision_score(*pair, average=average),
            "recall": metrics.recall_score(*pair, average=average),
            "f1": metrics.f1_score(*pair, average=average),
            "auc": metrics.roc_auc_score(actual, ranked, multi_class="ovr"),
            "average_precision": metrics.average_precision_score(actual, ranked),
            "mcc": metrics.matthews_corrcoef(*pair),
            "log_loss": metrics.log_loss(actual, chances),
            "brier": sum(briers) / (2 if count == 2 else 1),
        }
    )


def test_always_answering_no_is_shown_for_what_it_is():
    assert class_scores([0] * 9 + [1], [[0.9, 0.1]] * 10) == pytest.approx({
        "accuracy": 0.9, "balanced_accuracy": 0.5, "precision": None, "recall": 0, "f1": 0,
        "auc": 0.5, "average_precision": 0.1, "mcc": 0, "log_loss": 0.325083, "brier": 0.09,
    })  # fmt: skip


def test_the_calibration_curve_is_scikit_learn_s():
    rng = np.random.default_rng(0)
    chances = rng.random(200)
    actual = (rng.random(200) < chances**2).astype(int)
    curve = calibration_curves(actual, pd.DataFrame({"no": 1 - chances, "yes": chances}))["yes"]
    wanted = calibration_curve(actual, chances, n_bins=10, strategy="quantile")
    np.testing.assert_allclose(curve[["observed", "predicted"]].T, wanted)
    assert curve["rows"].sum() == 200


def test_rounding_errors_are_no_scores():
    actual = np.linspace(1, 2, 7)
    assert regression_metrics(actual, actual + 3e-16)["rmse"] == 0
    of_the_mean = regression_metrics(actual, np.full(7, actual.mean() + 3e-16))
    assert (of_the_mean["mbe"], of_the_mean["r2"]) == (0, 0)
    assert regression_metrics(1e-20 * actual, 2e-20 * actual)["mbe"] / 1e-20 == pytest.approx(1.5)


def test_one_class_among_the_test_rows_has_no_auc():
    assert class_scores([0, 0], [[0.9, 0.1], [0.2, 0.8]])["auc"] is None
