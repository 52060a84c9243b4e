import numpy as np
import pandas as pd
import pytest

from swarmfit.workflow import Splitting

NOISE = np.random.default_rng(0).normal(size=(100, 2))


@pytest.fixture
def amounts(choose):
    return choose(pd.DataFrame(NOISE, columns=["x", "y"]))


@pytest.fixture
def classes(choose):
    return choose(pd.DataFrame({"x": NOISE[:, 0], "y": ["a"] * 89 + ["b"] * 10 + ["c"]}))


def held_out(splitting, seed=0):
    return [list(split.test.targets.index) for split in splitting.splits(seed)]


@pytest.mark.parametrize(("size", "count"), [(None, 20), (0.07, 7), (10.0, 10), (1, 1)])
def test_a_count_or_a_fraction_is_held_out(amounts, size, count):
    (split,) = Splitting(amounts, size).splits(0)
    assert len(split.test) == count
    assert sorted([*split.train.inputs.index, *split.test.inputs.index]) == list(range(100))


def test_the_seed_decides_the_rows(amounts):
    first, again, other = (held_out(Splitting(amounts), seed) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("seed", range(5))
def test_classes_keep_their_shares_and_a_lone_row_trains(classes, seed):
    (split,) = Splitting(classes).splits(seed)
    assert split.test.targets["y"].value_counts().to_dict() == {"a": 18, "b": 2}


def test_folds_test_each_row_once(amounts, classes):
    for samples in (amounts, classes):
        assert sorted(np.concatenate(held_out(Splitting(samples, folds=3)))) == list(range(100))


def test_a_time_record_is_tested_on_what_comes_later(choose):
    days = pd.date_range("2024-01-01", periods=100)
    samples = choose(pd.DataFrame({"day": days, "x": NOISE[:, 0], "y": NOISE[:, 1]}))
    assert (
        held_out(Splitting(samples, 2)) == [[98, 99]] != held_out(Splitting(samples, 2, None, True))
    )
    assert "--shuffle" in Splitting(samples).describe(0)
    for split in Splitting(samples, folds=4).splits(0):
        assert split.train.targets.index.max() < split.test.targets.index.min()


@pytest.mark.parametrize("size", [0, -1, 2.5, 99, 1000, float("nan"), float("inf")])
def test_an_impossible_size_is_refused(amounts, size):
    with pytest.raises(ValueError, match="--test-size"):
        Splitting(amounts, size).splits(0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test_size": 1}, "each of the 2 classes on both sides"),
        ({"shuffle": False}, "only the class 'a'. Add --shuffle"),
        ({"folds": 90}, "from 2 to 89"),
        ({"folds": 3, "test_size": 5}, "Choose one"),
    ],
)
def test_an_impossible_split_is_refused(classes, options, message):
    with pytest.raises(ValueError, match=message):
        Splitting(classes, **options).splits(0)
