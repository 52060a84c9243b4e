import pandas as pd
import pytest

from swarmfit.workflow import Samples, split_samples

SAMPLES = Samples(pd.DataFrame({"x": range(100)}), pd.Series(range(100)))


@pytest.mark.parametrize(("size", "count"), [(None, 20), (0.07, 7), (10.0, 10), (1, 1)])
def test_a_count_or_a_fraction_is_held_out(size, count):
    train, test = split_samples(SAMPLES, size)
    assert len(test.target) == count
    assert sorted([*train.target, *test.target]) == list(range(100))
    assert train.inputs["x"].tolist() == train.target.tolist()


def test_the_seed_decides_the_rows():
    first, again, other = (list(split_samples(SAMPLES, seed=seed)[1].target) for seed in (1, 1, 2))
    assert first == again != other


def test_without_shuffling_the_last_rows_are_held_out():
    assert split_samples(SAMPLES, 2, shuffle=False)[1].target.tolist() == [98, 99]


@pytest.mark.parametrize("size", [0, -1, 2.5, 99, 1000, float("nan"), float("inf")])
def test_an_impossible_size_is_refused(size):
    with pytest.raises(ValueError, match="--test-size"):
        split_samples(SAMPLES, size)
