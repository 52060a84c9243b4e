"""`swarmfit design`."""

import json
import shlex
from pathlib import Path

import pandas as pd
import pytest

import swarmfit as sf


@pytest.fixture
def design(run, fit, monkeypatch):
    monkeypatch.setattr("swarmfit.jobs.tables.write_report", lambda result, folder: [])
    assert fit("mixes.csv --out result").status == 0
    return lambda line, *more: run(f"design result {line}", *more)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_a_new_folder_has_the_table_that_python_gives(design):
    result = design("--maximize y --minimize a+fly_ash --step a=0.25 -n 4 --weights 1,0")
    assert result.status == 0
    assert "Saved in result-design: report.html" in result.out
    expected = sf.design(
        "result", maximize="y", minimize="a+fly_ash", step={"a": 0.25}, n=4, weights=[1, 0]
    )
    saved = pd.read_csv("result-design/designs.csv", keep_default_na=False)
    pd.testing.assert_frame_equal(saved, expected, check_dtype=False)
    assert saved.predicted_y.idxmax() == 0
    assert not (saved.a % 0.25).any()
    assert f"{saved.predicted_y[0]:.4g}" in result.out
    assert sorted(path.name for path in Path().iterdir()) == [
        "mixes.csv",
        "result",
        "result-design",
    ]


def test_json_has_the_designs_and_a_command_that_repeats_them(design, run):
    line = "--hit y=2 --bounds a=1.2:1.4 --level 50 -n 2 --json --out d.xlsx"
    record = json.loads(design(line, "--constraint", "Fly Ash >= 1.55").out)
    best = record["designs"][0]
    assert best["predicted_y"] == pytest.approx(2, abs=0.02)
    assert 1.2 <= best["a"] <= 1.4
    assert best["fly_ash"] >= 1.55
    wider = sf.design("result", maximize="y", fix={name: best[name] for name in ("a", "fly_ash")})
    assert wider.lower[0] < best["lower"] < best["upper"] < wider.upper[0]
    assert sf.read_table("d.xlsx").a.tolist() == [each["a"] for each in record["designs"]]
    again = run("", *shlex.split(record["command"])[1:], "--json", "--out", "e.csv")
    assert json.loads(again.out)["designs"] == record["designs"]


def test_a_table_is_replaced_only_with_force(design):
    Path("d.csv").write_text("mine")
    assert "--force" in design("--maximize y --out d.csv").err
    assert Path("d.csv").read_text() == "mine"
    assert design("--maximize y --out d.csv --force").status == 0
    assert "predicted_y" in Path("d.csv").read_text()


def test_a_mistake_is_one_message_and_changes_no_file(design, fit):
    fit("mixes.csv --out other")
    Path("mine").mkdir()
    Path("mine/report.html").write_text("mine")
    before = contents()
    for line, cause in {
        "--maximize y --out result --force": "holds a fit",
        "--maximize y --out other --force": "holds a fit",
        "--maximize y --out result/predictions.csv --force": "would replace an input",
        "--maximize y --out other/predictions.csv --force": "would replace an input",
        "--maximize y --out mine": "add --force",
        "--maximize y --out d.xls": ".csv or .xlsx",
        "": "Give an objective",
        "--maximize z": "no column 'z'",
        "--maximize y --fix a": "NAME=VALUE",
        "--maximize y --minimize a --weights many": "--weights takes",
        "--maximize y --level 0.9": "percentage",
        "--maximize y --constraint a>5": "No design",
        "nowhere --maximize y": "nowhere",
    }.items():
        result = design(line)
        assert (result.status, result.out, result.err.count("\n")) == (2, "", 1), line
        assert cause in result.err
    assert contents() == before
    assert not Path("result-design").exists()


def test_an_input_may_have_the_name_of_an_added_column(run, fit):
    pd.read_csv("mixes.csv").rename(columns={"a": "lower"}).to_csv("t.csv", index=False)
    fit("t.csv --out result")
    best = json.loads(run("design result --maximize y --fix lower=1.5 --json").out)["designs"][0]
    assert best["lower"] == 1.5
    assert best["lower_2"] < best["predicted_y"] < best["upper"]


def test_a_wide_table_is_printed_in_blocks_with_whole_inputs(capsys):
    from swarmfit.cli.goals import print_designs

    table = pd.DataFrame({f"[b]input {it}": [1234.5678 + it] * 30 for it in range(12)})
    print_designs(table.assign(predicted_y=1 / 3, empty=""))
    printed = capsys.readouterr().out
    assert max(map(len, printed.splitlines())) <= 120
    assert printed.count("1245.5678") == printed.count(" 0.3333") == 30
    assert "[b]input 3" in printed
    assert "empty" not in printed
