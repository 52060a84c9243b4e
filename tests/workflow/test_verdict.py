import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import (
    accuracy_score,
    balanced_accuracy_score,
    f1_score,
    matthews_corrcoef,
    root_mean_squared_error,
)
from sklearn.model_selection import KFold, ShuffleSplit

from swarmfit.metrics import Spread
from swarmfit.workflow import Contender
from swarmfit.workflow.fit.comparison import difference, judge, row_scores

RNG = np.random.default_rng(0)
ROWS = RNG.gamma(5, size=(5, 40))
JITTER = RNG.normal(0, 0.3, (5, 40))
JITTER -= JITTER.mean()
KINDS = {
    "BP": "plain",
    "D": "plain",
    "Linear": "linear",
    "E": "linear",
    "RF": "model",
    "GBM": "model",
}


def contender(name, scores, metric="rmse", blocks=None):
    """`scores` has a row for each run."""
    runs, rows = np.indices(np.shape(scores))
    places = runs.ravel(), np.ravel(rows if blocks is None else blocks)
    index = pd.MultiIndex.from_arrays(places, names=["run", "block"])
    spread = {metric: Spread(np.mean(scores), 0.0)}
    return Contender(
        name,
        KINDS.get(name, "swarm"),
        [],
        spread,
        [],
        None,
        pd.Series(np.ravel(scores), index),
        0.0,
    )


@pytest.mark.parametrize(
    ("metric", "gap", "words"),
    [
        ("rmse", JITTER - 1, "A is better than B"),
        ("rmse", JITTER + 1, "A is worse than B"),
        ("balanced_accuracy", JITTER + 1, "A is better than B"),
        ("rmse", JITTER - 0.02, "within the spread"),
        # The same in every run, but only because a few rows happen to be there.
        ("rmse", -3.0 * (np.arange(40) < 2), "within the spread"),
        ("rmse", 1e-14, "the same RMSE"),
        ("rmse", 0, "the same RMSE"),
    ],
)
def test_a_gap_is_judged_row_by_row(metric, gap, words):
    pair = contender("A", ROWS + gap, metric), contender("B", ROWS, metric)
    found = difference(*pair, metric, 160, 0.05)
    assert words in found.sentence
    assert found.is_clear == ("than" in words)


def test_one_test_row_decides_nothing():
    pair = contender("A", np.ones((5, 1))), contender("B", np.zeros((5, 1)))
    assert "too few rows" in difference(*pair, "rmse", 160, 0.05).sentence


def test_the_rows_scores_average_to_the_metric():
    actual, predicted = (pd.DataFrame(each) for each in RNG.normal(size=(2, 50, 2)))
    rmse = root_mean_squared_error(actual, predicted)
    assert row_scores(actual, predicted, "rmse").mean() == pytest.approx(rmse)
    actual, predicted = (each[[0]] > 0.7 for each in (actual, predicted))
    balanced = balanced_accuracy_score(actual, predicted)
    assert row_scores(actual, predicted, "balanced_accuracy").mean() == pytest.approx(balanced)


@pytest.mark.parametrize(
    ("metric", "score"),
    [("f1", f1_score), ("mcc", matthews_corrcoef), ("accuracy", accuracy_score)],
)
def test_the_rows_scores_have_the_mean_and_the_spread_of_a_tuned_score(metric, score):
    rng = np.random.default_rng(0)
    actual = rng.random(300) < 0.3
    predicted = actual ^ (rng.random(300) < 0.2)
    found = row_scores(pd.DataFrame(actual), pd.DataFrame(predicted), metric, True)
    assert found.mean() == pytest.approx(score(actual, predicted))
    drawn = [score(actual[rows], predicted[rows]) for rows in rng.integers(300, size=(200, 300))]
    assert found.std() / np.sqrt(300) == pytest.approx(np.std(drawn), rel=0.15)


def test_other_models_stand_against_the_saved_one_and_not_the_best_swarm():
    scores = {"HHO": ROWS + 2, "GWO": ROWS - JITTER, "BP": ROWS, "RF": ROWS + 2.01 + JITTER}
    scores |= {"GBM": ROWS + JITTER - 0.01, "Linear": ROWS + 3}
    _, verdict = judge([contender(*each) for each in scores.items()], "rmse", 160, "HHO")
    assert "HHO is worse than GBM, beyond the spread" in verdict
    assert "between HHO and RF is within the spread" in verdict
    assert (
        "GBM has the best mean RMSE, and its lead is clear only over HHO, RF and Linear" in verdict
    )


def simulated_verdict(seed, design, lead=0.0, rows=100):
    """Five lines, each through another input of the same worth, and shaken by their seeds."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 5))
    y = X.sum(axis=1) + lead * X[:, 0] + rng.normal(size=rows)
    scores, blocks = [], []
    for run in range(5):
        splitter = {
            "folds": KFold(5, shuffle=True, random_state=run),
            "drawn": ShuffleSplit(1, test_size=0.2, random_state=run),
            "fixed": ShuffleSplit(1, test_size=0.2, random_state=0),
        }[design]
        predicted = np.full(X.shape, np.nan)
        for train, test in splitter.split(X):
            slopes = y[train] @ X[train] / np.square(X[train]).sum(axis=0)
            predicted[test] = X[test] * (slopes + rng.normal(0, 0.05, 5))
        blocks.append(tested := np.flatnonzero(~np.isnan(predicted[:, 0])))
        actual = pd.DataFrame(y[tested])
        scores.append([row_scores(actual, pd.DataFrame(p), "rmse") for p in predicted[tested].T])
    by_name = zip("ABCDE", np.swapaxes(scores, 0, 1), strict=True)
    return judge([contender(*each, blocks=blocks) for each in by_name], "rmse", 80)[1]


@pytest.mark.parametrize("design", ["folds", "drawn", "fixed"])
def test_contenders_that_do_not_differ_are_seldom_told_apart(design):
    verdicts = [simulated_verdict(seed, design) for seed in range(40)]
    assert np.mean(["beyond the spread" in verdict for verdict in verdicts]) <= 0.05
    assert "A is better than D" in simulated_verdict(0, design, lead=9)


def test_the_verdict_says_when_the_swarm_shows_no_gain():
    scores = {"HHO": ROWS + JITTER - 0.01, "GWO": ROWS - JITTER, "BP": ROWS, "Linear": ROWS + 3}
    _, verdict = judge([contender(*each) for each in scores.items()], "rmse", 160)
    assert "between BP and HHO or GWO is within the spread" in verdict
    assert "HHO has the best mean" in verdict
    assert "HHO is better than Linear" in verdict


def test_equal_scores_have_no_best():
    _, verdict = judge([contender(name, ROWS) for name in ("HHO", "GA", "BP", "Linear")], "rmse", 9)
    assert "HHO and GA have the same RMSE." in verdict
    assert "best" not in verdict


@pytest.mark.parametrize(
    ("runs", "last", "is_said"), [(8, -3, True), (8, 3, False), (5, -3, False)]
)
def test_a_lead_in_every_run_is_mentioned_even_if_it_is_not_clear(runs, last, is_said):
    rows = np.tile(ROWS[0], (runs, 1))
    gap = np.outer([-3] * (runs - 1) + [last], np.arange(40) < 2)
    field = [contender("A", rows + gap), contender("BP", rows), contender("Linear", rows + 5)]
    verdict = judge(field, "rmse", 160, "A")[1]
    assert "do not show that the swarm helps" in verdict
    assert ("A scored better than BP in every run" in verdict) == is_said
