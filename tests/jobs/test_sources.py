"""The measured rows and the scores that come with a fit."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import swarmfit as sf
from swarmfit.jobs.sources import source_of
from swarmfit.tables import write_table

COUNT = 60


@pytest.fixture(autouse=True)
def quick(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("swarmfit.jobs.tables.write_report", lambda result, folder: [])


@pytest.fixture
def truth():
    """Indexed by the row numbers of its file."""
    rng = np.random.default_rng(2)
    a, b = rng.uniform(-2, 2, (2, COUNT)).round(3)
    kind = rng.choice(["fine", "coarse"], COUNT)
    y = (a + 2 * b + (kind == "fine") + rng.normal(0, 0.1, COUNT)).round(3)
    return pd.DataFrame({"a": a, "b": b, "kind": kind, "y": y}, index=range(2, COUNT + 2))


def fitted(table, target="y", **options):
    if isinstance(table, pd.DataFrame):
        table.to_csv("t.csv", index=False, sep=options.get("separator", ","))
    path = table if isinstance(table, str) else "t.csv"
    return sf.fit_table(path, target, model="elm", out="fit", **options)


def assert_rows(fit, expected):
    rows = source_of(fit).rows
    pd.testing.assert_frame_equal(
        rows[list(expected)], expected, check_dtype=False, check_index_type=False, check_names=False
    )


def assert_both(fit, expected):
    assert_rows(fit, expected)
    assert_rows("fit", expected)


@pytest.mark.parametrize(("unit", "factor"), [("", 1), (" kg", 1), ("%", 0.01), (" €", 1)])
@pytest.mark.parametrize("mark", ".,")
def test_numbers_are_read_as_the_fit_read_them(truth, unit, factor, mark):
    truth = truth.assign(b=truth.b.abs() + 1, y=-truth.y.abs() - 1).round(3)  # As in 1,040.
    typed = truth.assign(
        **{name: [f"{it:.3f}{unit}".replace(".", mark) for it in truth[name]] for name in "aby"}
    )
    fit = fitted(typed, separator=";", decimal=mark, header=1)
    assert_both(fit, truth.assign(**{name: truth[name] * factor for name in "aby"}))


@pytest.mark.parametrize(
    "labels", [("007", "7"), ("=A1", "-x"), ("'a", "@b"), ("1,5", "2,5"), ("NA", "EU")]
)
def test_categories_keep_their_spelling(truth, labels):
    table = truth.assign(kind=np.where(truth.kind == "fine", *labels)).rename(columns={"a": "=a"})
    assert_both(fitted(table, text="kind"), table)


@pytest.mark.parametrize("folds", [None, 3])
def test_codes_for_empty_cells_stay_empty(truth, folds):
    truth.loc[::7, "a"] = truth.loc[::9, "kind"] = truth.loc[::11, "b"] = np.nan
    typed = truth.fillna({"a": 0, "kind": "lost"})
    assert_both(fitted(typed, missing="0,lost", folds=folds), truth)


def test_release_0_1_0_has_those_codes_in_its_command(truth):
    truth.loc[::7, "a"] = np.nan
    metrics = fitted(truth.fillna(0), missing=0).metrics
    del metrics["data"]["missing"], metrics["naive"]
    metrics["command"] = "swarmfit fit t.csv --missing 0 --seed 0"
    Path("fit/metrics.json").write_text(json.dumps(metrics))
    assert_rows("fit", truth)
    assert "R² = " in source_of("fit").notes[-1]


def test_rows_without_a_target_or_with_a_wild_cell_are_left_out(truth):
    truth.loc[5, "y"], truth.loc[9, "a"] = np.nan, 5e4
    fit = fitted(truth, missing="none")
    assert fit.predictions.loc[[5, 9], "set"].tolist() == ["new", "set aside"]
    assert_both(fit, truth.drop([5, 9]))


def test_the_user_s_columns_may_have_the_names_of_the_fit_s(truth):
    table = truth.rename(columns={"kind": "set", "a": "predicted_y", "b": "lower"})
    table["set"] = np.where(table["set"] == "fine", "new", "old")
    assert_both(fitted(table), table)


def test_the_rows_of_a_test_file_follow_the_others(truth):
    truth[45:].rename(columns=str.upper).to_csv("test.csv", index=False, sep=";", decimal=",")
    fit = fitted(truth[:45], test_file="test.csv")
    assert_rows("fit", truth)
    assert_rows(fit, truth.set_axis(fit.predictions.index))


@pytest.mark.parametrize("classes", [("yes", "no"), (1, 0), ("007", "008"), ("+", "-x")])
def test_classes_are_read_as_the_model_names_them(truth, classes):
    table = truth.assign(y=np.where(truth.y > 0, *classes))
    assert_both(fitted(table, text="y" if classes[0] == "007" else None), table.astype({"y": str}))


def test_a_workbook_and_several_targets(truth):
    write_table(table := truth.assign(y_1=truth.a - truth.b), "t.xlsx")
    assert_both(fitted("t.xlsx", ["y", "y_1"]), table)


def test_a_data_frame_s_rows_keep_its_index(truth):
    table = truth.assign(kind=truth.kind == "fine").set_axis([f"r{it}" for it in truth.index])
    fit = sf.fit_table(table, "y", model="elm")
    assert_rows(fit, table.astype({"kind": str}))
    assert set(sf.design(fit, maximize="y", n=1).nearest_rows[0].split(", ")) < set(table.index)


def test_predictions_may_be_sorted_rounded_and_saved_another_way(truth):
    fitted(truth)
    again = pd.read_csv("fit/predictions.csv").sort_values("y").round(3).assign(remark="ok")
    again.to_csv("fit/predictions.csv", index=False, sep=";", decimal=",")
    assert_rows("fit", truth.sort_values("y").set_axis(truth.index))


@pytest.mark.parametrize(("folds", "value"), [(None, 0.123), (3, 40.0)])
def test_an_edited_row_is_left_out_and_named(truth, folds, value):
    fitted(truth, folds=folds)
    again = pd.read_csv("fit/predictions.csv")
    again.loc[3, "b"] = value
    again.to_csv("fit/predictions.csv", index=False)
    assert_rows("fit", truth.drop(5))
    assert "edits since the fit: row 5 of" in source_of("fit").notes[1]


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda table: table.drop(columns="set"), "lacks the column 'set'"),
        (lambda table: table.drop(columns="b"), "the model needs: 'b'"),
        (lambda table: table.assign(a=table.b), "Most of its rows"),
        (lambda table: table.assign(set="mine"), "No row is marked"),
    ],
)
def test_predictions_that_are_not_the_fit_s_are_refused(truth, edit, cause):
    fitted(truth)
    edit(pd.read_csv("fit/predictions.csv")).to_csv("fit/predictions.csv", index=False)
    with pytest.raises(ValueError, match=f"predictions.csv: .*{cause}.*model.swarmfit alone"):
        source_of("fit")
    assert source_of("fit", tolerant=True).rows is None


def test_the_model_is_enough(truth):
    fitted(truth)
    Path("fit/predictions.csv").unlink()
    Path("fit/metrics.json").write_text("[")
    designs = sf.design("fit", maximize="y", n=1)
    assert "nearest_rows" not in designs
    assert "predictions.csv is missing" in designs.attrs["notes"][0]


def test_only_a_target_that_was_learned_is_searched(truth):
    table = truth.assign(noise=np.random.default_rng(1).normal(size=COUNT))
    fit = fitted(table, ["y", "noise"], folds=5)
    notes = sf.design(fit, maximize="y", n=1).attrs["notes"]
    assert any("'noise'" in each and "no better than" in each for each in notes)
    for goals in {"maximize": "noise"}, {"maximize": "y", "constraints": "noise < 0"}:
        with pytest.raises(ValueError, match="'noise' is no better than always answering the mean"):
            sf.design("fit", **goals)


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (pd.DataFrame(), "not a DataFrame"),
        ([], "at least one fit"),
        (sf.TableModel(sf.ELMRegressor()), "not been fitted"),
        (sf.NaiveForecaster().fit([1.0, 2, 3, 4]), "This is a forecast"),
    ],
)
def test_what_is_no_fit_is_named(fit, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sf.design(fit, maximize="y")
