"""`swarmfit minimize --model`."""

import json

import pandas as pd
import pytest

import swarmfit as sf


@pytest.mark.usefixtures("no_report")
def test_the_best_and_worst_inputs_of_a_fitted_model(run, fit):
    assert fit("mixes.csv --out result").status == 0
    train = pd.read_csv("result/predictions.csv").query("set == 'train'")
    line = "minimize --model result --method de --max-evals 2000 --json"
    most = json.loads(run(f"{line} --maximize").out)
    assert most["x"] == pytest.approx(dict(train[["a", "fly_ash"]].max()), abs=1e-3)
    assert most["fun"] == pytest.approx(
        sf.load("result/model.swarmfit").predict(pd.DataFrame([most["x"]]))[0]
    )
    assert "R² = " in most["notes"][-1]
    least = json.loads(run(f"{line} --fix A=1.5").out)
    assert least["x"] == pytest.approx({"a": 1.5, "fly_ash": train.fly_ash.min()}, abs=1e-3)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "Name a problem"),
        ("sphere --fix a=1", "--fix needs --model"),
        ("sphere --model bare", "Leave out PROBLEM"),
        ("--model bare --bounds 0:1", "Leave out --bounds"),
        ("--model bare --fix a", "NAME=VALUE"),
        ("--model bare", "holds no range"),
    ],
)
def test_a_mistake_is_one_message(run, line, cause):
    sf.save(sf.ELMRegressor(2).fit([[0], [1], [2]], [0, 1, 4]), "bare")
    result = run(f"minimize {line}")
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err
