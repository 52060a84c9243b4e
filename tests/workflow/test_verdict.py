import numpy as np
import pytest

from swarmfit.workflow import Contender
from swarmfit.workflow.metrics import spread_of
from swarmfit.workflow.verdict import difference, judge

SPLITS = np.array([5.0, 9, 2, 7, 4])
JITTER = np.array([0.1, -0.1, 0.05, -0.05, 0])


def contender(name, scores, metric="rmse"):
    runs = [{metric: float(value)} for value in scores]
    return Contender(name, "swarm", runs, spread_of(runs), [], None, 0.0)


@pytest.mark.parametrize(
    ("metric", "gap", "words"),
    [
        ("rmse", JITTER - 1, "A is better than B"),
        ("rmse", JITTER + 1, "A is worse than B"),
        ("balanced_accuracy", JITTER + 1, "A is better than B"),
        ("rmse", JITTER - 0.05, "within the spread"),
        ("rmse", 1e-14, "within the spread"),
        ("rmse", 0, "the same RMSE"),
    ],
)
def test_a_gap_is_judged_split_by_split(metric, gap, words):
    found = difference(
        contender("A", SPLITS + gap, metric), contender("B", SPLITS, metric), metric, 0.25
    )
    assert words in found.sentence
    assert found.is_clear == ("than" in words)


def test_equals_are_seldom_told_apart():
    draws = np.random.default_rng(0).normal(size=(300, 2, 5))
    found = [difference(contender("A", a), contender("B", b), "rmse", 0) for a, b in draws]
    assert 0 < np.mean([each.is_clear for each in found]) < 0.08


def test_the_verdict_says_when_the_swarm_shows_no_gain():
    scores = {
        "HHO-BP": SPLITS + JITTER - 0.01,
        "GWO-BP": SPLITS - JITTER,
        "BP": SPLITS,
        "Linear": SPLITS + 3,
    }
    _, verdict = judge([contender(*each) for each in scores.items()], "rmse", 0.25)
    assert "between BP and HHO-BP or GWO-BP is within the spread" in verdict
    assert "HHO-BP is better than Linear" in verdict
