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


def test_without_a_method_or_a_limit_it_gives_what_design_does(run, fit):
    fit("mixes.csv --out result")
    record = json.loads(run("minimize --model result --fix a=1.5 --seed 3 --json").out)
    best = sf.design("result", minimize="y", fix={"a": 1.5}, seed=3).iloc[0]
    assert record["x"] == {"a": 1.5, "fly_ash": best.fly_ash}
    assert record["fun"] == pytest.approx(best.predicted_y)
    assert record["nfev"] > record["nit"] > 0
    assert list(record) == [
        *("x", "fun", "violation", "success", "message", "nfev", "nit"),
        *("problem", "notes", "method", "seed", "optimum"),
    ]


def test_the_options_of_minimize_apply(run, fit):
    fit("mixes.csv --out result")

    def found(line):
        return json.loads(run(f"minimize --model result --maximize --json {line}").out)

    assert found("--method pso --pop-size 10 --max-iter 4")["nfev"] == 40
    reached = found("--target 2.5")
    assert (reached["message"], reached["fun"] >= 2.5) == ("Reached the target.", True)
    first, again = (found("--max-evals 300 --checkpoint kept") for _ in range(2))
    assert "Resumed" in again["message"]
    assert first["x"] == again["x"]
    assert found("--max-evals 300 --workers 2")["fun"] == pytest.approx(first["fun"])
    assert "NAME=VALUE" in run("minimize --model result --fix a").err
    assert "several objectives" in run("minimize --model result --weights 1,2").err


def test_an_output_is_a_target_or_a_class(run):
    table = pd.read_csv("mixes.csv")
    inputs, classes = table[["a", "fly_ash"]], (table.a > 1.5).map({True: "yes", False: "no"})
    both = table.assign(up=table.y, down=-table.y)[["up", "down"]]
    sf.save(sf.TableModel(sf.ELMRegressor(5, random_state=0)).fit(inputs, both), "amounts")
    sf.save(sf.TableModel(sf.ELMClassifier(5, random_state=0)).fit(inputs, classes), "classes")
    assert "Name one with --output" in run("minimize --model amounts").err
    assert "one of 'up', 'down'" in run("minimize --model amounts --output left").err
    lines = "amounts --output UP", "amounts --output down", "classes", "classes --output no"
    records = [json.loads(run(f"minimize --maximize --json --model {each}").out) for each in lines]
    assert [each["x"]["a"] > 1.5 for each in records] == [True, False, True, False]
    assert records[2]["problem"] == "the greatest probability of yes"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "Name a problem"),
        ("sphere --fix a=1", "--fix needs --model"),
        ("sphere --model bare", "Leave out PROBLEM"),
        ("--model bare --bounds 0:1", "Leave out --bounds"),
        ("--model bare", "holds no range"),
    ],
)
def test_a_mistake_is_one_message(run, line, cause):
    sf.save(sf.ELMRegressor(2).fit([[0], [1], [2]], [0, 1, 4]), "bare")
    result = run(f"minimize {line}")
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err
