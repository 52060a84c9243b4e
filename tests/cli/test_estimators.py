"""`swarmfit fit --model`."""

import json
from pathlib import Path

import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor

from swarmfit.archive import load
from swarmfit.registry import Entry, registry
from swarmfit.workflow.fit.description import make_estimator
from swarmfit.workflow.settings import parsed

pytestmark = pytest.mark.usefixtures("no_report")


@pytest.mark.parametrize(
    ("line", "folder", "settings", "shown"),
    [
        (
            "--model elm --hidden 12 --activation tanh --C 1e4",
            "mixes-elm",
            {"hidden": (12,), "activation": "tanh", "C": 1e4},
            "ELM, 2-12-1, tanh, C = 10000",
        ),
        (
            "--model KELM --kernel poly --kernel-params auto,2 --optimizer gwo --landmarks 5",
            "mixes-gwo-kelm",
            {"kernel": "poly", "kernel_params": ("auto", 2), "optimizer": "gwo", "landmarks": 5},
            "GWO-KELM, poly kernel",
        ),
        (
            "--model kelm --kernel linear --optimizer hho",
            "mixes-hho-kelm",
            {"kernel": "linear"},
            "no setting was left",
        ),
        (
            "--model bp --hidden 2 --trainer none --output-activation tanh --search-iter 3",
            "mixes-hho",
            {"trainer": None, "output_activation": "tanh"},
            "none; the swarm's best weights",
        ),
    ],
)
def test_options_reach_the_chosen_model(run, line, folder, settings, shown):
    result = run(f"fit mixes.csv {line}")
    assert shown in result.out
    assert settings.items() <= load(f"{folder}/model.swarmfit").estimator_.get_params().items()


@pytest.mark.parametrize("model", ["elm", "kelm"])
def test_predict_repeats_what_fit_predicted(run, model):
    record = json.loads(run(f"fit mixes.csv --model {model} --out result --json").out)
    assert record["model"]["name"] == model
    assert record["test"]["rmse"] < 0.1 * record["linear"]["test"]["rmse"]
    assert run("predict result mixes.csv --out again.csv").status == 0
    again, first = (pd.read_csv(name) for name in ("again.csv", "result/predictions.csv"))
    assert list(again.predicted_y) == pytest.approx(list(first.predicted_y))


def test_shrunk_inputs_are_reported(run):
    table = pd.read_csv("mixes.csv")
    table.assign(a=table.a**12).to_csv("skewed.csv", index=False)
    assert "tails shrunk in 1 input" in run("fit skewed.csv --model kelm").out
    record = json.loads(Path("skewed-kelm/metrics.json").read_text())
    assert record["model"]["shrunk_inputs"] == ["a"]


@pytest.mark.parametrize(("text", "penalty"), [("0.5", 0.5), ("AUTO", "auto")])
def test_a_plugin_s_regressor_takes_the_options_that_it_has(monkeypatch, text, penalty):
    class Penalised(DummyRegressor):
        def __init__(self, penalty=1.0):
            self.penalty = penalty

        def get_state(self):
            return vars(self)

    entry = Entry("own_regressor", "plugin", Penalised)
    monkeypatch.setitem(registry().entries["model"], entry.name, entry)
    assert (
        make_estimator("own", "regression", {"penalty": parsed("penalty", text)}, 0).penalty
        == penalty
    )
    with pytest.raises(ValueError, match="does not support classification"):
        make_estimator("own", "classification", {}, 0)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--model klem", "Did you mean 'kelm'"),
        ("--model kelm --hidden 5 --learning-rate 0.1", "has no --hidden, --learning-rate."),
        ("--model elm --penalty 1", "elm model has no --penalty"),
        ("--class-weight balanced", "For regression, the bp model has no --class-weight"),
        ("--network mpl", "Did you mean 'mlp'"),
        ("--backend tpu", "'tpu'"),
        ("--C 10", "bp model has no --C"),
        ("--model kelm --C big", "--C takes auto or a number"),
        ("--model kelm --C -1", "C must be at least"),
        ("--model kelm --kernel-params 1;2", "--kernel-params takes"),
        ("--model kelm --kernel wavelet --kernel-params 1", "(p1, p2, p3)"),
    ],
)
def test_a_wrong_option_is_one_message(run, line, cause):
    result = run(f"fit mixes.csv {line}")
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err
    assert [path.name for path in Path().iterdir()] == ["mixes.csv"]
