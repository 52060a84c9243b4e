import json
from pathlib import Path

import pandas as pd
import pytest

from swarmfit.archive import load


def test_fit_writes_results_that_agree(fit):
    result = fit("mixes.csv --out result --json")
    assert result.status == 0
    record = json.loads(result.out)
    assert record == json.loads(Path("result/metrics.json").read_text())
    test = pd.read_csv("result/predictions.csv").query("set == 'test'")
    assert len(test) == 10
    assert record["test"]["mae"] == pytest.approx((test.y - test.predicted_y).abs().mean())
    assert record["test"]["rmse"] < record["linear"]["test"]["rmse"]
    assert len(list(Path("result/figures").glob("*.png"))) == 2


def test_options_reach_the_model(fit):
    result = fit(
        "mixes.csv --target A --optimizer GWO --hidden 4,2 --activation logistic --goal 0.001 "
        "--pop-size 8 --weight-bound 2 --seed 7 --test-size 1 --no-shuffle"
    )
    expected = {
        "optimizer": "gwo", "activation": "logistic", "goal": 0.001, "pop_size": 8,
        "weight_bound": 2, "random_state": 7, "epochs": 20, "search_iter": 3,
    }  # fmt: skip
    model = load("mixes-gwo/model.swarmfit")
    assert expected.items() <= model.get_params().items()
    assert (model.hidden_, model.target_names_) == ((4, 2), ["a"])
    assert pd.read_csv("mixes-gwo/predictions.csv")["set"].tolist() == ["train"] * 49 + ["test"]
    assert all(text in result.out for text in ("GWO-BP, 2-4-2-1", "Linear, test", "undefined"))


def test_running_again_gives_the_same_result_in_a_new_folder(fit):
    assert [fit("mixes.csv --optimizer none").status for _ in range(2)] == [0, 0]
    first, second = (Path(name, "metrics.json").read_text() for name in ("mixes-bp", "mixes-bp-2"))
    assert first == second


def test_a_result_is_replaced_only_when_told_and_an_input_never(fit):
    Path("result").mkdir()
    assert fit("mixes.csv --out result").status == 0
    before = Path("result/metrics.json").read_text()
    assert "--force" in fit("mixes.csv --out result --seed 1").err
    assert Path("result/metrics.json").read_text() == before
    assert fit("mixes.csv --out result --seed 1 --force").status == 0
    assert Path("result/metrics.json").read_text() != before
    Path("mixes.csv").rename("predictions.csv")
    assert "replace an input" in fit("predictions.csv --out . --force").err


def test_rows_without_a_target_are_named(fit):
    with Path("mixes.csv").open("a") as file:
        file.write("1,2,\n")
    result = fit("mixes.csv --json")
    assert "row 52" in result.err
    assert json.loads(result.out)["data"]["train_rows"] == 40


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("absent.csv", "absent.csv: No such file"),
        ("mixes.csv --target z", "no column 'z'"),
        ("mixes.csv --optimizer hoh", "Did you mean 'hho'"),
        ("mixes.csv --hidden many", "--hidden"),
        ("mixes.csv --hidden 0", "hidden"),
        ("mixes.csv --test-size 50", "--test-size"),
        ("mixes.csv --out mixes.csv", "is a file"),
        ("mixes.csv --out mixes.csv/result", "Cannot write"),
    ],
)
def test_a_mistake_is_one_message_and_leaves_nothing(fit, line, cause):
    result = fit(line)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err
    assert [path.name for path in Path().iterdir()] == ["mixes.csv"]


def test_an_unwritable_folder_is_found_before_training(fit, monkeypatch):
    # A file in the way stops even a user whom permissions would not.
    Path("locked").mkdir()
    Path("locked/figures").touch()
    monkeypatch.setattr("swarmfit.workflow.evaluate", lambda *_: pytest.fail("It trained."))
    assert "Cannot write" in fit("mixes.csv --out locked").err
