import json
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

import swarmfit as sf
from swarmfit.errors import InputError


def measured(rows):
    return rows.assign(strength=(rows.heat / 97 + (rows.metal == "Pt")).round(2))


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_the_loop_from_a_start_to_a_fit(run, fit, kind):
    read = pd.read_csv if kind == "csv" else partial(pd.read_excel, engine="openpyxl")
    bounds = "--bounds heat=300:400 --bounds metal=Pd,Pt"
    assert run(f"suggest {bounds} -n 12 --maximize strength --out start.{kind}").status == 0
    table = read(f"start.{kind}")
    assert list(table) == ["heat", "metal", "strength"]
    assert table.strength.isna().all()
    table = measured(table).assign(lab="A")
    table.insert(0, "run", range(1, 13))
    for source in "runs.csv", "fitted":
        table.to_csv("runs.csv", index=False)
        assert fit("runs.csv --out fitted --force").status == 0
        assert sf.load("fitted/model.swarmfit").encoding_.names == ["heat", "metal"]
        printed = run(f"suggest {source} -n 3 --maximize strength --out next.{kind} --force")
        assert "predicted_strength" in printed.out
        rows = read(f"next.{kind}")
        assert list(rows) == list(table)
        assert rows.strength.isna().all()
        table = pd.concat([table, measured(rows)], ignore_index=True)
    assert list(table.run) == list(range(1, 19))
    assert set(table.lab) == {"A"}
    assert not table.duplicated(["heat", "metal"]).any()


def test_a_fit_and_its_folder_know_the_pending_rows(run):
    table = pd.read_csv("mixes.csv")
    first = sf.suggest(table, 1, maximize="y")
    table = pd.concat([table, first[["a", "fly_ash"]]], ignore_index=True)
    fit = sf.fit_table(table, hidden=3, epochs=20, search_iter=3, out="fitted")
    for source in fit, "fitted":
        batch = sf.suggest(source, 1, maximize="y")
        assert "pending, because the target is empty: 1 row." in batch.attrs["notes"][-1]
        assert abs(batch - first)[["a", "fly_ash"]].max(axis=None) > 0.02
    with pytest.raises(InputError, match="need the measured rows"):
        sf.suggest(fit.model)
    assert "replace an input" in run("suggest fitted --out fitted/predictions.csv --force").err


def test_no_file_is_lost(run):
    Path("next.csv").write_text("mine")
    before = Path("mixes.csv").read_text()
    assert "--force" in run("suggest mixes.csv --out next.csv").err
    assert "replace an input" in run("suggest mixes.csv --out mixes.csv --force").err
    assert Path("next.csv").read_text() == "mine"
    assert Path("mixes.csv").read_text() == before


def test_a_label_like_a_formula_stays_text_and_one_category(run):
    table = pd.read_csv("mixes.csv")[:10]
    table.insert(0, "pole", ["+ve", "-ve"] * 5)
    table.to_csv("poles.csv", index=False)
    run("suggest poles.csv -n 2 --fix pole=+ve --out next.csv")
    lines = Path("next.csv").read_text().splitlines(keepends=True)[1:]
    assert all(line.startswith("'+ve,") for line in lines)
    assert len(lines) == 2
    Path("poles.csv").write_text(Path("poles.csv").read_text() + "".join(lines))
    record = json.loads(run("suggest poles.csv -n 8 --json").out)
    assert {each["pole"] for each in record["experiments"]} == {"+ve", "-ve"}
    assert "one of '+ve', '-ve'." in run("suggest poles.csv --fix pole=x").err
