import math

import numpy as np
import pytest

import swarmfit as sf


@pytest.fixture
def batch():
    return sf.Search([(0, 1)], "random").run.batch


def scored(*pairs):
    scores = sf.unscored(len(pairs))
    scores[:] = list(pairs)
    return scores


@pytest.mark.parametrize("count", [1, 2, 33, 384, 1001])
@pytest.mark.parametrize("tolerance", [0, 1, 9])
def test_rank_is_a_stable_sort_by_violation_then_value(batch, count, tolerance):
    values, violations = np.random.default_rng(count).integers(0, 4, (2, count))
    batch.tolerance = tolerance
    expected = np.lexsort([values, np.where(violations > tolerance, violations, 0)])
    scores = scored(*zip(values, violations, strict=True))
    np.testing.assert_array_equal(sf.rank(batch, scores), expected)


def test_gain_is_finite_and_never_negative(batch):
    unknown, infeasible, poor, good = scored((math.inf, math.inf), (0, 2), (5, 0), (1, 0))
    assert sf.gain(batch, poor, good) == 4
    assert sf.gain(batch, infeasible, poor) == 2
    assert sf.gain(batch, good, poor) == sf.gain(batch, unknown, unknown) == 0
    assert 0 < sf.gain(batch, unknown, good) < math.inf
