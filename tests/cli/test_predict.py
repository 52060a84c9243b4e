import json
import subprocess
import sys
from io import StringIO
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest

from swarmfit import read_table


@pytest.fixture(autouse=True)
def fitted(fit, no_report):
    assert fit("mixes.csv --out result").status == 0


def test_a_new_process_predicts_what_fit_did():
    command = [sys.executable, "-m", "swarmfit", "predict", "result/model.swarmfit", "mixes.csv"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True)
    expected = pd.read_csv("result/predictions.csv")["predicted_y"].tolist()
    predicted = pd.read_csv(StringIO(printed.stdout))["predicted_y"].tolist()
    assert predicted == pytest.approx(expected, rel=1e-12)
    assert printed.stderr.startswith("Read mixes.csv: 50 rows and 3 columns")


def test_a_level_adds_intervals_unless_release_0_1_stored_the_model(run):
    found = pd.read_csv(StringIO(run("predict result mixes.csv --level 90").out))
    wanted = pd.read_csv("result/predictions.csv")
    pd.testing.assert_frame_equal(found[["lower", "upper"]], wanted[["lower", "upper"]])
    stored = Path(__file__).parents[1] / "stored" / "format-1"
    refused = run("predict --level 90", stored / "table.swarmfit", stored / "table.csv")
    assert (refused.status, "saved by swarmfit 0.1" in refused.err) == (2, True)


def test_the_users_columns_are_kept(run):
    Path("new.csv").write_text("id;Fly Ash;note;A\n007;1,5;=1+1;1,2\n")
    header, row = run("predict result new.csv").out.splitlines()
    kept, predicted, outside = row.rsplit(",", 2)
    assert header == "id,Fly Ash,note,A,predicted_y,outside_training_range"
    assert (kept, outside) == ("007,1.5,'=1+1,1.2", "")
    assert float(predicted) == pytest.approx(1.8, abs=0.1)
    record = json.loads(run("predict result new.csv --json").out)
    assert record["predictions"] == {
        "predicted_y": [float(predicted)],
        "outside_training_range": [""],
    }


def test_a_workbook_holds_numbers_and_marks_rows_beyond_the_range(run):
    Path("new.csv").write_text("a,fly_ash\n1.5,1.5\n9,1.5\n")
    assert "row 3" in run("predict result new.csv --out new.xlsx").err
    written = read_table("new.xlsx")
    with ZipFile("new.xlsx") as book:
        assert b"<v>1.5</v>" in book.read("xl/worksheets/sheet1.xml")
    assert list(written.a) == [1.5, 9]
    assert written.predicted_y[0] == pytest.approx(2.25, abs=0.1)
    assert list(written.outside_training_range.fillna("")) == ["", "a"]


def test_a_category_that_looks_like_a_number_keeps_its_spelling(run, fit):
    table = pd.read_csv("mixes.csv").assign(site=["007", "010"] * 25)
    table.to_csv("sites.csv", index=False)
    assert fit("sites.csv --text site --target y --out sites").status == 0
    record = json.loads(run("predict sites sites.csv --json").out)["predictions"]
    assert record["predicted_y"] == pytest.approx(
        list(pd.read_csv("sites/predictions.csv").predicted_y)
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,c\n1,2\n", "needs: 'fly_ash'"),
        ("a,fly_ash\n1,2\n1,some\n1,3\n", "Row 3, column 'fly_ash' holds 'some'"),
        ("a,fly_ash,y\n,,1\n,,2\n", "No row has a value"),
    ],
)
def test_a_table_that_cannot_be_predicted_is_one_message(run, text, cause):
    Path("new.csv").write_text(text)
    result = run("predict result new.csv")
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err


def test_a_file_is_replaced_only_when_told_and_an_input_never(run):
    line = "predict result mixes.csv --out"
    assert run(f"{line} new/rows.csv").status == 0
    assert Path("new/rows.csv").read_text() == run("predict result mixes.csv").out
    assert "--force" in run(f"{line} new/rows.csv").err
    assert run(f"{line} new/rows.csv --force").status == 0
    assert "replace an input" in run(f"{line} ./mixes.csv --force").err
    assert "as CSV" in run(f"{line} rows.pdf").err


def test_a_table_is_not_a_model(run):
    result = run("predict mixes.csv mixes.csv")
    assert (result.status, result.out) == (2, "")
    assert "mixes.csv" in result.err
