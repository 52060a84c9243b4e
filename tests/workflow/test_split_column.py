import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import swarmfit as sf

IS_TEST = np.arange(40) % 4 == 1


def marked(train, test, name="set"):
    a, b = np.random.default_rng(0).normal(size=(2, 40))
    table = pd.DataFrame({"n": range(1, 41), "a": a, "b": b, "y": a + b**2})
    return table.assign(**{name: [test if each else train for each in IS_TEST]})


def fit(table, column="set", **options):
    return sf.fit_table(table, split_column=column, model=Ridge(), **options)


@pytest.mark.parametrize(
    ("train", "test", "name", "asked"),
    [
        ("Train", "TEST ", "set", "Set"),
        ("training_set", "hold-out", "set", 5),
        ("训练集", "测试集", "划分", "划分"),
        ("calibration", "validation", "set", "set"),
        (None, "test", "set", "set"),
        ("train", None, "set", "set"),
        (0, 1, "set", "set"),
        (1, 0, "is_train", "is_train"),
        (True, False, "train", "train"),
        ("no", "yes", "Held out", "held_out"),
        (None, "x", "test", "test"),
        (1, 2, "set", "set=2"),
        (True, False, "set", "set=0"),
        ("east", "West", "a=b", "a=b=west"),
    ],
)
def test_the_marked_rows_test_and_the_column_is_no_input(train, test, name, asked, choose):
    samples = choose(marked(train, test, name), split_column=str(asked))
    assert samples.own_test.targets.index.tolist() == np.flatnonzero(IS_TEST).tolist()
    assert (list(samples.rows.inputs), list(samples.rows.targets)) == (["a", "b"], ["y"])


def test_the_model_is_that_of_the_training_rows():
    table = marked("train", "test", "part")
    table.loc[0, "part"] = "validation"
    table.loc[39, ["y", "part"]] = None
    done, train = fit(table, "part"), table[:39][~IS_TEST[:39]]
    alone = Ridge().fit(train[["a", "b"]], train["y"]).predict(table[["a", "b"]])
    np.testing.assert_allclose(done.predictions["predicted_y"], alone)
    assert done.predictions["set"].tolist() == [*np.where(IS_TEST, "test", "train")[:39], "new"]
    assert any("'validation' are used for training" in note for note in done.notes)


@pytest.mark.parametrize(
    ("train", "test", "name", "words"),
    [
        (1, 0, "set", "its name does not say which.*--split-column 'set=0'"),
        (0, 1, "not_test", "its name does not say which"),
        (1, 2, "set", "none of that says train or test"),
        ("train", "tset", "set", "'tset' in row 1 says neither"),
        ("train", "Training", "set", "no row to test on"),
        ("test", "test", "set", "no row to train on"),
        (None, None, "set", "is empty"),
    ],
)
def test_an_ambiguous_marking_is_refused_with_the_reason(train, test, name, words):
    with pytest.raises(sf.InputError, match=words):
        fit(marked(train, test, name), name)


def test_an_unmarked_row_among_marked_ones_is_named():
    table = marked("train", "test")
    table.loc[6, "set"] = None
    with pytest.raises(sf.InputError, match="empty in row 6, which could train or test"):
        fit(table)
    assert fit(table, "set=test").metrics["data"]["train_rows"] == 30


@pytest.mark.parametrize(
    "clash",
    [
        {"folds": 3},
        {"test_size": 5},
        {"shuffle": True},
        {"test_file": marked(0, 1)},
        {"target": "set"},
        {"keep": "set"},
        {"group": "set"},
    ],
    ids=lambda clash: next(iter(clash)),
)
def test_another_way_to_split_or_use_the_column_is_refused(clash):
    with pytest.raises(sf.InputError, match="--split-column") as raised:
        fit(marked("train", "test"), **clash)
    assert next(iter(clash)) in raised.value.settings


def test_unused_marks_and_subjects_on_both_sides_are_pointed_out(choose):
    table = marked("train", "test").assign(plot=np.arange(40) // 2)
    assert "give --split-column 'set'" in choose(table, target=["y"]).notes[-1]
    note = choose(table, target=["y"], group=["plot"], split_column="set").notes[-1]
    assert "Of 20 subjects in 'plot', the marks put 10 among both" in note
