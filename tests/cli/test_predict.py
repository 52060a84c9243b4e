import json
import subprocess
import sys
from io import StringIO
from pathlib import Path

import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def fitted(fit):
    assert fit("mixes.csv --out result").status == 0


def test_a_new_process_predicts_what_fit_did():
    command = [sys.executable, "-m", "swarmfit", "predict", "result/model.swarmfit", "mixes.csv"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True)
    expected = pd.read_csv("result/predictions.csv")["predicted_y"].tolist()
    predicted = pd.read_csv(StringIO(printed.stdout))["predicted_y"].tolist()
    assert predicted == pytest.approx(expected, rel=1e-12)
    assert printed.stderr == ""


def test_the_users_columns_are_kept(run):
    Path("new.csv").write_text("id;Fly Ash;note;A\n007;1,5;=1+1;1,2\n")
    header, row = run("predict result new.csv").out.splitlines()
    kept, predicted = row.rsplit(",", 1)
    assert (header, kept) == ("id,Fly Ash,note,A,predicted_y", "007,1.5,'=1+1,1.2")
    assert float(predicted) == pytest.approx(1.8, abs=0.1)
    record = json.loads(run("predict result new.csv --json").out)
    assert record["predictions"] == {"predicted_y": [float(predicted)]}


def test_a_file_is_replaced_only_when_told_and_an_input_never(run):
    line = "predict result mixes.csv --out"
    assert run(f"{line} new/rows.csv").status == 0
    assert Path("new/rows.csv").read_text() == run("predict result mixes.csv").out
    assert "--force" in run(f"{line} new/rows.csv").err
    assert run(f"{line} new/rows.csv --force").status == 0
    assert "replace an input" in run(f"{line} ./mixes.csv --force").err
    assert "as CSV" in run(f"{line} rows.xlsx").err


def test_a_table_is_not_a_model(run):
    result = run("predict mixes.csv mixes.csv")
    assert (result.status, result.out) == (2, "")
    assert "mixes.csv" in result.err
