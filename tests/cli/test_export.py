import json
import runpy
from pathlib import Path

import pandas as pd
import pytest

import swarmfit as sf


@pytest.fixture
def folder(fit, no_report):
    assert fit("mixes.csv --out fitted").status == 0
    return Path("fitted")


def test_a_fits_folder_becomes_a_function(run, folder):
    result = run("export fitted --out code/mix.py")
    assert result.out == "Saved code/mix.py: BP network, 2-3-1\nInputs, in order: 'a', 'fly_ash'\n"
    rows = pd.read_csv("mixes.csv")
    wanted = sf.load(folder / "model.swarmfit").predict(rows)
    assert runpy.run_path("code/mix.py")["predict"](rows) == pytest.approx(wanted)

    record = json.loads(run("export fitted/model.swarmfit --out mix.XLSX --json").out)
    assert (record["inputs"], record["targets"]) == (["a", "fly_ash"], ["y"])


def test_nothing_is_replaced_unasked(run, folder):
    Path("mix.m").write_text("mine")
    refused = run("export fitted --out mix.m")
    assert (refused.status, Path("mix.m").read_text()) == (2, "mine")
    assert "--force" in refused.err
    assert run("export fitted --out mix.m --force").status == 0
    assert Path("mix.m").read_text().startswith("function y = mix(X)")

    (folder / "model.swarmfit").rename("model.json")
    assert "replace an input" in run("export model.json --out model.json --force").err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("kelm.swarmfit --out new/mix.py", "A KELMRegressor cannot be exported"),
        ("elm.swarmfit --out new/mix.c", "End it in .py"),
        ("elm.swarmfit --out new/my-mix.m", "my_model.m"),
        ("mixes.csv --out mix.py", "mixes.csv"),
        ("lost.swarmfit --out mix.py", "lost.swarmfit"),
    ],
)
def test_a_mistake_is_one_message(run, line, message):
    rows = pd.read_csv("mixes.csv")
    for name, model in {"kelm": sf.KELMRegressor(), "elm": sf.ELMRegressor(5)}.items():
        sf.save(model.fit(rows[["a"]], rows["y"]), f"{name}.swarmfit")
    before = set(Path().iterdir())
    result = run(f"export {line}")
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err
    assert set(Path().iterdir()) == before
