import json
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from swarmfit.archive import load

pytestmark = pytest.mark.usefixtures("no_report")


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
    assert expected.items() <= model.estimator_.get_params().items()
    assert (model.hidden_, model.target_names_) == ((4, 2), ["a"])
    assert pd.read_csv("mixes-gwo/predictions.csv")["set"].tolist() == ["train"] * 49 + ["test"]
    assert all(text in result.out for text in ("GWO-BP, 2-4-2-1", "Linear", "undefined"))


def test_the_recorded_command_repeats_the_run_in_a_new_folder(run, fit):
    line = "mixes.csv --optimizer none --no-shuffle --missing -1 --seed 3 --json --target"
    first = json.loads(fit(line, "fly ash").out)
    again = json.loads(run("", *shlex.split(first["command"])[1:], "--json").out)
    assert first | {"seconds": None} == again | {"seconds": None}
    models = [Path(name, "model.swarmfit").read_bytes() for name in ("mixes-bp", "mixes-bp-2")]
    assert models[0] == models[1]


def test_a_table_saved_again_gives_the_same_model(fit):
    table = pd.read_csv("mixes.csv").round(6).assign(kind=["粗", "细"] * 25)
    table.to_csv("plain.csv", index=False)
    table.to_csv("indexed.csv")
    table.to_csv("german.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    table.to_csv("unicode.txt", sep="\t", index=False, encoding="utf-16", lineterminator="\r\n")
    table.to_excel("book.xlsx", index=False, startrow=2, startcol=1)
    models = set()
    for name in ("plain.csv", "indexed.csv", "german.csv", "unicode.txt", "book.xlsx"):
        assert fit(f"{name} --target y --out result --force").status == 0
        models.add(Path("result/model.swarmfit").read_bytes())
    assert len(models) == 1


def test_a_test_file_or_sheet_tests_and_trains_nothing(fit):
    table = pd.read_csv("mixes.csv").round(6)
    train, test = table[:40], table[40:].iloc[:, ::-1].rename(columns=str.upper)
    train.to_csv("train.csv", index=False)
    test.assign(note="new").to_csv("test.csv", index=False)
    with pd.ExcelWriter("both.xlsx") as book:
        train.to_excel(book, sheet_name="old", index=False)
        (2 * test).to_excel(book, sheet_name="new", index=False)
    record = json.loads(fit("train.csv --test-file test.csv --out files --json").out)
    assert (record["data"]["train_rows"], record["data"]["test_rows"]) == (40, 10)
    written = pd.read_csv("files/predictions.csv").query("set == 'test'")
    assert (list(written.y), set(written.note)) == (list(test.Y), {"new"})
    assert record["test"]["sae"] == pytest.approx((written.y - written.predicted_y).abs().sum())
    assert fit("both.xlsx --sheet old --test-sheet new --out sheets").status == 0
    assert Path("files/model.swarmfit").read_bytes() == Path("sheets/model.swarmfit").read_bytes()
    Path("test.csv").rename("predictions.csv")
    assert "replace an input" in fit("train.csv --test-file predictions.csv --out . --force").err


def test_a_test_file_s_faults_are_named_as_its_own(fit):
    pd.read_csv("mixes.csv").assign(y=["N", "Y"] * 25).to_csv("train.csv", index=False)
    Path("test.csv").write_text("a,fly_ash,y\n1,1,N\n2,2,maybe\n1,2,\n")
    notes = fit("train.csv --test-file test.csv").err
    assert all(text in notes for text in ("target is empty: row 4", "count as errors: 'maybe'"))
    Path("test.csv").write_text("a,y\n1,N\n2,Y\n")
    assert "Cannot test on test.csv: The table lacks" in fit("train.csv --test-file test.csv").err


def test_classes_are_scored_by_more_than_accuracy(fit):
    table = pd.read_csv("mixes.csv")
    table.assign(y=(table.y > 2.6).astype(int).where(table.index > 0)).to_csv("c.csv", index=False)
    result = fit("c.csv --class-weight balanced --validation-fraction 0.3 --out result")
    assert all(text in result.out for text in ("classification", "Balanced", "AUC", "Commonest"))
    settings = load("result/model.swarmfit").estimator_.get_params()
    assert (settings["class_weight"], settings["validation_fraction"]) == ("balanced", 0.3)
    written = pd.read_csv("result/predictions.csv", dtype=str)
    assert set(written.predicted_y) == {"0", "1"}
    test = written.query("set == 'test'")
    record = json.loads(Path("result/metrics.json").read_text())
    assert (
        record["test"]["accuracy"] == (test.y.astype(float) == test.predicted_y.astype(int)).mean()
    )


@pytest.mark.parametrize(("option", "positive"), [("", "bad"), ("--positive GOOD", "good")])
def test_the_headline_is_of_the_rarer_class_by_name(fit, option, positive):
    table = pd.read_csv("mixes.csv")
    table.assign(y=np.where(table.index % 4, "good", "bad")).to_csv("loans.csv", index=False)
    assert f"Recall of {positive!r}" in fit(f"loans.csv --out result {option}").out
    record = json.loads(Path("result/metrics.json").read_text())
    test = pd.read_csv("result/predictions.csv").query("set == 'test' and y == @positive")
    assert record["positive"] == positive
    assert record["test"]["recall"] == (test.predicted_y == positive).mean()
    assert "one of 'bad', 'good'" in fit("loans.csv --positive fair").err


def test_a_wild_test_row_is_named_and_scored_apart(fit):
    table = pd.read_csv("mixes.csv")
    table.loc[45, "y"] = 1000
    table.to_csv("slip.csv", index=False)
    result = fit("slip.csv --no-shuffle --out result")
    assert "Row 47, column 'y' holds 1000" in result.err
    assert "with wild rows" in result.out
    record = json.loads(Path("result/metrics.json").read_text())
    written = pd.read_csv("result/predictions.csv")[40:]
    assert written["set"].tolist() == ["test"] * 5 + ["set aside"] + ["test"] * 4
    errors = (written.y - written.predicted_y).abs()
    assert record["test"]["sae"] == pytest.approx(errors.drop(45).sum())
    assert record["set_aside"]["test_with"]["sae"] == pytest.approx(errors.sum())

    table[:40].to_csv("train.csv", index=False)
    table[40:].to_csv("test.csv", index=False)
    assert "Row 7 of the test rows" in fit("train.csv --test-file test.csv --out files").err
    assert pd.read_csv("files/predictions.csv")["set"][40:].equals(written["set"])
    assert fit("slip.csv --folds 3 --compare gwo --runs 2 --out folds").status == 0
    assert pd.read_csv("folds/predictions.csv")["set"][45] == "set aside"


def test_near_twins_are_scored_apart_or_grouped(fit):
    table = pd.read_csv("mixes.csv")
    later = table[:20].assign(age=28, y=table.y + 1)
    pd.concat([table.assign(age=7), later, later.assign(age=90)]).to_csv("ages.csv", index=False)
    assert "no twin" in fit("ages.csv --target y --test-size 30 --out result").out
    record = json.loads(Path("result/metrics.json").read_text())
    written = pd.read_csv("result/predictions.csv")
    new = written[~written.a.isin(written.query("set == 'train'").a)]
    assert record["no_twin"]["test_rows"] == len(new)
    assert record["no_twin"]["test"]["sae"] == pytest.approx((new.y - new.predicted_y).abs().sum())
    record = json.loads(fit("ages.csv --target y --group 1-2 --keep 1-2 --json").out)
    assert (record["data"]["group"], "no_twin" in record) == (["a", "fly_ash"], False)


def test_several_targets_in_folds(fit):
    record = json.loads(fit("mixes.csv --target 2-3 --folds 2 --out result --json").out)
    written = pd.read_csv("result/predictions.csv")
    assert written["set"].value_counts().to_dict() == {"fold 1": 25, "fold 2": 25}
    errors = [(written[name] - written[f"predicted_{name}"]).abs() for name in ("fly_ash", "y")]
    assert record["by_target"]["test"]["y"]["mae"] == pytest.approx(errors[1].mean())
    assert record["test"]["sae"] == pytest.approx(sum(errors).sum())


def test_a_comparison_is_printed_with_its_spread_and_verdict(fit):
    result = fit("mixes.csv --compare gwo,GA --runs 2 --out result")
    comparison = json.loads(Path("result/metrics.json").read_text())["comparison"]
    assert list(comparison["contenders"]) == ["HHO-BP", "GWO-BP", "GA-BP", "BP", "Linear"]
    assert comparison["verdict"] in result.out
    assert result.out.count("±") > 5


def test_a_stray_word_stops_the_fit_until_it_is_settled(fit):
    with Path("mixes.csv").open("a") as file:
        file.write("broken,2,3\n")
    assert "ow 52, column 'a' holds 'broken'" in fit("mixes.csv").err
    assert [fit(f"mixes.csv {fix}").status for fix in ("--drop a", "--missing broken")] == [0, 0]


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


def test_rows_without_a_target_are_predicted(fit):
    with Path("mixes.csv").open("a") as file:
        file.write("1,2,\n")
    result = fit("mixes.csv --json")
    assert "row 52" in result.err
    assert json.loads(result.out)["data"]["train_rows"] == 40
    last = pd.read_csv("mixes-hho/predictions.csv").iloc[-1]
    assert (last["set"], last.outside_training_range) == ("new", "a; fly_ash")
    assert last.predicted_y == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("absent.csv", "absent.csv: No such file"),
        ("mixes.csv --target z", "no column 'z'"),
        ("mixes.csv --optimizer hoh", "Did you mean 'hho'"),
        ("mixes.csv --hidden many", "--hidden"),
        ("mixes.csv --hidden 0", "hidden"),
        ("mixes.csv --test-size 50", "--test-size"),
        ("mixes.csv --compare gwo,pos", "Did you mean 'pso'"),
        ("mixes.csv --positive 2", "the target is a quantity"),
        ("mixes.csv --group 1-2", "--group leaves no column"),
        ("mixes.csv --runs 3", "Add --compare"),
        ("mixes.csv --test-file mixes.csv", "is the training table"),
        ("mixes.csv --test-file absent.csv", "absent.csv: No such file"),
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


def test_shap_values_add_up_to_the_predictions_and_go_with_their_fit(fit, tmp_path):
    assert "shap.csv" in fit("mixes.csv --shap --out r").out
    values, rows = (pd.read_csv(f"r/{name}.csv") for name in ("shap", "predictions"))
    total = values[["base_value", "shap_a", "shap_fly_ash"]].sum(axis=1)
    assert total.tolist() == pytest.approx(rows["predicted_y"][values["row"] - 2].tolist())
    record = json.loads((tmp_path / "r/metrics.json").read_text())
    assert record["shap"]["y"]["mean_absolute"]["a"] == pytest.approx(values["shap_a"].abs().mean())
    assert " --shap " in record["command"]
    assert (tmp_path / "r/figures/shap_summary.png").exists()

    assert "shap.csv" not in fit("mixes.csv --out r --force").out
    assert not list(tmp_path.glob("r/**/shap*"))


def test_a_missing_shap_library_is_named_before_training(fit, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "shap", None)
    monkeypatch.delattr("swarmfit.workflow.fit.scoring.run_trial")
    done = fit("mixes.csv --shap --out r")
    assert done.status == 2
    assert "pip install 'swarmfit[shap]'" in done.err
    assert not (tmp_path / "r").exists()
