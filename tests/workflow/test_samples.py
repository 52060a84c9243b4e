import numpy as np
import pandas as pd
import pytest

from swarmfit.workflow import choose_samples


@pytest.fixture
def table():
    return pd.DataFrame({"a": [1, 2, 3], "Fly Ash": [4, 5, 6], "y": [7, 8, 9]}, index=[2, 3, 4])


def test_the_target_is_the_last_column_with_values(table):
    samples = choose_samples(table.assign(later=np.nan))
    assert (list(samples.inputs), samples.target.name) == (["a", "Fly Ash"], "y")
    assert "'later'" in samples.notes[0]


@pytest.mark.parametrize("target", ["Fly Ash", "fly_ash", "2"])
def test_the_target_by_name_or_number(table, target):
    samples = choose_samples(table, target)
    assert (list(samples.inputs), samples.target.name) == (["a", "y"], "Fly Ash")


def test_an_unknown_target_lists_the_columns(table):
    with pytest.raises(ValueError, match=r"no column 'z'.*'a', 'Fly Ash', 'y'"):
        choose_samples(table, "z")


def test_rows_without_a_target_are_left_out_and_named(table):
    samples = choose_samples(table.assign(y=[7, np.nan, 9], a=[1, np.nan, 3]))
    assert samples.target.to_dict() == {2: 7, 4: 9}
    assert "row 3" in samples.notes[0]


def test_a_saved_index_is_not_an_input(table):
    assert list(choose_samples(table.rename(columns={"a": "column_1"})).inputs) == ["Fly Ash"]
    nameless = table.set_axis(["column_1", "column_2", "column_3"], axis="columns")
    assert list(choose_samples(nameless).inputs) == ["column_1", "column_2"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"a": [1, "about 2", 3]}, "Row 3, column 'a' holds 'about 2'"),
        ({"a": [1, 2, np.nan]}, "Row 4, column 'a' has no value"),
        ({"y": [np.inf, 2, 3]}, "Row 2, column 'y' holds 'inf'"),
        ({"a": ["M", "F", "M"]}, "Column 'a' holds text, such as 'M' in row 2"),
        ({"y": ["M", "F", "M"]}, "target 'y' holds text.*--target"),
        ({"a": np.nan, "y": np.nan}, "values in 1 column"),
    ],
)
def test_what_is_not_a_number_is_named(table, change, message):
    with pytest.raises(ValueError, match=message):
        choose_samples(table.assign(**change))
