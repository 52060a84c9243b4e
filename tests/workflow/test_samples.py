import numpy as np
import pandas as pd
import pytest

from swarmfit.tables import Reading
from swarmfit.workflow import choose_samples

COUNT = np.arange(1.0, 61)
SHUFFLED = np.random.default_rng(0).permutation(COUNT)


def with_first(table, name, values):
    return pd.concat([pd.Series(values, table.index, name=name), table], axis="columns")


def test_the_target_is_the_last_column_with_values(table, choose):
    samples = choose(table.assign(later=np.nan))
    assert list(samples.rows.inputs) == ["a", "Fly Ash", "kind"]
    assert (list(samples.rows.targets), samples.categories) == (["y"], ["kind"])
    assert samples.left_out == {"later": "it has no values"}


@pytest.mark.parametrize("values", ["checked", COUNT, [f"note {n}" for n in COUNT]])
def test_remarks_or_serial_numbers_at_the_right_are_no_target(table, choose, values):
    samples = choose(table.assign(last=values))
    assert (list(samples.rows.targets), list(samples.left_out)) == (["y"], ["last"])
    assert "before 'last'" in samples.target_reason


@pytest.mark.parametrize(
    ("texts", "targets"),
    [
        (["fly_ash"], ["Fly Ash"]),
        (["2"], ["Fly Ash"]),
        (["1-2"], ["a", "Fly Ash"]),
        (["y, A"], ["y", "a"]),
        (["y", "1", "y"], ["y", "a"]),
    ],
)
def test_targets_by_name_number_or_range(table, choose, texts, targets):
    assert list(choose(table, target=texts).rows.targets) == targets


def test_the_file_s_own_marks_are_followed(table):
    coded = table.assign(kind=COUNT % 3)
    marks = {"targets": ["a"], "test_rows": table.index[-5:], "categories": ["kind"]}
    samples = choose_samples(Reading(coded, "", **marks))
    assert (list(samples.rows.targets), len(samples.rows), len(samples.own_test)) == (["a"], 55, 5)
    assert set(samples.rows.inputs["kind"]) == {"0", "1", "2"}


def test_rows_without_a_target_are_set_apart_and_named(table, choose):
    table.loc[3, "y"] = np.nan
    samples = choose(table)
    assert (list(samples.unknown.index), len(samples.rows)) == ([3], 59)
    assert "row 3" in samples.notes[0]


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("组", COUNT, "numbers the rows"),
        ("x", SHUFFLED - 1, "numbers the rows"),
        ("Sample ID", 7 * SHUFFLED, "numbers the rows"),
        ("column_1", 3 * SHUFFLED, "numbers the rows"),
        ("x", 1950 + COUNT, "counts the years"),
        ("name", [f"mix {n}" for n in COUNT], "60 different texts"),
    ],
)
def test_a_column_that_names_the_rows_is_left_out_unless_kept(table, choose, name, values, reason):
    table = with_first(table, name, values)
    assert reason in choose(table).left_out[name]
    assert name in choose(table, keep=["1"]).rows.inputs


@pytest.mark.parametrize("values", [20 + COUNT, 5 * COUNT, COUNT / 2, COUNT // 2])
def test_a_quantity_in_even_steps_is_an_input(table, choose, values):
    assert choose(with_first(table, "dose", values)).left_out == {}


def test_the_only_input_is_kept_although_it_counts(choose):
    assert list(choose(pd.DataFrame({"x": COUNT, "y": COUNT**0.5})).rows.inputs) == ["x"]


@pytest.mark.parametrize(
    ("name", "values", "asked", "task"),
    [
        ("y", np.where(COUNT % 2, "N", "Y"), None, "classification"),
        ("y", 2 + 2 * (COUNT % 2), None, "classification"),
        ("y", 1 + COUNT % 4, None, "classification"),
        ("类别", 10 * (COUNT % 3), None, "classification"),
        ("y", 3 + COUNT % 6, None, "regression"),
        ("y", COUNT % 20, None, "regression"),
        ("y", COUNT % 3 / 2, None, "regression"),
        ("y", COUNT % 3 / 2, "classification", "classification"),
        ("y", 1 + COUNT % 4, "Regression", "regression"),
    ],
)
def test_the_task_is_told(table, choose, name, values, asked, task):
    assert choose(table.assign(**{name: values}), task=asked).task == task


def test_a_doubtful_task_names_the_option(table, choose):
    assert "--task classification" in choose(table.assign(y=3 + COUNT % 6)).task_reason
    assert "--task regression" in choose(table.assign(y=COUNT % 3)).task_reason


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("when", pd.date_range("2024-01-01", periods=60)[::-1]),
        ("column_1", 2020 - COUNT),
        ("Time (h)", 30 - COUNT / 2),
    ],
)
def test_a_record_written_newest_first_is_put_in_time_order(table, choose, name, times):
    samples = choose(with_first(table, name, times))
    assert name in samples.time_order
    assert list(samples.rows.targets.index) == list(table.index[::-1])


def test_a_smooth_target_is_a_time_record_unless_the_table_is_sorted(table, choose):
    smooth = table.assign(y=np.sin(COUNT / 12))
    assert choose(table).time_order is None
    assert choose(with_first(smooth, "no", COUNT)).time_order is not None
    assert choose(smooth.assign(a=COUNT / 12)).time_order is None
    assert choose(table.assign(y=COUNT**0.5)).time_order is None


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"target": ["z"]}, r"no column 'z'.*'a', 'Fly Ash'"),
        ({}, {"drop": ["9"]}, "Give --drop a number from 1 to 4"),
        ({}, {"target": ["y"], "drop": ["y"]}, "both --target and --drop"),
        ({}, {"target": ["1-4"]}, "No column is left"),
        ({}, {"target": ["kind,y"]}, "one column at a time"),
        ({}, {"target": ["kind"], "task": "regression"}, "regression needs numbers"),
        ({}, {"task": "classification"}, "too many for classes"),
        ({}, {"task": "regresion"}, "Did you mean 'regression'"),
        ({"y": "N"}, {"target": ["y"]}, "needs two classes"),
        ({"y": pd.Timestamp("2024-01-01")}, {}, "holds dates"),
        ({"a": np.inf}, {}, "Row 2, column 'a' holds 'inf'"),
        ({"y": 1e200}, {}, "too large to compute with"),
        ({}, {"drop": ["1-3"]}, "values in 1 column"),
    ],
)
def test_a_mistake_is_named(table, choose, change, options, message):
    with pytest.raises(ValueError, match=message):
        choose(table.assign(**change), **options)


def test_row_names_from_r_are_no_input_although_some_rows_are_gone(table, choose):
    table.insert(0, "rownames", 3.0 * np.arange(len(table)) + np.arange(len(table)) % 2)
    assert list(choose(table).left_out) == ["rownames"]
